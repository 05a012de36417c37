"""The priority order and the limits of a site's crawl frontier."""

import asyncio
from collections import Counter

import pytest

from foodcurate_crawlers import frontier as frontier_module
from foodcurate_crawlers.frontier import Frontier, FrontierEntry, PageKind


def drain_frontier(frontier):
    """Return the URLs of the entries that `frontier` yields, counting each as a page without a recipe."""

    async def acquire_all_entries():
        urls = []
        while entry := await frontier.acquire_entry():
            urls.append(entry.url)
            frontier.page_count += 1
            frontier.pages_since_recipe += 1
            frontier.release_entry(entry)
        return urls

    return asyncio.run(acquire_all_entries())


def test_frontier_mixed_entries_yields_listings_then_largest_deficit_then_hubs():
    frontier = Frontier(Counter(dosa=8, idli=10))
    frontier.add_entry(FrontierEntry("plain", PageKind.PLAIN))
    frontier.add_entry(FrontierEntry("hub", PageKind.HUB))
    for class_name in ("dosa", "idli", "idli"):
        frontier.add_entry(FrontierEntry(class_name, PageKind.PLAIN, class_name=class_name))
    frontier.add_entry(FrontierEntry("sitemap", PageKind.LISTING))
    assert drain_frontier(frontier) == ["sitemap", "idli", "idli", "dosa", "hub", "plain"]


def test_frontier_many_hubs_does_not_starve_plain_pages():
    frontier = Frontier(Counter())
    for kind in [PageKind.HUB] * 100 + [PageKind.PLAIN] * 100:
        frontier.add_entry(FrontierEntry(kind.name, kind))
    assert drain_frontier(frontier)[:50].count("PLAIN") == 20


@pytest.mark.parametrize(
    ("limit_name", "limit_value", "expected_count"),
    [("MAX_PAGES", 3, 3), ("MAX_PAGES_WITHOUT_RECIPE", 4, 4), ("MAX_SECONDS", -1, 0)],
)
def test_frontier_limit_reached_leaves_entries_pending(monkeypatch, limit_name, limit_value, expected_count):
    monkeypatch.setattr(frontier_module, limit_name, limit_value)
    frontier = Frontier(Counter())
    for index in range(10):
        frontier.add_entry(FrontierEntry(str(index), PageKind.PLAIN))
    assert len(drain_frontier(frontier)) == expected_count
    assert len(frontier.pending_entries) == 10 - expected_count
    assert frontier.describe_reached_limit()
