"""The size limit of one response header, for which neither Scrapy nor Twisted has a setting."""

from twisted.protocols.basic import LineReceiver
from twisted.web._newclient import HTTPClientParser

from foodcurate_crawlers.fetch_errors import FetchError

MAX_HEADER_BYTES = 256 * 2**10  # Chromium's limit. A Content-Security-Policy can exceed Twisted's 16 KiB.


def install_header_limit() -> None:
    """Make Twisted's HTTP client accept headers of up to `MAX_HEADER_BYTES`, throughout this process."""
    HTTPClientParser.MAX_LENGTH = MAX_HEADER_BYTES
    HTTPClientParser.lineLengthExceeded = _reject_header  # type: ignore[method-assign]


def _reject_header(self: LineReceiver, line: bytes) -> None:
    raise FetchError(f"reply header over {MAX_HEADER_BYTES // 2**10} KiB")
