"""Migrates a catalog file to the current format. Only a copy is altered, so a kill loses nothing."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import duckdb

from foodcurate.core.files import move_with_retry
from foodcurate.storage.pipeline_state import FORMAT_VERSION

_MIGRATION_PATHS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
# For each format, its files NNNN_topic.sql.
MIGRATIONS = [list(paths) for _, paths in groupby(_MIGRATION_PATHS, lambda path: path.name[:4])]
CONNECTION_SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False}


def migrate_catalog(catalog_path: Path, format_version: int) -> None:
    """Atomically replace `catalog_path`, which has `format_version`, with a migrated copy."""
    # The old file's write-ahead log must not be replayed into the new one.
    with duckdb.connect(catalog_path, config=CONNECTION_SETTINGS) as connection:
        connection.execute("CHECKPOINT")
    copy_path = get_replacement_path(catalog_path)
    try:
        _write_migrated_copy(catalog_path, copy_path, format_version)
        with copy_path.open("r+b") as file:
            os.fsync(file.fileno())
        shutil.copymode(catalog_path, copy_path)
        move_with_retry(copy_path, catalog_path)
    finally:
        delete_database(copy_path)


def get_migrated_copy(catalog_path: Path, format_version: int) -> Path:
    """Return a migrated temporary copy of the unwritable `catalog_path`. It is deleted at process exit."""
    paths = catalog_path, _get_wal_path(catalog_path)
    modification_times = tuple(path.stat().st_mtime_ns for path in paths if path.exists())
    return _create_temporary_copy(catalog_path, format_version, modification_times)


def get_replacement_path(catalog_path: Path) -> Path:
    """Return the path at which a new catalog file is written before it replaces `catalog_path`."""
    return catalog_path.with_name(f".{catalog_path.name}.new")


def disable_progress_bar(connection: duckdb.DuckDBPyConnection) -> None:
    """Turn off DuckDB's own progress bar. In Jupyter without ipywidgets it is off, and setting it raises."""
    if connection.execute("SELECT current_setting('enable_progress_bar')").fetchone() == (True,):
        connection.execute("SET enable_progress_bar = false")


def delete_database(path: Path) -> None:
    """Delete the DuckDB file at `path` and its write-ahead log, if they exist."""
    for file_path in (path, _get_wal_path(path)):
        file_path.unlink(missing_ok=True)


@cache
def _create_temporary_copy(catalog_path: Path, format_version: int, _cache_key: object) -> Path:
    directory = Path(tempfile.mkdtemp(prefix="foodcurate-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    _write_migrated_copy(catalog_path, directory / catalog_path.name, format_version)
    return directory / catalog_path.name


def _write_migrated_copy(catalog_path: Path, copy_path: Path, format_version: int) -> None:
    delete_database(copy_path)
    shutil.copyfile(catalog_path, copy_path)
    if _get_wal_path(catalog_path).exists():
        shutil.copyfile(_get_wal_path(catalog_path), _get_wal_path(copy_path))
    with duckdb.connect(copy_path, config=CONNECTION_SETTINGS) as connection:
        disable_progress_bar(connection)
        for migration_paths in MIGRATIONS[format_version:]:
            for path in migration_paths:
                connection.execute(path.read_text(encoding="utf-8"))
        connection.execute("DELETE FROM marks WHERE name = ?", [FORMAT_VERSION.key])
        connection.execute("INSERT INTO marks VALUES (?, ?)", [FORMAT_VERSION.key, str(len(MIGRATIONS))])
        connection.execute("CHECKPOINT")  # Unlike the one on close, it raises an error if the disk is full.


def _get_wal_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")
