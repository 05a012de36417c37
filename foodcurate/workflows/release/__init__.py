"""`foodcurate release`: a named dataset, its model, and the changes since the last release."""
