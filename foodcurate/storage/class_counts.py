"""Labelled and suggested photo counts for each class, against its target."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from foodcurate.core.classes import RESERVED_LABELS
from foodcurate.core.config import Config
from foodcurate.storage import photos
from foodcurate.storage.workspace import Workspace


def load_class_counts(workspace: Workspace) -> dict[str, dict[str, int]]:
    """Return `compute_class_counts` for the photos and configuration of `workspace`."""
    config = workspace.load_config()
    with workspace.read() as catalog:
        count_rows = photos.count_photos_by_state(catalog)
    return compute_class_counts(count_rows, config)


def compute_class_counts(
    count_rows: Iterable[Mapping[str, Any]], config: Config
) -> dict[str, dict[str, int]]:
    """Return the labelled, suggested, target and shortfall counts of active photos, by class name.

    `count_rows` come from `photos.count_photos_by_state`. A reserved label appears only if it has photos.
    """
    class_list, targets = config.class_list, config.targets
    labelled_counts: Counter[str | None] = Counter()
    suggested_counts: Counter[str | None] = Counter()
    for row in count_rows:
        if row["state"] == "active":
            suggested_counts[row["suggestion"]] += row["photos"]
            if row["label"]:
                labelled_counts[class_list.find_label(row["label"])] += row["photos"]
    return {
        class_name: {
            "labelled": labelled_counts[class_name],
            "suggested": suggested_counts[class_name],
            "target": targets.get(class_name, 0),
            "shortfall": max(0, targets.get(class_name, 0) - labelled_counts[class_name]),
        }
        for class_name in (*targets, *RESERVED_LABELS)
        if class_name in targets or labelled_counts[class_name] or suggested_counts[class_name]
    }
