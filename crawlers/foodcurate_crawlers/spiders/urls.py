"""Lists of image URLs, such as a restaurant's catalogue."""

import asyncio
import tempfile
from collections import Counter, defaultdict, deque
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables import MAX_TEXT_BYTES
from foodcurate.storage.forgotten import FORGOTTEN_REASON
from foodcurate.storage.photo_inserts import UNKNOWN_LICENCE, URL_LIST_SOURCE, Origin
from foodcurate_crawlers.class_deficits import compute_class_deficits, get_largest_deficit_class
from foodcurate_crawlers.fetch_errors import GONE_STATUSES, HASH_MISMATCH, FetchError, create_status_error
from foodcurate_crawlers.items import PhotoCandidate, PhotoPageItem
from foodcurate_crawlers.parsing.url_lists import UrlListRow, read_url_list
from foodcurate_crawlers.spiders.base import PhotoSpider
from foodcurate_crawlers.urls import get_site_key, is_http_url, normalise_url, parse_endpoint

TASK_COUNT = 64
MAX_TASKS_PER_HOST = 16  # More than its connections, since a task also waits while its photo is decoded.
MAX_REPORTED_CAUSES = 5
_GONE_REASONS = {create_status_error(status).reason for status in GONE_STATUSES}


class UrlsSpider(PhotoSpider):
    """The `urls` source, which downloads the rows of local or remote URL lists."""

    name = URL_LIST_SOURCE

    async def crawl_source(self) -> None:
        rows = [row for address in self.job.addresses["urls.lists"] for row in await self._load_rows(address)]
        self._labels_by_raw_name = self._resolve_labels(rows)
        rows_by_host: dict[str, deque[UrlListRow]] = defaultdict(deque)
        for row in self._sort_by_class_deficit(rows) if self.job.limit else rows:
            rows_by_host[get_site_key(row.url)].append(row)
        self.crawl_state.expected_photo_count = len(rows)
        self._reachable_hosts: set[str] = set()
        self._failure_reasons: dict[str, str] = {}  # The first, by host.
        # Round-robin order: every host gets one task before any gets a second.
        tasks_per_host = 2 if self.job.delay else MAX_TASKS_PER_HOST
        assignments = deque(
            (host, host_rows)
            for task_index in range(tasks_per_host)
            for host, host_rows in rows_by_host.items()
            if len(host_rows) > task_index
        )
        async with asyncio.TaskGroup() as task_group:
            for _ in range(TASK_COUNT):
                task_group.create_task(self._consume_assignments(assignments))
        self._report_unreachable_hosts([host for host in rows_by_host if host not in self._reachable_hosts])

    async def _load_rows(self, address: str) -> list[UrlListRow]:
        """Return the rows that have a valid URL in the list at `address`, a URL or a file path."""
        is_remote = is_http_url(address)
        if is_remote:
            raw_rows = await self._download_list(address)
        else:
            raw_rows = self._read_list(Path(address), address)
        rows = []
        for row in raw_rows:
            if url := normalise_url(row.url):
                rows.append(replace(row, url=url))
            else:
                self.crawl_state.record_skip("row: not a web address", f"{address}, row {row.row_number}")
        if not rows:
            raise FoodcurateError(f"{address} lists no image URL. Each must start with https:// or http://.")
        if not is_remote:  # A remote list is untrusted, like any web page.
            self.listed_endpoints.update(parse_endpoint(row.url) for row in rows)
        self.crawl_state.result.pages += 1
        return rows

    async def _download_list(self, url: str) -> list[UrlListRow]:
        try:
            response = await self.fetch_url(url, download_maxsize=MAX_TEXT_BYTES, download_timeout=300)
        except FetchError as error:
            raise FoodcurateError(
                f"Cannot fetch the list {url}: {error.reason}. "
                "Check the address, or save the list and name the file."
            ) from error
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "list" + PurePosixPath(urlsplit(url).path).suffix[:10])
            path.write_bytes(response.body)
            return self._read_list(path, url)

    def _read_list(self, path: Path, address: str) -> list[UrlListRow]:
        """Return the rows of `path`, which holds the list at `address`, and count its skipped columns."""

        def record_skipped_column(name: str) -> None:
            self.crawl_state.record_skip(f"column: {name!r} holds bytes or embeddings", address)

        return read_url_list(path, address, self.config.class_list, record_skipped_column)

    def _resolve_labels(self, rows: list[UrlListRow]) -> dict[str, str | None]:
        """Map each label cell of `rows` to its class, or to None if it is empty. Raise for unknown names."""
        classes = self.config.class_list
        raw_names = dict.fromkeys(row.label for row in rows)
        labels = {raw_name: classes.find_label(raw_name) for raw_name in raw_names}
        if unknown_names := [raw_name for raw_name, label in labels.items() if raw_name and not label]:
            raise FoodcurateError(
                "Nothing was fetched, since these labels are not classes: "
                f"{classes.describe_unknown_names(unknown_names)}. Correct them, add them to foodcurate.toml "
                "as classes or aliases, or name their column caption."
            )
        return labels

    def _sort_by_class_deficit(self, rows: list[UrlListRow]) -> list[UrlListRow]:
        """Return `rows` in descending order of the deficit that their class has left after each of them."""
        deficits, row_counts = compute_class_deficits(self.workspace), Counter[str]()

        def compute_priority(row: UrlListRow) -> tuple[bool, int]:
            class_name = self._labels_by_raw_name[row.label] or get_largest_deficit_class(
                deficits, self.config.class_list.find_mentioned_classes(row.caption)
            )
            if not class_name or class_name not in deficits or row.url in self.crawl_state.blobs_by_url:
                return False, 0
            row_counts[class_name] += 1
            return True, deficits[class_name] - row_counts[class_name]

        return sorted(rows, key=compute_priority, reverse=True)

    async def _consume_assignments(self, assignments: deque[tuple[str, deque[UrlListRow]]]) -> None:
        """Pop a host from `assignments` and submit rows from its shared queue, until no host is left."""
        while assignments:
            host, rows = assignments.popleft()
            while rows:
                item = self._build_item(row := rows.popleft())
                await self.submit_item(item)
                self.crawl_state.attempted_photo_count += 1
                reason = item.failure_reason
                self.crawl_state.result.gone += reason in _GONE_REASONS
                self.crawl_state.result.changed += reason == HASH_MISMATCH
                # A published list loses photos over time, which is no failure of their hosts.
                is_expected = row.sha256 and reason in (HASH_MISMATCH, *_GONE_REASONS)
                if reason and not (is_expected or reason.startswith(("opted out", FORGOTTEN_REASON))):
                    self._failure_reasons.setdefault(host, reason)
                else:
                    self._reachable_hosts.add(host)
                await asyncio.sleep(
                    0
                )  # An already stored photo never suspends, and would starve other tasks.

    def _build_item(self, row: UrlListRow) -> PhotoPageItem:
        licence = row.licence or UNKNOWN_LICENCE
        origin = Origin(
            self.name,
            row.url,
            row.page,
            row.author or None,
            licence,
            row.caption or None,
            user_columns=row.columns,
        )
        candidate = PhotoCandidate(
            origin,
            label=self._labels_by_raw_name[row.label],
            split=row.split,
            is_machine_label=row.is_machine_label,
            expected_id=row.sha256,
        )
        return PhotoPageItem([], [candidate])

    def _report_unreachable_hosts(self, hosts: list[str]) -> None:
        """Record `hosts` as unreachable, and raise if no host was reachable."""
        for host in hosts:
            self.crawl_state.record_unreachable(host, self._failure_reasons[host])
        if not self._reachable_hosts:
            causes = "; ".join(
                f"{host} ({self._failure_reasons[host]})" for host in hosts[:MAX_REPORTED_CAUSES]
            )
            raise FoodcurateError(
                f"No photo of the list could be fetched: {causes}. Check its addresses and your connection."
            )
