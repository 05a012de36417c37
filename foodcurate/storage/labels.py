"""The append-only label log."""

from collections.abc import Sequence
from typing import Any, Literal

from foodcurate.core.annotations import Annotation
from foodcurate.storage import class_lists
from foodcurate.storage.catalog import Catalog

LabelMethod = Literal[
    "grid",  # On a page of photos that were all suggested as one class.
    "single",  # One photo at a time, with nothing preselected.
    "sort",  # On a page of held-out photos, with no suggestions.
    "selection",  # Among photos that the annotator searched for.
    "review",  # A reviewer's adjudication.
    "check",  # A gold question, which measures the annotator and labels nothing.
    "csv",
    "folder",  # Imported with the photo.
    "scripted",  # By the user's own program.
    "accepted",  # By foodcurate, after an audit.
]


def append_annotations(
    catalog: Catalog,
    annotations: Sequence[Annotation],
    request_id: str,
    annotator: str,
    method: LabelMethod,
    run_id: int | None = None,
) -> int:
    """Append `annotations` to the log as part of `run_id`, if any, and return the number of events added.

    These add nothing:
    - a repeated `request_id`;
    - a repeated imported label, also if it was undone after a person had corrected it;
    - a label file's repeated label, if another person's review has overruled it;
    - an unchanged suggestion, if `annotator` or a label file has since contradicted it or, in a review, if
      another reviewer has.
    """
    if catalog.fetch_value("SELECT count(*) FROM label_events WHERE request = ?", request_id):
        return 0
    class_list_version = class_lists.get_class_list_version(catalog)
    rows = [
        vars(annotation) | {"position": position, "method": "check" if annotation.check else method}
        for position, annotation in enumerate(annotations)
    ]
    catalog.create_staging_table(
        rows,
        **dict.fromkeys(("id", "label", "verdict", "suggested", "method"), "VARCHAR"),
        position="INTEGER",
        serial="INTEGER",
    )
    if any(annotation.serial is None for annotation in annotations):
        catalog.execute("UPDATE staged SET serial = photos.serial FROM photos WHERE photos.id = staged.id")
    if method in ("folder", "csv"):
        _drop_overruled_labels(catalog, annotator)
    inserted_count = catalog.fetch_value(
        """
        INSERT INTO label_events (
            seq, request, photo, verdict, label, annotator, method, suggested, class_list, on_copy, class_id,
            run
        )
        SELECT $1 + row_number() OVER (ORDER BY position), $2, serial, verdict, label, $3, method,
            suggested, $4, duplicate_of IS NOT NULL, class_id, $5
        FROM staged JOIN photos USING (serial) LEFT JOIN class_ids ON class_ids.name = staged.label
        WHERE junk_reason IS DISTINCT FROM 'forgotten' AND NOT EXISTS (
            SELECT 1 FROM effective_annotations existing
            WHERE existing.photo = serial AND CASE
                WHEN staged.method = 'folder'
                THEN existing.method = 'folder' AND staged.label IN (existing.label, existing.logged_label)
                WHEN staged.method = 'review' AND staged.label = staged.suggested
                THEN existing.method = 'review' AND existing.label <> staged.label AND NOT EXISTS (
                    FROM effective_annotations later WHERE later.photo = serial AND later.seq > existing.seq
                )
                WHEN staged.method = 'grid' AND staged.verdict = 'is' AND staged.label = staged.suggested
                THEN (existing.method = 'csv' OR existing.is_independent AND existing.annotator = $3)
                    AND existing.label NOT IN (FROM class_groups)
                    AND (existing.verdict = 'is') <> (existing.label = staged.label)
            END
        )
        """,
        get_log_length(catalog),
        request_id,
        annotator,
        class_list_version,
        run_id,
    )
    return int(inserted_count)


