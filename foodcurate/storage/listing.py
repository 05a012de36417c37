"""The rows of `foodcurate list`, read in batches, and the same photos as an Arrow table."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any

from foodcurate.core.photo_filter import PhotoFilter
from foodcurate.core.photo_schema import build_arrow_schema
from foodcurate.storage import filters, photos
from foodcurate.storage.filter_conditions import apply_filter
from foodcurate.storage.photo_query import PhotoQuery
from foodcurate.storage.workspace import Workspace

PHOTOS_PER_READ = 100_000  # Each read scans the whole catalog.


def iter_listing_rows(
    workspace: Workspace, photo_filter: PhotoFilter | None = None, *, held_out_suggestions: bool = False
) -> Iterator[dict[str, Any]]:
    """Yield a row per photo that matches `photo_filter`, by photo index.

    The catalog lock is not held while the caller iterates.
    """
    classes = workspace.load_config().class_list
    find_current_name = cache(classes.find_label)
    with workspace.read() as catalog:
        photo_indices = filters.find_matching_photos(
            catalog, photo_filter or PhotoFilter(), classes, held_out_suggestions=held_out_suggestions
        )
    for start in range(0, len(photo_indices), PHOTOS_PER_READ):
        with workspace.read() as catalog:
            rows = photos.load_listing_rows(
                catalog,
                photo_indices[start : start + PHOTOS_PER_READ].tolist(),
                held_out_suggestions=held_out_suggestions,
            )
        for row in rows:
            row["label"] = row["label"] and (find_current_name(row["label"]) or row["label"])
            yield row


def load_photo_table(
    workspace: Workspace, photo_filter: PhotoFilter, *, held_out_suggestions: bool = False
) -> Any:
    """Return an Arrow table with a row per photo that matches `photo_filter`, by photo index."""
    classes = workspace.load_config().class_list
    with workspace.read() as catalog:
        query = PhotoQuery(catalog, held_out_suggestions=held_out_suggestions)
        apply_filter(query, photo_filter, classes)
        directory = query.bind_value(f"{workspace.project_directory / 'photos'}{os.sep}")
        path = f"{directory} || left(p.id, 2) || '{os.sep}' || p.id"
        expressions = [path if name == "path" else query.get_expression(name) for name in query.column_types]
        table = query.execute_query(expressions).to_arrow_table()
    return table.rename_columns(list(query.column_types)).cast(build_arrow_schema(query.column_types))
