"""Which classes need more labels, and whether more labels still raise the accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from foodcurate.core.arrays import IndexArray
from foodcurate.core.metrics import PairedDifference, classify_difference, compute_wilson_interval

MIN_LABELS_PER_CLASS = 4
MIN_ERROR_COUNT = 2
MIN_ERROR_RATE = 0.03  # A weak class's error rate exceeds it with 95% confidence.
# The curve is flat if doubling the labels gained at most the first, with an upper bound of the second.
MAX_FLAT_GAIN, MAX_FLAT_UPPER_BOUND = 0.01, 0.05

type Trend = Literal["rising", "flat", "unknown"]


@dataclass(frozen=True)
class WeakClass:
    """A class with few training `labels`, or with many `errors` among the `photos` that were scored."""

    name: str
    reason: Literal["few labels", "errors"]
    labels: int
    photos: int
    errors: int
    confused_with: str | None  # The most frequent wrong prediction.


@dataclass(frozen=True)
class LabellingAdvice:
    """What the errors of `model` imply for labelling. The field names are keys of `--json`."""

    model: str
    labels: int  # Training labels.
    classes: list[WeakClass]  # Those with errors first, the weakest first.
    trend: Trend
    gain: PairedDifference | None  # From half of `labels` to all of them, on the held-out photos.


def find_weak_classes(
    label_names: Sequence[str], targets: IndexArray, true_labels: IndexArray, predictions: IndexArray
) -> list[WeakClass]:
    """Return the classes with more errors in `predictions` than average, then those rare in `targets`.

    A rare class has the reason "few labels" whatever its errors. `label_names` are the classes and then other
    food, which is never returned.
    """
    is_error = predictions != true_labels
    label_counts, photo_counts, error_counts = (
        np.bincount(labels, minlength=len(label_names)).tolist()
        for labels in (targets, true_labels, true_labels[is_error])
    )
    ranked_classes = []
    for label, name in enumerate(label_names[:-1]):
        label_count, photo_count, error_count = label_counts[label], photo_counts[label], error_counts[label]
        min_error_rate = compute_wilson_interval(error_count, photo_count)[0] if photo_count else 0
        is_rare = label_count < MIN_LABELS_PER_CLASS
        has_many_errors = (
            not is_rare
            and error_count >= MIN_ERROR_COUNT
            and min_error_rate > MIN_ERROR_RATE
            and error_count * len(is_error) >= photo_count * sum(error_counts)
        )
        if has_many_errors or is_rare:
            wrong_predictions = predictions[is_error & (true_labels == label)]
            weak_class = WeakClass(
                name,
                "errors" if has_many_errors else "few labels",
                label_count,
                photo_count,
                error_count,
                label_names[int(np.bincount(wrong_predictions).argmax())] if error_count else None,
            )
            ranked_classes.append((-min_error_rate if has_many_errors else label_count, weak_class))
    return [weak_class for _, weak_class in sorted(ranked_classes, key=lambda item: item[0])]


def classify_trend(gain: PairedDifference | None, labels_per_class: float) -> Trend:
    """Return what `gain` shows about further labels. It is None if no held-out photo is labelled."""
    if classify_difference(gain) == "better":
        return "rising"
    if gain is None or labels_per_class < MIN_LABELS_PER_CLASS:
        return "unknown"
    is_flat = gain.difference <= MAX_FLAT_GAIN and gain.interval[1] <= MAX_FLAT_UPPER_BOUND
    return "flat" if is_flat else "unknown"