def _drop_overruled_labels(catalog: Catalog, annotator: str) -> None:
    """Delete the staged labels that repeat an earlier one of `annotator`, which a person has overruled."""
    catalog.execute(
        """
        DELETE FROM staged WHERE position IN (
            SELECT position FROM staged
            JOIN label_events earlier ON earlier.photo = serial
            LEFT JOIN current_classes earlier_class ON earlier_class.class_id = earlier.class_id
            JOIN effective_annotations later ON later.photo = serial
            WHERE earlier.annotator = $1 AND earlier.verdict = 'is' AND later.verdict = 'is'
                AND staged.label IN (earlier.label, earlier_class.name)
                AND later.seq > earlier.seq AND later.label <> staged.label AND later.annotator <> $1
                AND if(
                    staged.method = 'csv',
                    later.method = 'review',
                    later.method <> 'folder' AND NOT later.is_automatic
                )
        )
        """,
        annotator,
    )


def undo_request(catalog: Catalog, request_id: str, annotator: str | None = None) -> int:
    """Undo the active events of `request_id`, only `annotator`'s if given, and return their number."""
    query = "SELECT seq FROM active_annotations WHERE request = $1 AND annotator = coalesce($2, annotator)"
    return undo_events(catalog, query, request_id, annotator)


def undo_events(catalog: Catalog, seq_query: str, *parameters: object, run_id: int | None = None) -> int:
    """Undo the events whose `seq` is selected by `seq_query` with `parameters`, and return their number."""
    undone_count = catalog.fetch_value(
        f"""
        INSERT INTO label_events (seq, request, photo, verdict, undoes, annotator, method, class_list, run)
        SELECT {get_log_length(catalog)} + row_number() OVER (ORDER BY seq), 'undo ' || request, photo,
            'undo', seq, annotator, method, class_list, ${len(parameters) + 1}
        FROM label_events WHERE seq IN ({seq_query})
        """,
        *parameters,
        run_id,
    )
    return int(undone_count)


def get_log_length(catalog: Catalog) -> int:
    """Return the sequence number of the last event, or 0 if the log is empty."""
    return int(catalog.fetch_value("SELECT coalesce(max(seq), 0) FROM label_events"))


def count_labels_since(catalog: Catalog, log_position: int) -> int:
    """Return the number of effective labels after `log_position` that training can use."""
    query = """
        SELECT count(*) FROM effective_annotations WHERE seq > ? AND verdict = 'is' AND method <> 'accepted'
    """
    return int(catalog.fetch_value(query, log_position))


def count_disputed_since(catalog: Catalog, log_position: int, method: LabelMethod) -> int:
    """Return the number of photos in conflict that were labelled by `method` after `log_position`."""
    query = """
        SELECT count(*) FROM current_photos
        WHERE conflict AND serial IN (SELECT photo FROM label_events WHERE seq > ? AND method = ?)
    """
    return int(catalog.fetch_value(query, log_position, method))


def find_last_annotated_photo(catalog: Catalog) -> int:
    """Return the highest photo index in the log, or -1."""
    return int(catalog.fetch_value("SELECT coalesce(max(photo), -1) FROM label_events"))


def load_label_history(catalog: Catalog) -> list[dict[str, Any]]:
    """Return every event in the log, oldest first."""
    return catalog.fetch_rows("""
        SELECT seq, request, id, verdict, label, undoes, annotator, method, suggested, class_list,
            strftime(added_at, '%Y-%m-%dT%H:%M:%SZ') AS time
        FROM label_events JOIN photos ON serial = photo ORDER BY seq
    """)


def load_negative_annotations(catalog: Catalog) -> list[tuple[int, str]]:
    """Return each (canonical photo index, label) that was marked as wrong on the photo or a duplicate."""
    return catalog.execute("""
        SELECT DISTINCT coalesce(duplicate_of, serial), label
        FROM effective_annotations JOIN photos ON serial = photo WHERE verdict = 'is_not'
    """).fetchall()
