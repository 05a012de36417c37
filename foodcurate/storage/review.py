"""The review queues: disagreements, relabel candidates, and the photos that curation excluded."""

from typing import Any

from foodcurate.core.annotations import IMPORT_ANNOTATOR
from foodcurate.storage import pipeline_state
from foodcurate.storage.catalog import Catalog


def load_disagreements(catalog: Catalog) -> list[dict[str, Any]]:
    """Return the disputed photos, with their annotations and any junk detection that disputes the label.

    These are in conflict, relabelled by a different annotator, or imported with a label but detected as junk.
    """
    query = """
        WITH annotations AS (
            SELECT coalesce(duplicate_of, serial) AS serial, annotator, verdict, label, method, seq
            FROM effective_annotations JOIN photos ON serial = photo
            WHERE label NOT IN (FROM class_groups)
        ), relabelled AS (
            SELECT serial FROM (
                SELECT serial, arg_max(label, seq) AS label FROM annotations
                WHERE verdict = 'is' AND method NOT IN ('folder', 'scripted', 'accepted') AND annotator <> ?
                GROUP BY serial, annotator
            ) GROUP BY serial HAVING min(label) <> max(label)
        )
        SELECT serial, id, split, p.label, CASE WHEN is_disputed_junk THEN junk_reason END AS junk_reason,
            list({
                annotator: annotations.annotator, verdict: verdict, label: annotations.label,
                method: annotations.method
            } ORDER BY seq) AS answers
        FROM current_photos p JOIN annotations USING (serial)
        WHERE duplicate_of IS NULL AND NOT is_withdrawn AND reason IS DISTINCT FROM 'opted out' AND (
            conflict OR p.method <> 'review' AND serial IN (FROM relabelled)
            OR is_disputed_junk
                AND serial NOT IN (SELECT serial FROM annotations WHERE verdict = 'is_not' AND label = 'junk')
        )
        GROUP BY ALL ORDER BY id
    """
    return catalog.fetch_rows(query, IMPORT_ANNOTATOR)


def load_relabel_candidates(catalog: Catalog) -> list[dict[str, Any]]:
    """Return the labelled photos that may belong to a new class, likeliest first in each pair of classes."""
    return catalog.fetch_rows("""
        SELECT serial, id, split, label, arg_max(class, chance) AS claimant
        FROM current_photos JOIN claims ON photo = serial
        WHERE state = 'active' AND labelled_at <= position AND label <> class
            AND class NOT IN (FROM class_groups)
        GROUP BY serial, id, split, label ORDER BY claimant, label, max(chance) DESC, id
    """)


def load_group_labelled_photos(catalog: Catalog) -> list[dict[str, Any]]:
    """Return the photos that need a leaf class, because their label has become a class group."""
    return catalog.fetch_rows("""
        WITH last_labels AS (
            SELECT coalesce(duplicate_of, serial) AS serial, arg_max(label, seq) AS label
            FROM effective_annotations JOIN photos ON serial = photo WHERE verdict = 'is' GROUP BY 1
        )
        SELECT serial, id, split, last_labels.label, suggestion
        FROM last_labels JOIN current_photos p USING (serial) LEFT JOIN suggestions ON photo = serial
        WHERE state = 'active' AND p.label IS NULL AND last_labels.label IN (FROM class_groups)
        ORDER BY last_labels.label, CASE WHEN split = 'train' THEN suggestion END, id
    """)


def count_relabel_candidates(catalog: Catalog) -> int:
    """Return the number of photos to relabel because a class was added or nested."""
    has_groups = bool(pipeline_state.CLASS_GROUPS.load(catalog))
    group_labelled_count = len(load_group_labelled_photos(catalog)) if has_groups else 0
    return len(load_relabel_candidates(catalog)) + group_labelled_count


def load_excluded_photos(
    catalog: Catalog, state: str, offset: int, limit: int
) -> tuple[list[dict[str, Any]], int]:
    """Return `limit` photos from `offset` whose `state` is 'duplicate' or 'rejected', and their total."""
    rows = catalog.fetch_rows(
        """
        SELECT p.id, p.reason, p.width, p.height, canonical.id AS kept, canonical.width AS kept_width,
            canonical.height AS kept_height, count(*) OVER () AS total
        FROM current_photos p LEFT JOIN photos canonical ON canonical.serial = p.duplicate_of
        WHERE p.state = ? AND p.reason NOT IN ('forgotten', 'leak', 'opted out')
        ORDER BY p.reason, p.duplicate_of, p.serial LIMIT ? OFFSET ?
        """,
        state,
        limit,
        offset,
    )
    return rows, rows[0]["total"] if rows else 0


def count_review_items(catalog: Catalog) -> dict[str, int]:
    """Return the number of photos in each review queue."""
    return {
        "disagreements": len(load_disagreements(catalog)),
        "sent-back": count_relabel_candidates(catalog),
        **{state: load_excluded_photos(catalog, state, 0, 1)[1] for state in ("duplicate", "rejected")},
    }
