"""Separates the test photos that a release has frozen from those that arrived later."""

from collections.abc import Sequence

import numpy as np

from foodcurate.core.metrics import FrozenBenchmark, compute_accuracy
from foodcurate.storage import releases
from foodcurate.storage.snapshots import find_canonical_ids
from foodcurate.storage.workspace import Workspace
from foodcurate.training.predictions import ScoredPhotos


def compute_frozen_benchmark(workspace: Workspace, scores: ScoredPhotos) -> FrozenBenchmark | None:
    """Return the two figures of the test photos in `scores`, or None if no release has frozen a test set."""
    if not (membership := _load_membership(workspace, scores.photo_ids)):
        return None
    release_name, is_frozen = membership[0], np.array(membership[1], bool)
    return FrozenBenchmark(
        release_name,
        compute_accuracy(scores.is_correct[is_frozen]),
        compute_accuracy(scores.is_correct[~is_frozen]),
    )


def name_test_subsets(workspace: Workspace, photo_ids: Sequence[str]) -> list[str]:
    """Return the name of the subset of each of `photo_ids`, or an empty list if no test set is frozen."""
    if not (membership := _load_membership(workspace, photo_ids)):
        return []
    release_name, frozen_flags = membership
    return [f"frozen in release {release_name}" if is_frozen else "newer" for is_frozen in frozen_flags]


def _load_membership(workspace: Workspace, photo_ids: Sequence[str]) -> tuple[str, list[bool]] | None:
    """Return the name of the benchmark release, and whether each of `photo_ids` is in its test set."""
    with workspace.read() as catalog:
        if not (frozen_set := releases.load_frozen_test_set(catalog)):
            return None
        canonical_ids = find_canonical_ids(catalog, photo_ids)
    return frozen_set.release, [
        canonical_ids.get(photo_id, photo_id) in frozen_set.photo_ids for photo_id in photo_ids
    ]
