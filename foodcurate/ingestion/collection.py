"""Adds the photos that `predict --collect` is uncertain of."""

import io
from collections.abc import Sequence
from pathlib import Path

from foodcurate.core.formatting import SHORT_ID_LENGTH
from foodcurate.core.image_inputs import ImageInput, load_image
from foodcurate.core.images import read_image_bytes
from foodcurate.core.splits import TRAIN
from foodcurate.storage import blobs, photos
from foodcurate.storage.forgotten import load_forgotten_ids
from foodcurate.storage.photo_inserts import NewPhoto, Origin, insert_photos
from foodcurate.storage.runs import record_run
from foodcurate.storage.workspace import Workspace

COLLECT_SOURCE = "predict"


def collect_photos(workspace: Workspace, sources: Sequence[ImageInput]) -> list[bool]:
    """Add `sources` as one run, without labels, and return whether each was new and not forgotten.

    They join the training split: a model selected them, so they would bias a held-out one.
    """
    outcomes = []
    with workspace.acquire_lock("upload", quiet=True), record_run(workspace, COLLECT_SOURCE, {}) as run:
        with workspace.read() as catalog:
            skipped_ids = {*load_forgotten_ids(catalog), *photos.load_photo_ids(catalog)}
        for source in sources:
            data = _encode_source(source)
            photo_id = blobs.compute_photo_id(data)
            outcomes.append(photo_id not in skipped_ids)
            if photo_id in skipped_ids:
                continue
            skipped_ids.add(photo_id)
            name = source.name if isinstance(source, Path) else photo_id[:SHORT_ID_LENGTH]
            origin = Origin(COLLECT_SOURCE, f"{COLLECT_SOURCE}:{name}")
            new_photo = NewPhoto(blobs.store_photo(workspace, data, photo_id), origin, split=TRAIN)
            with workspace.write() as catalog:
                insert_photos(catalog, [new_photo], workspace.load_config().splits)
        run.summary = {"photos": sum(outcomes), "known": len(outcomes) - sum(outcomes)}
    return outcomes


def _encode_source(source: ImageInput) -> bytes:
    """Return the bytes of a file as they are, and the pixels of any other `source` as a PNG."""
    if isinstance(source, Path | bytes):
        return read_image_bytes(source) if isinstance(source, Path) else source
    load_image(source).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()
