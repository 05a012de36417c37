"""The review queues, and the photos that curation excluded as duplicates or junk."""

from collections.abc import Sequence
from typing import Any

from foodcurate.core.choices import ReviewQueue
from foodcurate.curation import overrides
from foodcurate.inference.relabel_candidates import update_relabel_candidates
from foodcurate.labelling import review as review_queues
from foodcurate.labelling.review import ReviewItem
from foodcurate.storage import review
from foodcurate.storage.overrides import load_restore_state
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.curation import run_curation


def list_review_items(workspace: Workspace, queue: ReviewQueue, *, curate: bool) -> list[ReviewItem]:
    """Return the labels in `queue` that need a reviewer's verdict. With `curate`, run curation first."""
    if curate:
        run_curation(workspace)
    return review_queues.list_review_items(workspace, queue)


def count_review_items(workspace: Workspace) -> dict[str, int]:
    """Return the size of each review list, after finding the labels that new classes send back."""
    update_relabel_candidates(workspace)
    with workspace.read() as catalog:
        return review.count_review_items(catalog)


def list_excluded_photos(
    workspace: Workspace, state: str, offset: int, limit: int
) -> tuple[list[dict[str, Any]], int]:
    """Return up to `limit` photos in `state` ("duplicate" or "rejected") from `offset`, and their total."""
    with workspace.read() as catalog:
        return review.load_excluded_photos(catalog, state, offset, limit)


def read_exclusion_state(workspace: Workspace, photo_id: str) -> dict[str, Any]:
    """Return the `restored` and `links` arguments with which `undo_restore` excludes `photo_id` again."""
    with workspace.read() as catalog:
        return load_restore_state(catalog, photo_id)


def restore_photos(workspace: Workspace, photo_ids: Sequence[str], *, curate: bool) -> int:
    """Make the excluded `photo_ids` active and return how many were. With `curate`, then run curation."""
    restored_count = overrides.restore_photos(workspace, photo_ids)
    if curate:
        run_curation(workspace)
    return restored_count
