"""Detects robots directives, content signals and text and data mining (TDM) reservations in responses."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.middlewares.host_file_cache import HostFileCache
from foodcurate_crawlers.parsing.opt_outs import TdmRule, find_opt_out_reason, parse_tdm_rules
from foodcurate_crawlers.spiders.base import PhotoSpider, get_spider


class OptOutMiddleware:
    """Sets `meta["opt_out_reason"]`, or None. The response is not dropped, as its links may be followed."""

    def __init__(self, spider: PhotoSpider) -> None:
        self._spider = spider
        self._tdm_cache = HostFileCache("/.well-known/tdmrep.json", self._fetch_tdm_rules)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(get_spider(crawler))

    async def process_response(self, request: Request, response: Response) -> Response:
        if not request.meta.get("is_host_file"):
            tdm_rules = await self._tdm_cache.get_content(request.url)
            ignored_directives = request.meta.get("ignored_directives", ())
            reason = find_opt_out_reason(response, tdm_rules, ignored_directives)
            request.meta["opt_out_reason"] = reason or request.meta.get("robots_opt_out_reason")
        return response

    async def _fetch_tdm_rules(self, url: str) -> list[TdmRule]:
        try:
            response = await self._spider.fetch_url(url, is_host_file=True, max_retry_times=1)
            return parse_tdm_rules(response.body)
        except FetchError:
            return []
