"""The results of curation: junk detections, links between photos, duplicate groups and clusters."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodcurate.storage import labels, pipeline_state
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.derived_state import invalidate_derived_state
from foodcurate.storage.forgotten import FORGOTTEN_REASON
from foodcurate.storage.photo_inserts import IMPORT_SOURCE


def find_unanalysed_photos(catalog: Catalog, photo_count: int, embedder: str) -> list[int]:
    """Return the indices below `photo_count` that have not been analysed for junk and duplicates.

    A change of `embedder` changes the detections, so it first marks every photo as unanalysed.
    """
    if pipeline_state.ANALYSIS_EMBEDDER.load(catalog) != embedder:
        catalog.execute(
            "UPDATE photos SET examined = false WHERE coalesce(junk_reason, '') NOT IN (?, 'unreadable')",
            FORGOTTEN_REASON,
        )
        pipeline_state.ANALYSIS_EMBEDDER.save(catalog, embedder)
        invalidate_derived_state(catalog)
    return catalog.fetch_column(
        "SELECT serial FROM photos WHERE NOT examined AND serial < ? ORDER BY serial", photo_count
    )


def find_unreadable_photos(catalog: Catalog) -> dict[int, str]:
    """Return the ids of the photos that are excluded as unreadable, by photo index."""
    return dict(catalog.execute("SELECT serial, id FROM photos WHERE junk_reason = 'unreadable'").fetchall())


def mark_unreadable(catalog: Catalog, photo_indices: Sequence[int]) -> None:
    """Exclude `photo_indices` until curation finds their files intact. Their labels and origins stay."""
    catalog.stage_photo_indices(photo_indices)
    catalog.execute("""
        UPDATE photos SET examined = true, junk_reason = 'unreadable', junk_sure = true
        WHERE serial IN (FROM staged)
    """)
    invalidate_derived_state(catalog)


def mark_for_reanalysis(catalog: Catalog, photo_indices: Sequence[int]) -> None:
    """Clear the junk reasons of `photo_indices`, so that the next curation analyses them again."""
    catalog.execute(
        """
        UPDATE photos SET examined = false, junk_reason = NULL
        WHERE list_contains(?, serial) AND junk_reason IS DISTINCT FROM ?
        """,
        list(photo_indices),
        FORGOTTEN_REASON,
    )
    invalidate_derived_state(catalog)


def save_detections(
    catalog: Catalog, detections: Sequence[Mapping[str, Any]], links: Sequence[Mapping[str, Any]]
) -> None:
    """Mark the photos in `detections` as analysed, with any junk reason, and insert the new `links`."""
    rows = [{"reason": None, "sure": False, **detection} for detection in detections]
    catalog.create_staging_table(rows, serial="INTEGER", reason="VARCHAR", sure="BOOLEAN")
    catalog.execute("""
        UPDATE photos SET examined = true, junk_reason = reason, junk_sure = sure
        FROM staged WHERE photos.serial = staged.serial
    """)
    catalog.create_staging_table(links, first="INTEGER", second="INTEGER", kind="VARCHAR", details="JSON")
    catalog.execute("INSERT INTO links BY NAME SELECT * FROM staged ANTI JOIN links USING (first, second)")


def load_links(catalog: Catalog, photo_indices: NDArray[Any] | None = None) -> list[dict[str, Any]]:
    """Return the links whose first photo is in `photo_indices`, or all links if it is None."""
    if photo_indices is not None:
        catalog.stage_photo_indices(photo_indices)
    where_clause = "" if photo_indices is None else "WHERE first IN (FROM staged)"
    rows = catalog.fetch_rows(f"SELECT * FROM links {where_clause} ORDER BY first, second")
    return [row | {"details": json.loads(row["details"])} for row in rows]


def load_duplicate_pairs(catalog: Catalog) -> NDArray[np.intp]:
    """Return an (n, 2) array of the indices of photos that are linked as duplicates."""
    return np.column_stack(catalog.fetch_arrays("SELECT first, second FROM links WHERE kind = 'copy'"))


def load_image_sizes(catalog: Catalog, photo_indices: Iterable[int]) -> dict[int, tuple[str, int, int]]:
    """Return the id, width and height of each of `photo_indices`."""
    catalog.stage_photo_indices(photo_indices)
    result = catalog.execute("SELECT serial, id, width, height FROM photos SEMI JOIN staged USING (serial)")
    return {row[0]: row[1:] for row in result.fetchall()}


def load_group_members(catalog: Catalog, photo_indices: Iterable[int]) -> dict[int, dict[str, Any]]:
    """Return the `screened_photos` row of each of `photo_indices`, with the extra key `is_imported`."""
    catalog.stage_photo_indices(photo_indices)
    rows = catalog.fetch_rows(
        """
        SELECT *, serial IN (SELECT photo FROM origins WHERE source = ?) AS is_imported
        FROM screened_photos SEMI JOIN staged USING (serial)
        """,
        IMPORT_SOURCE,
    )
    return {row["serial"]: row for row in rows}


def save_canonical_photos(
    catalog: Catalog, canonical_photos: Mapping[int, int], regrouped_indices: NDArray[Any]
) -> None:
    """Store the canonical photo of each index in `canonical_photos`; ungroup other `regrouped_indices`."""
    catalog.stage_photo_indices(np.setdiff1d(regrouped_indices, list(canonical_photos)))
    catalog.execute("""
        UPDATE photos SET duplicate_of = NULL, linked_at = NULL
        WHERE linked_at IS NOT NULL AND serial IN (FROM staged)
    """)
    rows = [
        {"serial": photo_index, "canonical_photo": canonical_photo}
        for photo_index, canonical_photo in canonical_photos.items()
    ]
    catalog.create_staging_table(rows, serial="INTEGER", canonical_photo="INTEGER")
    catalog.execute(
        """
        UPDATE photos
        SET duplicate_of = nullif(canonical_photo, staged.serial), linked_at = coalesce(linked_at, ?)
        FROM staged WHERE photos.serial = staged.serial
        """,
        labels.get_log_length(catalog),
    )


def load_active_clusters(catalog: Catalog, photo_count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the indices of the active photos below `photo_count`, and the cluster of each, or -1."""
    photo_indices, cluster_ids = catalog.fetch_arrays(
        """
        SELECT serial, coalesce(cluster, -1) FROM current_photos
        WHERE state = 'active' AND serial < ? ORDER BY serial
        """,
        photo_count,
    )
    return photo_indices, cluster_ids


