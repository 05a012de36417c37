"""The text summary of `crawl`."""

from itertools import islice
from typing import TYPE_CHECKING

from foodcurate.core.formatting import format_count
from foodcurate.workflows.summaries.splits import format_split_changes

if TYPE_CHECKING:
    from foodcurate_crawlers.messages import CrawlResult

MAX_LISTED_ITEMS = 12
SITE_STATUS_PREFIXES = {
    "ok": "From",
    "failed": "Could not crawl",
    "stalled": "No yield from",
    "dropped": "Dropped",
    "unread": "Nothing from",
}


def format_crawl_summary(result: CrawlResult) -> str:
    """Return the pages read, photos stored, skip reasons and exhausted classes of `result`."""
    page_count_text = format_count(result.pages, "list" if result.source == "urls" else "page")
    lines = [
        f"Read {page_count_text} and stored {format_count(result.photos, 'new photo')}"
        + (", which is the limit." if result.reached_limit else ".")
    ]
    if result.known:
        lines.append(f"Found {format_count(result.known, 'photo')} that the project already has.")
    if result.labels:
        lines.append(f"Took {format_count(result.labels, 'label')} from the list.")
    if result.gone or result.changed:
        lines.append(f"Of the list's photos, {result.gone:,} have gone and {result.changed:,} have changed.")
    lines += [f"  Skipped {count:,} ({reason})" for reason, count in result.skipped.items()]
    lines += _format_sites(result)
    lines += [f"  Dropped the query {query}: {cause}" for query, cause in result.dropped_queries.items()]
    if result.dropped_queries or any(report["status"] == "dropped" for report in result.sites.values()):
        lines.append("To crawl what was dropped, name it with --query or --url, or raise crawl.max_rejected.")
    if result.failed_sites:
        lines.append(f"Not every site worked. logs/crawl-{result.source}.log names the URLs.")
    if result.exhausted:
        lines += _format_exhausted_classes(result)
    return "\n".join(lines + format_split_changes(result.split_changes) + result.notes)


def _format_sites(result: CrawlResult) -> list[str]:
    """Return a line for each site, those with a problem first. A single site that worked needs none."""
    reports = sorted(result.sites.items(), key=lambda item: (item[1]["status"] == "ok", -item[1]["photos"]))
    lines = [
        f"  {SITE_STATUS_PREFIXES[report['status']]} {site}: "
        + (report["cause"] or format_count(report["photos"], "new photo"))
        for site, report in reports[:MAX_LISTED_ITEMS]
        if report["cause"] or len(reports) > 1
    ]
    if unlisted_reports := reports[MAX_LISTED_ITEMS:]:
        failed_count = len(result.failed_sites.keys() & dict(unlisted_reports).keys())
        lines.append(f"  And {format_count(len(unlisted_reports), 'more site')}, {failed_count:,} failing.")
    return lines


def _format_exhausted_classes(result: CrawlResult) -> list[str]:
    listed_classes = ", ".join(
        f"{class_name} ({deficit:,} short)"
        for class_name, deficit in islice(result.exhausted.items(), MAX_LISTED_ITEMS)
    )
    if (unlisted_count := len(result.exhausted) - MAX_LISTED_ITEMS) > 0:
        listed_classes += f" and {format_count(unlisted_count, 'more class', 'more classes')}"
    return [
        f"This source is exhausted for {listed_classes}.",
        f"Try --source {' or '.join(result.other_sources)}."
        if result.other_sources
        else "So is every source that is set up. Add aliases, sites or sources in foodcurate.toml.",
    ]
