"""The list of a project's backup directories, which `check` restores from and `forget` reports."""

from collections.abc import Collection
from pathlib import Path

from foodcurate.storage import pipeline_state
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.workspace import Workspace, build_original_path


def list_backups(workspace: Workspace) -> list[Path]:
    """Return the registered backup directories, except the directory of `workspace` itself."""
    with workspace.read() as catalog:
        directories = map(Path, pipeline_state.BACKUP_DIRECTORIES.load(catalog))
    return [directory for directory in directories if directory != workspace.project_directory]


def register_backup(catalog: Catalog, backup_directory: Path) -> None:
    """Add `backup_directory` to the list in `catalog`, unless it is there already."""
    directories = pipeline_state.BACKUP_DIRECTORIES.load(catalog)
    if str(backup_directory) not in directories:
        pipeline_state.BACKUP_DIRECTORIES.save(catalog, [*directories, str(backup_directory)])


def find_backups_containing(workspace: Workspace, photo_ids: Collection[str]) -> list[Path]:
    """Return the backups with any of `photo_ids`. A missing one counts, as its drive may be unmounted."""
    return [
        directory
        for directory in list_backups(workspace)
        if photo_ids
        and (
            not directory.exists()
            or any(build_original_path(directory, photo_id).exists() for photo_id in photo_ids)
        )
    ]
