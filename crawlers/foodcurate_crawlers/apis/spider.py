"""The base class of API spiders, which crawl services concurrently, largest class deficit first."""

import asyncio
from collections import defaultdict
from itertools import chain

from foodcurate.core.errors import FoodcurateError
from foodcurate_crawlers.apis.client import ApiClient, Query
from foodcurate_crawlers.apis.paginator import Paginator
from foodcurate_crawlers.credentials import AccessError
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.items import PhotoPageItem
from foodcurate_crawlers.spiders.base import PhotoSpider

type PaginatorsByClass = dict[str | None, list[Paginator]]  # None is for queries without a class.

MAX_CONCURRENT_POSTS = 8  # Per client.
MAX_CONSECUTIVE_FAILED_QUERIES = 3
MAX_CONSECUTIVE_FAILED_POSTS = 100  # The image host is down, so more API calls would be wasted.
_QUERY_SPECIFIC_STATUSES = (302, 400, 403, 404)  # These do not count as failures of the service.


class ApiSpider(PhotoSpider):
    """Runs one instance of each of `client_classes` per configured address, until no class has a deficit."""

    history_key = "feeds"  # Shared by the API sources, so `social` resumes where `mastodon` stopped.
    client_classes: tuple[type[ApiClient], ...]

    async def crawl_source(self) -> None:
        self._deficits = self.focus.deficits
        if max(self._deficits.values()) <= 0:
            self.crawl_state.result.notes.append(
                "Every class has enough photos waiting. Label some, or name a class with --class."
            )
            return
        clients = [
            client_class(self, base_url)
            for client_class in self.client_classes
            for base_url in self.job.addresses.get(f"{client_class.name}.{client_class.address_setting}", ())
        ]
        claimed_urls: set[str] = set()
        paginators_by_client = {
            client: [Paginator(client, query, claimed_urls) for query in self._list_queries(client)]
            for client in clients
            if not self.check_site_dropped(client.name, client.base_url)
        }
        all_paginators = list(chain.from_iterable(paginators_by_client.values()))
        try:
            async with asyncio.TaskGroup() as task_group:
                for client, paginators in paginators_by_client.items():
                    task_group.create_task(self._crawl_service(client, paginators))
        finally:
            # An incomplete query without a class may still hold photos of any class.
            incomplete_classes = {
                paginator.query.class_name for paginator in all_paginators if not paginator.is_exhausted
            }
            self.crawl_state.exhausted_classes = (
                set() if None in incomplete_classes else set(self._deficits) - incomplete_classes
            )
        causes = self.crawl_state.result.unreachable
        if causes and not any(paginator.page_count for paginator in all_paginators):
            raise FoodcurateError(
                " ".join(f"Could not crawl {base_url}: {cause}" for base_url, cause in causes.items())
            )

    def _list_queries(self, client: ApiClient) -> list[Query]:
        """Return the queries of `client`, without the dropped ones, which are added to the result."""
        queries = []
        for query in client.build_queries():
            if self.focus.is_narrowed and not query.class_name:
                continue
            text = query.search_text or query.name
            cause = self.rejections.queries.get((client.name, text))
            if cause and not self.focus.is_requested_query(text):
                self.crawl_state.result.dropped_queries[f"{client.name}: {text}"] = cause
            else:
                queries.append(query)
        return queries

    async def _crawl_service(self, client: ApiClient, paginators: list[Paginator]) -> None:
        paginators_by_class: PaginatorsByClass = defaultdict(list)
        for query_paginator in paginators:
            paginators_by_class[query_paginator.query.class_name].append(query_paginator)
        semaphore = asyncio.Semaphore(MAX_CONCURRENT_POSTS)
        failed_items: list[PhotoPageItem] = []  # Since the last item that succeeded.
        failure_count, cause = 0, None
        async with asyncio.TaskGroup() as task_group:
            while failure_count < MAX_CONSECUTIVE_FAILED_QUERIES and (
                paginator := await self._wait_for_paginator(paginators_by_class)
            ):
                if len(failed_items) >= MAX_CONSECUTIVE_FAILED_POSTS:
                    self.crawl_state.record_unreachable(
                        client.base_url,
                        f"its photos do not download: {failed_items[-1].failure_reason}. Try again later.",
                    )
                    break
                if item := paginator.claim_next_item():
                    await semaphore.acquire()
                    class_names = self._infer_classes(paginator, item)
                    self._deficits.subtract(class_names * len(item.photos))
                    submission = self._submit_post(item, class_names, semaphore, failed_items)
                    paginator.submit_tasks.append(task_group.create_task(submission))
                    continue
                previous_page_count = paginator.page_count
                try:
                    await paginator.advance_page()
                    if paginator.page_count > previous_page_count:
                        failure_count = 0
                except AccessError as error:
                    failure_count, cause = MAX_CONSECUTIVE_FAILED_QUERIES, str(error)
                except FetchError as error:
                    paginator.has_failed = True
                    failure_count += error.status not in _QUERY_SPECIFIC_STATUSES
                    cause = f"{error.reason}. Check the address and your connection, or try again later."
                    self.crawl_state.record_skip(f"query: {error.reason}", paginator.query.name)
                    self.crawl_state.record_failure(client.base_url, f"query: {error.reason}")
        if {paginator.has_gone_empty for paginator in paginators} - {None} == {True}:
            self.crawl_state.site_counters[client.base_url].stall_cause = "queries that had posts have none"
        has_fetched_page = any(paginator.page_count for paginator in paginators)
        if cause and (failure_count >= MAX_CONSECUTIVE_FAILED_QUERIES or not has_fetched_page):
            self.crawl_state.record_unreachable(client.base_url, cause)

    async def _wait_for_paginator(self, paginators_by_class: PaginatorsByClass) -> Paginator | None:
        """Return the paginator to use next, or None if there is none even after in-flight posts end."""
        if paginator := self._select_paginator(paginators_by_class):
            return paginator
        # An in-flight photo is already subtracted from its class's deficit, and may still fail.
        paginators = chain.from_iterable(paginators_by_class.values())
        await asyncio.gather(*(task for paginator in paginators for task in paginator.submit_tasks))
        return self._select_paginator(paginators_by_class)

    def _select_paginator(self, paginators_by_class: PaginatorsByClass) -> Paginator | None:
        """Return a paginator of the class with the largest deficit, rotating its queries page by page.

        Queries without a class, such as an account's posts, come last.
        """
        deficient_classes = [name for name, deficit in self._deficits.most_common() if deficit > 0]
        if not deficient_classes:
            return None
        for class_name in (*deficient_classes, None):
            paginators = paginators_by_class.get(class_name, ())
            if candidates := [paginator for paginator in paginators if paginator.can_advance]:
                return min(
                    candidates, key=lambda paginator: (not paginator.has_open_page, paginator.page_count)
                )
        return None

    def _infer_classes(self, paginator: Paginator, item: PhotoPageItem) -> list[str]:
        """Return the class of the query, or else the classes that the caption of `item` mentions."""
        if paginator.query.class_name:
            return [paginator.query.class_name]
        return list(self.config.class_list.find_mentioned_classes(item.photos[0].origin.caption or ""))

    async def _submit_post(
        self,
        item: PhotoPageItem,
        class_names: list[str],
        semaphore: asyncio.Semaphore,
        failed_items: list[PhotoPageItem],
    ) -> None:
        """Submit `item`, release `semaphore`, and add the photos that were not new back to the deficits."""
        try:
            await self.submit_item(item)
            if item.is_finished or item.new_photo_count:
                failed_items.clear()
            else:
                failed_items.append(item)
        finally:
            semaphore.release()
            self._deficits.update(class_names * (len(item.photos) - item.new_photo_count))
