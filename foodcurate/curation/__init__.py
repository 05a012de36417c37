"""Automatic curation before labelling: duplicate detection, junk detection and clustering."""
