"""Scores a project's photos with the promoted model, a batch at a time and the most useful first."""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.core.errors import BadPhotoError
from foodcurate.inference.model_vectors import encode_photos, store_model_vectors
from foodcurate.inference.project_classifiers import load_classifier
from foodcurate.inference.suggestions import update_suggestions
from foodcurate.storage import models, photos, suggestions
from foodcurate.storage.workspace import Workspace

MAX_BATCH_SIZE = 4_096
SECONDS_PER_BATCH = 15  # A batch ends after this long, and its suggestions are stored.
NICENESS = 10


class PoolScorer:
    """Fills the promoted model's sparse rows and updates suggestions. It holds no lock while it encodes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._stopped = workspace, threading.Event()
        self._model_number: int | None = None
        self._is_done = np.zeros(0, bool)  # By photo index: scored, unreadable or inactive.

    def score_next_batch(self, seconds: float = SECONDS_PER_BATCH) -> bool:
        """Score the unscored photos of highest priority for `seconds`, and return whether there were any."""
        workspace, model = self._workspace, models.load_current_model(self._workspace)
        if self._stopped.is_set() or not model or not model.is_in_use:
            return False
        if not len(photo_indices := self._select_batch(model.number)):
            return False
        load_classifier(workspace, model.number)  # Fits it if it is missing, as for a model of format 1.
        with workspace.read() as catalog:
            photo_ids = photos.load_photo_ids(catalog, photo_indices)
        with ThreadPoolExecutor(1, initializer=_lower_thread_priority) as executor:
            try:
                results = executor.submit(self._encode_photos, model.number, photo_ids, seconds).result()
            except KeyboardInterrupt:
                self.stop()
                raise
        rows = [row for row, result in enumerate(results) if not isinstance(result, BadPhotoError)]
        if rows and not self._stopped.is_set():
            vectors = np.array([results[row] for row in rows])
            store_model_vectors(workspace, model.number, photo_indices[rows], vectors)
            update_suggestions(workspace, photo_indices[rows])
        self._is_done[photo_indices[: len(results)]] = True
        return True

    def stop(self) -> None:
        """End the current batch at once, and score no more. Any thread may call it."""
        self._stopped.set()

    def _encode_photos(
        self, model_number: int, photo_ids: list[str], seconds: float
    ) -> list[FloatArray | BadPhotoError]:
        """Return the results of as many of `photo_ids` as take `seconds`, and at least one."""
        results, deadline = [], time.monotonic() + seconds
        for result in encode_photos(self._workspace, model_number, photo_ids):
            results.append(result)
            if self._stopped.is_set() or time.monotonic() >= deadline:
                break
        return results

    def _select_batch(self, model_number: int) -> IndexArray:
        with self._workspace.read() as catalog:
            curated_count = photos.load_totals(catalog).curated
        if (model_number, curated_count) != (self._model_number, len(self._is_done)):
            vector_file = models.get_vector_file(self._workspace, model_number)
            self._model_number, self._is_done = model_number, vector_file.find_stored_rows(curated_count)
        if self._is_done.all():
            return np.empty(0, np.intp)
        with self._workspace.read() as catalog:
            photo_indices, *columns = suggestions.load_scoring_candidates(catalog, curated_count)
        is_pending = ~self._is_done[photo_indices]
        if not is_pending.any():
            self._is_done[:] = True  # The rest are inactive. This spares the query until photos are added.
        order = order_by_priority(*(column[is_pending] for column in columns))
        return np.asarray(photo_indices[is_pending][order[:MAX_BATCH_SIZE]], np.intp)


def order_by_priority(
    suggestion_codes: NDArray[Any], confidences: NDArray[Any], tiers: NDArray[Any]
) -> IndexArray:
    """Return the rows in the order in which to score them.

    Within each of `tiers`, two orders are interleaved: each suggestion's most confident photos, which fill
    Confirm's next pages, and the least confident of all, which fill the queue.
    """
    page_positions = _rank_within_groups(_rank_within_groups(-confidences, suggestion_codes, tiers), tiers)
    return np.lexsort((np.minimum(page_positions, _rank_within_groups(confidences, tiers)), tiers))


def _rank_within_groups(values: NDArray[Any], *group_keys: NDArray[Any]) -> IndexArray:
    """Return the ascending rank of each of `values` among the rows with the same `group_keys`."""
    order, positions = np.lexsort((values, *group_keys)), np.arange(len(values))
    is_group_start = np.any([key[order] != np.roll(key[order], 1) for key in group_keys], axis=0)
    ranks = np.empty(len(values), np.intp)
    ranks[order] = positions - np.maximum.accumulate(positions * is_group_start)
    return ranks


def _lower_thread_priority() -> None:
    """On Linux, niceness belongs to the calling thread, and the threads that it starts inherit it."""
    if sys.platform == "linux":
        os.nice(NICENESS)
