"""The base class of all spiders: fetching URLs, submitting items, and stopping."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from functools import cached_property
from typing import Any

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from foodcurate.core.config import Config
from foodcurate.storage import crawl_feedback
from foodcurate.storage.workspace import Workspace
from foodcurate_crawlers.crawl_focus import CrawlFocus
from foodcurate_crawlers.crawl_state import CrawlState
from foodcurate_crawlers.fetch_errors import FetchError, create_status_error, translate_download_error
from foodcurate_crawlers.items import PhotoPageItem
from foodcurate_crawlers.messages import CrawlJob
from foodcurate_crawlers.rejections import Rejections, find_rejections
from foodcurate_crawlers.urls import Endpoint, get_site_key, parse_endpoint

STOP_POLL_SECONDS = 0.05


class PhotoSpider(Spider, ABC):
    """A subclass implements `crawl_source`, which awaits `fetch_url` for pages and `submit_item` for photos.

    Awaiting, instead of scheduling callbacks, lets a spider choose each page from the previous response, and
    gives backpressure from the photo downloads.
    """

    history_key: str | None = None  # The name under which its URLs are recorded; by default, the source's.
    max_connections_per_host = 8  # Applies when there is no delay.

    def __init__(self, job: CrawlJob, workspace: Workspace, config: Config, crawl_state: CrawlState) -> None:
        super().__init__()
        self.job = job
        self.workspace = workspace
        self.config = config
        self.crawl_state = crawl_state
        self.focus = CrawlFocus(job, workspace, config.class_list)
        self.trusted_endpoints = set(map(parse_endpoint, job.trusted_urls))  # May have any private address.
        self.listed_endpoints: set[Endpoint] = set()  # From a local URL list: private, but not link-local.
        self.crawl_delays: dict[str, float] = {}  # The Crawl-delay in robots.txt, by site key.

    @cached_property
    def rejections(self) -> Rejections:
        """The queries and sites whose photos people keep rejecting."""
        with self.workspace.read() as catalog:
            origins = crawl_feedback.load_judged_origins(catalog)
        return find_rejections(origins, self.config.class_list, self.config.crawl.max_rejected)

    def check_site_dropped(self, source: str, url: str) -> bool:
        """Return whether the site of `source` at `url` is dropped, and if so record that in its report."""
        if self.job.has_explicit_urls or self.job.queries:
            return False
        cause = self.rejections.sites.get((source, get_site_key(url)))
        self.crawl_state.site_counters[url].drop_cause = cause
        return cause is not None

    @abstractmethod
    async def crawl_source(self) -> None:
        """Find and submit the source's photos. An exception aborts the crawl."""

    async def fetch_url(
        self, url: str, headers: Mapping[str, str | None] | None = None, body: str | None = None, **meta: Any
    ) -> Response:
        """GET `url`, or POST `body` to it, with `meta`. Return a 2xx response, or raise FetchError."""
        request = Request(
            url, method="GET" if body is None else "POST", headers=headers, body=body, meta=meta
        )
        try:
            response = await self._send_request(request)
        except Exception as error:
            if self.crawl_state.stop_requested.is_set():  # The shutdown aborted it: not a failure of the URL.
                raise asyncio.CancelledError from error
            if not isinstance(error, FetchError):
                self.logger.info("Could not fetch %s: %r", url, error)
            raise translate_download_error(error) from None
        if not 200 <= response.status < 300:
            raise create_status_error(response.status, response.body)
        return response

    async def _send_request(self, request: Request) -> Response:
        """Send `request` through the middlewares, skipping the engine's queues: the handler throttles."""
        downloader = self.crawler.engine.downloader
        download_request = downloader.handlers.download_request_async
        while True:
            result = await downloader.middleware.download_async(download_request, request)
            if isinstance(result, Response):
                result.request = request
                return result
            request = result  # A redirect or a retry.

    async def submit_item(self, item: PhotoPageItem) -> None:
        """Pass `item` to the pipeline, and wait until its photos are stored or have failed."""
        try:
            await self.crawler.engine.scraper.itemproc.process_item_async(item)
        except Exception as error:
            self.crawl_state.abort_crawl(error)

    async def start(self) -> AsyncIterator[Any]:
        """Run `crawl_source` until it returns or a stop is requested."""
        self.crawler.signals.connect(self._handle_spider_error, signals.spider_error)
        crawl_task = asyncio.create_task(self.crawl_source())
        while not (crawl_task.done() or self.crawl_state.stop_requested.is_set()):
            await asyncio.wait([crawl_task], timeout=STOP_POLL_SECONDS)
        if crawl_task.cancel():
            await asyncio.wait([crawl_task])
            await self.crawler.engine.close_spider_async(reason="stopped", mode="fast")
        elif not crawl_task.cancelled():
            crawl_task.result()
        return
        yield  # Scrapy requires an asynchronous generator.

    def _handle_spider_error(self, failure: Failure) -> None:
        assert failure.value
        self.crawl_state.abort_crawl(failure.value)


def get_spider(crawler: Crawler) -> PhotoSpider:
    """Return the spider of `crawler`, typed as a PhotoSpider."""
    assert isinstance(crawler.spider, PhotoSpider)
    return crawler.spider
