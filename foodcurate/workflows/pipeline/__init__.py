"""`foodcurate run`: one pass of the whole pipeline, its hooks, and its schedule."""
