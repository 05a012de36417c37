"""The item pipeline, which downloads photos and stores them with their origins."""

import asyncio
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Self

from scrapy.crawler import Crawler
from scrapy.http import Response

from foodcurate.core.errors import BadPhotoError, OutOfMemoryError
from foodcurate.core.parallel import CPU_COUNT
from foodcurate.storage import blobs
from foodcurate.storage.crawl_history import CrawlOutcome
from foodcurate.storage.forgotten import FORGOTTEN_REASON
from foodcurate.storage.photo_inserts import Blob, NewPhoto, Origin
from foodcurate_crawlers.class_deficits import join_caption_and_path
from foodcurate_crawlers.fetch_errors import (
    GONE_STATUSES,
    HASH_MISMATCH,
    TOO_LARGE,
    FetchError,
    create_status_error,
)
from foodcurate_crawlers.items import PhotoCandidate, PhotoPageItem
from foodcurate_crawlers.spiders.base import PhotoSpider, get_spider
from foodcurate_crawlers.urls import get_site_key

MAX_PHOTO_BYTES = 30 * 2**20
NOT_A_PHOTO = "not a usable photo"
POSSIBLY_TRUNCATED = "reply cut short, or not a usable photo"
OUT_OF_MEMORY = "out of memory"
OUT_OF_FOCUS = "not of the requested classes or queries"
# The failures after which another size is tried. An opt-out, for example, applies to every size.
_FALLBACK_REASONS = {
    NOT_A_PHOTO,
    POSSIBLY_TRUNCATED,
    TOO_LARGE,
    *(create_status_error(status).reason for status in GONE_STATUSES),
}


