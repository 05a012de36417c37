-- Photos with their junk detection or withdrawal, unless they were restored or `curate.keep` lists the reason.
CREATE TEMP VIEW screened_photos AS
SELECT
    photos.*,
    withdrawn AND NOT restored AS is_withdrawn,
    CASE
        WHEN is_withdrawn THEN 'withdrawn'
        WHEN junk_reason = 'unreadable' OR NOT restored AND allowed.reason IS NULL THEN junk_reason
    END AS suspected_junk_reason,
    is_withdrawn OR suspected_junk_reason IS NOT NULL AND junk_sure AS is_junk
FROM photos
LEFT JOIN (SELECT DISTINCT unnest(value::VARCHAR[]) AS reason FROM marks WHERE name = 'kept junk') allowed
    ON allowed.reason = junk_reason;

-- The canonical photo of each duplicate group in which an origin has opted out. A duplicate is the same picture.
CREATE TEMP VIEW opted_out_photos AS
SELECT DISTINCT coalesce(duplicate_of, serial) AS opted_out_photo FROM photos WHERE serial IN (SELECT photo FROM opt_outs);

-- Photos with their label, their state, and the reason why they are excluded, if they are.
CREATE TEMP VIEW current_photos AS
SELECT
    screened_photos.*,
    vote.label AS label,
    vote.method AS method,
    vote.annotator AS annotator,
    vote.seq AS labelled_at,
    coalesce(conflict, false) AS conflict,
    -- The junk detector contradicts an imported label.
    coalesce(
        is_junk AND suspected_junk_reason NOT IN ('unreadable', 'forgotten', 'withdrawn')
            AND duplicate_of IS NULL AND vote.method = 'folder' AND vote.label <> 'junk',
        false
    ) AS is_disputed_junk,
    CASE
        WHEN duplicate_of IS NOT NULL THEN 'copy'
        WHEN opted_out_photo IS NOT NULL THEN 'opted out'
        WHEN vote.label = 'junk' THEN 'labelled junk'
        WHEN is_withdrawn THEN 'withdrawn'
        -- A label overrides the junk detector, unless it was imported in format 1.
        WHEN is_junk AND (
            junk_reason IN ('unreadable', 'forgotten') OR coalesce(vote.method = 'folder' AND vote.is_legacy, true)
        )
        THEN junk_reason
        WHEN is_leak THEN 'leak'
    END AS reason,
    CASE WHEN reason IS NULL THEN 'active' WHEN reason = 'copy' THEN 'duplicate' ELSE 'rejected' END AS state
FROM screened_photos LEFT JOIN resolved_labels ON canonical_photo = coalesce(duplicate_of, serial)
LEFT JOIN opted_out_photos ON opted_out_photo = serial;
