"""Confirm's pages of the most informative photos, on which each tile has its own suggestion.

A page of one class holds the photos that the suggester is surest of, so it learns little from them.
"""

from foodcurate.labelling.pages import (
    MAX_PAGE_SIZE,
    Page,
    TaskFilter,
    Tile,
    list_alternatives,
    take_available_tasks,
)
from foodcurate.labelling.task_cache import TaskCache

MIN_POOL_SIZE = 4 * MAX_PAGE_SIZE  # A smaller pool is labelled sooner by class.
WARM_UP_LABELS_PER_CLASS = 2
INFORMATIVE_PAGE_SIZE = 12  # Each photo needs a closer look, and a refit after a few saves corrections.
INFORMATIVE_PAGE_INTERVAL = 4  # Pages of one class between informative pages, after the warm-up.


def has_large_pool(cache: TaskCache) -> bool:
    """Return whether enough photos with a suggestion are pending for informative pages to pay."""
    return sum(row["photos"] for row in cache.pending_counts if row["queue"] == "grid") >= MIN_POOL_SIZE


def needs_warm_up(cache: TaskCache) -> bool:
    """Return whether the project has so few labels that every page should be an informative one."""
    min_label_count = WARM_UP_LABELS_PER_CLASS * len(cache.config.targets)
    return cache.label_counts.total() < min_label_count and has_large_pool(cache)


def build_informative_page(cache: TaskCache, is_available: TaskFilter, page_size: int) -> Page:
    """Return a grid of up to `page_size` informative photos, ordered by suggestion. It may be empty."""
    candidates = cache.informative_tasks if has_large_pool(cache) else []
    tasks = take_available_tasks(candidates, is_available, min(INFORMATIVE_PAGE_SIZE, page_size))
    tiles = [
        Tile(task["id"], list_alternatives(cache, task, task["page"]), suggested=task["page"])
        for task in sorted(tasks, key=lambda task: task["page"].casefold())
    ]
    return Page("grid", tiles, is_warm_up=needs_warm_up(cache))
