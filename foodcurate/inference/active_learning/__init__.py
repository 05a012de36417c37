"""Pool-based active learning: selects the photos to label next."""
