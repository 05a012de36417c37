"""Selects the labels of a run or of an annotator, to undo them or send them to Review."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from foodcurate.storage import labels
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.derived_state import invalidate_suggestions, record_override

_SELECTED_EVENTS = "SELECT seq FROM selected_events"


def load_runs(catalog: Catalog, run_ids: Sequence[int]) -> list[dict[str, Any]]:
    """Return the id, command, status and model number of each of `run_ids`, newest first."""
    return catalog.fetch_rows(
        """
        SELECT id, command, status, coalesce(
            (summary->>'model')::INTEGER, (SELECT max(number) FROM models WHERE run = runs.id)
        ) AS model
        FROM runs WHERE list_contains(?, id) ORDER BY id DESC
        """,
        list(run_ids),
    )


def list_annotators(catalog: Catalog) -> list[str]:
    """Return the name of everyone who has logged a label."""
    return catalog.fetch_column(
        "SELECT DISTINCT annotator FROM label_events WHERE verdict <> 'undo' ORDER BY 1"
    )


def select_annotator_events(catalog: Catalog, annotator: str, since: datetime | None) -> int:
    """Select the active events of `annotator` from `since` on, and return their number.

    Answers to gold questions label nothing, and stay as the measure of the annotator.
    """
    condition = "annotator = $1 AND method <> 'check' AND coalesce(epoch(added_at) >= $2::DOUBLE, true)"
    return _select_events(catalog, condition, annotator, since and since.timestamp())


def select_run_events(catalog: Catalog, run_ids: Sequence[int]) -> int:
    """Select the active events of `run_ids` and of the photos that they crawled. Return their number."""
    condition = """
        list_contains($1, run) OR photo IN (
            SELECT photo FROM origins JOIN runs ON runs.id = run
            WHERE command <> 'import' AND list_contains($1, run)
        )
    """
    return _select_events(catalog, condition, list(run_ids))


def undo_selected_events(catalog: Catalog, run_id: int) -> int:
    """Undo the selected events as part of `run_id`, and return their number."""
    return labels.undo_events(catalog, _SELECTED_EVENTS, run_id=run_id)


def request_review(catalog: Catalog, run_id: int) -> int:
    """Send the selected labels to Review as part of `run_id`, and return their number."""
    requested_count = catalog.fetch_value(
        f"""
        INSERT INTO review_requests SELECT ?, photo, seq FROM effective_annotations
        WHERE verdict = 'is' AND seq IN ({_SELECTED_EVENTS})
        """,
        run_id,
    )
    invalidate_suggestions(catalog)
    record_override(catalog)  # Labels have changed, but the log's length has not.
    return int(requested_count)


def count_selected_disputes(catalog: Catalog) -> int:
    """Return the number of photos with a selected event that have no label until a verdict."""
    query = """
        SELECT count(*) FROM current_photos WHERE conflict AND state = 'active' AND serial IN (
            SELECT coalesce(duplicate_of, serial) FROM photos JOIN selected_events ON photo = serial
        )
    """
    return int(catalog.fetch_value(query))


def delete_review_requests(catalog: Catalog, run_id: int) -> int:
    """Withdraw from Review the labels that `run_id` sent there, and return their number."""
    return int(catalog.fetch_value("DELETE FROM review_requests WHERE run = ?", run_id))


def _select_events(catalog: Catalog, condition: str, *parameters: object) -> int:
    query = f"""
        CREATE OR REPLACE TEMP TABLE selected_events AS
        SELECT seq, photo FROM active_annotations WHERE {condition}
    """
    return int(catalog.fetch_value(query, *parameters))
