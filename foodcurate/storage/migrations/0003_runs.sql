-- The run that started this one, as `run` starts a crawl.
ALTER TABLE runs ADD COLUMN parent INTEGER;

-- Why the status is 'failed' or 'partial'. NULL if the run was interrupted, and after a `forget`.
ALTER TABLE runs ADD COLUMN error VARCHAR;

-- A crawl's whole result, which names sites and queries. NULL after a `forget`.
ALTER TABLE runs ADD COLUMN details JSON;