class PhotoStoragePipeline:
    """Downloads and stores the photos of each `PhotoPageItem`, and stops the crawl at the job's limit."""

    def __init__(self, spider: PhotoSpider) -> None:
        self._spider = spider
        self._crawl_state = spider.crawl_state
        self._blobs_by_id = {blob.id: blob for blob in self._crawl_state.blobs_by_url.values()}
        self._stored_count = 0
        # A stored photo never releases its permit, so concurrent stores cannot exceed the limit.
        self._limit_semaphore = asyncio.Semaphore(spider.job.limit or 2**62)
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # By URL, and by photo id.
        self._decoder_pool = ThreadPoolExecutor(CPU_COUNT + 2)  # Some threads block on disk I/O.

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(get_spider(crawler))

    def close_spider(self) -> None:
        self._decoder_pool.shutdown()

    async def process_item(self, item: PhotoPageItem) -> PhotoPageItem:
        if item.photos and not any(map(self._is_in_focus, item.photos)):  # A later crawl may finish it.
            url = item.photos[0].origin.location
            self._crawl_state.record_skip(f"photo: {OUT_OF_FOCUS}", url, len(item.photos))
            return item
        errors = [error for photo in item.photos if (error := await self._store_best_size(item, photo))]
        item.is_finished = all(error.is_permanent for error in errors)
        item.failure_reason = errors[0].reason if errors else None
        # The URL of a forgotten author's post would identify the author, so it is not recorded.
        if item.is_finished and not any(error.reason == FORGOTTEN_REASON for error in errors):
            for url in item.page_urls:
                self._crawl_state.record_url(url, CrawlOutcome.FINISHED)
        return item

    def _is_in_focus(self, photo: PhotoCandidate) -> bool:
        focus, origin = self._spider.focus, photo.origin
        if not focus.is_narrowed or origin.details.get("query"):
            return True
        return bool(focus.find_topics(photo.label or join_caption_and_path(origin.caption, origin.page)))

    async def _store_best_size(self, item: PhotoPageItem, photo: PhotoCandidate) -> FetchError | None:
        """Store the first usable size of `photo`, or return the error that prevented it.

        That is the last size's error, unless another size may succeed in a later crawl.
        """
        urls = (photo.origin.location, *photo.fallback_urls)
        transient_failures: list[tuple[str, FetchError]] = []
        site = item.site or get_site_key(urls[0])
        is_first_attempt = urls[0] not in self._crawl_state.history[CrawlOutcome.REFUSED]
        for url in urls:
            try:
                if self._is_blocklisted(photo.origin, urls):
                    raise FetchError(FORGOTTEN_REASON, is_permanent=True)
                async with self._locks[url]:
                    candidate = replace(photo, origin=replace(photo.origin, location=url))
                    item.new_photo_count += await self._ingest_photo(candidate, site)
                break
            except FetchError as error:
                if not error.is_permanent:
                    transient_failures.append((url, error))
                elif error.reason not in (FORGOTTEN_REASON, HASH_MISMATCH):  # Another list may have its hash.
                    self._crawl_state.record_url(url, CrawlOutcome.REFUSED, error.reason)
                if error.reason not in _FALLBACK_REASONS:
                    return self._record_failure(site, url, error, is_site_fault=False)
                if url == urls[-1]:
                    failure = next(iter(transient_failures), (url, error))
                    return self._record_failure(site, *failure, is_site_fault=is_first_attempt)
        return None

    def _record_failure(self, site: str, url: str, error: FetchError, *, is_site_fault: bool) -> FetchError:
        """Count `error` as a skip, and against `site` if it is transient or `is_site_fault`."""
        if is_site_fault or not error.is_permanent:
            self._crawl_state.record_failure(site, f"photo: {error.reason}")
        self._crawl_state.record_skip(f"photo: {error.reason}", url)
        return error

    def _is_blocklisted(self, origin: Origin, photo_urls: tuple[str, ...]) -> bool:
        blocklist = self._crawl_state.blocklist
        return blocklist.has_author(origin.author, origin.details) or any(
            map(blocklist.has_url, (origin.page, *photo_urls))
        )

    async def _ingest_photo(self, photo: PhotoCandidate, site: str) -> bool:
        """Record `photo` of `site`, downloading it if necessary, and return whether it is new."""
        blob = self._crawl_state.blobs_by_url.get(photo.origin.location)
        if blob is None or photo.expected_id not in (None, blob.id):
            response = await self._download_photo(photo.origin)
            photo_id = blobs.compute_photo_id(response.body)
            if photo_id in self._crawl_state.forgotten_photo_ids:
                raise FetchError(FORGOTTEN_REASON, is_permanent=True)
            if photo.expected_id not in (None, photo_id):
                raise FetchError(HASH_MISMATCH, is_permanent=True)
            async with self._locks[photo_id]:
                if photo_id not in self._blobs_by_id:
                    await self._store_new_photo(response, photo_id, photo)
                    self._crawl_state.site_counters[site].new_photo_count += 1
                    return True
            blob = self._blobs_by_id[photo_id]
        self._record_photo(blob, photo)
        self._crawl_state.result.known += 1
        self._crawl_state.site_counters[site].known_photo_count += 1
        return False

    def _record_photo(self, blob: Blob, photo: PhotoCandidate) -> None:
        new_photo = NewPhoto(blob, photo.origin, photo.split, split_imported=bool(photo.split))
        self._crawl_state.record_photo(new_photo, photo.label, is_machine_label=photo.is_machine_label)

    async def _download_photo(self, origin: Origin) -> Response:
        if reason := self._crawl_state.history[CrawlOutcome.REFUSED].get(origin.location):
            raise FetchError(reason, is_permanent=True)
        headers = {"Accept": "image/jpeg,image/png,image/*;q=0.8,*/*;q=0.5", "Referer": origin.page}
        response = await self._spider.fetch_url(origin.location, headers, download_maxsize=MAX_PHOTO_BYTES)
        if reason := response.meta["opt_out_reason"]:
            raise FetchError(reason, is_permanent=True)
        return response

    async def _store_new_photo(self, response: Response, photo_id: str, photo: PhotoCandidate) -> None:
        def write_and_record_photo() -> Blob:
            # Recorded in the pool's thread, which a stop does not cancel, so every file gets an origin.
            blob = blobs.store_photo(self._spider.workspace, response.body, photo_id)
            self._record_photo(blob, photo)
            return blob

        await self._limit_semaphore.acquire()
        try:
            self._blobs_by_id[photo_id] = await asyncio.get_running_loop().run_in_executor(
                self._decoder_pool, write_and_record_photo
            )
        except (BadPhotoError, OutOfMemoryError, MemoryError) as error:
            self._limit_semaphore.release()
            raise _translate_decode_error(error, response) from error
        self._stored_count += 1
        if self._stored_count == self._spider.job.limit:
            self._crawl_state.result.reached_limit = True
            self._crawl_state.stop_requested.set()


def _translate_decode_error(error: Exception, response: Response) -> FetchError:
    """Return the FetchError for `error`, from decoding `response`. It is permanent only for a whole file."""
    if isinstance(error, OutOfMemoryError | MemoryError):
        return FetchError(OUT_OF_MEMORY)
    # An empty body, HTML or JSON at a photo's URL is often a transient challenge or error response.
    if response.body.lstrip()[:1] in (b"", b"<", b"{"):
        return FetchError(NOT_A_PHOTO)
    if "partial" in response.flags:  # Only the end of the connection delimited the body.
        return FetchError(POSSIBLY_TRUNCATED)
    return FetchError(NOT_A_PHOTO, is_permanent=True)
