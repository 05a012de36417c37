"""Verifies each original against its SHA-256, and restores corrupt or missing ones from other locations."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from foodcurate.core.errors import BadPhotoError
from foodcurate.core.files import write_atomic
from foodcurate.core.images import decode_image, read_image_bytes
from foodcurate.core.parallel import map_in_threads
from foodcurate.core.progress import create_progress_bar
from foodcurate.storage import blobs, integrity, photos
from foodcurate.storage.photo_inserts import IMPORT_SOURCE
from foodcurate.storage.workspace import Workspace, build_original_path
from foodcurate.workflows.recovery.backup_registry import list_backups
from foodcurate.workflows.recovery.results import CheckResult

type StoredPhotos = dict[str, tuple[int, int]]  # The photo index and file size, by photo id.


def verify_and_restore_originals(
    workspace: Workspace, sources: Sequence[Path], result: CheckResult
) -> set[int]:
    """Record the repairs in `result`, and return the indices of the photos that could not be restored."""
    damaged_photos = _verify_originals(workspace, result)
    if not damaged_photos:
        return set()
    with workspace.read() as catalog:
        origins = photos.load_origins(catalog, [photo_index for photo_index, _ in damaged_photos.values()])
    backup_directories = [*sources, *list_backups(workspace)]
    for photo_id, (photo_index, _) in list(damaged_photos.items()):
        candidate_paths = [
            *workspace.unrecorded_directory.glob(f"{photo_id}.*"),
            *(build_original_path(directory, photo_id) for directory in backup_directories),
            *(Path(row["location"]) for row in origins[photo_index] if row["source"] == IMPORT_SOURCE),
        ]
        for path in candidate_paths:
            if data := blobs.read_verified_bytes(photo_id, path):
                _restore_original(workspace, photo_id, data, result)
                del damaged_photos[photo_id]
                break
    search_directories = [workspace.project_directory / "exports", *sources]
    for photo_id, data in _search_by_content(search_directories, damaged_photos):
        _restore_original(workspace, photo_id, data, result)
        del damaged_photos[photo_id]
    result.lost = {
        photo_id: [row["location"] for row in origins[photo_index]]
        for photo_id, (photo_index, _) in damaged_photos.items()
    }
    return {photo_index for photo_index, _ in damaged_photos.values()}


def _verify_originals(workspace: Workspace, result: CheckResult) -> StoredPhotos:
    """Return the photos whose original is corrupt or missing, and repair the other photos' thumbnails."""
    with workspace.read() as catalog:
        stored_photos = integrity.load_stored_photos(catalog)

    def verify_photo(photo_id: str) -> tuple[bool, bool]:
        is_intact = blobs.is_original_intact(workspace, photo_id)
        return is_intact, is_intact and _repair_thumbnail(workspace, photo_id, dry_run=result.dry_run)

    result.photos, damaged_photos = len(stored_photos), {}
    outcomes = create_progress_bar(
        "Checking", len(stored_photos), iterable=map_in_threads(verify_photo, stored_photos)
    )
    for photo_id, (is_intact, had_bad_thumbnail) in zip(stored_photos, outcomes, strict=True):
        result.thumbnails += had_bad_thumbnail
        if not is_intact:
            damaged_photos[photo_id] = stored_photos[photo_id]
    return damaged_photos


def _restore_original(workspace: Workspace, photo_id: str, data: bytes, result: CheckResult) -> None:
    if not result.dry_run:
        write_atomic(workspace.get_original_path(photo_id), data)
        _repair_thumbnail(workspace, photo_id, dry_run=False)
    result.put_back.append(photo_id)


def _repair_thumbnail(workspace: Workspace, photo_id: str, *, dry_run: bool) -> bool:
    """Return whether the thumbnail was corrupt or missing."""
    thumbnail_path = workspace.get_thumbnail_path(photo_id)
    with suppress(BadPhotoError):
        decode_image(thumbnail_path, min_size=1)
        return False
    if not dry_run:
        thumbnail_path.unlink(missing_ok=True)
        blobs.select_image_file(workspace, photo_id)  # Recreates a missing thumbnail.
    return True


def _search_by_content(
    directories: Sequence[Path], missing_photos: Mapping[str, tuple[int, int]]
) -> Iterator[tuple[str, bytes]]:
    """Yield the id and bytes of each file under `directories` whose SHA-256 is in `missing_photos`.

    Only files of a matching size are read. The search ends once the caller has emptied `missing_photos`.
    """
    expected_sizes = {size for _, size in missing_photos.values()}
    for parent, _, file_names in chain.from_iterable(map(os.walk, directories)):
        if not missing_photos:
            return
        for path in (Path(parent, file_name) for file_name in file_names):
            try:
                data = read_image_bytes(path) if path.stat().st_size in expected_sizes else b""
            except OSError, BadPhotoError:
                continue
            if data and (photo_id := blobs.compute_photo_id(data)) in missing_photos:
                yield photo_id, data
