-- The type name of each key of `user_columns`. It is stored with the values, so undo and `forget` cover both.
ALTER TABLE origins ADD COLUMN user_column_types JSON;
