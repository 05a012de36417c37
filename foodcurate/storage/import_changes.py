"""Records what an import changes, so that `import_undo` can revert it."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from foodcurate.core.annotations import IMPORT_ANNOTATOR
from foodcurate.storage import labels
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.photo_inserts import IMPORT_SOURCE


@contextmanager
def record_changes(catalog: Catalog, run_id: int, photo_ids: Iterable[str]) -> Iterator[None]:
    """Attribute to `run_id` the labels that the block logs and its changes to `photo_ids` and their origins.

    An updated origin belongs to `run_id` from then on, and its previous row is saved.
    """
    log_length = labels.get_log_length(catalog)
    photo_count = catalog.fetch_value("SELECT count(*) FROM photos")
    catalog.stage_photo_ids(photo_ids)
    catalog.execute("""
        CREATE OR REPLACE TEMP TABLE previous_photos AS
        SELECT serial AS photo, split, split_imported, withdrawn FROM photos SEMI JOIN staged USING (id);
        CREATE OR REPLACE TEMP TABLE previous_origins AS
        SELECT run, photo, to_json(origins) AS origin FROM origins SEMI JOIN previous_photos USING (photo)
    """)
    yield
    catalog.execute(
        """
        CREATE OR REPLACE TEMP TABLE batch_origins AS
        SELECT rowid AS row_id, to_json(origins) AS origin FROM origins
        WHERE photo IN (SELECT photo FROM previous_photos UNION SELECT serial FROM photos WHERE serial >= ?)
        """,
        photo_count,
    )
    for statement in (
        """
        INSERT INTO replaced_origins SELECT $1, photo, origin
        FROM previous_origins ANTI JOIN batch_origins USING (origin) WHERE run IS DISTINCT FROM $1
        """,
        """
        UPDATE origins SET run = $1
        WHERE rowid IN (SELECT row_id FROM batch_origins ANTI JOIN previous_origins USING (origin))
        """,
        """
        INSERT INTO replaced_photos SELECT $1, previous.*
        FROM previous_photos previous JOIN photos ON serial = photo
        WHERE (previous.split, previous.split_imported, previous.withdrawn)
                <> (photos.split, photos.split_imported, photos.withdrawn)
            AND photo NOT IN (SELECT photo FROM replaced_photos WHERE run = $1)
        """,
    ):
        catalog.execute(statement, run_id)
    catalog.execute("UPDATE label_events SET run = ? WHERE seq > ?", run_id, log_length)


def undo_outdated_labels(
    catalog: Catalog, run_id: int, import_path: Path, labels_by_id: Mapping[str, Collection[str]]
) -> int:
    """Undo the directory labels that `import_path` gave earlier and gives no longer. Return their number.

    `labels_by_id` has every label that the whole import gave, by photo id. A photo that was also imported
    from elsewhere keeps its labels, since they may come from there.
    """
    rows = [{"id": photo_id, "labels": list(names)} for photo_id, names in labels_by_id.items() if names]
    catalog.create_staging_table(rows, id="VARCHAR", labels="VARCHAR[]")
    return labels.undo_events(
        catalog,
        """
        SELECT seq FROM active_annotations JOIN photos ON serial = photo JOIN staged ON staged.id = photos.id
        WHERE method = 'folder' AND annotator = $1 AND NOT list_has_any(labels, [label, logged_label])
        AND photo IN (
            SELECT photo FROM origins WHERE source = $2 GROUP BY photo
            HAVING bool_and(starts_with(location, $3 || '/') OR starts_with(location, $3 || $4))
        )
        """,
        IMPORT_ANNOTATOR,
        IMPORT_SOURCE,
        str(import_path).encode(errors="replace").decode(),
        os.sep,
        run_id=run_id,
    )


def count_disputed_photos(catalog: Catalog, run_id: int) -> int:
    """Return the number of photos that `run_id` labelled and that have no label until a verdict."""
    query = """
        SELECT count(*) FROM current_photos
        WHERE conflict AND serial IN (SELECT photo FROM active_annotations WHERE run = ?)
    """
    return int(catalog.fetch_value(query, run_id))
