"""Read-only access to a project's photos: their pixels, origins and label events."""

from typing import Any

from foodcurate.core.images import decode_image, encode_jpeg
from foodcurate.core.photo_schema import ROW_FIELDS
from foodcurate.storage import blobs, filters, labels, photos
from foodcurate.storage.photo_inserts import resolve_photo_ids
from foodcurate.storage.user_columns import load_user_columns
from foodcurate.storage.workspace import Workspace

LARGE_IMAGE_SIZE = 1400  # Pixels on the longer side.


def read_photo_jpeg(workspace: Workspace, photo_id: str, *, large: bool) -> bytes:
    """Return the thumbnail of `photo_id`, or with `large` a JPEG of up to `LARGE_IMAGE_SIZE` pixels.

    Raises `BadPhotoError` if the file is missing or cannot be decoded.
    """
    path = blobs.select_image_file(workspace, photo_id, None if large else blobs.THUMBNAIL_SIZE)
    if path == workspace.get_thumbnail_path(photo_id):
        return path.read_bytes()
    # Originals are re-encoded, since browsers cannot display every format that a project stores.
    image = decode_image(path, min_size=LARGE_IMAGE_SIZE // 2).image
    image.thumbnail((LARGE_IMAGE_SIZE, LARGE_IMAGE_SIZE))
    return encode_jpeg(image, quality=90)


def list_photo_origins(workspace: Workspace, photo_id: str) -> list[dict[str, Any]]:
    """Return a row for each origin of `photo_id`."""
    with workspace.read() as catalog:
        photo_index = photos.find_photo_index(catalog, resolve_photo_ids(catalog, [photo_id])[0])
        return photos.load_origins(catalog, [photo_index])[photo_index]


def load_photo_columns(workspace: Workspace, photo_id: str) -> dict[str, Any]:
    """Return the values that `photo_id` has in the user's own columns, by name."""
    with workspace.read() as catalog:
        photo_index = photos.find_photo_index(catalog, resolve_photo_ids(catalog, [photo_id])[0])
        rows = photos.load_listing_rows(catalog, [photo_index]) if load_user_columns(catalog) else []
    return {
        name: value
        for row in rows
        for name, value in row.items()
        if name not in ROW_FIELDS and value is not None
    }


def list_filter_choices(workspace: Workspace) -> dict[str, list[Any]]:
    """Return the `sources`, the `runs` and the user's own `columns` that photos can be filtered by."""
    with workspace.read() as catalog:
        return {
            "sources": filters.list_source_names(catalog),
            "runs": filters.list_arrival_runs(catalog),
            "columns": list(load_user_columns(catalog)),
        }


def list_label_events(workspace: Workspace) -> list[dict[str, Any]]:
    """Return every event of the label log, oldest first."""
    with workspace.read() as catalog:
        return labels.load_label_history(catalog)
