"""Each photo's split: what constrains it, what the user gave, and what has moved or leaks."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.splits import SPLITS, GroupMember
from foodcurate.storage import pipeline_state
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.derived_state import invalidate_derived_state, record_override

MAX_PAGES_PER_PHOTO = 3

_SPLIT_ORDER = f"list_position({list(SPLITS)}, given_split)"
# A photo that was given several splits takes the most held-out one, so that no test photo trains.
GIVEN_SPLITS_QUERY = f"""
    SELECT photo AS serial, arg_max(given_split, {_SPLIT_ORDER}) AS given_split,
        min(given_split) <> max(given_split) AS has_split_conflict
    FROM origins WHERE given_split IS NOT NULL GROUP BY photo
"""
_PHOTO_SPLITS_QUERY = f"""
    SELECT serial, id, split, initial_split, is_leak, is_withdrawn, has_split_conflict,
        trained OR exported_split IS NOT NULL AS is_fixed,
        CASE WHEN NOT is_withdrawn THEN given.given_split END AS given_split
    FROM screened_photos LEFT JOIN ({GIVEN_SPLITS_QUERY}) given USING (serial)
"""

# Links, and pairs that join each photo of a page or of a user's group to its first. Junk, and a photo that is
# on many pages, add no page pair, because they would join a whole site into one group.
_SPLIT_CONSTRAINTS_QUERY = f"""
    WITH site_wide_photos AS (
        SELECT photo FROM origins
        WHERE photo IN (SELECT photo FROM origins GROUP BY photo HAVING count(page) > {MAX_PAGES_PER_PHOTO})
        GROUP BY photo HAVING count(DISTINCT page) > {MAX_PAGES_PER_PHOTO}
    ), members AS (
        SELECT photo, 'page' AS kind, page AS key FROM origins JOIN screened_photos ON serial = photo
        WHERE page IS NOT NULL AND photo < $1 AND NOT is_junk AND photo NOT IN (FROM site_wide_photos)
        UNION ALL SELECT photo, 'group', group_key FROM origins JOIN screened_photos ON serial = photo
        WHERE group_key IS NOT NULL AND photo < $1 AND NOT is_withdrawn
    )
    SELECT first, second FROM links
    UNION ALL SELECT first, photo FROM members
    JOIN (SELECT kind, key, min(photo) AS first FROM members GROUP BY kind, key) USING (kind, key)
    WHERE first <> photo
"""


def load_split_constraints(catalog: Catalog, photo_count: int) -> NDArray[np.intp]:
    """Return (n, 2) photo indices that share a split: links, and pages and groups below `photo_count`."""
    return np.column_stack(catalog.fetch_arrays(_SPLIT_CONSTRAINTS_QUERY, photo_count))


def load_split_codes(catalog: Catalog) -> NDArray[np.intp]:
    """Return each photo's split as an integer code, by photo index."""
    query = "SELECT list_position(?, split) FROM photos ORDER BY serial"
    return np.asarray(catalog.fetch_arrays(query, list(SPLITS))[0])


def find_displaced_photos(catalog: Catalog) -> NDArray[np.intp]:
    """Return the indices of the photos that are excluded as leaks, or could move to their given split."""
    (photo_indices,) = catalog.fetch_arrays(
        f"SELECT serial FROM ({_PHOTO_SPLITS_QUERY}) WHERE is_leak OR NOT is_fixed AND given_split <> split"
    )
    return np.asarray(photo_indices, np.intp)


def load_split_members(catalog: Catalog, photo_indices: Iterable[int]) -> dict[int, GroupMember]:
    """Return the values that determine the split of each of `photo_indices`."""
    finalised_count = pipeline_state.FINALISED_COUNT.load(catalog)
    catalog.stage_photo_indices(photo_indices)
    result = catalog.execute(
        f"""
        SELECT serial, split, given_split, is_fixed, serial >= ?
        FROM ({_PHOTO_SPLITS_QUERY}) SEMI JOIN staged USING (serial)
        """,
        finalised_count,
    )
    return {row[0]: GroupMember(*row[1:]) for row in result.fetchall()}


def move_photos(catalog: Catalog, splits: Mapping[int, str]) -> int:
    """Move each photo index in `splits` to its split, unless it is exported or trained. Return the count."""
    rows = [{"serial": photo_index, "split": split} for photo_index, split in splits.items()]
    catalog.create_staging_table(rows, serial="INTEGER", split="VARCHAR")
    query = """
        UPDATE photos SET split = staged.split, initial_split = coalesce(initial_split, photos.split)
        FROM staged
        WHERE photos.serial = staged.serial AND photos.split <> staged.split
            AND NOT trained AND exported_split IS NULL
    """
    return int(catalog.fetch_value(query))


def save_leaks(catalog: Catalog, photo_indices: Iterable[int]) -> list[int]:
    """Exclude exactly `photo_indices` as leaks, and return the indices whose `is_leak` changed."""
    catalog.stage_photo_indices(photo_indices)
    return catalog.fetch_column(
        "UPDATE photos SET is_leak = NOT is_leak WHERE is_leak <> (serial IN (FROM staged)) RETURNING serial"
    )


def record_exported_splits(catalog: Catalog, splits_by_id: Mapping[str, str]) -> None:
    """Fix permanently each photo id in `splits_by_id` in the split in which it was exported.

    A photo that has moved since its export's snapshot moves back, unless it has been trained on. An earlier
    record is never replaced.
    """
    rows = [{"id": photo_id, "split": split} for photo_id, split in splits_by_id.items()]
    catalog.create_staging_table(rows, id="VARCHAR", split="VARCHAR")
    condition = "photos.id = staged.id AND exported_split IS NULL"
    moved_count = catalog.fetch_value(f"""
        UPDATE photos SET split = staged.split FROM staged
        WHERE {condition} AND NOT trained AND photos.split <> staged.split
    """)
    catalog.execute(f"UPDATE photos SET exported_split = photos.split FROM staged WHERE {condition}")
    if moved_count:
        invalidate_derived_state(catalog)
        record_override(catalog)


def count_split_changes(catalog: Catalog, photo_ids: Iterable[str] | None = None) -> dict[str, int]:
    """Return how many of `photo_ids`, by default all, have moved, leak or are not in their given split.

    The keys are those of `core.splits.SPLIT_CHANGE_DESCRIPTIONS`, and a photo counts under one only.
    """
    catalog.stage_photo_ids(photo_ids or ())
    result = catalog.execute(
        f"""
        SELECT CASE
            WHEN is_leak THEN 'left_out_leak'
            WHEN given_split <> split AND is_fixed AND coalesce(initial_split, split) <> given_split
            THEN 'not_moved_fixed'
            WHEN given_split <> split THEN 'moved_from_given'
            WHEN has_split_conflict THEN 'moved_given_twice'
            WHEN initial_split <> split THEN if(given_split IS NULL, 'moved_linked', 'moved_to_given')
        END AS change, count(*)
        FROM ({_PHOTO_SPLITS_QUERY})
        WHERE NOT is_withdrawn AND (? OR id IN (FROM staged)) AND change IS NOT NULL
        GROUP BY change ORDER BY change
        """,
        photo_ids is None,
    )
    return dict(result.fetchall())
