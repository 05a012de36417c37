"""Photo counts by class."""

from foodcurate.core.config import ClassEntry, Config
from foodcurate.storage.class_counts import compute_class_counts


def test_compute_class_counts_mixed_rows_counts_active_photos_under_current_names():
    config = Config(
        classes={"dosa": ClassEntry(aliases=["dosai"], target=10), "idli": ClassEntry(target=1)},
    )
    count_rows = [
        dict(zip(("state", "label", "suggestion", "photos"), values, strict=True))
        for values in [
            ("active", "dosa", None, 2),
            ("active", "dosai", None, 1),
            ("duplicate", "dosa", None, 50),
            ("active", "removed class", None, 50),
            ("active", "idli", None, 4),
            ("active", None, "dosa", 5),
            ("active", None, "other_food", 6),
        ]
    ]
    assert compute_class_counts(count_rows, config) == {
        "dosa": {"labelled": 3, "suggested": 5, "target": 10, "shortfall": 7},
        "idli": {"labelled": 4, "suggested": 0, "target": 1, "shortfall": 0},
        "other_food": {"labelled": 0, "suggested": 6, "target": 0, "shortfall": 0},
    }
