"""Pagination through one API query, with a checkpoint after each completed page."""

import asyncio
import json
import logging
from collections import deque
from dataclasses import dataclass, replace

from foodcurate.storage.crawl_history import CrawlOutcome
from foodcurate_crawlers.apis.client import ApiClient, Post, Query, RequestRejectedError, ResultPage
from foodcurate_crawlers.apis.pagination_checkpoint import PaginationCheckpoint, compute_digest
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.items import PhotoPageItem
from foodcurate_crawlers.urls import normalise_url

MAX_PAGES = 200  # Per query and crawl.
MAX_STALE_PAGES = 30  # Consecutive pages of posts that the query has already returned in this crawl.
_MALFORMED_PAYLOAD_ERRORS = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _OpenPage:
    """A page that has been fetched but not yet checkpointed."""

    post_urls: list[str]
    items: list[PhotoPageItem]
    next_cursor: object


class Paginator:
    """Fetches the pages of `query`, and queues their posts as items.

    `claimed_urls` holds the posts that any query has handled in this crawl, and is shared by all paginators.
    """

    def __init__(self, client: ApiClient, query: Query, claimed_urls: set[str]) -> None:
        self.query = query
        self.submit_tasks: list[asyncio.Task[None]] = []  # For the open page's items. The spider adds them.
        self.page_count = 0
        self.has_failed = False
        self.has_gone_empty: bool | None = None  # Of its first page. None unless that once had posts.
        self._client = client
        self._crawl_state = client.spider.crawl_state
        self._claimed_urls = claimed_urls
        self._checkpoint_key = compute_digest(f"{client.base_url} {query.name}")
        state_json = self._crawl_state.history[CrawlOutcome.CHECKPOINT].get(self._checkpoint_key)
        self._checkpoint = PaginationCheckpoint(state_json, newest_first=query.newest_first)
        self._open_page: _OpenPage | None = None
        self._pending_items: deque[PhotoPageItem] = deque()
        self._seen_urls: set[str] = set()
        self._seen_cursors: set[str] = set()  # Within the current cursor range.
        self._stale_page_count = 0

    @property
    def has_open_page(self) -> bool:
        """Whether a fetched page has yet to be checkpointed."""
        return self._open_page is not None

    @property
    def can_advance(self) -> bool:
        """Whether this crawl has a page to complete or fetch."""
        can_fetch = self._checkpoint.unread_ranges and self.page_count < MAX_PAGES and not self.has_failed
        return self.has_open_page or bool(can_fetch)

    @property
    def is_exhausted(self) -> bool:
        """Whether every result has been read, and none awaits a retry."""
        return not (self._checkpoint.unread_ranges or self._checkpoint.retry_ranges)

    def claim_next_item(self) -> PhotoPageItem | None:
        """Return the open page's next item that no other query has claimed, or None."""
        while self._pending_items:
            item = self._pending_items.popleft()
            if item.page_urls[0] not in self._claimed_urls:
                self._claimed_urls.add(item.page_urls[0])
                return item
            item.is_finished = True
        return None

    async def advance_page(self) -> None:
        """Complete the open page if there is one, or else fetch the next."""
        if self._open_page:
            await self._complete_page(self._open_page)
        else:
            await self._fetch_next_page()

    async def _fetch_next_page(self) -> None:
        cursor = self._checkpoint.unread_ranges[0].cursor
        try:
            page = await self.query.fetch_page(cursor)
            posts = [post for entry in page.entries if (post := self._parse_entry(entry))]
        except _MALFORMED_PAYLOAD_ERRORS as error:
            logger.exception("Could not read %s", self.query.name)
            raise FetchError("the reply is not what this API sends") from error
        except FetchError as error:
            is_rejected = error.status == 400 or isinstance(error, RequestRejectedError)
            if not is_rejected or cursor is None or self._seen_cursors:
                raise
            self._checkpoint.reset_ranges()  # The cursor that an earlier crawl stored has expired.
            return
        self.page_count += 1
        self._crawl_state.record_page(self._client.base_url)
        if cursor is None and self._checkpoint.has_seen_posts:
            self.has_gone_empty = not page.entries
        unseen_posts = [post for post in posts if post.url not in self._seen_urls]
        self._seen_urls.update(post.url for post in unseen_posts)
        items = [item for post in unseen_posts if (item := self._build_item(post))]
        self._pending_items.extend(items)
        self._stale_page_count = 0 if unseen_posts else self._stale_page_count + 1
        self._seen_cursors.add(json.dumps(cursor))
        next_cursor = None if self._is_pagination_loop(page) else page.next_cursor
        self._open_page = _OpenPage([post.url for post in posts], items, next_cursor)

    def _is_pagination_loop(self, page: ResultPage) -> bool:
        return json.dumps(page.next_cursor) in self._seen_cursors or self._stale_page_count >= MAX_STALE_PAGES

    async def _complete_page(self, page: _OpenPage) -> None:
        """Wait for the pipeline to process the items of `page`, then record the checkpoint."""
        await asyncio.gather(*self.submit_tasks)
        self._open_page, self.submit_tasks = None, []
        checkpoint = self._checkpoint
        current_range = checkpoint.unread_ranges[0]
        unfinished_urls = [item.page_urls[0] for item in page.items if not item.is_finished]
        checkpoint.complete_page(page.post_urls, unfinished_urls, page.next_cursor)
        self._crawl_state.record_url(
            self._checkpoint_key, CrawlOutcome.CHECKPOINT, checkpoint.serialise_state()
        )
        if not checkpoint.unread_ranges or checkpoint.unread_ranges[0] is not current_range:
            self._seen_cursors, self._stale_page_count = set(), 0
        if self.page_count >= MAX_PAGES and checkpoint.unread_ranges:
            self._crawl_state.record_skip(f"query: left after {MAX_PAGES} pages", self.query.name)

    def _parse_entry(self, entry: object) -> Post | None:
        try:
            post = self._client.parse_post(entry)
            if url := normalise_url(post.url):
                return replace(post, url=url)
        except _MALFORMED_PAYLOAD_ERRORS:
            logger.exception("Could not read a post of %s", self.query.name)
        self._crawl_state.record_skip("post: could not be read", self.query.name)
        self._crawl_state.record_failure(self._client.base_url, "post: could not be read")
        return None

    def _build_item(self, post: Post) -> PhotoPageItem | None:
        """Return the item for `post`, or None if it is already claimed or is skipped."""
        if post.url in self._claimed_urls:
            return None
        photos = self._client.build_photo_candidates(post, self.query)
        if post.url in self._crawl_state.history[CrawlOutcome.FINISHED]:
            reason = "finished in an earlier crawl"
        elif post.skip_reason or not photos:
            reason = post.skip_reason or "no photo"
        else:
            return PhotoPageItem([post.url], photos, self._client.base_url)
        self._claimed_urls.add(post.url)
        self._crawl_state.record_skip(f"post: {reason}", post.url)
        return None
