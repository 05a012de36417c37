-- The active annotations that affect labels. A gold question only measures its annotator, and "not A" is
-- void once A has been merged with another class.
CREATE TEMP VIEW effective_annotations AS
SELECT annotation.* FROM active_annotations annotation
LEFT JOIN (SELECT class, max(position) AS merged_at FROM class_changes WHERE kind = 'merged' GROUP BY class)
    ON class = label
WHERE method <> 'check' AND (verdict = 'is' OR seq > coalesce(merged_at, 0));

-- The label of each duplicate group, in five steps. They are CTEs because DuckDB computes a CTE once but a view
-- at each reference: separate views take about twice as long, both to query and to create on each connection.
CREATE TEMP VIEW resolved_labels AS WITH

-- 1. A photo and its duplicates share one label, so each annotation gets its canonical photo.
group_annotations AS (
    SELECT seq, request, photo, verdict, label, annotator, method, on_copy, is_independent, is_automatic, is_legacy,
        coalesce(photos.duplicate_of, photos.serial) AS canonical_photo, photos.linked_at,
        label IN (FROM class_groups) AS is_class_group
    FROM effective_annotations annotation JOIN photos ON photos.serial = annotation.photo
),

-- 2. The positive annotations that nothing outranks. An automatic one counts only if there is no other kind,
-- and an independent one only if there is no review. A vote for a class group outranks nothing.
eligible_votes AS (
    SELECT * FROM group_annotations WHERE verdict = 'is'
    WINDOW same_group AS (PARTITION BY canonical_photo)
    QUALIFY NOT (is_automatic AND bool_or(NOT is_automatic AND NOT is_class_group) OVER same_group)
        AND NOT (is_independent AND bool_or(method = 'review' AND NOT is_class_group) OVER same_group)
),

-- 3. The labels that an annotator has rejected, unless that annotator has voted since.
negative_annotations AS (
    SELECT DISTINCT canonical_photo, label FROM group_annotations negative
    WHERE verdict = 'is_not' AND NOT EXISTS (
        SELECT 1 FROM eligible_votes later
        WHERE later.canonical_photo = negative.canonical_photo AND later.annotator = negative.annotator
            AND later.seq > negative.seq
    )
),

-- 4. The votes for a leaf class that no later vote supersedes. A vote supersedes earlier ones on the same
-- photo and, if made on the canonical photo, those on duplicates that were already linked to it. But an
-- independent vote supersedes only its annotator's and imported ones, and an imported label supersedes none.
-- Nor does a label file supersede another person's vote, unless it was logged in format 1.
latest_votes AS (
    SELECT * FROM eligible_votes vote
    WHERE NOT is_class_group AND NOT EXISTS (
        SELECT 1 FROM eligible_votes later
        WHERE later.canonical_photo = vote.canonical_photo AND later.seq > vote.seq AND later.method <> 'folder'
            AND (vote.method = 'folder' OR later.annotator = vote.annotator OR NOT later.is_independent AND (
                later.method <> 'csv' OR later.is_legacy OR vote.annotator = 'import'
            ))
            AND (later.photo = vote.photo OR (
                NOT later.on_copy AND later.request <> vote.request
                AND later.seq > greatest(later.linked_at, vote.linked_at)
            ))
    )
),

-- 5. The deciding vote of each group. If the latest votes differ, or all are independent and for a rejected
-- label, or all were sent to Review, the group is in conflict and has no label until a review.
deciding_votes AS (
    SELECT
        vote.canonical_photo,
        min(vote.label) <> max(vote.label) OR bool_and(is_independent AND negative.label IS NOT NULL)
            OR bool_and(requested_seq IS NOT NULL) AS conflict,
        CASE WHEN NOT conflict THEN
            arg_max(
                {label: vote.label, method: method, annotator: annotator, seq: seq, is_legacy: is_legacy},
                (method <> 'folder', seq)
            )
        END AS vote
    FROM latest_votes vote
    LEFT JOIN negative_annotations negative
        ON negative.canonical_photo = vote.canonical_photo AND negative.label = vote.label
    LEFT JOIN (SELECT seq AS requested_seq FROM review_requests) ON requested_seq = seq
    GROUP BY vote.canonical_photo
)

FROM deciding_votes;
