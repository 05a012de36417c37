"""Accuracy, and paired differences in accuracy, within groups of photos."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import IndexArray
from foodcurate.core.metrics import Accuracy, PairedDifference, compute_accuracy, compute_paired_difference

MISSING_GROUP, POOLED_GROUP = "(no value)", "(other values)"
MAX_DISCRETE_NUMBERS = 12  # A numeric column with more distinct values is grouped by quartile.


def assign_groups(values: Sequence[object], min_group_size: int = 1) -> list[str]:
    """Return the name of the group of each of `values`, which are one column's cells.

    Values that occur fewer than `min_group_size` times share `POOLED_GROUP`.
    """
    values = [None if isinstance(value, float) and math.isnan(value) else value for value in values]
    numbers = [float(value) for value in values if isinstance(value, int | float | Decimal)]
    is_numeric = len(numbers) == sum(value is not None for value in values)
    # Integers that repeat are identifiers or counts, such as a restaurant's number.
    is_discrete = all(map(float.is_integer, numbers)) and len(numbers) >= 3 * len(set(numbers))
    if is_numeric and not is_discrete and len(set(numbers)) > MAX_DISCRETE_NUMBERS:
        range_names = iter(_name_quartiles(numbers))
        return [MISSING_GROUP if value is None else next(range_names) for value in values]
    names = [MISSING_GROUP if value in (None, "") else str(value) for value in values]
    counts = Counter(names)
    return [
        name if counts[name] >= min_group_size or name == MISSING_GROUP else POOLED_GROUP for name in names
    ]


def compute_accuracy_by_group(is_correct: NDArray[np.bool_], groups: Sequence[str]) -> dict[str, Accuracy]:
    """Return the accuracy of `is_correct` in each of `groups`, the lowest first."""
    accuracies = {
        name: accuracy
        for name, indices in _index_groups(groups).items()
        if (accuracy := compute_accuracy(is_correct[indices]))
    }
    return dict(sorted(accuracies.items(), key=lambda item: item[1].accuracy))


def compute_difference_by_group(
    is_baseline_correct: NDArray[np.bool_], is_candidate_correct: NDArray[np.bool_], groups: Sequence[str]
) -> dict[str, PairedDifference]:
    """Return the paired difference of the two masks in each of `groups`, in the order of their names."""
    return {
        name: compute_paired_difference(is_baseline_correct[indices], is_candidate_correct[indices])
        for name, indices in _index_groups(groups).items()
    }


def _index_groups(groups: Sequence[str]) -> dict[str, IndexArray]:
    indices_by_group = defaultdict(list)
    for index, name in enumerate(groups):
        indices_by_group[name].append(index)
    return {name: np.array(indices_by_group[name], np.intp) for name in sorted(indices_by_group)}


def _name_quartiles(numbers: Sequence[float]) -> list[str]:
    """Return, for each of `numbers`, the range of the values in its quartile, such as "120 to 340"."""
    distinct_numbers = np.unique(numbers)
    quartiles = np.quantile(numbers, (0.25, 0.5, 0.75), method="lower")
    boundaries = sorted({0, *np.searchsorted(distinct_numbers, quartiles, "right"), len(distinct_numbers)})
    names = [
        f"{distinct_numbers[start]:.10g} to {distinct_numbers[end - 1]:.10g}"
        for start, end in pairwise(boundaries)
        for _ in range(start, end)
    ]
    return [names[index] for index in np.searchsorted(distinct_numbers, numbers)]
