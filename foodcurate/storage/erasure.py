"""Deletes photos from the catalog, and their residual data from the catalog file."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import duckdb

from foodcurate.core.files import move_with_retry
from foodcurate.storage import labels
from foodcurate.storage.catalog import Catalog, translate_duckdb_errors
from foodcurate.storage.derived_state import invalidate_derived_state
from foodcurate.storage.forgotten import FORGOTTEN_REASON
from foodcurate.storage.migration import CONNECTION_SETTINGS, delete_database, get_replacement_path
from foodcurate.storage.photo_inserts import Origin
from foodcurate.storage.workspace import Workspace


@dataclass(frozen=True)
class OriginRecord:
    """One origin, with the photo that it belongs to."""

    photo_index: int
    photo_id: str
    canonical_photo: int  # The same index for a photo and its duplicates.
    origin: Origin


def load_origin_rows(catalog: Catalog, photo_ids: Collection[str] | None) -> list[Any]:
    """Return the raw origin rows of `photo_ids`, their duplicates, and photos that share a page or URL.

    If `photo_ids` is None, return those of all photos.
    """
    query = """
        WITH all_origins AS (
            SELECT serial, id, coalesce(duplicate_of, serial) AS canonical_photo,
                source, location, page, author, details
            FROM origins JOIN photos ON serial = photo
        ), requested AS (
            FROM all_origins
            WHERE canonical_photo IN (SELECT canonical_photo FROM all_origins WHERE id IN (FROM staged))
        )
        FROM all_origins WHERE ? OR canonical_photo IN (SELECT canonical_photo FROM requested)
            OR page IN (SELECT page FROM requested)
            OR (details->>'url') IN (SELECT details->>'url' FROM requested)
        ORDER BY serial
    """
    catalog.stage_photo_ids(photo_ids or ())
    return catalog.execute(query, photo_ids is None).fetchall()


def parse_origin_rows(rows: Sequence[Any]) -> list[OriginRecord]:
    """Convert the `rows` of `load_origin_rows`. It is a separate step so that it needs no catalog lock."""
    return [
        OriginRecord(
            photo_index,
            photo_id,
            canonical_photo,
            Origin(source, location, page, author, details=json.loads(details or "{}")),
        )
        for photo_index, photo_id, canonical_photo, source, location, page, author, details in rows
    ]


def erase_photos(catalog: Catalog, photo_indices: Sequence[int]) -> None:
    """Reduce `photo_indices` to tombstones with an id and index, since an index is a row of vector files."""
    log_length = labels.get_log_length(catalog)
    catalog.stage_photo_indices(photo_indices)
    # Positions in the label log are stored elsewhere, so a deleted last event is replaced by a no-op undo.
    last_events = catalog.fetch_rows(
        "SELECT photo, class_list FROM label_events WHERE photo IN (FROM staged) AND seq = ?", log_length
    )
    table_names = catalog.fetch_column("""
        SELECT table_name FROM duckdb_columns() JOIN duckdb_tables() USING (table_oid, table_name)
        WHERE column_name = 'photo' AND NOT temporary
    """)
    for table_name in table_names:
        catalog.execute(f'DELETE FROM "{table_name}" WHERE photo IN (FROM staged)')
    catalog.execute("DELETE FROM links WHERE first IN (FROM staged) OR second IN (FROM staged)")
    for event in last_events:
        catalog.execute(
            """
            INSERT INTO label_events (seq, request, photo, verdict, annotator, method, class_list)
            VALUES (?, 'forget', ?, 'undo', 'forget', 'scripted', ?)
            """,
            log_length,
            *event.values(),
        )
    catalog.execute(
        """
        UPDATE photos SET format = '', width = 0, height = 0, size = 0, examined = true, junk_reason = ?,
            junk_sure = true, restored = false, withdrawn = false, duplicate_of = NULL, linked_at = NULL,
            cluster = NULL
        WHERE serial IN (FROM staged)
        """,
        FORGOTTEN_REASON,
    )
    invalidate_derived_state(catalog)


def load_crawl_history_urls(catalog: Catalog) -> list[str]:
    """Return the distinct URLs in the crawl history of all sources."""
    return catalog.fetch_column("SELECT DISTINCT url FROM crawled_urls")


def erase_crawl_history(catalog: Catalog, urls: Sequence[str]) -> None:
    """Delete `urls` from the crawl history of all sources."""
    catalog.create_staging_table([{"url": url} for url in urls], url="VARCHAR")
    catalog.execute("DELETE FROM crawled_urls WHERE url IN (FROM staged)")


def rewrite_catalog(workspace: Workspace) -> None:
    """Replace the catalog file with a copy, since DuckDB leaves deleted rows in its blocks."""
    catalog_path = workspace.catalog_path
    temporary_path = get_replacement_path(catalog_path)
    with workspace.acquire_lock("catalog", quiet=True), translate_duckdb_errors(catalog_path):
        delete_database(temporary_path)
        with duckdb.connect(config=CONNECTION_SETTINGS) as connection:
            Catalog(connection).attach_database(catalog_path, "original", write=True)
            Catalog(connection).attach_database(temporary_path, "rewritten", write=True)
            connection.execute(
                "COPY FROM DATABASE original TO rewritten; CHECKPOINT original; CHECKPOINT rewritten"
            )
        temporary_path.chmod(catalog_path.stat().st_mode)
        move_with_retry(temporary_path, catalog_path)