def save_clusters(
    catalog: Catalog, photo_indices: NDArray[Any], cluster_ids: NDArray[Any], photo_count: int
) -> None:
    """Store `cluster_ids` for `photo_indices`, and clear those of inactive photos and from `photo_count`."""
    catalog.connection.register("assignments", {"photo": photo_indices, "cluster_id": cluster_ids})
    catalog.execute("UPDATE photos SET cluster = cluster_id FROM assignments WHERE serial = photo")
    catalog.execute(
        """
        UPDATE photos SET cluster = NULL WHERE serial IN (
            SELECT serial FROM current_photos WHERE (state <> 'active' OR serial >= ?) AND cluster IS NOT NULL
        )
        """,
        photo_count,
    )


def load_curation_summary(catalog: Catalog) -> dict[str, Any]:
    """Return the counts of active photos, duplicates and clusters, and of rejected photos by reason."""
    counts = catalog.fetch_rows("""
        SELECT count(*) FILTER (state = 'active') AS active,
            count(*) FILTER (state = 'duplicate') AS duplicates,
            count(*) FILTER (is_disputed_junk) AS disputed_junk,
            count(DISTINCT cluster) AS clusters, histogram(reason) FILTER (state = 'rejected') AS rejected
        FROM current_photos
    """)[0]
    return counts | {"rejected": counts["rejected"] or {}}
