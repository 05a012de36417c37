"""The `Project` methods that crawl photos and erase them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from foodcurate.api.base import ProjectBase, to_list

if TYPE_CHECKING:
    from foodcurate.workflows.forget.run import ForgetResult
    from foodcurate_crawlers.messages import CrawlResult


class CrawlMixin(ProjectBase):
    """Crawling, and the permanent erasure of photos."""

    def crawl(
        self,
        source: str = "recipes",
        *,
        urls: str | Path | Sequence[str | Path] = (),
        limit: int | None = None,
        delay: float | None = None,
        contact: str | None = None,
        classes: str | Sequence[str] = (),
        queries: str | Sequence[str] = (),
    ) -> CrawlResult:
        """Fetch up to `limit` new photos from `source`, and return the counts of stored and skipped ones.

        `urls`, `delay` (seconds between requests to one host) and `contact` override the project's settings.
        With `classes` or `queries`, nothing else is fetched. The result's `status` is "partial" if a site
        failed or stopped yielding.
        """
        from foodcurate_crawlers.runner import run_crawl

        return run_crawl(
            self.workspace,
            source,
            urls=urls,
            limit=limit,
            delay=delay,
            contact=contact,
            classes=to_list(classes),
            queries=to_list(queries),
        )

    def forget(
        self,
        photos: str | Sequence[str] = (),
        *,
        authors: str | Sequence[str] = (),
        domains: str | Sequence[str] = (),
        dry_run: bool = False,
    ) -> ForgetResult:
        """Permanently erase `photos`, those of `authors` and those from `domains`; set duplicates aside.

        Each of `photos` is an id, an image URL or a page URL. Returns what was erased and the artifacts that
        still contain it. With `dry_run`, nothing is changed.
        """
        from foodcurate.workflows.forget.run import forget_photos

        return forget_photos(
            self.workspace, to_list(photos), to_list(authors), to_list(domains), dry_run=dry_run
        )
