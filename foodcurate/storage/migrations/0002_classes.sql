-- The identity of each class and group that the project has ever had. Rows are never deleted.
CREATE TABLE classes (
    id INTEGER NOT NULL,
    name VARCHAR NOT NULL,  -- the current name, or the last one
    export_index INTEGER,   -- assigned at the first export, and never changed or reused
    merged_into INTEGER,    -- a class that is not itself merged
    removed BOOLEAN NOT NULL DEFAULT false,  -- its label events are inactive
    missing BOOLEAN NOT NULL DEFAULT false   -- it has label events, but was deleted from foodcurate.toml by hand
);

-- Each name that a class has had. `revision` increases with each change of names, and is 0 for format 1.
CREATE TABLE class_names (
    name VARCHAR NOT NULL,
    class_id INTEGER NOT NULL,
    revision INTEGER NOT NULL
);

-- The state after each class edit. The last row that is not undone is the current state.
CREATE TABLE class_edits (
    number INTEGER NOT NULL,
    digest VARCHAR NOT NULL,  -- of `entries`
    entries JSON NOT NULL,    -- the [classes] table of foodcurate.toml
    records JSON NOT NULL,    -- the rows of `classes`
    undone BOOLEAN NOT NULL DEFAULT false,
    added_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now()))
);

-- The class of each output of the model with this training fingerprint.
CREATE TABLE model_classes (
    fingerprint VARCHAR NOT NULL,
    class_ids INTEGER[] NOT NULL
);

-- Format 1 identifies a class by its name, and keeps the name of a renamed or merged class as an alias.
CREATE TEMP TABLE listed_names AS
SELECT version, unnest(json_keys(classes)) AS name, generate_subscripts(json_keys(classes), 1) AS position,
    unnest(json_extract(classes, '$.*'))::VARCHAR[] AS aliases, version = max(version) OVER () AS is_latest
FROM class_lists;

INSERT INTO classes (id, name)
SELECT row_number() OVER (ORDER BY position, name), name FROM (
    SELECT name, position FROM listed_names WHERE is_latest
    UNION ALL SELECT unnest(value::VARCHAR[]), NULL FROM marks WHERE name = 'class groups'
);

-- A former name is of a merged class if one class list had both it and its successor.
CREATE TEMP TABLE former_names AS
SELECT former.name, min(classes.id) AS class_id, bool_or(EXISTS (
    FROM listed_names source JOIN listed_names target USING (version)
    WHERE source.name = former.name AND target.name = classes.name
)) AS is_merged
FROM (
    SELECT label AS name, class AS successor FROM renames
    UNION FROM (SELECT unnest(aliases) AS alias, name FROM listed_names WHERE is_latest)
    WHERE alias IN (SELECT name FROM listed_names)
) former JOIN classes ON classes.name = successor
WHERE former.name NOT IN (SELECT name FROM classes)
GROUP BY former.name;

INSERT INTO classes (id, name, merged_into)
SELECT (SELECT count(*) FROM classes) + row_number() OVER (ORDER BY name), name, class_id
FROM former_names WHERE is_merged;

INSERT INTO classes (id, name, missing)
SELECT (SELECT count(*) FROM classes) + row_number() OVER (ORDER BY label), label, true FROM (
    SELECT label FROM label_events WHERE label NOT IN ('other_food', 'junk')
    EXCEPT SELECT name FROM classes EXCEPT SELECT name FROM former_names
);

INSERT INTO class_names
SELECT name, id, 0 FROM classes UNION ALL SELECT name, class_id, 0 FROM former_names WHERE NOT is_merged;

DROP TABLE listed_names;
DROP TABLE former_names;
DROP TABLE renames;

INSERT INTO model_classes
SELECT fingerprint, list(class_id ORDER BY position) FROM (
    SELECT fingerprint, unnest(names) AS name, generate_subscripts(names, 1) AS position FROM (
        SELECT fingerprint, (report->'classes')::VARCHAR[] AS names FROM models
        UNION SELECT value->>'fingerprint', (value->'classes')::VARCHAR[] FROM marks WHERE name LIKE 'packed %'
    )
) LEFT JOIN class_names USING (name) GROUP BY fingerprint;

-- The log is copied, because DuckDB cannot alter a table after updating it in the same transaction.
ALTER TABLE label_events RENAME TO format_1_label_events;
CREATE TABLE label_events (
    seq BIGINT NOT NULL,
    request VARCHAR NOT NULL,  -- shared by the events of one save, so that a retry counts once
    photo INTEGER NOT NULL,
    verdict VARCHAR NOT NULL,  -- 'is' or 'is_not' the label, or 'undo' of another event
    label VARCHAR,             -- the class's name at the time
    undoes BIGINT,
    annotator VARCHAR NOT NULL,
    method VARCHAR NOT NULL,
    suggested VARCHAR,
    class_list INTEGER NOT NULL,
    on_copy BOOLEAN NOT NULL DEFAULT false,  -- the photo was excluded as a duplicate at the time
    added_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now())),
    class_id INTEGER           -- NULL for a reserved label and for an undo
);
INSERT INTO label_events
SELECT event.*, class_id FROM format_1_label_events event LEFT JOIN class_names ON name = label ORDER BY seq;
DROP TABLE format_1_label_events;

-- In these two tables, `class` is kept equal to the current name of `class_id`.
ALTER TABLE class_changes ADD COLUMN class_id INTEGER;
ALTER TABLE class_changes ADD COLUMN edit INTEGER;
ALTER TABLE claims ADD COLUMN class_id INTEGER;
UPDATE class_changes SET class_id = class_names.class_id FROM class_names WHERE name = class;
UPDATE claims SET class_id = class_names.class_id FROM class_names WHERE name = class;
