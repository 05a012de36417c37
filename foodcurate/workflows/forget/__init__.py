"""`foodcurate forget`: the only workflow that permanently erases photos."""
