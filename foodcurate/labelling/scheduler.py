"""Thread-safe assignment of labelling pages to concurrent annotators, from the task cache."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from foodcurate.core.annotations import Annotation
from foodcurate.core.classes import JUNK
from foodcurate.core.splits import TRAIN
from foodcurate.inference.suggestions import refresh_suggestions
from foodcurate.labelling.annotations import record_annotations, undo_request
from foodcurate.labelling.held_out_pages import HeldOutBatch
from foodcurate.labelling.informative_pages import (
    INFORMATIVE_PAGE_INTERVAL,
    build_informative_page,
    has_large_pool,
    needs_warm_up,
)
from foodcurate.labelling.informative_ranking import InformativeRanking
from foodcurate.labelling.leases import LeaseRequest, LeaseStore
from foodcurate.labelling.pages import (
    MAX_PAGE_SIZE,
    Page,
    TaskFilter,
    Tile,
    build_grid_page,
    build_suggested_tile,
    build_tile_without_suggestions,
    insert_gold_question,
    take_available_tasks,
)
from foodcurate.labelling.task_cache import TaskRow, load_task_cache
from foodcurate.storage.labels import LabelMethod
from foodcurate.storage.workspace import Workspace

HELD_OUT_LABEL = ""  # Requests a page of held-out photos. No class can have this name.
# Annotations after which the informative photos are selected again.
DECIDE_RANKING_INTERVAL, CONFIRM_RANKING_INTERVAL = 12, 90
MIN_GRID_ACCURACY = 0.5  # Below this expected accuracy, single photos take fewer actions than a grid.

# The arguments are the availability filter, and the leased or newly labelled photo counts by label.
type PageBuilder = Callable[[TaskFilter, Counter[str]], Page]


@dataclass(frozen=True)
class _RecentAnnotation:
    """An annotation that was saved after the task cache was loaded."""

    saved_at: float
    label: str
    adds_label: bool


class TaskScheduler:
    """Leases pages of pending photos to browser windows, and saves the resulting annotations."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._leases = LeaseStore(workspace)
        self._reload_lock = threading.Lock()
        self._state_lock = threading.Lock()
        self._recent_annotations: dict[str, _RecentAnnotation] = {}  # By photo id.
        self._assigned_indices: dict[str, int | None] = {}  # By photo id, until the photo is annotated.
        self._held_out_batch = HeldOutBatch()
        self._ranking = InformativeRanking(workspace)
        self._class_page_counts: Counter[str] = Counter()  # By annotator, since their last informative page.
        self.task_cache = load_task_cache(workspace)

    def refresh_task_cache(self) -> None:
        """Refresh the suggestions and informative photos if labels have changed, then reload the cache."""
        try:
            refresh_suggestions(self._workspace)
            if has_large_pool(self.task_cache):
                self._ranking.update_tasks(1 if needs_warm_up(self.task_cache) else CONFIRM_RANKING_INTERVAL)
        finally:
            self.reload_task_cache()

    def reload_task_cache(self) -> None:
        """Reload the task cache from the catalog, without refitting the suggester."""
        with self._reload_lock:
            start_time = time.monotonic()
            task_cache = load_task_cache(self._workspace, self._ranking.photo_indices)
            with self._state_lock:
                self.task_cache = task_cache
                self._recent_annotations = {
                    photo_id: annotation
                    for photo_id, annotation in self._recent_annotations.items()
                    if annotation.saved_at >= start_time
                }

    def save_annotations(
        self, annotations: Sequence[Annotation], method: LabelMethod, annotator: str, request_id: str
    ) -> int:
        """Write `annotations` durably, and return how many were new."""
        annotations = [
            replace(annotation, serial=self._assigned_indices.pop(annotation.id, None))
            for annotation in annotations
        ]
        added_count = record_annotations(
            self._workspace, annotations, method=method, annotator=annotator, request_id=request_id
        )
        saved_at = time.monotonic()
        with self._state_lock:
            for annotation in annotations:
                adds_label = annotation.verdict == "is" and not annotation.check and method != "review"
                self._recent_annotations[annotation.id] = _RecentAnnotation(
                    saved_at, annotation.label, adds_label
                )
            self._ranking.annotation_count += len(annotations)
        return added_count

    def undo_annotations(self, request_id: str, lease: LeaseRequest) -> None:
        """Revert the annotations that `lease.annotator` saved under `request_id`."""
        self.renew_lease(lease)
        undo_request(self._workspace, request_id, lease.annotator)
        self.reload_task_cache()

    def renew_lease(self, lease: LeaseRequest) -> None:
        """Renew the window's lease on `lease.photo_ids`, and release its other photos."""
        with self._leases.renew_lease(lease):
            pass

    def assign_confirm_page(
        self, lease: LeaseRequest, page_size: int = MAX_PAGE_SIZE, label: str | None = None
    ) -> Page:
        """Lease a page for the Confirm tab: of `label` if it has pending photos, or else the most useful.

        A new project starts with pages of its most informative photos, and later pages mix them in.
        """
        is_stale = self._recent_annotations or not self.task_cache.informative_tasks
        if label is None and needs_warm_up(self.task_cache) and is_stale:
            self.refresh_task_cache()  # The first labels change the suggestions too much to go without.

        def build_page(is_available: TaskFilter, in_flight_counts: Counter[str]) -> Page:
            cache = self.task_cache
            grid = build_grid_page(cache, is_available, page_size, label, in_flight_counts)
            if not grid.tiles or grid.label != label:
                force = label == HELD_OUT_LABEL or not grid.tiles
                if photo_ids := self._held_out_batch.select_page(cache, is_available, force=force)[
                    :page_size
                ]:
                    return Page("sort", [Tile(photo_id, blind=True) for photo_id in photo_ids])
                is_due = self._class_page_counts[lease.annotator] >= INFORMATIVE_PAGE_INTERVAL
                page = build_informative_page(cache, is_available, page_size)
                if page.tiles and (is_due or page.is_warm_up):
                    self._class_page_counts[lease.annotator] = 0
                    return page
            self._class_page_counts[lease.annotator] += 1
            return insert_gold_question(grid, cache, is_available, lease.annotator, page_size)

        return self._assign_page(lease, build_page)

    def assign_single_photos(
        self, lease: LeaseRequest, page_size: int, skipped_ids: Collection[str] = ()
    ) -> Page:
        """Lease photos for the Decide tab: the audit sample, then the most informative photos.

        One held-out photo is inserted among those while the held-out splits have a label deficit.
        """
        informative_tasks = self._ranking.update_tasks(DECIDE_RANKING_INTERVAL, len(skipped_ids))

        def build_page(is_available: TaskFilter, _: Counter[str]) -> Page:
            def is_eligible(task: TaskRow) -> bool:
                return is_available(task) and task["id"] not in skipped_ids

            cache = self.task_cache
            audit_tasks, training_tasks, held_out_tasks = (
                take_available_tasks(queue, is_eligible, page_size)
                for queue in (
                    cache.audit_tasks,
                    chain(informative_tasks, cache.single_tasks),
                    cache.held_out_tasks,
                )
            )
            inserted_tasks = held_out_tasks[:1] if cache.held_out_deficit >= 1 else []
            tiles = [build_tile_without_suggestions(cache, task) for task in audit_tasks] + [
                (build_suggested_tile if task["split"] == TRAIN else build_tile_without_suggestions)(
                    cache, task
                )
                for task in chain(training_tasks[:3], inserted_tasks, training_tasks[3:], held_out_tasks)
            ]
            tiles_by_id: dict[str, Tile] = {}
            for tile in tiles:
                tiles_by_id.setdefault(tile.id, tile)
            return Page("single", list(tiles_by_id.values())[:page_size])

        return self._assign_page(lease, build_page)

    def summarise_queues(self, annotator: str) -> dict[str, Any]:
        """Return the photo counts and queue sizes for `annotator`, and the tab to start on."""
        with self._state_lock:
            cache = self.task_cache
            new_label_count = self._count_new_labels().total()
        queue_sizes: Counter[str] = Counter()
        grid_sizes: Counter[str] = Counter()
        for row in cache.pending_counts:
            if row["seen_by"] != annotator:
                queue_sizes[row["queue"]] += row["photos"]
                if row["page"] in cache.grid_tasks:
                    grid_sizes[row["page"]] += row["photos"]
        grid = build_grid_page(
            cache, lambda task: task["seen_by"] != annotator, MAX_PAGE_SIZE, None, Counter()
        )
        known_fraction = 1 - len(cache.unknown_names) / len(cache.config.targets)
        prefers_single_photos = queue_sizes["audit"] or (
            min(grid.expected_right, known_fraction) < MIN_GRID_ACCURACY
            if grid.tiles
            else queue_sizes["single"]
        )
        return {
            "labelled": min(cache.active_count, cache.label_counts.total() + new_label_count),
            "active": cache.active_count,
            "uncurated": cache.uncurated_count,
            "conflicts": cache.conflict_count,
            "grids": list(grid_sizes.items()),
            "held_out": queue_sizes["held out"],
            "singles": queue_sizes["audit"] + queue_sizes["single"],
            "start": "decide" if prefers_single_photos and grid.label != JUNK else "confirm",
        }

    def _assign_page(self, lease: LeaseRequest, build_page: PageBuilder) -> Page:
        page = self._lease_page(lease, build_page)
        if not page.tiles and self._recent_annotations:
            self.refresh_task_cache()  # Photos with a rejected suggestion are requeued under the next one.
            page = self._lease_page(lease, build_page)
        return page

    def _lease_page(self, lease: LeaseRequest, build_page: PageBuilder) -> Page:
        with self._leases.renew_lease(lease) as leases, self._state_lock:
            in_flight_counts = leases.label_counts + self._count_new_labels()
            # Photos leased to this annotator's other windows, or for a label file, are a fallback: those
            # windows may have been closed, and the file may never come.
            fallback_ids = leases.same_annotator_ids | leases.label_file_ids
            for excluded_ids in (leases.unavailable_ids | fallback_ids, leases.unavailable_ids):
                page = build_page(self._build_task_filter(lease.annotator, excluded_ids), in_flight_counts)
                if page.tiles:
                    break
            leases.lease_photos([tile.id for tile in page.tiles], page.label)
            for tile in page.tiles:
                self._assigned_indices[tile.id] = self.task_cache.photo_indices.get(tile.id)
        return page

    def _count_new_labels(self) -> Counter[str]:
        """Count by label the labels that the task cache lacks. The caller must hold `_state_lock`."""
        annotations = self._recent_annotations.values()
        return Counter(annotation.label for annotation in annotations if annotation.adds_label)

    def _build_task_filter(self, annotator: str, excluded_ids: set[str]) -> TaskFilter:
        return lambda task: (
            task["id"] not in excluded_ids
            and task["id"] not in self._recent_annotations
            and task.get("seen_by") != annotator
        )
