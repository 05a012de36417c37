"""`foodcurate backup`: copies a consistent snapshot of a project to a directory that is itself a project.

The catalog is copied first and committed last, so an interrupted backup leaves the previous one valid.
"""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from foodcurate.core.errors import DiskError, FoodcurateError, translate_disk_errors
from foodcurate.core.files import PARTIAL_FILE_GLOB, open_atomic_file, write_atomic
from foodcurate.core.parallel import map_in_threads
from foodcurate.core.progress import create_progress_bar
from foodcurate.labelling.accounts import Accounts
from foodcurate.nutrition.store import NUTRITION_FILE_NAME
from foodcurate.storage import blobs
from foodcurate.storage.export_manifest import OS_METADATA_FILES
from foodcurate.storage.workspace import Workspace, build_original_path, build_thumbnail_path
from foodcurate.workflows.recovery.backup_registry import register_backup
from foodcurate.workflows.recovery.results import BackupResult
from foodcurate.workflows.recovery.snapshot import Snapshot, take_snapshot
from foodcurate.workflows.recovery.verification import find_damaged_files

type CopyOutcome = Literal["copied", "unchanged", "missing"]

MARKER_FILE = "BACKUP.txt"
MARKER_TEXT = (
    "A backup of a foodcurate project. To restore it, copy this folder and run `foodcurate check` there.\n"
)
# A release's dataset is omitted, since its version record reproduces it.
RELEASE_GLOBS = tuple(f"releases/[!.]*/{name}" for name in ("*.md", "*.csv", "*.onnx", "pictures/*.jpg"))


def back_up_project(workspace: Workspace, output_directory: Path) -> BackupResult:
    """Copy `workspace` to `output_directory`, or update the backup there. No damaged file is copied."""
    _validate_output_directory(workspace, output_directory)
    project_directory = workspace.project_directory
    with workspace.read():  # If the catalog cannot be opened, the error names it and not its copy.
        pass
    with workspace.acquire_lock("backup", read_only=True), translate_disk_errors(output_directory):
        # Listed before the snapshot, so that no version refers to a photo that the snapshot lacks.
        version_paths = _list_relative_files(project_directory, "exports/.versions/[!.]*", *RELEASE_GLOBS)
        output_directory.mkdir(mode=0o700, exist_ok=True)
        (output_directory / MARKER_FILE).write_text(MARKER_TEXT, encoding="utf-8")
        with take_snapshot(workspace, output_directory) as snapshot:
            # A project on a full or read-only disk must still be backed up.
            with suppress(DiskError), workspace.write() as catalog:
                register_backup(catalog, output_directory)
            outcomes = _copy_photos(workspace, output_directory, snapshot.photo_sizes)
            relative_paths = version_paths + _list_relative_files(
                project_directory, NUTRITION_FILE_NAME, *_list_derived_artifact_globs(snapshot)
            )
            changed_paths = [
                project_directory / path
                for path in relative_paths
                if _has_changed(project_directory / path, output_directory / path)
            ]
            accounts = Accounts(workspace)
            damaged_files = find_damaged_files(
                workspace, [workspace.config_path, accounts.path, *changed_paths]
            )
            for path in changed_paths:
                if path not in damaged_files:
                    _copy_file(path, output_directory / path.relative_to(project_directory))
            if accounts.path not in damaged_files:
                accounts.copy_to(output_directory)
            snapshot.commit_files(keep_config=workspace.config_path in damaged_files)
        _delete_stale_files(output_directory, snapshot, relative_paths)
    return BackupResult(
        str(output_directory),
        photos=len(outcomes),
        copied=sum(outcome == "copied" for outcome in outcomes.values()),
        labels=snapshot.log_length,
        models=len({path.parent for path in relative_paths if path.parts[0] == "models"}),
        missing=[photo_id for photo_id, outcome in outcomes.items() if outcome == "missing"],
        damaged={
            path.relative_to(project_directory).as_posix(): message for path, message in damaged_files.items()
        },
    )


