"""Routes requests through the proxies that HTTP_PROXY, HTTPS_PROXY and NO_PROXY specify.

Scrapy's own middleware opens TLS to an HTTPS_PROXY that has no scheme, treats a SOCKS proxy as an HTTP one,
and ignores ports in NO_PROXY.
"""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes, urlsplit
from urllib.request import getproxies, proxy_bypass

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import TunnelError
from scrapy.exceptions import CannotResolveHostError, DownloadConnectionRefusedError
from scrapy.http import Response

from foodcurate_crawlers.credentials import register_secret
from foodcurate_crawlers.fetch_errors import FetchError, translate_download_error
from foodcurate_crawlers.urls import is_loopback_url, normalise_url, parse_endpoint

_AUTHENTICATION_STATUS = 407
_AUTHENTICATION_REASON = "proxy: HTTP 407, so its URL needs a valid user name and password"


@dataclass(frozen=True)
class Proxy:
    """A proxy's `url`, which has no credentials and so may be logged, and the `headers` that have them."""

    url: str
    headers: dict[str, str] = field(repr=False)


def parse_proxy(text: str) -> Proxy | None:
    """Return the proxy at `text`, [SCHEME://][USER:PASSWORD@]HOST[:PORT], or None if it is not HTTP(S)."""
    # Split before parsing, so that no part of a password with an unescaped "/" or "#" becomes the host.
    match = re.fullmatch(r"(\w+://)?(?:(.*)@)?(.*)", text.strip())
    if not match or not (url := normalise_url((match[1] or "http://") + match[3])):
        return None
    if not match[2]:
        return Proxy(url, {})
    username, _, password = match[2].partition(":")
    token = register_secret(b64encode(unquote_to_bytes(f"{username}:{password}")).decode())
    return Proxy(url, {"Proxy-Authorization": f"Basic {token}"})


class ProxyMiddleware:
    """Sets `meta["proxy"]` anew for each request and redirect, and attributes a proxy's failures to it."""

    def __init__(self) -> None:
        self._proxies_by_scheme = {
            scheme: parse_proxy(text) for scheme, text in getproxies().items() if scheme in ("http", "https")
        }

    def process_request(self, request: Request) -> None:
        proxy = self._select_proxy(request.url)
        request.meta.update(proxy=proxy and proxy.url, proxy_headers=proxy and proxy.headers)

    def process_response(self, request: Request, response: Response) -> Response:
        if request.meta["proxy"] and response.status == _AUTHENTICATION_STATUS:
            raise FetchError(_AUTHENTICATION_REASON)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if isinstance(exception, TunnelError):
            # Scrapy gives the status of the CONNECT response only in its message.
            status_match = re.search(r"'status': (\d+)", str(exception))
            if status_match and int(status_match[1]) == _AUTHENTICATION_STATUS:
                raise FetchError(_AUTHENTICATION_REASON)
            raise FetchError(f"proxy: HTTP {status_match[1]}" if status_match else "proxy: invalid reply")
        is_connection_error = isinstance(exception, CannotResolveHostError | DownloadConnectionRefusedError)
        if is_connection_error and request.meta.get("proxy"):
            raise FetchError(f"proxy: {translate_download_error(exception).reason}")

    def _select_proxy(self, url: str) -> Proxy | None:
        scheme, (host, port) = urlsplit(url).scheme, parse_endpoint(url)
        if scheme not in self._proxies_by_scheme or proxy_bypass(f"{host}:{port}"):
            return None
        if (proxy := self._proxies_by_scheme[scheme]) is None:
            raise FetchError(f"proxy: {scheme.upper()}_PROXY must be a URL such as http://proxy.example:3128")
        # To a proxy on another machine, a loopback address would mean that machine.
        return None if is_loopback_url(url) and not is_loopback_url(proxy.url) else proxy
