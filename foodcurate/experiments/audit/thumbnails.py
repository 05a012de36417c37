"""Encodes the thumbnails of stored photos for embedding in an HTML report."""

from foodcurate.core.reports.thumbnails import encode_image_as_data_url
from foodcurate.storage import blobs
from foodcurate.storage.workspace import Workspace


def encode_thumbnail_data_url(workspace: Workspace, photo_id: str, max_size: int) -> str:
    """Return a data URL of the stored photo `photo_id`, at most `max_size` pixels wide."""
    return encode_image_as_data_url(blobs.select_image_file(workspace, photo_id), max_size)
