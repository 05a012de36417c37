"""The labelling tasks that are pending, by queue."""

from collections.abc import Sequence
from typing import Any

from foodcurate.storage import pipeline_state
from foodcurate.storage.catalog import Catalog

_TASK_COLUMNS = "serial, id, split, page, confidence, choices, seen_by"


def create_task_tables(catalog: Catalog, overlap: float) -> None:
    """Create the temporary tables `active_photos` and `pending_tasks`, which this module's queries read.

    The `queue` column is the type of task. For a 'grid', `page` is the suggested class. 'held out' and
    'audit' photos must be labelled with nothing preselected, and a 'single' has no suggestion left.
    A photo that the out-of-distribution detector rejects goes on the page of other food.
    A fraction `overlap` of photos goes to a second annotator, in the same form as it did to `seen_by`.
    """
    catalog.execute(
        """
        CREATE OR REPLACE TEMP TABLE active_photos AS
        SELECT serial, id, split, label, method, annotator, labelled_at, conflict, suspected_junk_reason,
            is_out_of_distribution AND suggestion <> 'other_food' AS is_unknown_dish,
            coalesce(if(is_unknown_dish, 0.5, confidence), 0) AS confidence,
            CASE
                WHEN suggestion IS NULL OR split <> 'train' THEN []
                WHEN is_unknown_dish
                THEN ['other_food', suggestion] || list_filter(runners_up, lambda name: name <> 'other_food')
                ELSE list_prepend(suggestion, runners_up)
            END AS ranking
        FROM current_photos LEFT JOIN suggestions ON photo = serial WHERE state = 'active' AND serial < ?
        """,
        pipeline_state.CURATED_COUNT.load(catalog),
    )
    catalog.execute(
        """
        CREATE OR REPLACE TEMP TABLE pending_tasks AS
        WITH annotation_summaries AS (
            SELECT coalesce(duplicate_of, serial) AS serial,
                coalesce(list(label) FILTER (verdict = 'is_not'), []) AS negative_labels,
                min(annotator) = max(annotator) AS has_one_annotator
            FROM effective_annotations JOIN photos ON serial = photo GROUP BY ALL
        ), candidates AS (
            SELECT active.*, suggested, serial IN (SELECT photo FROM audit WHERE sampled) AS is_audited,
                coalesce(negative_labels, []) AS rejected_labels,
                list_filter(ranking, lambda name: NOT list_contains(rejected_labels, name)) AS choices,
                suspected_junk_reason IS NOT NULL AND coalesce(active.method, 'folder') = 'folder'
                    AND NOT list_contains(rejected_labels, 'junk') AS is_suspected_junk,
                CASE WHEN active.method IN ('grid', 'single', 'sort') AND has_one_annotator
                    AND ('0x' || right(id, 4))::INTEGER < $1 * 65536 THEN active.annotator END AS seen_by
            FROM active_photos active LEFT JOIN annotation_summaries USING (serial)
            LEFT JOIN (
                SELECT seq, coalesce(class.name, suggested) AS suggested  -- It may have been renamed since.
                FROM label_events LEFT JOIN class_ids ON class_ids.name = suggested
                LEFT JOIN current_classes class ON class.class_id = class_ids.class_id
                WHERE method = 'grid'
            ) ON seq = labelled_at
        )
        SELECT serial, id, split, choices, seen_by,
            CASE WHEN choices[1] = ranking[1] THEN confidence ELSE least(confidence, 0.5) END AS confidence,
            CASE
                WHEN seen_by IS NOT NULL THEN if(suggested IS NULL, 'single', 'grid')
                WHEN is_audited THEN 'audit'
                WHEN is_suspected_junk THEN 'grid'
                WHEN split <> 'train' THEN 'held out'
                ELSE if(choices = [], 'single', 'grid')
            END AS queue,
            CASE WHEN queue = 'grid' THEN coalesce(suggested, if(is_suspected_junk, 'junk', choices[1])) END
                AS page
        FROM candidates WHERE label IS NULL AND NOT conflict OR is_suspected_junk OR seen_by IS NOT NULL
        """,
        overlap,
    )


def count_pending_tasks(catalog: Catalog) -> list[dict[str, Any]]:
    """Return the number of pending photos for each queue, page and first annotator."""
    return catalog.fetch_rows(
        "SELECT queue, page, seen_by, count(*) AS photos FROM pending_tasks GROUP BY ALL ORDER BY ALL"
    )


def load_grid_tasks(catalog: Catalog, limit: int) -> list[dict[str, Any]]:
    """Return the `limit` most confident grid tasks for each page and first annotator, if there is one."""
    return catalog.fetch_rows(
        f"""
        SELECT {_TASK_COLUMNS} FROM pending_tasks WHERE queue = 'grid'
        QUALIFY row_number() OVER (PARTITION BY page, seen_by ORDER BY confidence DESC, id) <= ?
        ORDER BY confidence DESC, id
        """,
        limit,
    )


