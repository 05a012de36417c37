-- One execution of a command that adds data.
CREATE TABLE runs (
    id INTEGER NOT NULL,  -- 1, 2, 3...
    command VARCHAR NOT NULL,
    arguments JSON,       -- NULL after a `forget`, since they may hold a URL, an author or a path
    started_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now())),
    finished_at TIMESTAMP,
    status VARCHAR NOT NULL,  -- 'running' (also if it was killed), 'finished', 'failed' or 'undone'
    summary JSON              -- counts only
);

-- A named pair of a dataset version and a model number.
CREATE TABLE releases (
    name VARCHAR NOT NULL,
    run INTEGER NOT NULL,
    version INTEGER NOT NULL,
    model INTEGER
);

-- The rows of `origins` that a run updated or deleted, as they were before it. An undo inserts them again.
CREATE TABLE replaced_origins (
    run INTEGER NOT NULL,
    photo INTEGER NOT NULL,
    origin JSON NOT NULL
);

-- The previous values of the rows of `photos` that a run updated.
CREATE TABLE replaced_photos (
    run INTEGER NOT NULL,
    photo INTEGER NOT NULL,
    split VARCHAR NOT NULL,
    split_imported BOOLEAN NOT NULL,
    withdrawn BOOLEAN NOT NULL
);

ALTER TABLE origins ADD COLUMN run INTEGER;
ALTER TABLE models ADD COLUMN run INTEGER;
ALTER TABLE label_events ADD COLUMN run INTEGER;

-- Logged in format 1, whose resolution rules still apply to the event.
ALTER TABLE label_events ADD COLUMN is_legacy BOOLEAN DEFAULT true;
ALTER TABLE label_events ALTER COLUMN is_legacy SET DEFAULT false;

-- Excluded at a person's request. As with junk, `restored` overrides it.
ALTER TABLE photos ADD COLUMN withdrawn BOOLEAN DEFAULT false;
UPDATE photos SET withdrawn = true, junk_reason = NULL, junk_sure = false WHERE junk_reason = 'withdrawn';
