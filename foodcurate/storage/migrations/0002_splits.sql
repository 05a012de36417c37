-- The split that the user gave with this origin.
ALTER TABLE origins ADD COLUMN given_split VARCHAR;
-- The user's own columns, by name.
ALTER TABLE origins ADD COLUMN user_columns JSON;
-- Photos with the same key share a split.
ALTER TABLE origins ADD COLUMN group_key VARCHAR;

-- The split in which the photo was first exported. It never changes.
ALTER TABLE photos ADD COLUMN exported_split VARCHAR;
-- The split before the photo's first move, or NULL if it has not moved.
ALTER TABLE photos ADD COLUMN initial_split VARCHAR;
-- Excluded, because it is linked to an exported or trained photo in an earlier split and cannot join it.
ALTER TABLE photos ADD COLUMN is_leak BOOLEAN DEFAULT false;

-- Format 1 recorded only that a photo's first origin came with a split.
UPDATE origins SET given_split = split FROM photos
WHERE serial = photo AND split_imported AND origins.rowid IN (SELECT min(rowid) FROM origins GROUP BY photo);
