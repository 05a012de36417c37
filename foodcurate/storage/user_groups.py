"""The splits of the groups that `import --group-by` makes."""

from collections.abc import Mapping

from foodcurate.core.splits import SPLITS
from foodcurate.storage import splits
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.derived_state import invalidate_derived_state, record_override


def load_group_splits(catalog: Catalog) -> dict[str, str]:
    """Return the split of each group key. That of an exported or trained photo takes precedence."""
    result = catalog.execute("""
        SELECT group_key, arg_min(split, (NOT trained AND exported_split IS NULL, serial))
        FROM origins JOIN screened_photos ON serial = photo
        WHERE group_key IS NOT NULL AND NOT is_withdrawn GROUP BY group_key
    """)
    return dict(result.fetchall())


def move_group_members(catalog: Catalog, splits_by_id: Mapping[str, str]) -> None:
    """Move each photo id in `splits_by_id` to its group's split. A given split changes only towards test."""
    rows = [{"id": photo_id, "split": split} for photo_id, split in splits_by_id.items()]
    catalog.create_staging_table(rows, id="VARCHAR", split="VARCHAR")
    result = catalog.execute(
        f"""
        SELECT serial, staged.split FROM staged JOIN photos USING (id)
        LEFT JOIN ({splits.GIVEN_SPLITS_QUERY}) USING (serial)
        WHERE staged.split <> photos.split
            AND coalesce(list_position($1, given_split), 0) <= list_position($1, staged.split)
        """,
        list(SPLITS),
    )
    if (new_splits := dict(result.fetchall())) and splits.move_photos(catalog, new_splits):
        invalidate_derived_state(catalog)
        record_override(catalog)
