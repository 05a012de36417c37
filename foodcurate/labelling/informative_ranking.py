"""A thread-safe cache of the photos that active learning has selected for the app."""

import threading

from foodcurate.core.splits import TRAIN
from foodcurate.inference.active_learning.queue import select_informative_photos
from foodcurate.labelling.task_cache import TaskRow
from foodcurate.storage import pending_tasks
from foodcurate.storage.workspace import Workspace

RANKING_SIZE = 120  # Photos that active learning selects at a time.


class InformativeRanking:
    """The result of `select_informative_photos`, which is too slow to call for every request."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()
        self._tasks: list[TaskRow] = []
        self.annotation_count = 0  # Annotations since the photos were selected.

    @property
    def photo_indices(self) -> list[int]:
        """The selected photos, the most informative first. Some may have been labelled since."""
        return [task["serial"] for task in self._tasks]

    def update_tasks(self, max_annotation_count: int, skipped_count: int = 0) -> list[TaskRow]:
        """Return the selected photos that are still unlabelled.

        They are selected again after `max_annotation_count` annotations, or if only `skipped_count` remain.
        """
        with self._lock:
            if self.annotation_count >= max_annotation_count or len(self._tasks) <= skipped_count:
                self.annotation_count = 0
                self._tasks = select_informative_photos(self._workspace, RANKING_SIZE + skipped_count)
            with self._workspace.read() as catalog:
                pending_ids = pending_tasks.find_open_photos(catalog, self.photo_indices)
            self._tasks = [
                task | {"id": pending_ids[task["serial"]], "split": TRAIN}
                for task in self._tasks
                if task["serial"] in pending_ids
            ]
            return self._tasks
