"""Adding a photo that a contributor uploaded through the app."""

from pathlib import PureWindowsPath
from typing import Any

from foodcurate.core.errors import BadPhotoError, FoodcurateError
from foodcurate.ingestion.photo_storage import FORGOTTEN_CAUSE
from foodcurate.storage import blobs
from foodcurate.storage.forgotten import load_forgotten_ids
from foodcurate.storage.photo_inserts import UNKNOWN_LICENCE, UPLOAD_SOURCE, NewPhoto, Origin, insert_photos
from foodcurate.storage.workspace import Workspace


def add_upload(
    workspace: Workspace,
    data: bytes,
    name: str,
    *,
    author: str,
    licence: str,
    caption: str = "",
    split: str | None = None,
) -> dict[str, Any]:
    """Store the photo `data`, uploaded as the file `name`, and return its "id" and whether it is "new".

    `caption` is evidence for the suggester, not a label. `split` replaces the random split.
    """
    file_name, photo_id = PureWindowsPath(name).name, blobs.compute_photo_id(data)
    # Not IMPORT_SOURCE: importing again overwrites the author and licence, which a contributor must not do.
    origin = Origin(
        UPLOAD_SOURCE,
        f"upload:{file_name}",
        author=author.strip() or None,
        licence=licence.strip() or UNKNOWN_LICENCE,
        caption=caption.strip() or None,
    )
    with workspace.acquire_lock("upload", quiet=True):
        with workspace.read() as catalog:
            if photo_id in load_forgotten_ids(catalog):
                raise FoodcurateError(f"{file_name} was not added: {FORGOTTEN_CAUSE}.")
        try:
            blob = blobs.store_photo(workspace, data, photo_id)
        except BadPhotoError as error:
            raise FoodcurateError(f"{file_name} was not added: {error}.") from error
        with workspace.write() as catalog:
            inserted_count = insert_photos(
                catalog, [NewPhoto(blob, origin, split, bool(split))], workspace.load_config().splits
            )
    return {"id": blob.id, "new": bool(inserted_count)}
