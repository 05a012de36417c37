"""Consistency checks on a catalog, and the comparison of two catalogs."""

from pathlib import Path

from foodcurate.storage.catalog import Catalog
from foodcurate.storage.forgotten import FORGOTTEN_REASON

# Each query counts the rows that violate an invariant. The tables have no constraints to enforce them.
_VIOLATION_QUERIES = {
    "photos out of sequence": """
        SELECT count(*) FROM (SELECT serial, row_number() OVER (ORDER BY serial) AS position FROM photos)
        WHERE serial <> position - 1""",
    "photos recorded twice": "SELECT count(*) - count(DISTINCT id) FROM photos",
    "photos with no origin": f"""
        SELECT count(*) FROM photos ANTI JOIN origins ON photo = serial
        WHERE junk_reason IS DISTINCT FROM '{FORGOTTEN_REASON}'""",
    "origins of no photo": "SELECT count(*) FROM origins ANTI JOIN photos ON photo = serial",
    "labels of no photo": "SELECT count(*) FROM label_events ANTI JOIN photos ON photo = serial",
    "labels that share a place in the log": "SELECT count(*) - count(DISTINCT seq) FROM label_events",
    "held-out photos that were trained on": "SELECT count(*) FROM photos WHERE trained AND split <> 'train'",
    "exported photos that changed split": "SELECT count(*) FROM photos WHERE exported_split <> split",
}
_RECORD_QUERIES = {
    "photos": "SELECT id FROM {prefix}photos",
    "labels": "SELECT seq, request FROM {prefix}label_events WHERE photo NOT IN (FROM erased)",
    "models": "SELECT number, fingerprint FROM {prefix}models",
}


def count_violations(catalog: Catalog) -> dict[str, int]:
    """Return the number of violations of each invariant that has any.

    Every value is read first, so that DuckDB verifies the checksum of every block.
    """
    for table_name in catalog.fetch_column(
        "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()"
    ):
        catalog.fetch_value(f'SELECT max(hash(COLUMNS(*))) FROM "{table_name}"')
    return {
        description: violation_count
        for description, query in _VIOLATION_QUERIES.items()
        if (violation_count := catalog.fetch_value(query))
    }


def load_stored_photos(catalog: Catalog) -> dict[str, tuple[int, int]]:
    """Return the index and byte count of each photo that should have a file, by photo id."""
    result = catalog.execute(
        "SELECT id, serial, size FROM photos WHERE junk_reason IS DISTINCT FROM ? ORDER BY serial",
        FORGOTTEN_REASON,
    )
    return {photo_id: (photo_index, byte_count) for photo_id, photo_index, byte_count in result.fetchall()}


def list_model_numbers(catalog: Catalog) -> list[int]:
    """Return the numbers of the recorded models, in ascending order."""
    return catalog.fetch_column("SELECT number FROM models ORDER BY number")


def count_missing_records(other_catalog_path: Path, catalog: Catalog) -> dict[str, int]:
    """Count the photos, labels and models at `other_catalog_path` that `catalog` neither has nor erased."""
    catalog.attach_database(other_catalog_path, "other", write=False)
    counts = {
        record_kind: catalog.fetch_value(f"""
            WITH erased AS (SELECT serial FROM photos WHERE junk_reason = '{FORGOTTEN_REASON}')
            SELECT count(*) FROM ({query.format(prefix="other.")} EXCEPT {query.format(prefix="")})
        """)
        for record_kind, query in _RECORD_QUERIES.items()
    }
    return {record_kind: count for record_kind, count in counts.items() if count}
