"""The stored origins that an import compares its own with."""

from collections.abc import Sequence

from foodcurate.storage.catalog import Catalog


def load_origin_locations(catalog: Catalog, photo_ids: Sequence[str]) -> list[tuple[str, str]]:
    """Return the photo id and location of each origin of `photo_ids`."""
    if not photo_ids:
        return []
    catalog.stage_photo_ids(photo_ids)
    query = "SELECT id, location FROM origins JOIN photos ON serial = photo SEMI JOIN staged USING (id)"
    return catalog.execute(query).fetchall()
