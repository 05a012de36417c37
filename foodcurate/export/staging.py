"""The staging directories of exports, which are recorded so that those of a killed export can be removed."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import (
    get_temporary_directories,
    recover_directory,
    replace_directory_atomically,
    write_atomic,
)
from foodcurate.export.export_registry import list_export_directories
from foodcurate.storage.workspace import Workspace


@contextmanager
def stage_export(workspace: Workspace, output_directory: Path) -> Iterator[Path]:
    """Yield a directory that replaces `output_directory` if the block succeeds. Hold the "export" lock.

    Its name is unique, so exports of two projects to one `output_directory` never share files.
    """
    remove_abandoned_staging(workspace)
    staging_name = uuid.uuid4().hex
    record_path = _get_records_directory(workspace) / f"{staging_name}.export"
    stored_path = output_directory
    if stored_path.is_relative_to(workspace.project_directory):
        stored_path = stored_path.relative_to(workspace.project_directory)
    write_atomic(record_path, json.dumps(str(stored_path)).encode())
    try:
        with replace_directory_atomically(output_directory, staging_name) as staging_directory:
            yield staging_directory
    finally:
        _delete_record_if_clean(record_path, output_directory)


def remove_abandoned_staging(workspace: Workspace, *, dry_run: bool = False) -> list[Path]:
    """Delete and return the hidden directories that killed exports left. Hold the "export" lock.

    A previous export that was renamed but not yet replaced is put back. `dry_run` only returns the paths.
    """
    project_directory = workspace.project_directory
    recorded_targets = {
        path: project_directory / json.loads(path.read_bytes())
        for path in _get_records_directory(workspace).glob("*.export")
    }
    # Format 1 kept no records, and named a staging directory after its output directory.
    named_targets = [
        path.with_name(path.stem[1:]) for path in project_directory.glob("exports/.?*.foodcurate-*")
    ]
    with suppress(FoodcurateError):  # `check` reports a damaged registry, and must not stop at it.
        named_targets += list_export_directories(workspace)
    targets = [(directory, path.stem) for path, directory in recorded_targets.items()]
    targets += [(directory, directory.name) for directory in named_targets]
    abandoned_paths: set[Path] = set()
    for directory, staging_name in targets:
        if paths := _find_temporary_directories(directory, staging_name):
            abandoned_paths.update(paths)
            if not dry_run:
                recover_directory(directory, staging_name)
    if not dry_run:
        for record_path, directory in recorded_targets.items():
            _delete_record_if_clean(record_path, directory)
    return sorted(abandoned_paths)


def _find_temporary_directories(directory: Path, staging_name: str) -> list[Path]:
    return [path for path in get_temporary_directories(directory, staging_name) if path.exists()]


def _delete_record_if_clean(record_path: Path, directory: Path) -> None:
    """Keep `record_path` while temporary directories remain, or may remain on a disk that is unmounted."""
    if directory.parent.is_dir() and not _find_temporary_directories(directory, record_path.stem):
        record_path.unlink(missing_ok=True)


def _get_records_directory(workspace: Workspace) -> Path:
    return workspace.project_directory / ".locks"
