"""`crawl --recheck`: revisits the queued origins, and stores whether each is still as it was."""

import asyncio
import re
import time
from collections import defaultdict, deque
from collections.abc import Awaitable
from dataclasses import dataclass, field

from scrapy.http import HtmlResponse

from foodcurate.core.licences import parse_licence
from foodcurate.storage import source_checks
from foodcurate.storage.source_checks import QueuedOrigin, SourceStatus
from foodcurate_crawlers.apis.client import OPTED_OUT_REASON
from foodcurate_crawlers.apis.post_lookups import PostLookups
from foodcurate_crawlers.credentials import AccessError, redact_secrets
from foodcurate_crawlers.fetch_errors import GONE_STATUSES, FetchError
from foodcurate_crawlers.messages import RECHECK_SOURCE
from foodcurate_crawlers.parsing.image_variants import compute_photo_key
from foodcurate_crawlers.parsing.opt_outs import NOINDEX_REASON
from foodcurate_crawlers.parsing.recipes import extract_recipes
from foodcurate_crawlers.pipelines import MAX_PHOTO_BYTES, NOT_A_PHOTO
from foodcurate_crawlers.spiders.base import PhotoSpider
from foodcurate_crawlers.urls import get_site_key, normalise_url, parse_endpoint

TASK_COUNT = 32  # The number of sites that are visited at once. Each gets one request at a time.
FLUSH_INTERVAL_SECONDS = 2
_RECIPES_SOURCE = "recipes"
_OPT_OUT_PREFIXES = ("opted out", "disallowed by robots.txt", OPTED_OUT_REASON)
# If a photo and its page differ, the earlier status applies.
_STATUS_PRIORITY = (
    SourceStatus.OPTED_OUT,
    SourceStatus.GONE,
    SourceStatus.UNREACHABLE,
    SourceStatus.LICENCE_CHANGED,
    SourceStatus.UNCHANGED,
)
_LITERAL_HOST = re.compile(r"localhost|[\d.]+")  # Its address does not depend on a name server.


@dataclass(frozen=True)
class _Finding:
    """The state of one page or photo. `licences` has those that a page states, by photo key."""

    status: SourceStatus = SourceStatus.UNCHANGED
    detail: str = ""
    licences: dict[str, str] = field(default_factory=dict)