def _validate_output_directory(workspace: Workspace, output_directory: Path) -> None:
    project_directory = workspace.project_directory
    if output_directory.is_relative_to(project_directory) or project_directory.is_relative_to(
        output_directory
    ):
        raise FoodcurateError(
            f"{output_directory} overlaps the project. Name another directory, preferably on another disk."
        )
    # If a drive is unmounted, creating the parent would put the backup on the wrong disk.
    if not output_directory.parent.is_dir():
        raise FoodcurateError(
            f"There is no directory {output_directory.parent}. Create it, or plug in its drive."
        )
    entry_names = {path.name for path in output_directory.glob("*")} - {*OS_METADATA_FILES, "lost+found"}
    if output_directory.is_file() or (entry_names and MARKER_FILE not in entry_names):
        raise FoodcurateError(f"{output_directory} is neither empty nor a backup. Name a new directory.")


def _copy_photos(
    workspace: Workspace, output_directory: Path, photo_sizes: Mapping[str, int]
) -> dict[str, CopyOutcome]:
    """Copy each intact original that the backup lacks, and return the outcomes by photo id."""

    def copy_photo(photo_id: str) -> CopyOutcome:
        target_path = build_original_path(output_directory, photo_id)
        with suppress(FileNotFoundError):
            if target_path.stat().st_size == photo_sizes[photo_id]:
                return "unchanged"
        if not (data := blobs.read_verified_bytes(photo_id, workspace.get_original_path(photo_id))):
            workspace.check_project_exists()
            return "missing"
        write_atomic(target_path, data)
        return "copied"

    outcomes = create_progress_bar(
        "Backing up", len(photo_sizes), iterable=map_in_threads(copy_photo, photo_sizes)
    )
    return dict(zip(photo_sizes, outcomes, strict=True))


def _list_derived_artifact_globs(snapshot: Snapshot) -> list[str]:
    """These take hours to recompute. Embedding rows beyond the snapshot's row count are ignored on read."""
    return ["embeddings/*/photos.f16", *(f"models/{number:04d}/[!.]*" for number in snapshot.model_numbers)]


def _list_relative_files(directory: Path, *patterns: str) -> list[Path]:
    paths = (path for pattern in patterns for path in directory.glob(pattern))
    return [path.relative_to(directory) for path in paths if path.is_file()]


def _has_changed(source_path: Path, target_path: Path) -> bool:
    try:
        source_stat, target_stat = source_path.stat(), target_path.stat()
    except FileNotFoundError:
        return source_path.exists()
    return (source_stat.st_size, source_stat.st_mtime_ns) != (target_stat.st_size, target_stat.st_mtime_ns)


def _copy_file(source_path: Path, target_path: Path) -> None:
    # A concurrent retrain may delete a file of stale scores.
    with suppress(FileNotFoundError), source_path.open("rb") as source_file:
        source_stat = os.fstat(source_file.fileno())
        with open_atomic_file(target_path) as target_file:
            shutil.copyfileobj(source_file, target_file)
        os.utime(target_path, ns=(source_stat.st_atime_ns, source_stat.st_mtime_ns))


def _delete_stale_files(output_directory: Path, snapshot: Snapshot, current_paths: Iterable[Path]) -> None:
    """Delete what the project has forgotten or deleted, and the partial files of an interrupted backup.

    No command deletes a version record or the nutrition file, so the backup keeps one that the project lacks.
    """
    # These exist if the backup has been used as a project.
    for derived_directory in output_directory.glob("embeddings/*/derived"):
        shutil.rmtree(derived_directory)
    mirrored_globs = (
        PARTIAL_FILE_GLOB,
        f"exports/.versions/{PARTIAL_FILE_GLOB}",
        "embeddings/*/*",
        "models/*/*",
        f"releases/**/{PARTIAL_FILE_GLOB}",
        *RELEASE_GLOBS,
    )
    for stale_path in set(_list_relative_files(output_directory, *mirrored_globs)).difference(current_paths):
        (output_directory / stale_path).unlink()
    for partial_path in output_directory.glob(f"photos/??/{PARTIAL_FILE_GLOB}"):
        partial_path.unlink()
    for photo_id in snapshot.forgotten_ids:
        build_original_path(output_directory, photo_id).unlink(missing_ok=True)
        build_thumbnail_path(output_directory, photo_id).unlink(missing_ok=True)
    for directory in (*output_directory.glob("models/*"), *output_directory.glob("embeddings/*")):
        with suppress(OSError):  # Only empty directories are removed.
            directory.rmdir()
