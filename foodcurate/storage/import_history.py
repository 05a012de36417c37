"""Queries with which an import reconciles its labels and origins with the stored ones."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from foodcurate.storage.catalog import Catalog
from foodcurate.storage.labels import LabelMethod

# The methods that give a photo its label. A gold question only measures the annotator.
LABELLING_METHODS: tuple[LabelMethod, ...] = tuple(
    method for method in get_args(LabelMethod) if method != "check"
)
MACHINE_METHODS = {"scripted", "accepted"}
RELATIVE_PATH_KEY = "relative_path"  # In an origin's details: its path relative to the imported directory.


def load_positive_annotations(catalog: Catalog, photo_ids: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    """Return the label, method and annotator of the effective labels of each of `photo_ids`, oldest first."""
    catalog.stage_photo_ids(photo_ids)
    annotations_by_id = defaultdict(list)
    for row in catalog.fetch_rows("""
        SELECT id, label, method, annotator FROM effective_annotations JOIN photos ON serial = photo
        SEMI JOIN staged USING (id) WHERE verdict = 'is' ORDER BY seq
    """):
        annotations_by_id[row["id"]].append(row)
    return annotations_by_id


def backdate_origins(catalog: Catalog, origins: Sequence[Mapping[str, object]]) -> None:
    """Give `origins`, each identified by id, location and page, the earlier time that an export recorded."""
    catalog.create_staging_table(origins, **dict.fromkeys(("id", "location", "page", "time"), "VARCHAR"))
    catalog.execute("""
        UPDATE origins SET added_at = least(added_at, TRY_CAST(time AS TIMESTAMP))
        FROM staged JOIN photos USING (id)
        WHERE photo = serial AND origins.location = staged.location
            AND origins.page IS NOT DISTINCT FROM staged.page
    """)
