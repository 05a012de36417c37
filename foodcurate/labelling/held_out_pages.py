"""Random batches of held-out photos, laid out on pages of similar photos."""

from itertools import chain

from foodcurate.labelling.pages import MAX_PAGE_SIZE, TaskFilter
from foodcurate.labelling.similarity_pages import paginate_by_similarity
from foodcurate.labelling.task_cache import TaskCache

MAX_HELD_OUT_BATCH_SIZE = 900


class HeldOutBatch:
    """The batch that is being assigned. It is assigned completely before the next is drawn."""

    def __init__(self) -> None:
        self._pages: list[list[str]] = []

    def select_page(self, cache: TaskCache, is_available: TaskFilter, *, force: bool) -> list[str]:
        """Return the photo ids of the batch's next page, or [] if no batch is due.

        A random batch is drawn on `force` or once the deficit reaches half a batch, since a smaller one
        would not fill its pages.
        """
        tasks = list(filter(is_available, cache.held_out_tasks))
        available_ids = {task["id"] for task in tasks}
        if available_ids.isdisjoint(chain(*self._pages)):
            label_count = len(cache.config.targets) + 1
            batch_size = min(MAX_HELD_OUT_BATCH_SIZE, MAX_PAGE_SIZE * label_count, len(cache.held_out_tasks))
            unavailable_count = len(cache.held_out_tasks) - len(tasks)
            is_due = cache.held_out_deficit - unavailable_count >= max(batch_size, MAX_PAGE_SIZE) / 2
            if not tasks or not (force or is_due):
                return []
            batch = tasks[:batch_size]
            pages = paginate_by_similarity(
                cache.embeddings[[task["serial"] for task in batch]], MAX_PAGE_SIZE
            )
            self._pages = [[batch[index]["id"] for index in page] for page in pages]
        remaining_pages = (
            [photo_id for photo_id in page if photo_id in available_ids] for page in self._pages
        )
        return next(filter(None, remaining_pages))
