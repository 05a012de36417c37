"""robots.txt as RFC 9309 specifies it. Scrapy's own middleware allows everything after a failed fetch."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.middlewares.host_file_cache import HostFileCache
from foodcurate_crawlers.parsing.opt_outs import CONTENT_SIGNAL_REASON
from foodcurate_crawlers.parsing.robots_txt import RobotsRules
from foodcurate_crawlers.spiders.base import PhotoSpider, get_spider
from foodcurate_crawlers.urls import get_site_key


class RobotsMiddleware:
    """Blocks requests that robots.txt disallows, and records each site's Crawl-delay on the spider.

    It sets `meta["robots_opt_out_reason"]` if a Content-Signal reserves the URL against training.
    """

    def __init__(self, spider: PhotoSpider) -> None:
        self._spider = spider
        self._rules_cache = HostFileCache("/robots.txt", self._fetch_rules)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(get_spider(crawler))

    async def process_request(self, request: Request) -> None:
        if request.meta.get("dont_obey_robotstxt"):
            return
        rules = await self.get_rules(request.url)
        if not rules.can_fetch(request.url):
            raise FetchError("disallowed by robots.txt", is_permanent=True)
        # No page of such a host can give a photo. A URL that the user named may be a list of other hosts'.
        initial_url = request.meta.get("redirect_urls", [request.url])[0]
        if rules.reserves_whole_host and initial_url not in self._spider.job.trusted_urls:
            raise FetchError(CONTENT_SIGNAL_REASON, is_permanent=True)
        request.meta["robots_opt_out_reason"] = (
            None if rules.can_train(request.url) else CONTENT_SIGNAL_REASON
        )

    async def get_rules(self, url: str) -> RobotsRules:
        """Return the rules that apply to `url`, or raise FetchError if its robots.txt is unreachable."""
        rules = await self._rules_cache.get_content(url)
        if isinstance(rules, str):
            raise FetchError(rules)
        return rules

    async def _fetch_rules(self, url: str) -> RobotsRules | str:
        """Return the rules at `url`, or the reason why the whole host is disallowed."""
        try:
            response = await self._spider.fetch_url(
                url, dont_obey_robotstxt=True, is_host_file=True, max_retry_times=1
            )
        except FetchError as error:
            if error.status is None:
                return error.reason
            if error.status >= 500 or error.status == 429:
                return f"robots.txt answers {error.reason}, which disallows everything"
            return RobotsRules("")
        rules = RobotsRules(response.body.decode("utf-8-sig", errors="replace"))
        crawl_delays, site_key = self._spider.crawl_delays, get_site_key(url)
        crawl_delays[site_key] = max(crawl_delays.get(site_key, 0), rules.crawl_delay)
        return rules
