"""Manual overrides of curation. Each returns the photo indices whose duplicate groups it may change."""

from collections.abc import Mapping, Sequence
from typing import Any

from foodcurate.storage.catalog import Catalog
from foodcurate.storage.photo_inserts import UPLOAD_SOURCE


def restore_photos(catalog: Catalog, photo_ids: Sequence[str]) -> list[int]:
    """Restore the `photo_ids` that curation excluded. A false duplicate still shares its group's split."""
    catalog.stage_photo_ids(photo_ids)
    catalog.execute("""
        CREATE OR REPLACE TEMP TABLE overridden AS
        SELECT serial, duplicate_of, suspected_junk_reason FROM screened_photos SEMI JOIN staged USING (id)
        WHERE duplicate_of IS NOT NULL OR suspected_junk_reason NOT IN ('unreadable', 'forgotten');
        UPDATE links SET kind = 'shot' WHERE EXISTS (  -- A link to a collage is in no group, and stays.
            FROM overridden
            JOIN photos other ON coalesce(other.duplicate_of, other.serial) = overridden.duplicate_of
            WHERE least(overridden.serial, other.serial) = least(first, second)
                AND greatest(overridden.serial, other.serial) = greatest(first, second)
        );
        UPDATE photos SET restored = true WHERE serial IN (
            SELECT serial FROM overridden WHERE suspected_junk_reason NOT IN ('unreadable', 'forgotten')
        );
    """)
    return catalog.fetch_column("SELECT serial FROM overridden")


def load_restore_state(catalog: Catalog, photo_id: str) -> dict[str, Any]:
    """Return the `restored` and `links` arguments with which `undo_restore` resets `photo_id` to now."""
    links = catalog.fetch_rows(
        "SELECT first, second, kind FROM links, photos WHERE id = ? AND serial IN (first, second)", photo_id
    )
    is_restored = catalog.fetch_value("SELECT restored FROM photos WHERE id = ?", photo_id)
    return {"restored": is_restored, "links": links}


def undo_restore(
    catalog: Catalog, photo_id: str, restored: bool, links: Sequence[Mapping[str, Any]]
) -> list[int]:
    """Reset the `restored` flag of `photo_id` and the kinds of its `links`."""
    catalog.create_staging_table(links, first="INTEGER", second="INTEGER", kind="VARCHAR")
    catalog.execute("""
        UPDATE links SET kind = staged.kind FROM staged
        WHERE links.first = staged.first AND links.second = staged.second
    """)
    catalog.execute("UPDATE photos SET restored = ? WHERE id = ?", restored, photo_id)
    return catalog.fetch_column("SELECT serial FROM photos WHERE id = ?", photo_id)


def withdraw_uploads(catalog: Catalog, photo_ids: Sequence[str]) -> list[int]:
    """Exclude the `photo_ids` whose only origins are uploads. A junk label would apply to duplicates too."""
    photo_indices = catalog.fetch_column(
        """
        SELECT serial FROM photos JOIN origins ON photo = serial WHERE list_contains(?, id)
        GROUP BY serial HAVING bool_and(source = ?)
        """,
        list(photo_ids),
        UPLOAD_SOURCE,
    )
    withdraw_photos(catalog, photo_indices)
    return photo_indices


def withdraw_photos(catalog: Catalog, photo_indices: Sequence[int]) -> None:
    """Exclude `photo_indices` at a person's request, until they are restored or added again."""
    catalog.stage_photo_indices(photo_indices)
    catalog.execute("UPDATE photos SET withdrawn = true, restored = false WHERE serial IN (FROM staged)")


def expand_to_duplicate_groups(catalog: Catalog, photo_indices: Sequence[int]) -> list[int]:
    """Return `photo_indices` and the other members of their stored duplicate groups."""
    catalog.stage_photo_indices(photo_indices)
    return catalog.fetch_column("""
        SELECT serial FROM photos WHERE coalesce(duplicate_of, serial) IN (
            SELECT coalesce(duplicate_of, serial) FROM photos SEMI JOIN staged USING (serial)
        )
    """)
