"""The suggester (a linear head on frozen embeddings), active learning and out-of-distribution detection."""
