"""Construction of labelling pages and their tiles from the task cache."""

import random
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from foodcurate.core.classes import OTHER_FOOD, RESERVED_LABELS
from foodcurate.inference.active_learning.priorities import compute_class_weight, compute_page_utility
from foodcurate.labelling.task_cache import TaskCache, TaskRow

MAX_PAGE_SIZE = 30
MAX_CHOICES = 9  # One per number key.
HIGH_CONFIDENCE = 0.99

type TaskFilter = Callable[[TaskRow], bool]


@dataclass(frozen=True)
class Tile:
    """One photo of a page, as sent to the browser."""

    id: str
    choices: list[str] = field(default_factory=list)
    blind: bool = False  # The photo measures accuracy, so `choices` does not depend on the model.
    check: bool = False  # A gold question: the photo's label is already known.
    suggested: str | None = None  # Set on pages that have no `label` for all tiles.


@dataclass(frozen=True)
class Page:
    """The tiles that an annotator labels in one step, as sent to the browser."""

    method: Literal["grid", "sort", "single"]
    tiles: list[Tile]
    label: str | None = None  # The suggestion for all tiles of a grid, unless each has its own.
    examples: list[str] = field(default_factory=list)  # Ids of photos that already have `label`.
    expected_right: float = 0  # The expected fraction of tiles for which `label` is correct.
    is_warm_up: bool = False  # The next page depends on this one's labels, so it must not be prefetched.


def build_grid_page(
    cache: TaskCache,
    is_available: TaskFilter,
    page_size: int,
    requested_label: str | None,
    in_flight_counts: Counter[str],
) -> Page:
    """Return a grid of photos suggested as `requested_label`, or else as the label of highest utility.

    `in_flight_counts` holds, by label, the photos that are leased or were labelled after `cache` was loaded.
    """
    candidates = {
        label: take_available_tasks(tasks, is_available, page_size)
        for label, tasks in cache.grid_tasks.items()
    }

    def compute_priority(label: str) -> tuple[bool, float]:
        labelled_count = cache.label_counts[label] + in_flight_counts[label]
        expected_correct = sum(task["confidence"] for task in candidates[label])
        weight = compute_class_weight(labelled_count, cache.config.targets.get(label, float("inf")))
        utility = compute_page_utility(
            expected_correct, labelled_count, page_size, is_class=label not in RESERVED_LABELS
        )
        return label == requested_label, weight * utility

    label = max(filter(candidates.get, candidates), key=compute_priority, default=None)
    if label is None:
        return Page("grid", [])
    # Uncertain photos come last, grouped by their first alternative, so that one drag selects several.
    tasks = sorted(
        candidates[label],
        key=lambda task: (
            list_alternatives(cache, task, label)[:1] if task["confidence"] < HIGH_CONFIDENCE else []
        ),
    )
    tiles = [Tile(task["id"], list_alternatives(cache, task, label)) for task in tasks]
    mean_confidence = sum(task["confidence"] for task in tasks) / len(tasks)
    return Page("grid", tiles, label, cache.class_examples.get(label, []), mean_confidence)


def insert_gold_question(
    page: Page, cache: TaskCache, is_available: TaskFilter, annotator: str, page_size: int
) -> Page:
    """Return `page`, at random with a gold photo that is new to `annotator`. Half are of another class."""
    if not page.tiles or random.random() >= cache.overlap * len(page.tiles) / 2:
        return page
    label_column = random.choice(("label", "decoy"))
    for photo in cache.gold_photos:
        is_unseen = annotator not in photo["answered_by"] and photo["id"] not in page.examples
        if photo[label_column] == page.label and is_unseen and is_available(photo):
            tiles = page.tiles[: page_size - 1]
            gold_tile = Tile(photo["id"], list_alternatives(cache, photo, photo[label_column]), check=True)
            tiles.insert(random.randint(0, len(tiles)), gold_tile)
            return replace(page, tiles=tiles)
    return page


def build_suggested_tile(cache: TaskCache, task: TaskRow) -> Tile:
    """Return a tile for `task` whose choices are its most probable classes."""
    ranked_classes = [name for name in task["choices"] if name in cache.config.class_list.names]
    if not ranked_classes:
        return Tile(task["id"], _list_default_choices(cache))
    return Tile(task["id"], ranked_classes, suggested=ranked_classes[0])


def build_tile_without_suggestions(cache: TaskCache, task: TaskRow) -> Tile:
    """Return a tile for `task` with fixed choices, so that the model cannot bias the annotator."""
    return Tile(task["id"], _list_default_choices(cache), blind=True)


def take_available_tasks(tasks: Iterable[TaskRow], is_available: TaskFilter, limit: int) -> list[TaskRow]:
    """Return the first `limit` of the `tasks` that satisfy `is_available`."""
    return list(islice(filter(is_available, tasks), limit))


def _list_default_choices(cache: TaskCache) -> list[str]:
    return sorted(cache.config.class_list.names, key=str.casefold)[:MAX_CHOICES]


def list_alternatives(cache: TaskCache, task: TaskRow, page_label: str) -> list[str]:
    """Return the two most probable labels of `task` other than `page_label`."""
    return [
        label
        for label in task["choices"]
        if label != page_label and (label in cache.config.targets or label == OTHER_FOOD)
    ][:2]