def load_ranked_tasks(catalog: Catalog, photo_indices: Sequence[int]) -> list[dict[str, Any]]:
    """Return the grid tasks of the unlabelled photos among `photo_indices`, in that order."""
    catalog.stage_photo_indices(photo_indices)
    return catalog.fetch_rows(f"""
        SELECT {_TASK_COLUMNS} FROM staged JOIN pending_tasks USING (serial)
        WHERE queue = 'grid' AND seen_by IS NULL AND page <> 'junk' ORDER BY staged.rowid
    """)


def load_random_tasks(catalog: Catalog, queue: str, limit: int) -> list[dict[str, Any]]:
    """Return up to `limit` tasks of `queue`, ordered by photo id, which is random."""
    query = f"SELECT {_TASK_COLUMNS} FROM pending_tasks WHERE queue = ? ORDER BY id LIMIT ?"
    return catalog.fetch_rows(query, queue, limit)


def count_active_photos(catalog: Catalog) -> list[dict[str, Any]]:
    """Return the number of active photos for each combination of label, split and conflict."""
    return catalog.fetch_rows(
        "SELECT label, split, conflict, count(*) AS photos FROM active_photos GROUP BY ALL"
    )


def load_class_examples(catalog: Catalog, limit: int) -> dict[str, list[str]]:
    """Return, by label, the ids of up to `limit` human-labelled training photos, most confident first."""
    query = """
        SELECT label, arg_max(id, if(ranking[1] = label, confidence, 0)::FLOAT, ?) FROM active_photos
        WHERE split = 'train' AND method NOT IN ('scripted', 'accepted')
            AND serial NOT IN (SELECT serial FROM pending_tasks)  -- It would reveal the first annotation.
        GROUP BY label
    """
    return dict(catalog.execute(query, limit).fetchall())


def load_gold_photos(catalog: Catalog, limit: int) -> list[dict[str, Any]]:
    """Return up to `limit` photos labelled by a review or an import, with their likeliest wrong class."""
    return catalog.fetch_rows(
        """
        SELECT serial, id, label, ranking AS choices,
            list_filter(ranking, lambda name: name NOT IN (label, 'other_food'))[1] AS decoy,
            coalesce(annotators, []) AS answered_by
        FROM active_photos LEFT JOIN (
            SELECT photo, list(DISTINCT annotator) AS annotators FROM active_annotations
            WHERE method <> 'folder' GROUP BY photo
        ) ON photo = serial
        WHERE split = 'train' AND method IN ('review', 'folder') AND suspected_junk_reason IS NULL
        ORDER BY id LIMIT ?
        """,
        limit,
    )


def find_open_photos(catalog: Catalog, photo_indices: Sequence[int]) -> dict[int, str]:
    """Return the ids of the training photos among `photo_indices` that any annotator may still label."""
    query = """
        SELECT serial, id FROM current_photos
        WHERE list_contains(?, serial) AND state = 'active' AND label IS NULL AND NOT conflict
            AND split = 'train' AND serial NOT IN (SELECT photo FROM audit WHERE sampled)
    """
    return dict(catalog.execute(query, list(photo_indices)).fetchall())


def load_unlabelled_clusters(
    catalog: Catalog, min_label_count: int, sample_size: int
) -> list[dict[str, Any]]:
    """Return the clusters with fewer than `min_label_count` training labels, the largest first.

    `size` counts a cluster's unlabelled training photos, and `serials` is a sample of `sample_size` of them.
    """
    query = """
        SELECT cluster, count(*) FILTER (is_open) AS size, arg_min(serial, id, ?) FILTER (is_open) AS serials
        FROM (
            SELECT serial, id, cluster, label, label IS NULL AND NOT conflict
                AND suspected_junk_reason IS NULL AND serial NOT IN (SELECT photo FROM audit WHERE sampled)
                AS is_open
            FROM current_photos
            WHERE state = 'active' AND split = 'train' AND cluster IS NOT NULL AND serial < ?
        )
        GROUP BY cluster HAVING count(label) < ? AND size > 1 ORDER BY size DESC, cluster
    """
    return catalog.fetch_rows(query, sample_size, pipeline_state.CURATED_COUNT.load(catalog), min_label_count)


def has_uncurated_examples(catalog: Catalog, class_names: Sequence[str]) -> bool:
    """Return whether a photo that is not curated yet was given as an example of one of `class_names`."""
    query = """
        SELECT EXISTS (
            FROM active_annotations WHERE method = 'selection' AND photo >= ? AND list_contains(?, label)
        )
    """
    return bool(catalog.fetch_value(query, pipeline_state.CURATED_COUNT.load(catalog), list(class_names)))
