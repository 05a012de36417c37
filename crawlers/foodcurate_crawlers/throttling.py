"""Per-host throttling: the configured delay, Crawl-delay, server-requested backoff, and a failure limit."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError
from scrapy.http import Response

from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.header_limit import install_header_limit
from foodcurate_crawlers.rate_limits import compute_requested_backoff
from foodcurate_crawlers.spiders.base import get_spider
from foodcurate_crawlers.urls import get_site_key

MAX_WAIT_SECONDS = 300
MAX_CONSECUTIVE_FAILURES = 20
_OVERLOAD_STATUSES = (429, 502, 503, 504)


class HostThrottle:
    """Limits the requests to one host.

    With a `delay`, requests are sequential, and the delay runs from the end of the previous response.
    Without one, up to `max_connections` run concurrently.
    """

    def __init__(self, delay: float, max_connections: int) -> None:
        self._delay = delay
        self._max_connections = max_connections
        self._last_response_time = self._backoff_end_time = -math.inf
        self._active_count = self._consecutive_failures = 0
        self._queue_lock = asyncio.Lock()
        self._slot_released = asyncio.Event()

    @asynccontextmanager
    async def acquire_slot(self, crawl_delay: float) -> AsyncIterator[None]:
        """Hold a download slot for one request. `crawl_delay` applies if it exceeds the configured delay."""
        async with self._queue_lock:
            await self._wait_for_slot(crawl_delay)
        self._active_count += 1
        try:
            yield
        except DownloadCancelledError:  # The crawler aborted an oversized response: not a host failure.
            raise
        except Exception:
            self._consecutive_failures += 1
            raise
        finally:
            self._active_count -= 1
            self._last_response_time = time.monotonic()
            self._slot_released.set()

    async def _wait_for_slot(self, crawl_delay: float) -> None:
        delay = max(self._delay, crawl_delay)
        while True:
            if self._consecutive_failures >= MAX_CONSECUTIVE_FAILURES:
                raise FetchError("host stopped answering")
            if max(crawl_delay, self._backoff_end_time - time.monotonic()) > MAX_WAIT_SECONDS:
                raise FetchError(f"host asks for a pause of over {MAX_WAIT_SECONDS // 60} minutes")
            wait_seconds = max(self._last_response_time + delay, self._backoff_end_time) - time.monotonic()
            if self._active_count >= (1 if delay else self._max_connections):
                self._slot_released.clear()
                await self._slot_released.wait()
            elif wait_seconds > 0:
                await asyncio.sleep(wait_seconds)
            else:
                return

    def update_backoff(self, response: Response) -> None:
        """Update the failure count and backoff from `response`. A bare 429 backs off exponentially."""
        is_overloaded = response.status in _OVERLOAD_STATUSES
        self._consecutive_failures = self._consecutive_failures + 1 if is_overloaded else 0
        backoff_seconds = compute_requested_backoff(response)
        if backoff_seconds is None:
            backoff_seconds = min(2.0**self._consecutive_failures, 30) if response.status == 429 else 0
        self._backoff_end_time = max(self._backoff_end_time, time.monotonic() + backoff_seconds)


class ThrottledDownloadHandler(HTTP11DownloadHandler):
    """Throttles in the download handler, so redirects and retries count too. Scrapy's slots cannot pause."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        install_header_limit()
        self._throttles: dict[str, HostThrottle] = {}

    async def download_request(self, request: Request) -> Response:
        site_key, spider = get_site_key(request.url), get_spider(self.crawler)
        if site_key not in self._throttles:
            self._throttles[site_key] = HostThrottle(spider.job.delay, spider.max_connections_per_host)
        throttle = self._throttles[site_key]
        is_robots_exempt = request.meta.get("dont_obey_robotstxt") and not request.meta.get("is_host_file")
        async with throttle.acquire_slot(0 if is_robots_exempt else spider.crawl_delays.get(site_key, 0)):
            response = await super().download_request(request)
            throttle.update_backoff(response)
        return response
