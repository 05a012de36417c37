-- The out-of-distribution detector rejects the photo, whichever class is its suggestion.
ALTER TABLE suggestions ADD COLUMN is_out_of_distribution BOOLEAN DEFAULT false;

-- The next refresh scores every photo, and so fills that column.
DELETE FROM marks WHERE name IN ('suggested', 'scored');
