"""HTTP redirects that keep the Referer header, as a browser's do."""

from scrapy import Request
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.http import Response


class RefererPreservingRedirectMiddleware(RedirectMiddleware):
    """Scrapy's own sets the Referer to the redirecting URL, which fails a CDN's hotlink protection."""

    def handle_referer(self, request: Request, response: Response) -> None:
        """Leave the Referer that `request` copied from the request that `response` redirects."""
