"""The messages between `run_crawl` and its worker process, each encoded as one JSON line."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal, TypedDict

from foodcurate.core.display import Displayable

RECHECK_SOURCE = "recheck"  # The `source` of a job that revisits origins, and fetches no new photos.

# A "stalled" site answers but has stopped yielding, and a "dropped" one gave too many rejected photos.
# The crawl reached its limit before an "unread" one answered.
type SiteStatus = Literal["ok", "failed", "stalled", "dropped", "unread"]


class SiteReport(TypedDict):
    """What one site, API server or image host gave in a crawl."""

    status: SiteStatus
    pages: int
    photos: int  # New to the project.
    cause: str | None  # Of any status but "ok".


@dataclass(frozen=True)
class CrawlJob:
    """The parameters of one crawl, sent to the worker."""

    project_directory: str
    source: str
    addresses: dict[str, list[str]]  # By setting, such as "reddit.api", for each source to run.
    trusted_urls: list[str]  # Supplied by the user, so their hosts may have private addresses.
    limit: int | None
    delay: float
    contact: str
    classes: list[str] = field(default_factory=list)  # If this or `queries` is set, nothing else is fetched.
    queries: list[str] = field(default_factory=list)
    has_explicit_urls: bool = False  # The addresses were given with --url, so none is dropped.
    run_id: int = 0


@dataclass(frozen=True)
class CrawlProgress:
    """A periodic progress report. The first two counts are in `unit`, "page" or "photo"."""

    completed_count: int
    expected_count: int
    unit: str
    new_photo_count: int


@dataclass
class CrawlResult(Displayable):
    """What a crawl stored and skipped."""

    source: str
    pages: int = 0  # Pages, sitemaps, feeds, API responses and URL lists read.
    photos: int = 0  # New to the project.
    known: int = 0  # Photos found on a page that was read, but already in the project.
    labels: int = 0  # Taken from a URL list.
    skipped: dict[str, int] = field(default_factory=dict)  # Counts by reason.
    unreachable: dict[str, str] = field(default_factory=dict)  # Causes by site.
    reached_limit: bool = False
    exhausted: dict[str, int] = field(default_factory=dict)  # Deficits of classes that this source exhausted.
    other_sources: list[str] = field(default_factory=list)  # Configured sources that may have those classes.
    notes: list[str] = field(default_factory=list)
    split_changes: dict[str, int] = field(default_factory=dict)  # The project's, by cause, after a URL list.
    run: int | None = None  # Its id in `history`.
    status: Literal["finished", "partial", "failed"] = "finished"  # "partial" if a site failed or stalled.
    error: str | None = None  # The cause of "partial" or "failed".
    sites: dict[str, SiteReport] = field(default_factory=dict)
    dropped_queries: dict[str, str] = field(default_factory=dict)  # Causes, by source and query.
    gone: int = 0  # Rows of a URL list whose photo is no longer there.
    changed: int = 0  # Rows whose URL gave bytes with another SHA-256 than the list states.

    @property
    def failed_sites(self) -> dict[str, SiteReport]:
        """The entries of `sites` that failed or stopped yielding."""
        return {
            site: report for site, report in self.sites.items() if report["status"] in ("failed", "stalled")
        }


type Message = CrawlJob | CrawlProgress | CrawlResult

_MESSAGE_TYPES: dict[str, type[Message]] = {
    message_type.__name__: message_type for message_type in (CrawlJob, CrawlProgress, CrawlResult)
}


def encode_message(message: Message) -> bytes:
    """Return `message` as one JSON line: its type name and its fields."""
    return json.dumps([type(message).__name__, asdict(message)]).encode() + b"\n"


def decode_message(line: bytes) -> Message:
    """Return the message that `encode_message` encoded as `line`."""
    type_name, fields = json.loads(line)
    return _MESSAGE_TYPES[type_name](**fields)
