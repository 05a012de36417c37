"""Reverts the labels, origins and splits of one import. No photo file is deleted."""

import json

from foodcurate.storage import labels, overrides
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.derived_state import invalidate_derived_state, record_override


def load_undoable_imports(catalog: Catalog) -> dict[int, str | None]:
    """Return the path, by ascending run id, of each import that changed anything and has not been undone."""
    result = catalog.execute("""
        SELECT id, arguments->>'path' FROM runs
        WHERE command = 'import' AND status <> 'undone' AND id IN (
            SELECT run FROM origins UNION SELECT run FROM label_events
            UNION SELECT run FROM replaced_photos UNION SELECT run FROM replaced_origins
        )
        ORDER BY id
    """)
    return dict(result.fetchall())


def find_overlapping_imports(catalog: Catalog, run_id: int) -> list[int]:
    """Return the later runs that added origins to photos that `run_id` labelled."""
    return catalog.fetch_column(
        """
        SELECT DISTINCT run FROM origins
        WHERE run > $1 AND photo IN (SELECT photo FROM active_annotations WHERE run = $1)
        """,
        run_id,
    )


def revert_labels(catalog: Catalog, run_id: int) -> int:
    """Undo the labels of `run_id` and return their number. The labels that it undid are logged again."""
    undone_count = labels.undo_events(catalog, "SELECT seq FROM active_annotations WHERE run = $1", run_id)
    # On a photo that has been annotated since, the old label would dispute that annotation.
    catalog.execute(
        """
        INSERT INTO label_events
        SELECT * REPLACE ($2 + row_number() OVER (ORDER BY seq) AS seq) FROM label_events outdated
        WHERE seq IN (SELECT undoes FROM label_events WHERE run = $1)
            AND coalesce(run, 0) NOT IN (SELECT id FROM runs WHERE status = 'undone' OR id = $1)
            AND NOT EXISTS (
                FROM active_annotations later WHERE later.photo = outdated.photo AND later.seq > outdated.seq
                    AND later.verdict = 'is' AND NOT later.is_automatic AND later.method <> 'check'
            )
        """,
        run_id,
        labels.get_log_length(catalog),
    )
    return undone_count


def revert_photos(catalog: Catalog, run_id: int) -> tuple[list[int], int]:
    """Revert the origins and splits of `run_id`, and mark it as undone.

    Return the indices of the photos that only it brought, and the number of the others that it changed. The
    former are withdrawn, and keep their origins until they are added again, so that `restore` has a credit.
    """
    _unlink_replaced_origins(catalog, run_id)
    catalog.execute(
        """
        CREATE OR REPLACE TEMP TABLE reverted AS
        SELECT photo,
            photo NOT IN (SELECT photo FROM origins WHERE run IS DISTINCT FROM $1) AND (
                photo NOT IN (SELECT photo FROM replaced_origins WHERE run = $1)
                OR photo IN (SELECT photo FROM replaced_photos WHERE run = $1 AND withdrawn)
            ) AS is_exclusive
        FROM (
            SELECT photo FROM origins WHERE run = $1 UNION SELECT photo FROM replaced_origins WHERE run = $1
            UNION SELECT photo FROM replaced_photos WHERE run = $1
        )
        """,
        run_id,
    )
    _revert_origins(catalog, run_id)
    # A split is final once the photo has been trained on or exported. A later import's takes precedence.
    catalog.execute(
        """
        UPDATE photos SET split = previous.split, split_imported = previous.split_imported
        FROM replaced_photos previous
        WHERE run = $1 AND photo = serial AND NOT trained AND exported_split IS NULL
            AND photo NOT IN (SELECT photo FROM replaced_photos WHERE run > $1)
        """,
        run_id,
    )
    exclusive_indices = catalog.fetch_column("SELECT photo FROM reverted WHERE is_exclusive")
    overrides.withdraw_photos(catalog, exclusive_indices)
    for table_name in ("replaced_origins", "replaced_photos"):
        catalog.execute(f"DELETE FROM {table_name} WHERE run = ?", run_id)
    catalog.execute("UPDATE runs SET status = 'undone' WHERE id = ?", run_id)
    invalidate_derived_state(catalog)
    record_override(catalog)
    return exclusive_indices, catalog.fetch_value("SELECT count(*) FROM reverted WHERE NOT is_exclusive")


def count_annotated_photos(catalog: Catalog, photo_indices: list[int]) -> int:
    """Return the number of `photo_indices` that have a label from a person."""
    catalog.stage_photo_indices(photo_indices)
    query = """
        SELECT count(DISTINCT photo) FROM effective_annotations
        WHERE photo IN (FROM staged) AND verdict = 'is' AND NOT is_automatic
    """
    return int(catalog.fetch_value(query))


def _unlink_replaced_origins(catalog: Catalog, run_id: int) -> None:
    """Where a later run replaced an origin of `run_id`, make its undo restore the row from before both."""
    catalog.execute(
        """
        UPDATE replaced_origins earlier SET run = later.run FROM replaced_origins later
        WHERE earlier.run = $1 AND (later.origin->>'run')::INTEGER = $1 AND later.photo = earlier.photo
            AND (later.origin->>'location') = (earlier.origin->>'location')
        """,
        run_id,
    )
    catalog.execute("DELETE FROM replaced_origins WHERE (origin->>'run')::INTEGER = ?", run_id)


def _revert_origins(catalog: Catalog, run_id: int) -> None:
    """On the `reverted` photos that stay, replace the origins of `run_id` with the rows that it replaced."""
    condition = "run = $1 AND photo IN (SELECT photo FROM reverted WHERE NOT is_exclusive)"
    catalog.execute(f"DELETE FROM origins WHERE {condition}", run_id)
    column_types = {row["column_name"]: row["column_type"] for row in catalog.fetch_rows("DESCRIBE origins")}
    catalog.execute(
        f"""
        INSERT INTO origins BY NAME
        SELECT unnest(from_json(origin, $2), max_depth := 1) FROM replaced_origins WHERE {condition}
        """,
        run_id,
        json.dumps(column_types),
    )
