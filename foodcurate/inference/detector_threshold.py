"""Selects the out-of-distribution detector's threshold from the out-of-fold scores of a project's photos."""

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import FloatArray, l2_normalise
from foodcurate.models.neighbours import find_nearest_neighbours

MIN_CALIBRATION_PHOTOS = 40
# The fraction of own photos to reject. Pseudo-labels lack the photos that the head misses, so allow fewer.
REJECTED_FRACTION, PSEUDO_LABEL_REJECTED_FRACTION = 0.04, 0.02
SAMPLING_MARGIN = 1.0  # Times the threshold's distance from the median, over the root of the photo count.
MAX_TAIL_RATIO = 5.0  # The threshold's greatest distance from the median, in units of the upper quartile's.
NEIGHBOUR_COUNT, MIN_ACCEPTED_NEIGHBOURS = 7, 4


def select_threshold(scores: FloatArray, is_labelled: NDArray[np.bool_], embeddings: FloatArray) -> float:
    """Return the value of `scores` above which to reject. The rows not `is_labelled` have pseudo-labels.

    Annotators confirm the most typical photos first, so labels alone can give too strict a threshold. The
    pool relaxes it, except for clusters of rejected `embeddings`, which are probably unknown dishes.
    """
    if is_labelled.sum() < MIN_CALIBRATION_PHOTOS:
        return _estimate_quantile(scores, PSEUDO_LABEL_REJECTED_FRACTION)
    threshold = _estimate_quantile(scores[is_labelled], REJECTED_FRACTION)
    is_accepted = is_labelled | (scores <= threshold)
    if is_accepted.all():
        return threshold
    directions, is_own = l2_normalise(embeddings - embeddings.mean(axis=0)), is_accepted.copy()
    _, neighbours = find_nearest_neighbours(directions[~is_accepted], directions, NEIGHBOUR_COUNT + 1)
    is_own[~is_accepted] = is_accepted[neighbours].sum(axis=1) >= MIN_ACCEPTED_NEIGHBOURS
    return max(threshold, _estimate_quantile(scores[is_own], REJECTED_FRACTION))


def _estimate_quantile(scores: FloatArray, tail_fraction: float) -> float:
    """Return a value that about `tail_fraction` of `scores` exceed, or more if many of them are outliers."""
    median, quartile, tail = np.quantile(scores, [0.5, 0.75, 1 - tail_fraction])
    distance = min(tail - median, MAX_TAIL_RATIO * (quartile - median))
    return float(median + distance * (1 + SAMPLING_MARGIN / np.sqrt(len(scores))))
