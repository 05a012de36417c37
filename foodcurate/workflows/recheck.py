"""Revisits the sources of exported photos."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from foodcurate.core.display import Displayable
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.formatting import format_count
from foodcurate.storage import source_checks
from foodcurate.storage.runs import record_run
from foodcurate.storage.source_checks import OriginSelection, SourceChange, SourceStatus
from foodcurate.storage.workspace import Workspace
from foodcurate_crawlers.job_builder import validate_delay
from foodcurate_crawlers.messages import RECHECK_SOURCE, CrawlJob
from foodcurate_crawlers.runner import CrawlError, execute_job
from foodcurate_crawlers.sources import SOURCES
from foodcurate_crawlers.urls import get_site_key, parse_start_url


@dataclass(frozen=True)
class RecheckResult(Displayable):
    """The origins that are not as they were. The field names are keys of `--json`."""

    checked: int = 0  # Origins, including those that are unchanged.
    gone: list[SourceChange] = field(default_factory=list)
    opted_out: list[SourceChange] = field(default_factory=list)
    licence_changed: list[SourceChange] = field(default_factory=list)
    unreachable: list[SourceChange] = field(default_factory=list)

    @property
    def is_mostly_unreachable(self) -> bool:
        """Whether over half of the origins were unreachable. Any large dataset has a few that are."""
        return 2 * len(self.unreachable) > self.checked


def recheck_sources(
    workspace: Workspace,
    source: str | None = None,
    *,
    urls: Sequence[str] = (),
    max_age_days: float = 0,
    limit: int | None = None,
    delay: float | None = None,
    contact: str | None = None,
) -> RecheckResult:
    """Revisit the web origins of exported photos, and exclude the photos that have opted out.

    Only those of `source` and on the sites of `urls` are, if these are given. Of the origins that were not
    seen in the last `max_age_days`, the `limit` oldest are. `delay` and `contact` override the settings.
    """
    if source is not None and source not in SOURCES:
        raise FoodcurateError(f"There is no source named {source!r}. Choose from: {', '.join(SOURCES)}.")
    if limit is not None and limit < 1:
        raise FoodcurateError(f"limit must be 1 or more, got {limit}. Omit it to recheck every photo.")
    job = _build_job(workspace, urls, delay, contact)
    selection = OriginSelection(
        sources=list(SOURCES[source].member_sources or [source]) if source else [],
        sites=[get_site_key(parse_start_url(url)) for url in urls],
        max_age_days=max_age_days,
        limit=limit,
    )
    with workspace.acquire_lock("crawl"):
        with workspace.read() as catalog:
            if not source_checks.count_due_origins(catalog, selection):
                return RecheckResult()
        with record_run(workspace, "recheck", vars(selection)) as run:
            with workspace.write() as catalog:
                source_checks.queue_origins(catalog, run.id, selection)
            if (crawl_result := execute_job(workspace, job)).status == "failed":
                raise CrawlError(crawl_result)
            with workspace.read() as catalog:
                changes = {
                    status.name.lower(): source_checks.load_changes(catalog, status, run.id)
                    for status in SourceStatus
                    if status is not SourceStatus.UNCHANGED
                }
                run.result = result = RecheckResult(source_checks.count_checks(catalog, run.id), **changes)
            run.summary |= {name: len(origins) for name, origins in changes.items()}
            if result.unreachable:
                run.error = f"{format_count(len(result.unreachable), 'source')} could not be checked."
            return result


def _build_job(
    workspace: Workspace, urls: Sequence[str], delay: float | None, contact: str | None
) -> CrawlJob:
    """Return the recheck's job. It trusts `urls` and the configured hosts, and starts from none of them."""
    validate_delay(delay)
    config = workspace.load_config()
    sources = config.sources
    api_urls = {"flickr.api": sources.flickr.api, "bluesky.public_api": sources.bluesky.public_api}
    trusted_urls = [
        *urls,
        *config.crawl.private_hosts,
        *sources.recipes.sites,
        *sources.mastodon.servers,
        sources.commons.api,
        *api_urls.values(),
    ]
    return CrawlJob(
        project_directory=str(workspace.project_directory),
        source=RECHECK_SOURCE,
        addresses={key: [parse_start_url(url)] for key, url in api_urls.items() if url},
        trusted_urls=[parse_start_url(url) for url in trusted_urls if url],
        limit=None,
        delay=config.crawl.delay if delay is None else delay,
        contact=" ".join((config.crawl.contact if contact is None else contact).split()),
    )
