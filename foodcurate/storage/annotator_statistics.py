"""Agreement, accuracy and speed of annotators, queried from the label log."""

from typing import Any

from foodcurate.core.annotations import IMPORT_ANNOTATOR
from foodcurate.storage.catalog import Catalog

IDLE_TIMEOUT_SECONDS = 120  # A longer interval between two saves does not count as working time.
_IS_PERSON = f"annotator <> '{IMPORT_ANNOTATOR}'"  # An import may only repeat another annotator's labels.
_LEAF_ANNOTATIONS = """
    WITH leaf_annotations AS (
        SELECT *, coalesce(duplicate_of, serial) AS canonical_photo
        FROM active_annotations JOIN photos ON serial = photo
        WHERE label NOT IN (FROM class_groups)
    )
"""


def load_overlapping_annotations(catalog: Catalog) -> list[list[dict[str, Any]]]:
    """Return, for each photo with several annotators, each one's last positive or else negative label."""
    return catalog.fetch_column(f"""
        {_LEAF_ANNOTATIONS}, last_annotations AS (
            SELECT canonical_photo,
                arg_max({{annotator: annotator, verdict: verdict, label: label}}, (verdict = 'is', seq))
                AS annotation
            FROM leaf_annotations WHERE {_IS_PERSON} AND (is_independent OR method = 'csv')
            GROUP BY canonical_photo, annotator
        )
        SELECT list(annotation) FROM last_annotations GROUP BY canonical_photo HAVING count(*) > 1
    """)


def score_gold_answers(catalog: Catalog) -> dict[str, tuple[int, int]]:
    """Return each annotator's correct and total answers on photos labelled by a review or else an import."""
    result = catalog.execute(f"""
        {_LEAF_ANNOTATIONS}, gold_labels AS (
            SELECT canonical_photo, arg_max(label, (method = 'review', seq)) AS true_label
            FROM leaf_annotations
            WHERE verdict = 'is' AND method IN ('review', 'folder') GROUP BY canonical_photo
            HAVING bool_or(method = 'review') OR min(label) = max(label)
        ), last_annotations AS (
            SELECT annotator, arg_max((verdict = 'is') = (label = true_label), seq) AS is_correct
            FROM leaf_annotations JOIN gold_labels USING (canonical_photo)
            WHERE {_IS_PERSON} AND (is_independent OR method IN ('csv', 'check'))
            GROUP BY canonical_photo, annotator
        )
        SELECT annotator, count(*) FILTER (is_correct), count(*) FROM last_annotations GROUP BY annotator
    """)
    return {
        annotator: (correct_count, total_count) for annotator, correct_count, total_count in result.fetchall()
    }


def load_annotator_activity(catalog: Catalog) -> list[dict[str, Any]]:
    """Return each annotator's label count, and the labels and seconds of their continuous work in the app."""
    return catalog.fetch_rows(
        f"""
        WITH saves AS (
            SELECT annotator, count(*) FILTER (verdict = 'is') AS labels, bool_and(method <> 'csv') AS in_app,
                epoch(min(added_at) - lag(min(added_at)) OVER (PARTITION BY annotator ORDER BY min(seq)))
                    AS interval_seconds
            FROM effective_annotations WHERE {_IS_PERSON} AND (is_independent OR method IN ('csv', 'review'))
            GROUP BY annotator, request
        )
        SELECT annotator, sum(labels) AS labels,
            sum(labels) FILTER (in_app AND interval_seconds <= $1) AS timed_labels,
            sum(interval_seconds) FILTER (in_app AND interval_seconds <= $1) AS seconds
        FROM saves GROUP BY annotator ORDER BY 2 DESC, annotator
        """,
        IDLE_TIMEOUT_SECONDS,
    )
