-- The names of the classes that have others nested under them.
CREATE TEMP VIEW class_groups AS SELECT unnest(value::VARCHAR[]) FROM marks WHERE name = 'class groups';

-- For each class id, the class that has its labels now: itself, or the one that it was merged into.
CREATE TEMP VIEW current_classes AS
SELECT source.id AS class_id, target.id AS current_id, target.name, target.removed
FROM classes source JOIN classes target ON target.id = coalesce(source.merged_into, source.id);

-- For each current or former name, the class that had it last.
CREATE TEMP VIEW class_ids AS
SELECT name, arg_max(class_id, revision) AS class_id FROM class_names GROUP BY name;

-- The annotations that have not been undone, under their current class names.
CREATE TEMP VIEW active_annotations AS
SELECT event.* REPLACE (coalesce(class.name, event.label) AS label), event.label AS logged_label,
    -- Made in the app by an annotator who was shown nobody else's annotation.
    method IN ('grid', 'single', 'sort', 'selection') AS is_independent,
    method IN ('scripted', 'accepted') AS is_automatic
FROM label_events event LEFT JOIN current_classes class USING (class_id)
WHERE verdict <> 'undo' AND class.removed IS NOT true
    AND NOT EXISTS (SELECT 1 FROM label_events undo WHERE undo.undoes = event.seq);
