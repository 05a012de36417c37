"""Content-addressed storage of original photo files and their thumbnails."""

import hashlib
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from foodcurate.core.errors import BadPhotoError, DiskError
from foodcurate.core.files import write_atomic
from foodcurate.core.images import decode_image, read_image_bytes
from foodcurate.storage.photo_inserts import Blob
from foodcurate.storage.workspace import Workspace

THUMBNAIL_SIZE = 256  # Pixels on the shorter side: enough for a tile, and to train at 224 px.
THUMBNAIL_MAX_SIZE = 1024  # Pixels on the longer side.


def compute_photo_id(data: bytes) -> str:
    """Return the SHA-256 hex digest of `data`."""
    return hashlib.sha256(data).hexdigest()


def store_photo(workspace: Workspace, data: bytes, photo_id: str | None = None) -> Blob:
    """Validate `data` as a photo and write its original and thumbnail. Thread-safe.

    Call this before inserting the returned `Blob` into the catalog. Passing `photo_id` saves hashing `data`.
    """
    decoded = decode_image(data, min_size=THUMBNAIL_SIZE, fast_decode=True)
    blob = Blob(photo_id or compute_photo_id(data), decoded.format, decoded.width, decoded.height, len(data))
    workspace.check_project_exists()
    write_atomic(workspace.get_original_path(blob.id), data)
    _write_thumbnail(workspace, blob.id, decoded.image)
    return blob


def is_original_intact(workspace: Workspace, photo_id: str) -> bool:
    """Return whether the stored original is readable and hashes to `photo_id`."""
    return read_verified_bytes(photo_id, workspace.get_original_path(photo_id)) is not None


def read_verified_bytes(photo_id: str, path: Path) -> bytes | None:
    """Return the bytes at `path` if they hash to `photo_id`, otherwise None."""
    try:
        data = read_image_bytes(path)
    except BadPhotoError:
        return None
    return data if compute_photo_id(data) == photo_id else None


def select_image_file(workspace: Workspace, photo_id: str, image_size: int | None = THUMBNAIL_SIZE) -> Path:
    """Return the thumbnail if it has `image_size` pixels, regenerating a missing one, else the original."""
    original_path = workspace.get_original_path(photo_id)
    thumbnail_path = workspace.get_thumbnail_path(photo_id)
    if image_size is None or image_size > THUMBNAIL_SIZE:
        return original_path
    if not thumbnail_path.exists() or not thumbnail_path.stat().st_size:
        try:
            decoded = decode_image(original_path, min_size=THUMBNAIL_SIZE, fast_decode=True)
            _write_thumbnail(workspace, photo_id, decoded.image)
        except BadPhotoError, DiskError:
            return original_path  # If it is corrupt, the code that reads it reports the cause.
    return thumbnail_path


def _write_thumbnail(workspace: Workspace, photo_id: str, image: Image.Image) -> None:
    scale = min(1, THUMBNAIL_SIZE / min(image.size), THUMBNAIL_MAX_SIZE / max(image.size))
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    # Down to half size, bilinear sampling skips no pixel. OpenCV is faster than Pillow, and releases the GIL.
    interpolation = cv2.INTER_LINEAR if scale >= 0.5 else cv2.INTER_AREA
    pixels = cv2.cvtColor(cv2.resize(np.asarray(image), size, interpolation=interpolation), cv2.COLOR_RGB2BGR)
    _, jpeg_buffer = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 88])
    write_atomic(workspace.get_thumbnail_path(photo_id), jpeg_buffer.tobytes(), durable=False)
