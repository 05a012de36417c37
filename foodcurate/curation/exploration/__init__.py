"""Dataset exploration: cluster summaries with new-class discovery, an embedding map, and search."""
