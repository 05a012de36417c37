"""Snapshots of the current dataset, for exports."""

from collections import Counter
from collections.abc import Sequence

from pydantic_core import from_json, to_json

from foodcurate.core.classes import RESERVED_LABELS, ClassList
from foodcurate.storage import pipeline_state
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.photo_query import PhotoQuery

DISPUTED_REASON = "with disputed labels"
LEAK_REASON = "that would leak"
COLUMNS_KEY, COLUMN_TYPES_KEY = "user_columns", "user_column_types"  # Only in a line that has such a value.
# Labelled junk, with none of the other reasons for exclusion, which that one hides.
_USABLE_JUNK_CONDITION = """
    reason = 'labelled junk' AND NOT (is_withdrawn OR is_leak) AND junk_reason IS DISTINCT FROM 'unreadable'
        AND serial NOT IN (FROM opted_out_photos)
"""


def load_snapshot_lines(
    catalog: Catalog,
    classes: ClassList,
    *,
    include_suggestions: bool = False,
    include_negatives: bool = False,
) -> list[str]:
    """Return a JSON line for each active photo labelled with one of `classes`, then its duplicates.

    Duplicates are in descending order of quality. With `include_suggestions`, unlabelled photos are included,
    and training photos have their suggestion. With `include_negatives`, so are those labelled other food
    or junk.
    """
    lines = catalog.fetch_column(
        f"""
        WITH canonical AS (
            SELECT serial, id, split, label, method, suggestion, confidence
            FROM current_photos
            LEFT JOIN (FROM suggestions WHERE suggestion IN (SELECT unnest($4::VARCHAR[])))
                ON photo = serial AND $2 AND split = 'train'
            WHERE (state = 'active' OR {_USABLE_JUNK_CONDITION}) AND serial < $1
                AND (label IN (SELECT unnest($3::VARCHAR[])) OR ($2 AND label IS NULL))
        ), edits AS (
            SELECT photo,
                max((region->>'cropped')::BOOLEAN)::INT + max((region->>'overlaid')::BOOLEAN)::INT
                    AS edit_count
            FROM (
                SELECT unnest([first, second]) AS photo, unnest([details->0, details->1]) AS region
                FROM links WHERE kind = 'copy'
            ) GROUP BY photo
        )
        SELECT to_json({{
            id: member.id, leader: canonical.id, split: canonical.split, label: label, method: method,
            suggestion: suggestion, confidence: round(confidence::DOUBLE, 4), width: width, height: height,
            origins: list({{
                source: source, location: location, page: page, author: author, licence: licence,
                caption: caption, details: details, time: strftime(added_at, '%Y-%m-%dT%H:%M:%SZ')
            }} ORDER BY added_at, location, page)
        }})::VARCHAR AS line
        FROM screened_photos member JOIN canonical ON canonical.serial = coalesce(duplicate_of, member.serial)
        JOIN origins ON origins.photo = member.serial LEFT JOIN edits ON edits.photo = member.serial
        WHERE duplicate_of IS NULL OR NOT (is_junk OR is_leak)
        GROUP BY member.id, canonical.id, canonical.split, label, method, suggestion, confidence,
            width, height, duplicate_of, edit_count, size
        ORDER BY canonical.id, duplicate_of IS NOT NULL, edit_count, size DESC, member.id
        """,
        pipeline_state.CURATED_COUNT.load(catalog),
        include_suggestions,
        [*classes.names, *(RESERVED_LABELS if include_negatives else ())],
        [*classes.names, *RESERVED_LABELS],
    )
    return _append_user_columns(catalog, lines, include_unlabelled=include_suggestions)


def _append_user_columns(catalog: Catalog, lines: list[str], *, include_unlabelled: bool) -> list[str]:
    """Return `lines` with the values of each one's canonical photo. A line that has none is unchanged."""
    query = PhotoQuery(catalog)
    if not (column_types := {name: column.type_name for name, column in query.user_columns.items()}):
        return lines
    expressions = [query.get_expression(name, as_json=True) for name in column_types]
    query.conditions.append(f"p.duplicate_of IS NULL AND ({include_unlabelled} OR p.label IS NOT NULL)")
    suffixes = {}
    for photo_id, *cells in query.execute_query(["p.id", *expressions]).fetchall():
        if values := {name: cell for name, cell in zip(column_types, cells, strict=True) if cell is not None}:
            suffixes[photo_id] = (
                "," + to_json({COLUMNS_KEY: values, COLUMN_TYPES_KEY: column_types}).decode()[1:]
            )
    return [line[:-1] + suffixes.get(from_json(line)["leader"], "}") for line in lines]


def summarise_snapshot(
    catalog: Catalog, classes: ClassList, *, include_unlabelled: bool
) -> tuple[list[str], dict[str, int]]:
    """Return the labels that `load_snapshot_lines` has, and the counts of the photos it omits, by reason."""
    rows = catalog.execute(
        """
        SELECT label, CASE WHEN is_leak THEN $4 WHEN conflict AND NOT $2 THEN $5 END, count(*)
        FROM current_photos
        WHERE (state = 'active' OR reason = 'leak') AND serial < $1
            AND (label IN (SELECT unnest($3::VARCHAR[])) OR label IS NULL AND ($2 OR conflict))
        GROUP BY ALL ORDER BY ALL
        """,
        pipeline_state.CURATED_COUNT.load(catalog),
        include_unlabelled,
        classes.names,
        LEAK_REASON,
        DISPUTED_REASON,
    ).fetchall()
    omitted_counts = Counter[str]()
    for _, reason, photo_count in rows:
        if reason:
            omitted_counts[reason] += photo_count
    return [label for label, reason, _ in rows if label and not reason], dict(omitted_counts)


def find_last_label_date(catalog: Catalog) -> str:
    """Return the ISO date of the latest label event, or of the latest origin if there is none."""
    query = """
        SELECT strftime(coalesce((SELECT max(added_at) FROM label_events), max(added_at)), '%Y-%m-%d')
        FROM origins
    """
    return str(catalog.fetch_value(query))


def find_canonical_ids(catalog: Catalog, photo_ids: Sequence[str]) -> dict[str, str]:
    """Return the id of the canonical photo for each of `photo_ids` that is now a duplicate."""
    catalog.stage_photo_ids(photo_ids)
    query = """
        SELECT duplicate.id, canonical.id FROM photos duplicate SEMI JOIN staged ON staged.id = duplicate.id
        JOIN photos canonical ON canonical.serial = duplicate.duplicate_of
    """
    return dict(catalog.execute(query).fetchall())
