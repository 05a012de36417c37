"""Exporting the labelled photos as a versioned dataset."""
