"""The error raised when a URL yields no usable response, with a reason for the crawl summary."""

from scrapy import exceptions
from twisted.web._newclient import ParseError
from twisted.web.client import ResponseFailed

GONE_STATUSES = (404, 410)
HASH_MISMATCH = "changed since the list was made"
TOO_LARGE = "over the size limit"
_NETWORK_ERROR_REASONS = {
    exceptions.CannotResolveHostError: "host name not found",
    exceptions.DownloadConnectionRefusedError: "connection refused",
    exceptions.DownloadTimeoutError: "timed out",
    exceptions.ResponseDataLossError: "reply cut short",
    exceptions.DecompressionError: "reply could not be decompressed",
}


class FetchError(exceptions.IgnoreRequest):
    """A request failed or was blocked for `reason`. If `is_permanent`, later crawls do not retry it."""

    def __init__(
        self, reason: str, *, is_permanent: bool = False, status: int | None = None, body: bytes = b""
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.is_permanent = is_permanent
        self.status = status
        self.body = body


def create_status_error(status: int, body: bytes = b"") -> FetchError:
    """Return the FetchError for a response with the unsuccessful HTTP `status` and `body`."""
    reason = "redirect that cannot be followed" if 300 <= status < 400 else f"HTTP {status}"
    return FetchError(reason, is_permanent=status in GONE_STATUSES, status=status, body=body)


def translate_download_error(error: Exception) -> FetchError:
    """Return the FetchError that corresponds to `error`, an exception from Scrapy's downloader."""
    if isinstance(error.__cause__, ResponseFailed) and isinstance(error, exceptions.DownloadFailedError):
        error = error.__cause__.reasons[0].value
    if isinstance(error, FetchError):
        return error
    if isinstance(error, ParseError):
        return FetchError("reply is not valid HTTP")
    if reason := _NETWORK_ERROR_REASONS.get(type(error)):
        return FetchError(reason)
    if isinstance(error, exceptions.DownloadCancelledError):
        return FetchError(TOO_LARGE, is_permanent=True)
    # Scrapy and Twisted distinguish these cases only by their messages.
    if isinstance(error, exceptions.IgnoreRequest):
        reason = "too many redirects" if "redirections" in str(error) else TOO_LARGE
        return FetchError(reason, is_permanent=True)
    if "certificate" in str(error).lower() or "VerificationError" in str(error):
        return FetchError("TLS certificate not trusted")
    return FetchError("connection failed")
