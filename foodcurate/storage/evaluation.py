"""Queries for the evaluation of models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodcurate.storage.catalog import Catalog


def load_photos_by_id(catalog: Catalog, photo_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return the index (`serial`), `canonical_index` and first `source` of each stored one of `photo_ids`."""
    catalog.stage_photo_ids(photo_ids)
    rows = catalog.fetch_rows("""
        SELECT id, serial, coalesce(duplicate_of, serial) AS canonical_index,
            first(source ORDER BY added_at, source) AS source
        FROM (FROM photos SEMI JOIN staged USING (id)) JOIN origins ON photo = serial
        GROUP BY id, serial, duplicate_of
    """)
    return {row["id"]: row for row in rows}


def find_training_photos(catalog: Catalog) -> NDArray[np.intp]:
    """Return the indices of the photos that models learn from or have trained on, and their duplicates."""
    (photo_indices,) = catalog.fetch_arrays("""
        SELECT serial FROM photos WHERE coalesce(duplicate_of, serial) IN (
            SELECT coalesce(duplicate_of, serial) FROM current_photos
            WHERE trained OR state = 'active' AND split = 'train'
        )
    """)
    return np.asarray(photo_indices, np.intp)


def erase_column_figures(catalog: Catalog) -> None:
    """Empty the figures by column in every model's report, since they are named by the photos' values."""
    catalog.execute("""
        UPDATE models SET report = json_merge_patch(
            json_merge_patch(report, '{"val": {"columns": null}, "test": {"columns": null}}'),
            '{"val": {"columns": {}}, "test": {"columns": {}}}'
        )
        WHERE json_exists(report, '$.test.columns')
    """)
