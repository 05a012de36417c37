-- Format 2 declared this table, and never wrote to it.
DROP TABLE releases;
CREATE TABLE releases (
    name VARCHAR NOT NULL,
    run INTEGER NOT NULL,             -- increases with each release
    version INTEGER NOT NULL,
    is_benchmark BOOLEAN NOT NULL,    -- its test photos replace any earlier frozen test set
    is_complete BOOLEAN NOT NULL      -- false until its directory has been renamed into place
);

-- The photos of each release. The column is not named `photo`, so `forget` keeps the row, which refers to the
-- tombstone: a later release must list the photo for takedown.
CREATE TABLE release_photos (
    run INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    split VARCHAR NOT NULL
);

-- The result of revisiting an origin. A row with a NULL status is queued.
CREATE TABLE source_checks (
    run INTEGER NOT NULL,
    photo INTEGER NOT NULL,
    location VARCHAR NOT NULL,
    page VARCHAR,
    status VARCHAR,
    detail VARCHAR,
    checked_at TIMESTAMP
);

-- The origins whose owner opted out after the photo was fetched.
CREATE TABLE opt_outs (
    photo INTEGER NOT NULL,
    location VARCHAR NOT NULL,
    page VARCHAR
);

-- The label events that `run` sent to Review. They give no label by themselves.
CREATE TABLE review_requests (
    run INTEGER NOT NULL,
    photo INTEGER NOT NULL,
    seq BIGINT NOT NULL
);
