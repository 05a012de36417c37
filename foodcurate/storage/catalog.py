"""Transactions on the DuckDB catalog file."""

import json
import os
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
from filelock import Timeout

from foodcurate.core.errors import (
    DISK_FULL_ERRNOS,
    READ_ONLY_ERRNOS,
    DiskError,
    FoodcurateError,
    translate_disk_errors,
)
from foodcurate.storage import migration, pipeline_state
from foodcurate.storage.locks import acquire_file_lock

# State derived from the tables. These are temporary views, so changing one needs no migration.
VIEWS_SQL = "".join(
    path.read_text("utf-8") for path in sorted((Path(__file__).parent / "views").glob("*.sql"))
)
LOCK_TIMEOUT_SECONDS = 300

# A forked child must not use its parent's instances, whose threads it lacks.
_idle_connections_by_pid: defaultdict[int, list[duckdb.DuckDBPyConnection]] = defaultdict(list)


class Catalog:
    """Query helpers for one open transaction."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def execute(self, sql: str, *parameters: object) -> duckdb.DuckDBPyConnection:
        """Run `sql` with positional `parameters`, and return the connection to fetch the result from."""
        return self.connection.execute(sql, parameters)

    def fetch_value(self, sql: str, *parameters: object) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        row = self.execute(sql, *parameters).fetchone()
        return row[0] if row else None

    def fetch_column(self, sql: str, *parameters: object) -> list[Any]:
        """Return the first column of every row."""
        return [row[0] for row in self.execute(sql, *parameters).fetchall()]

    def fetch_rows(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        """Return every row as a dict keyed by column name."""
        result = self.execute(sql, *parameters)
        column_names = [column[0] for column in result.description]
        return [dict(zip(column_names, row, strict=True)) for row in result.fetchall()]

    def fetch_arrays(self, sql: str, *parameters: object) -> list[Any]:
        """Return one NumPy array per column, for results too large to convert to Python objects."""
        return list(self.execute(sql, *parameters).fetchnumpy().values())

    def stage_photo_indices(self, photo_indices: Iterable[int]) -> None:
        """Replace the temporary table `staged` with `photo_indices`, in the single column `serial`."""
        self.execute(
            "CREATE OR REPLACE TEMP TABLE staged AS SELECT unnest(?::JSON::INTEGER[]) AS serial",
            json.dumps(list(map(int, photo_indices))),
        )

    def stage_photo_ids(self, photo_ids: Iterable[str]) -> None:
        """Replace the temporary table `staged` with `photo_ids`, in the single column `id`."""
        self.create_staging_table([{"id": photo_id} for photo_id in photo_ids], id="VARCHAR")

    def create_staging_table(self, rows: Sequence[Mapping[str, object]], **column_types: str) -> None:
        """Replace the temporary table `staged` with `rows`, whose SQL types are given by `column_types`.

        The rows are bound as one JSON value, which is far faster than binding each cell.
        """
        json_text = json.dumps(rows, ensure_ascii=False).encode(errors="replace").decode()
        self.execute(
            "CREATE OR REPLACE TEMP TABLE staged AS SELECT unnest(from_json_strict(?, ?), max_depth := 2)",
            json_text,
            json.dumps([column_types]),
        )

    def attach_database(self, path: Path, alias: str, *, write: bool) -> None:
        """Attach the DuckDB file at `path` as `alias`, read-only unless `write`."""
        escaped_path = str(path).replace("'", "''")  # ATTACH takes no parameters.
        self.execute(f"ATTACH '{escaped_path}' AS {alias} (TYPE duckdb{'' if write else ', READ_ONLY'})")


@contextmanager
def open_transaction(catalog_path: Path, lock_path: Path, *, write: bool) -> Iterator[Catalog]:
    """Yield one transaction on `catalog_path`. DuckDB allows one process, so others wait on `lock_path`."""
    try:
        with (
            acquire_file_lock(
                lock_path, timeout=LOCK_TIMEOUT_SECONDS, poll_interval=0.003, read_only=not write
            ),
            translate_duckdb_errors(catalog_path),
            _open_connection(catalog_path, write) as connection,
        ):
            connection.begin()
            yield Catalog(connection)
            connection.commit()
    except Timeout as error:
        raise FoodcurateError(
            f"Another foodcurate process has held {catalog_path} for minutes. End it."
        ) from error


@contextmanager
def translate_duckdb_errors(catalog_path: Path) -> Iterator[None]:
    """Convert DuckDB's disk, lock and version errors on `catalog_path` to `FoodcurateError`.

    An interrupted query raises `KeyboardInterrupt`, and one that lacks memory `MemoryError`.
    DuckDB gives the cause only in the message, and the exception class depends on when the failure occurs.
    """
    try:
        yield
    except RuntimeError as error:
        # DuckDB replaces whatever a signal handler raises during a query with this error.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
    except duckdb.OutOfMemoryException as error:
        raise MemoryError from error
    except duckdb.Error as error:
        message = str(error).splitlines()[0]
        for error_code in (*DISK_FULL_ERRNOS, *READ_ONLY_ERRNOS):
            if os.strerror(error_code) in message:
                raise DiskError(error_code, os.strerror(error_code), str(catalog_path)) from error
        if "version number" in message:
            raise FoodcurateError(
                f"A newer DuckDB wrote {catalog_path}. Upgrade foodcurate and duckdb."
            ) from error
        if "Could not set lock" in message:
            raise FoodcurateError(f"Another program has {catalog_path} open. Close it. {message}") from error
        if isinstance(error, duckdb.IOException | duckdb.SerializationException) or "Corrupt" in message:
            raise FoodcurateError(
                f"{catalog_path} is damaged or cannot be read ({message}). "
                "Check the disk, or go back to a backup."
            ) from error
        raise


@contextmanager
def _open_connection(path: Path, write: bool) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a connection with `path` attached in the current format, and close the file afterwards.

    Starting DuckDB and creating the views take ten times as long as attaching a file, so in-memory instances
    are reused. One that has met an error is not.
    """
    idle_connections = _idle_connections_by_pid[os.getpid()]
    try:
        connection, has_views = idle_connections.pop(), True
    except IndexError:
        connection, has_views = duckdb.connect(config=migration.CONNECTION_SETTINGS), False
        # By default, an in-memory instance spills to the working directory.
        connection.execute(
            "SET temp_directory = ?", [f"{tempfile.gettempdir()}/foodcurate-{uuid.uuid4().hex}"]
        )
    with ExitStack() as stack:
        stack.callback(connection.close)
        stack.callback(connection.interrupt)  # After a signal, closing would wait for the running query.
        _attach_catalog(connection, path, write=write or not path.exists())
        format_version, current_version = _read_format_version(connection), len(migration.MIGRATIONS)
        if format_version > current_version:
            raise FoodcurateError(
                f"{path} has format {format_version}, and this foodcurate reads up to {current_version}. "
                "Upgrade foodcurate to open it."
            )
        if format_version < current_version:
            _detach_catalog(connection)
            _attach_catalog(connection, _migrate_catalog(path, format_version, write=write), write=write)
        if not has_views:
            migration.disable_progress_bar(connection)
            connection.execute(VIEWS_SQL)
        yield connection
        with suppress(duckdb.Error):  # If the checkpoint fails, the commit is still in the write-ahead log.
            _detach_catalog(connection)
            stack.pop_all()
            idle_connections.append(connection)


