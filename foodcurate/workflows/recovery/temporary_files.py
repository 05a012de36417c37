"""Cleans up the partial files and unrecorded photos that interrupted commands leave."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from foodcurate.core.errors import BadPhotoError
from foodcurate.core.files import PARTIAL_DIRECTORY_GLOB, PARTIAL_FILE_GLOB
from foodcurate.core.images import decode_image
from foodcurate.export.staging import remove_abandoned_staging
from foodcurate.storage import blobs, forgotten, integrity
from foodcurate.storage.token_files import TOKEN_DIRECTORY_GLOB
from foodcurate.storage.workspace import ORIGINALS_GLOB, Workspace
from foodcurate.workflows.recovery.results import CheckResult

# Each of these jobs writes a photo's file before it inserts the photo's row.
INGESTION_JOBS = ("crawl", "crawler", "import", "upload")
# Temporary paths that only these jobs write, so they are abandoned whenever the jobs' locks are free.
_TEMPORARY_GLOB_BY_JOBS = {
    INGESTION_JOBS: f"photos/??/{PARTIAL_FILE_GLOB}",
    ("retrain",): f"models/*/{PARTIAL_FILE_GLOB}",
    ("release",): f"releases/{PARTIAL_DIRECTORY_GLOB}",
}
# Temporary files that any command may write, so they are abandoned only after ABANDONED_AFTER_SECONDS.
_SHARED_TEMPORARY_GLOBS = [
    f"{directory}{PARTIAL_FILE_GLOB}"
    for directory in ("", ".locks/", "thumbnails/??/", "exports/.versions/", f"{TOKEN_DIRECTORY_GLOB}/")
]
ABANDONED_AFTER_SECONDS = 600


def remove_temporary_files(workspace: Workspace, result: CheckResult) -> None:
    """Delete the temporary files that no running command owns, and count them in `result`."""
    project_directory = workspace.project_directory
    for job_names, pattern in _TEMPORARY_GLOB_BY_JOBS.items():
        with workspace.try_acquire_locks(*job_names) as is_acquired:
            if is_acquired:
                for path in project_directory.glob(pattern):
                    _remove_path(path, result)
                if job_names is INGESTION_JOBS:
                    _move_unrecorded_photos(workspace, result)
    with workspace.try_acquire_locks("export") as is_acquired:
        if is_acquired:
            result.leftovers += len(remove_abandoned_staging(workspace, dry_run=result.dry_run))
    for path in (path for pattern in _SHARED_TEMPORARY_GLOBS for path in project_directory.glob(pattern)):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - ABANDONED_AFTER_SECONDS:
                _remove_path(path, result)


def _move_unrecorded_photos(workspace: Workspace, result: CheckResult) -> None:
    """Move the originals that have no catalog row to the unrecorded directory.

    They are not deleted: if an older catalog has been restored, they may be the only copies.
    """
    with workspace.read() as catalog:
        stored_photos = integrity.load_stored_photos(catalog)
        forgotten_ids = forgotten.load_forgotten_ids(catalog)
    original_paths = workspace.project_directory.glob(ORIGINALS_GLOB)
    for path in [path for path in original_paths if path.name not in stored_photos]:
        photo_id = path.name
        if photo_id in forgotten_ids:
            _remove_path(path, result)
        elif result.dry_run:
            result.unrecorded.append(str(path))
        else:
            workspace.unrecorded_directory.mkdir(exist_ok=True)
            path.replace(workspace.unrecorded_directory / f"{photo_id}.{_detect_extension(path)}")
        if not result.dry_run:
            workspace.get_thumbnail_path(photo_id).unlink(missing_ok=True)
    for path in workspace.unrecorded_directory.glob("*.*"):
        photo_id = path.stem
        if photo_id in forgotten_ids or (
            photo_id in stored_photos and blobs.is_original_intact(workspace, photo_id)
        ):
            _remove_path(path, result)
        else:
            result.unrecorded.append(str(path))


def _detect_extension(path: Path) -> str:
    try:
        return decode_image(path, min_size=1).format.lower().replace("mpo", "jpeg")
    except BadPhotoError:
        return "damaged"


def _remove_path(path: Path, result: CheckResult) -> None:
    result.leftovers += 1
    if not result.dry_run:
        (shutil.rmtree if path.is_dir() else Path.unlink)(path)