class RecheckSpider(PhotoSpider):
    """Requests each page once, and the first byte of each photo. It stores no photo."""

    name = RECHECK_SOURCE

    async def crawl_source(self) -> None:
        with self.workspace.read() as catalog:
            origins = source_checks.load_queued_origins(catalog)
        self.crawl_state.expected_photo_count = len(origins)
        self._post_lookups = PostLookups(self)
        self._checks: list[tuple[QueuedOrigin, SourceStatus, str]] = []
        self._flush_time = time.monotonic()
        origins_by_page = defaultdict(list)
        for origin in origins:
            if not normalise_url(origin.location):
                self._checks.append((origin, SourceStatus.UNREACHABLE, "photo: not a web address"))
                continue
            self._allow_crawled_endpoints(origin)
            page_url = normalise_url(origin.page or "") or origin.location
            origins_by_page[origin.source, page_url].append(origin)
        pages_by_site = defaultdict(list)
        for (_, page_url), page_origins in origins_by_page.items():
            pages_by_site[get_site_key(page_url)].append(page_origins)
        sites = deque(pages_by_site.values())
        try:
            async with asyncio.TaskGroup() as task_group:
                for _ in range(TASK_COUNT):
                    task_group.create_task(self._consume_sites(sites))
        finally:
            self._save_checks(self._checks)

    def _allow_crawled_endpoints(self, origin: QueuedOrigin) -> None:
        """Allow the private addresses that `origin` was fetched from, since the user named them then."""
        fetched_urls = [origin.location, origin.page if origin.source == _RECIPES_SOURCE else None]
        for url in filter(None, fetched_urls) if origin.was_crawled else ():
            host, _ = endpoint = parse_endpoint(url)
            if _LITERAL_HOST.fullmatch(host):
                self.listed_endpoints.add(endpoint)

    async def _consume_sites(self, sites: deque[list[list[QueuedOrigin]]]) -> None:
        while sites:
            for origins in sites.popleft():
                page_finding = await self._classify_outcome("page", self._visit_page(origins))
                for origin in origins:
                    finding = await self._check_origin(origin, page_finding)
                    self._checks.append((origin, finding.status, redact_secrets(finding.detail)))
                    self.crawl_state.attempted_photo_count += 1
                if time.monotonic() - self._flush_time > FLUSH_INTERVAL_SECONDS:
                    checks, self._checks, self._flush_time = self._checks, [], time.monotonic()
                    await asyncio.to_thread(self._save_checks, checks)

    async def _check_origin(self, origin: QueuedOrigin, page_finding: _Finding) -> _Finding:
        if page_finding.status is SourceStatus.OPTED_OUT:
            return page_finding
        findings = [page_finding, await self._classify_outcome("photo", self._visit_photo(origin))]
        licence = page_finding.licences.get(compute_photo_key(origin.location), origin.licence)
        if parse_licence(licence).name != parse_licence(origin.licence).name:
            findings.append(_Finding(SourceStatus.LICENCE_CHANGED, licence))
        return min(findings, key=lambda finding: _STATUS_PRIORITY.index(finding.status))

    async def _visit_page(self, origins: list[QueuedOrigin]) -> _Finding:
        """Return the licences that the page of `origins` states now, or raise FetchError."""
        source, page_url = origins[0].source, origins[0].page
        if not page_url:
            return _Finding()
        if source == _RECIPES_SOURCE:
            response = await self.fetch_url(page_url)
            recipes = extract_recipes(response) if isinstance(response, HtmlResponse) else []
            # Challenge, maintenance and error pages send noindex too, so it counts only with a recipe.
            if (reason := response.meta["opt_out_reason"]) and (recipes or reason != NOINDEX_REASON):
                raise FetchError(reason)
            if not recipes:  # A challenge page looks like this too, so the recipe may not have gone.
                raise FetchError("shows no recipe")
            photos = [photo for recipe in recipes for photo in recipe.photos]
            return _Finding(
                licences={compute_photo_key(url): photo.licence for photo in photos for url in photo.urls}
            )
        post = await self._post_lookups.fetch_post(source, page_url)
        if post and post.skip_reason == OPTED_OUT_REASON:
            raise FetchError(OPTED_OUT_REASON)
        if not (post and post.licence):
            return _Finding()
        return _Finding(licences={compute_photo_key(origin.location): post.licence for origin in origins})

    async def _visit_photo(self, origin: QueuedOrigin) -> _Finding:
        """Raise FetchError unless the photo of `origin` is still served, with no opt-out."""
        headers = {"Accept": "image/*", "Accept-Encoding": "identity", "Range": "bytes=0-0"}
        response = await self.fetch_url(
            origin.location, headers | {"Referer": origin.page}, download_maxsize=MAX_PHOTO_BYTES
        )
        if isinstance(response, HtmlResponse):  # An error page's directives are not the photo's.
            raise FetchError(NOT_A_PHOTO)
        if reason := response.meta["opt_out_reason"]:
            raise FetchError(reason)
        return _Finding()

    async def _classify_outcome(self, subject: str, visit: Awaitable[_Finding]) -> _Finding:
        """Return the result of `visit`, or the status that its error implies for the `subject`."""
        try:
            return await visit
        except FetchError as error:
            status = SourceStatus.GONE if error.status in GONE_STATUSES else SourceStatus.UNREACHABLE
            is_opt_out = error.reason.startswith(_OPT_OUT_PREFIXES)
            return _Finding(SourceStatus.OPTED_OUT if is_opt_out else status, f"{subject}: {error.reason}")
        except AccessError as error:
            return _Finding(SourceStatus.UNREACHABLE, f"{subject}: {error}")
        except Exception:  # One malformed response must not abort the recheck.
            self.logger.exception("Could not read a %s", subject)
            return _Finding(SourceStatus.UNREACHABLE, f"{subject}: could not be read")

    def _save_checks(self, checks: list[tuple[QueuedOrigin, SourceStatus, str]]) -> None:
        with self.workspace.write() as catalog:
            source_checks.save_checks(catalog, checks)