def _attach_catalog(connection: duckdb.DuckDBPyConnection, path: Path, *, write: bool) -> None:
    Catalog(connection).attach_database(path, "project", write=write)
    connection.execute("USE project")


def _detach_catalog(connection: duckdb.DuckDBPyConnection) -> None:
    """Close every attached file, and drop the temporary tables so that no transaction sees another's."""
    statements = Catalog(connection).fetch_column("""
        SELECT 'DROP TABLE temp.' || table_name FROM duckdb_tables() WHERE temporary
        UNION ALL SELECT 'DETACH ' || database_name FROM duckdb_databases() WHERE path IS NOT NULL
    """)
    connection.execute(";".join(["USE memory", *statements]))


def _read_format_version(connection: duckdb.DuckDBPyConnection) -> int:
    try:
        return int(pipeline_state.FORMAT_VERSION.load(Catalog(connection)))
    except duckdb.CatalogException:  # A new file has no tables.
        return 0


def _migrate_catalog(path: Path, format_version: int, *, write: bool) -> Path:
    """Migrate `path` and return it. If it is unwritable and `write` is false, return a migrated copy."""
    try:
        with translate_disk_errors(path), translate_duckdb_errors(path):
            migration.migrate_catalog(path, format_version)
    except DiskError:
        if write:
            raise
        return migration.get_migrated_copy(path, format_version)
    return path
