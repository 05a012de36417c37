-- Tables have no indexes: DuckDB rewrites them at each close, and the catalog lock already
-- lets a writer check for a row and insert it without a race.

CREATE TABLE photos (
    serial INTEGER NOT NULL,  -- the photo index, 0, 1, 2... in insertion order: its row in each vector file
    id VARCHAR NOT NULL,      -- SHA-256 of the original bytes
    format VARCHAR NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    size INTEGER NOT NULL,    -- in bytes
    split VARCHAR NOT NULL,
    split_imported BOOLEAN NOT NULL,
    trained BOOLEAN NOT NULL DEFAULT false,
    examined BOOLEAN NOT NULL DEFAULT false,  -- analysed for junk and duplicates
    junk_reason VARCHAR,
    junk_sure BOOLEAN NOT NULL DEFAULT false,  -- if false, the photo stays active and an annotator decides
    duplicate_of INTEGER,
    restored BOOLEAN NOT NULL DEFAULT false,  -- a user overrode its junk detection
    linked_at BIGINT,         -- length of the label log when the photo first joined a duplicate group
    cluster INTEGER
);

CREATE TABLE origins (
    photo INTEGER NOT NULL,
    source VARCHAR NOT NULL,
    location VARCHAR NOT NULL,
    page VARCHAR,
    author VARCHAR,
    licence VARCHAR NOT NULL,
    caption VARCHAR,
    details JSON,
    added_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now()))
);

-- Pairs of photos that show the same scene, first < second.
CREATE TABLE links (
    first INTEGER NOT NULL,
    second INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    details JSON
);

CREATE TABLE class_lists (
    version INTEGER NOT NULL,
    classes JSON NOT NULL,
    added_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now()))
);

-- Labels in the log that the latest class list has renamed.
CREATE TABLE renames (
    label VARCHAR NOT NULL,
    class VARCHAR NOT NULL
);

CREATE TABLE label_events (
    seq BIGINT NOT NULL,
    request VARCHAR NOT NULL,  -- shared by the events of one save, so that a retry counts once
    photo INTEGER NOT NULL,
    verdict VARCHAR NOT NULL,  -- 'is' or 'is_not' the label, or 'undo' of another event
    label VARCHAR,
    undoes BIGINT,
    annotator VARCHAR NOT NULL,
    method VARCHAR NOT NULL,
    suggested VARCHAR,
    class_list INTEGER NOT NULL,
    on_copy BOOLEAN NOT NULL DEFAULT false,  -- the photo was excluded as a duplicate at the time
    added_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now()))
);

CREATE TABLE suggestions (
    photo INTEGER NOT NULL,
    suggestion VARCHAR NOT NULL,
    confidence FLOAT NOT NULL,
    runners_up VARCHAR[] NOT NULL
);

-- The candidates of the open audit.
CREATE TABLE audit (
    photo INTEGER NOT NULL,
    suggestion VARCHAR NOT NULL,
    sampled BOOLEAN NOT NULL
);

CREATE TABLE models (
    number INTEGER NOT NULL,
    fingerprint VARCHAR NOT NULL,  -- of the photos, labels and settings that trained it
    report JSON NOT NULL,
    added_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now()))
);

CREATE TABLE crawled_urls (
    source VARCHAR NOT NULL,
    url VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL,
    details JSON,
    added_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now()))
);

-- The blocklist of `forget`. A digest matches a key without storing its text.
CREATE TABLE forgotten (
    kind VARCHAR NOT NULL,    -- 'url', 'author' or 'domain'
    digest VARCHAR NOT NULL,  -- SHA-256
    added_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now()))
);

-- Classes that were added ('new') or merged with another ('merged'), and the log's length at the time.
CREATE TABLE class_changes (
    class VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    position BIGINT NOT NULL,
    examined BOOLEAN NOT NULL DEFAULT false  -- analysed for relabel candidates
);

-- Relabel candidates: photos that may belong to a new class. One is open until labelled after `position`.
CREATE TABLE claims (
    photo INTEGER NOT NULL,
    class VARCHAR NOT NULL,
    chance FLOAT NOT NULL,
    position BIGINT NOT NULL
);

-- The progress of each pipeline stage. pipeline_state.py declares the entries.
CREATE TABLE marks (
    name VARCHAR NOT NULL,
    value JSON NOT NULL
);
