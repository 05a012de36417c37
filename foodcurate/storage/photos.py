"""Queries for photos with their current state, label and suggestion."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.photo_schema import ROW_FIELDS
from foodcurate.core.splits import SPLITS
from foodcurate.storage import pipeline_state
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.photo_query import PhotoQuery
from foodcurate.storage.pipeline_state import PhotoTotals


def load_totals(catalog: Catalog) -> PhotoTotals:
    """Return the current counts of photos, origins and curated photos."""
    return PhotoTotals(
        photos=catalog.fetch_value("SELECT count(*) FROM photos"),
        origins=catalog.fetch_value("SELECT count(*) FROM origins"),
        curated=pipeline_state.CURATED_COUNT.load(catalog),
    )


def load_photo_ids(catalog: Catalog, photo_indices: Iterable[int] | None = None) -> list[str]:
    """Return the ids of `photo_indices` in the order given, or of all photos in index order."""
    if photo_indices is None:
        return catalog.fetch_column("SELECT id FROM photos ORDER BY serial")
    catalog.stage_photo_indices(photo_indices)
    return catalog.fetch_column("SELECT id FROM staged JOIN photos USING (serial) ORDER BY staged.rowid")


def find_changed_photos(catalog: Catalog, previous_totals: PhotoTotals) -> NDArray[np.intp]:
    """Return the indices uncurated at `previous_totals` or given an origin since, and their canonical photos.

    This assumes that origins are only appended. Code that deletes one calls `invalidate_derived_state`.
    """
    query = """
        SELECT DISTINCT unnest([serial, coalesce(duplicate_of, serial)]) FROM photos
        WHERE serial >= ? OR serial IN (SELECT photo FROM origins WHERE rowid >= ?) ORDER BY 1
    """
    (photo_indices,) = catalog.fetch_arrays(query, previous_totals.curated, previous_totals.origins)
    return np.asarray(photo_indices, np.intp)


def load_listing_rows(
    catalog: Catalog, photo_indices: Sequence[int], *, held_out_suggestions: bool = False
) -> list[dict[str, Any]]:
    """Return the rows of `foodcurate list` for `photo_indices`, in the order given.

    An unlabelled held-out photo has a suggestion only with `held_out_suggestions`, since it biases the label.
    """
    catalog.stage_photo_indices(photo_indices)
    query = PhotoQuery(catalog, held_out_suggestions=held_out_suggestions, is_staged=True)
    names = [*ROW_FIELDS, *query.user_columns]
    result = query.execute_query([query.get_expression(name, as_json=True) for name in names], "staged.rowid")
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def load_column_values(catalog: Catalog, column: str, photo_indices: Iterable[int]) -> list[Any]:
    """Return the JSON value of `column`, a row field or a user's column, for each of `photo_indices`.

    Raise if there is no such column, even if `photo_indices` is empty.
    """
    catalog.stage_photo_indices(photo_indices)
    query = PhotoQuery(catalog, is_staged=True)
    query.conditions = ["true"]  # A forgotten photo keeps its position in the result.
    expression = query.get_expression(query.resolve_column_name(column), as_json=True)
    return [value for (value,) in query.execute_query([expression], "staged.rowid").fetchall()]


def load_labelled_photos(
    catalog: Catalog, *, include_accepted: bool = False, splits: Sequence[str] = SPLITS
) -> list[dict[str, Any]]:
    """Return the active, curated, labelled photos in `splits`, ordered by id.

    Labels from `foodcurate accept` count only with `include_accepted`.
    """
    return catalog.fetch_rows(
        """
        SELECT serial, id, split, label, method, annotator, labelled_at FROM current_photos
        WHERE state = 'active' AND label IS NOT NULL AND serial < ? AND (? OR method <> 'accepted')
            AND list_contains(?, split)
        ORDER BY id
        """,
        pipeline_state.CURATED_COUNT.load(catalog),
        include_accepted,
        list(splits),
    )


def load_training_split(catalog: Catalog) -> tuple[NDArray[np.intp], NDArray[np.intp], list[str]]:
    """Return the shuffled indices of active training photos, the labelled ones' positions, and their labels.

    An accepted label does not count, nor does that of a relabel candidate.
    """
    photo_indices, labels = catalog.fetch_arrays("""
        SELECT serial,
            CASE WHEN method <> 'accepted' AND labelled_at > coalesce(flagged_at, 0) THEN label END AS label
        FROM current_photos
        LEFT JOIN (SELECT photo, max(position) AS flagged_at FROM claims GROUP BY photo) ON photo = serial
        WHERE state = 'active' AND split = 'train' ORDER BY id
    """)
    has_label = ~np.ma.getmaskarray(labels)
    return np.asarray(photo_indices, np.intp), np.flatnonzero(has_label), labels[has_label].tolist()


def find_disputed_photos(catalog: Catalog) -> list[int]:
    """Return the indices whose suggestions are unreliable: marked wrong, suspected junk, or annotated."""
    return catalog.fetch_column("""
        SELECT serial FROM current_photos
        WHERE conflict OR suspected_junk_reason IS NOT NULL OR method <> 'accepted'
        UNION SELECT coalesce(duplicate_of, serial) FROM effective_annotations JOIN photos ON serial = photo
        WHERE verdict = 'is_not'
    """)


def find_unlabelled_photos(catalog: Catalog, splits: Sequence[str]) -> list[int]:
    """Return the indices of the active, curated, unlabelled photos in `splits`, in random (id) order."""
    (photo_indices,) = catalog.fetch_arrays(
        """
        SELECT serial FROM current_photos
        WHERE state = 'active' AND label IS NULL AND serial < ? AND list_contains(?, split) ORDER BY id
        """,
        pipeline_state.CURATED_COUNT.load(catalog),
        list(splits),
    )
    return list(photo_indices.tolist())


def load_cluster_table(catalog: Catalog, photo_count: int) -> Any:
    """Return an Arrow table of the active, clustered photos with an index below `photo_count`."""
    query = """
        SELECT serial, id, cluster, CASE WHEN method <> 'accepted' THEN label END AS label, suggestion
        FROM current_photos LEFT JOIN suggestions ON photo = serial
        WHERE state = 'active' AND cluster IS NOT NULL AND serial < ? ORDER BY serial
    """
    return catalog.connection.sql(query, params=[photo_count]).to_arrow_table()


def find_photo_index(catalog: Catalog, photo_id: str) -> int:
    """Return the index of `photo_id`, which must exist."""
    return int(catalog.fetch_value("SELECT serial FROM photos WHERE id = ?", photo_id))


def load_origins(catalog: Catalog, photo_indices: Sequence[int]) -> dict[int, list[dict[str, Any]]]:
    """Return the origins of each of `photo_indices`, oldest first."""
    catalog.stage_photo_indices(photo_indices)
    origins_by_index: dict[int, list[dict[str, Any]]] = {photo_index: [] for photo_index in photo_indices}
    for row in catalog.fetch_rows("""
        SELECT photo, source, location, page, author, licence, caption, details,
            strftime(added_at, '%Y-%m-%dT%H:%M:%SZ') AS time
        FROM origins WHERE photo IN (FROM staged) ORDER BY added_at, location, page
    """):
        origins_by_index[row.pop("photo")].append(row | {"details": json.loads(row["details"])})
    return origins_by_index


def load_captions(catalog: Catalog, photo_indices: Iterable[int]) -> list[tuple[int, str]]:
    """Return (canonical photo index, caption) for each caption of `photo_indices` and their duplicates."""
    catalog.stage_photo_indices(photo_indices)
    return catalog.execute("""
        SELECT DISTINCT coalesce(duplicate_of, serial) AS canonical_photo, caption
        FROM origins JOIN photos ON serial = photo
        WHERE caption IS NOT NULL AND canonical_photo IN (FROM staged)
    """).fetchall()


def count_photos_by_state(catalog: Catalog) -> list[dict[str, Any]]:
    """Return the photo count for each combination of state, split, label and, if unlabelled, suggestion."""
    return catalog.fetch_rows("""
        SELECT state, reason, split, label, method, conflict,
            CASE WHEN label IS NULL THEN suggestion END AS suggestion, count(*) AS photos
        FROM current_photos LEFT JOIN suggestions ON photo = serial GROUP BY ALL
    """)


def load_held_out_suggestions(catalog: Catalog) -> list[tuple[str, str]]:
    """Return the label and the suggestion of each labelled held-out photo."""
    return catalog.execute("""
        SELECT label, suggestion FROM current_photos JOIN suggestions ON photo = serial
        WHERE state = 'active' AND split <> 'train' AND label IS NOT NULL
    """).fetchall()
