"""A demo of the whole pipeline on a small recipe site that is served on loopback."""
