"""Manual overrides of curation. Each updates only the affected groups, so none needs a curation run."""

from collections.abc import Mapping, Sequence
from typing import Any

from foodcurate.core.formatting import format_count
from foodcurate.core.progress import log_message
from foodcurate.curation.regrouping import regroup_overridden_photos
from foodcurate.storage import forgotten, overrides, photo_inserts
from foodcurate.storage.workspace import Workspace


def restore_photos(workspace: Workspace, photo_ids: Sequence[str]) -> int:
    """Reactivate the excluded photos among `photo_ids`, which may be prefixes, and return their count.

    A photo that `forget` erased cannot be reactivated, but imports stop skipping its file.
    """
    with workspace.write() as catalog:
        full_ids = photo_inserts.resolve_photo_ids(catalog, photo_ids)
        restored_indices = overrides.restore_photos(catalog, full_ids)
        regroup_overridden_photos(catalog, restored_indices)
        unblocked_count = forgotten.unblock_forgotten_ids(catalog, full_ids)
    if unblocked_count:
        log_message(
            f"`forget` erased {format_count(unblocked_count, 'photo')} of these, labels included. "
            "Import the files again, which are no longer skipped."
        )
    return len(restored_indices)


def undo_restore(
    workspace: Workspace, photo_id: str, restored: bool, links: Sequence[Mapping[str, Any]]
) -> None:
    """Reset `photo_id` to the `restored` flag and the `links` that it had before `restore_photos`."""
    with workspace.write() as catalog:
        regroup_overridden_photos(catalog, overrides.undo_restore(catalog, photo_id, restored, links))


def withdraw_uploads(workspace: Workspace, photo_ids: Sequence[str]) -> None:
    """Exclude the uploaded photos `photo_ids`, and update their duplicate groups."""
    with workspace.write() as catalog:
        regroup_overridden_photos(catalog, overrides.withdraw_uploads(catalog, photo_ids))
