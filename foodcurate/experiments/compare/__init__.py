"""Trains the papers' recognition systems and foodcurate's own on one split, and compares them."""
