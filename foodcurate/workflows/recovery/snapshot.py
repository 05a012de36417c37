"""A consistent copy of a project's catalog and configuration, staged inside the backup directory."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import move_with_retry
from foodcurate.storage import forgotten, integrity, labels
from foodcurate.storage.catalog import open_transaction
from foodcurate.storage.locks import acquire_file_lock
from foodcurate.storage.workspace import CATALOG_NAME, CONFIG_NAME, Workspace
from foodcurate.workflows.recovery.backup_registry import register_backup

# The write-ahead log holds the last commits of a process that was killed or ran out of disk space.
WAL_NAME = f"{CATALOG_NAME}.wal"


@dataclass(frozen=True)
class Snapshot:
    """The staged files, and what their catalog refers to."""

    staging_directory: Path
    photo_sizes: dict[str, int]  # In bytes, by photo id.
    forgotten_ids: set[str]
    log_length: int
    model_numbers: list[int]

    def commit_files(self, *, keep_config: bool) -> None:
        """Replace the backup's catalog with the staged one, and its configuration unless `keep_config`."""
        backup_directory = self.staging_directory.parent
        is_config_kept = keep_config and (backup_directory / CONFIG_NAME).exists()
        with acquire_file_lock(backup_directory / ".locks" / "catalog"):
            (backup_directory / WAL_NAME).unlink(missing_ok=True)
            # In this order, since a project accepts a configuration that is newer than its catalog.
            for file_name in (CATALOG_NAME,) if is_config_kept else (CONFIG_NAME, CATALOG_NAME):
                with (self.staging_directory / file_name).open("r+b") as file:
                    os.fsync(file.fileno())
                move_with_retry(self.staging_directory / file_name, backup_directory / file_name)


@contextmanager
def take_snapshot(workspace: Workspace, backup_directory: Path) -> Iterator[Snapshot]:
    """Stage and validate a snapshot in `backup_directory`. The catalog is locked only during the copy."""
    staging_directory = backup_directory / ".snapshot"
    shutil.rmtree(staging_directory, ignore_errors=True)
    staging_directory.mkdir()
    try:
        with workspace.acquire_lock("catalog", quiet=True, read_only=True):
            for file_name in (CONFIG_NAME, CATALOG_NAME, WAL_NAME):
                source_path = workspace.project_directory / file_name
                if file_name != WAL_NAME or source_path.exists():
                    shutil.copyfile(source_path, staging_directory / file_name)
        yield _load_staged_snapshot(staging_directory, backup_directory)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def _load_staged_snapshot(staging_directory: Path, backup_directory: Path) -> Snapshot:
    """Raise an error if the staged catalog is inconsistent, or lacks records that the backup has."""
    backup_catalog_path = backup_directory / CATALOG_NAME
    # Opening the catalog for writing checkpoints the write-ahead log into it.
    with open_transaction(
        staging_directory / CATALOG_NAME, staging_directory / "lock", write=True
    ) as catalog:
        if integrity.count_violations(catalog):
            raise FoodcurateError(
                "Nothing was backed up, since the catalog is inconsistent. Run `foodcurate check`."
            )
        if backup_catalog_path.exists() and (
            missing_records := integrity.count_missing_records(backup_catalog_path, catalog)
        ):
            raise FoodcurateError(
                f"{backup_directory} has {' and '.join(missing_records)} that this project lacks, "
                "so it was not changed. Name a new directory."
            )
        register_backup(catalog, backup_directory)  # A project restored from this backup lists it too.
        stored_photos = integrity.load_stored_photos(catalog)
        snapshot = Snapshot(
            staging_directory,
            photo_sizes={photo_id: size for photo_id, (_, size) in stored_photos.items()},
            forgotten_ids=forgotten.load_forgotten_ids(catalog),
            log_length=labels.get_log_length(catalog),
            model_numbers=integrity.list_model_numbers(catalog),
        )
    if (staging_directory / WAL_NAME).exists():  # DuckDB raises no error if its checkpoint on close fails.
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return snapshot
