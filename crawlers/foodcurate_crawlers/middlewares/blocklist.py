"""Blocks every request, redirects included, to a URL or domain that `forget` has erased."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from foodcurate.storage.forgotten import FORGOTTEN_REASON, Blocklist
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.spiders.base import get_spider


class BlocklistMiddleware:
    """Raises a permanent FetchError for a request whose URL is on `blocklist`."""

    def __init__(self, blocklist: Blocklist) -> None:
        self._blocklist = blocklist

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(get_spider(crawler).crawl_state.blocklist)

    def process_request(self, request: Request) -> None:
        if self._blocklist.has_url(request.url):
            raise FetchError(FORGOTTEN_REASON, is_permanent=True)
