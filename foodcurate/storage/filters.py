"""Queries for the photos that match a `PhotoFilter`, and for those that an annotator may browse."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.classes import ClassList
from foodcurate.core.photo_filter import PhotoFilter
from foodcurate.storage import pipeline_state
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.filter_conditions import apply_filter
from foodcurate.storage.photo_query import NOT_FORGOTTEN_CONDITION, PhotoQuery

# Held-out and audit photos must first be labelled in random order, so no search may select them.
_BROWSABLE_CONDITION = f"""
    p.state = 'active'
    AND p.serial < (
        SELECT coalesce(max(value::INTEGER), 0) FROM marks WHERE name = '{pipeline_state.CURATED_COUNT.key}'
    )
    AND (p.label IS NOT NULL OR p.split = 'train' AND p.serial NOT IN (SELECT photo FROM audit WHERE sampled))
"""


def find_matching_photos(
    catalog: Catalog, photo_filter: PhotoFilter, classes: ClassList, *, held_out_suggestions: bool = False
) -> NDArray[np.intp]:
    """Return the ascending indices of the photos that match `photo_filter`, which are the rows of `list`."""
    if photo_filter == PhotoFilter():  # `current_photos` would resolve every label, which is not needed.
        sql = f"SELECT serial FROM photos p WHERE {NOT_FORGOTTEN_CONDITION} ORDER BY serial"
        return np.asarray(catalog.fetch_arrays(sql)[0], np.intp)
    query = PhotoQuery(catalog, held_out_suggestions=held_out_suggestions)
    apply_filter(query, photo_filter, classes)
    return np.asarray(query.execute_query(["p.serial"]).fetchnumpy()["c0"], np.intp)


def find_browsable_photos(
    catalog: Catalog, photo_filter: PhotoFilter, classes: ClassList
) -> NDArray[np.intp]:
    """Return the browsable indices that match `photo_filter`, by class and then by descending confidence."""
    query = PhotoQuery(catalog)
    apply_filter(query, photo_filter, classes)
    query.conditions.append(_BROWSABLE_CONDITION)
    order = f"coalesce(p.label, {query.get_expression('suggestion')}), suggestions.confidence DESC, p.id"
    return np.asarray(query.execute_query(["p.serial"], order).fetchnumpy()["c0"], np.intp)


def load_browsable_rows(catalog: Catalog, photo_indices: NDArray[np.intp]) -> list[dict[str, Any]]:
    """Return the index, id, label and suggestion of the browsable `photo_indices`, in the order given."""
    catalog.stage_photo_indices(photo_indices)
    query, names = PhotoQuery(catalog, is_staged=True), ("id", "label", "suggestion")
    query.conditions.append(_BROWSABLE_CONDITION)
    result = query.execute_query(["p.serial", *map(query.get_expression, names)], "staged.rowid")
    return [dict(zip(("serial", *names), row, strict=True)) for row in result.fetchall()]


def list_source_names(catalog: Catalog) -> list[str]:
    """Return the sorted names of the sources that photos have come from."""
    return catalog.fetch_column("SELECT DISTINCT source FROM origins ORDER BY source")


def list_arrival_runs(catalog: Catalog) -> list[dict[str, Any]]:
    """Return the id, command and start date of each run that has an origin, latest first."""
    return catalog.fetch_rows("""
        SELECT id, command, strftime(started_at, '%Y-%m-%d') AS date FROM runs
        WHERE id IN (SELECT run FROM origins UNION SELECT (origin->>'run')::INTEGER FROM replaced_origins)
        ORDER BY id DESC
    """)
