"""The state of one crawl: the history of earlier crawls, a write buffer, and progress counters."""

import logging
import threading
import uuid
from collections import Counter, defaultdict, deque

from foodcurate.core.annotations import Annotation
from foodcurate.core.config import Config
from foodcurate.core.errors import FoodcurateError
from foodcurate.storage import crawl_history, forgotten, import_changes, labels, photo_inserts
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.crawl_history import CrawledUrl, CrawlOutcome
from foodcurate.storage.photo_inserts import IMPORT_SOURCE, Blob, NewPhoto
from foodcurate.storage.workspace import Workspace
from foodcurate_crawlers.credentials import redact_secrets
from foodcurate_crawlers.messages import CrawlJob, CrawlProgress, CrawlResult
from foodcurate_crawlers.site_reports import SiteCounters

MAX_REPORTED_CAUSES = 12

logger = logging.getLogger(__name__)


class CrawlState:
    """Records are added by the reactor thread and the decoder threads, and flushed by another thread."""

    def __init__(self, job: CrawlJob) -> None:
        self.result = CrawlResult(job.source, run=job.run_id)
        self.site_counters: dict[str, SiteCounters] = defaultdict(SiteCounters)
        # For each outcome, the URLs recorded with it and their notes.
        self.history: dict[CrawlOutcome, dict[str, str]] = {outcome: {} for outcome in CrawlOutcome}
        self.blobs_by_url: dict[str, Blob] = {}
        self.blocklist = forgotten.Blocklist()
        self.forgotten_photo_ids: set[str] = set()
        self.expected_page_count = self.expected_photo_count = self.attempted_photo_count = 0
        self.exhausted_classes: set[str] = set()  # The source has no more photos of these.
        self.stop_requested = threading.Event()
        self._history_key, self._run_id = job.source, job.run_id
        self._skip_counts: Counter[str] = Counter()
        self._write_buffer: deque[NewPhoto | Annotation | CrawledUrl] = deque()
        self._machine_annotations: set[Annotation] = set()
        self._failure_message: str | None = None

    def load_history(self, workspace: Workspace, history_key: str) -> None:
        """Load the stored photos, the blocklist, and the URLs recorded under `history_key`."""
        self._history_key = history_key
        with workspace.read() as catalog:
            crawled_urls = crawl_history.load_crawled_urls(catalog, history_key)
            self.blobs_by_url = crawl_history.load_blobs_by_url(catalog)
            self.blocklist = forgotten.load_blocklist(catalog)
            self.forgotten_photo_ids = forgotten.load_forgotten_ids(catalog)
        for row in crawled_urls:
            self.history[row.outcome][row.url] = row.note

    def record_photo(self, photo: NewPhoto, label: str | None, *, is_machine_label: bool = False) -> None:
        """Buffer `photo`, and an annotation if it has a `label`."""
        self.blobs_by_url[photo.origin.location] = photo.blob
        if label and is_machine_label:
            self._machine_annotations.add(Annotation(photo.blob.id, label))
        self._write_buffer.extend([photo, Annotation(photo.blob.id, label)] if label else [photo])

    def record_url(self, url: str, outcome: CrawlOutcome, note: str = "") -> None:
        """Buffer the `outcome` of `url`, unless it is already recorded or `url` is on the blocklist."""
        previous_note = self.history[outcome].get(url)
        is_new = previous_note != note if outcome is CrawlOutcome.CHECKPOINT else previous_note is None
        if is_new and not self.blocklist.has_url(url):
            self.history[outcome][url] = note
            self._write_buffer.append(CrawledUrl(url, outcome, note))

    def record_skip(self, reason: str, url: str, count: int = 1) -> None:
        """Add `count` to the skips for `reason`, and log `url` unless it was skipped as forgotten."""
        if count:
            if not reason.endswith(forgotten.FORGOTTEN_REASON):
                logger.info("Skipped %s: %s", url, reason)
            self._skip_counts[redact_secrets(reason)] += count

    def record_unreachable(self, site: str, cause: str) -> None:
        """Record that `site` could not be crawled because of `cause`."""
        self.result.unreachable[site] = redact_secrets(cause)

    def record_page(self, site: str) -> None:
        """Count one page that was read from `site`."""
        self.result.pages += 1
        self.site_counters[site].page_count += 1

    def record_failure(self, site: str, reason: str) -> None:
        """Count against `site` one request that failed for `reason`."""
        self.site_counters[site].failure_counts[redact_secrets(reason)] += 1

    def report_sites(self) -> None:
        """Add each site's report to the result, which is partial if any site failed or stopped yielding."""
        result = self.result
        for site in dict.fromkeys((*self.site_counters, *result.unreachable)):
            result.sites[site] = self.site_counters[site].build_report(result.unreachable.get(site))
        if causes := [f"{site}: {report['cause']}" for site, report in result.failed_sites.items()]:
            result.status, result.error = "partial", "; ".join(causes[:MAX_REPORTED_CAUSES])

    def abort_crawl(self, error: BaseException) -> None:
        """Stop the crawl and report `error`. A failure of one site goes to `record_unreachable` instead."""
        logger.error("The crawl failed", exc_info=error)
        if isinstance(error, FoodcurateError):
            message = str(error)
        elif isinstance(error, OSError):
            message = (
                f"Cannot write to the project: {error}. "
                "Free disk space or grant write permission, then crawl again."
            )
        else:
            message = f"The crawl failed: {error!r}. See the project's logs directory, then crawl again."
        self._failure_message = self._failure_message or redact_secrets(message)
        self.stop_requested.set()

    def flush_records(self, workspace: Workspace, config: Config) -> None:
        """Write the buffer in one transaction. It is FIFO, so no page is finished before its photos are."""
        batch = [self._write_buffer.popleft() for _ in range(len(self._write_buffer))]
        if not batch:
            return
        photos = [record for record in batch if isinstance(record, NewPhoto)]
        annotations = list(dict.fromkeys(record for record in batch if isinstance(record, Annotation)))
        crawled_urls = [record for record in batch if isinstance(record, CrawledUrl)]
        new_photo_count = label_count = 0
        try:
            with workspace.write() as catalog:
                if photo_ids := [photo.blob.id for photo in photos] + [row.id for row in annotations]:
                    with import_changes.record_changes(catalog, self._run_id, photo_ids):
                        if photos:
                            new_photo_count = photo_inserts.insert_photos(catalog, photos, config.splits)
                        label_count = self._append_annotations(catalog, annotations)
                if crawled_urls:
                    crawl_history.insert_crawled_urls(catalog, self._history_key, crawled_urls)
            self.result.photos += new_photo_count
            self.result.labels += label_count
        except Exception as error:
            self._write_buffer.extendleft(reversed(batch))
            self.abort_crawl(error)

    def _append_annotations(self, catalog: Catalog, annotations: list[Annotation]) -> int:
        batches: dict[labels.LabelMethod, list[Annotation]] = defaultdict(list)
        for annotation in annotations:
            batches["scripted" if annotation in self._machine_annotations else "folder"].append(annotation)
        return sum(
            labels.append_annotations(catalog, batch, uuid.uuid4().hex, IMPORT_SOURCE, method)
            for method, batch in batches.items()
        )

    def build_progress_message(self) -> CrawlProgress:
        """Return the progress in photos if their number is known, as for a URL list, or else in pages."""
        if self.expected_photo_count:
            return CrawlProgress(
                self.attempted_photo_count, self.expected_photo_count, "photo", self.result.photos
            )
        return CrawlProgress(self.result.pages, self.expected_page_count, "page", self.result.photos)

    def build_final_message(self) -> CrawlResult:
        """Return the result, which has the first failure as its error if the crawl was aborted."""
        self.result.skipped = dict(self._skip_counts.most_common())
        if self._failure_message:
            self.result.status, self.result.error = "failed", self._failure_message
        return self.result
