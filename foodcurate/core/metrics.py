"""Classification metrics and confidence intervals."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import MASKED_LOGIT, FloatArray, IndexArray
from foodcurate.core.classes import RESERVED_LABELS

Z_95 = 1.96
MIN_DISCORDANT_PHOTOS = 6  # With fewer, McNemar's exact test cannot reach the 5% level.
EQUIVALENCE_MARGIN = 0.03  # Two models are equivalent if the interval of their difference lies within it.

type Verdict = Literal["better", "worse", "no change", "too few photos"]


@dataclass(frozen=True)
class Accuracy:
    """The fraction of `photos` that are classified correctly."""

    photos: int
    accuracy: float
    interval: tuple[float, float]  # The 95% Wilson interval of `accuracy`.


@dataclass(frozen=True)
class FrozenBenchmark:
    """A model's accuracy on the test set of `release`, and on the other test photos. None has no photos."""

    release: str
    benchmark: Accuracy | None
    newer: Accuracy | None


@dataclass(frozen=True)
class ClassMetrics:
    """The support (`photos`), precision, recall and F1 score of one class."""

    photos: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class ClassificationMetrics:
    """The metrics of one model on one set of labelled photos."""

    photos: int
    accuracy: float
    interval: tuple[float, float]  # The 95% Wilson interval of `accuracy`.
    top5: float
    macro_recall: float
    classes: dict[str, ClassMetrics]  # Only the classes that have photos.
    confusion: dict[str, dict[str, int]]  # Counts by true label, then by prediction. Zeros are omitted.

    def count_rejections(self) -> int:
        """Return the number of photos of a class that are predicted as other food or junk."""
        return sum(
            counts.get(reserved_label, 0)
            for label, counts in self.confusion.items()
            if label not in RESERVED_LABELS
            for reserved_label in RESERVED_LABELS
        )

    def compute_macro_average(self, metric_name: str) -> float:
        """Return the mean of `metric_name` ("precision", "recall" or "f1") over `classes`."""
        return float(np.mean([getattr(metrics, metric_name) for metrics in self.classes.values()]))


@dataclass(frozen=True)
class PairedDifference:
    """The accuracy of a candidate model less that of a baseline, on the same photos."""

    photos: int
    baseline_accuracy: float
    accuracy: float
    difference: float
    interval: tuple[float, float]  # The 95% interval of `difference`.
    fixed: int  # Photos on which only the candidate is correct.
    broken: int  # Photos on which only the baseline is correct.


def compute_metrics(
    true_labels: IndexArray, logits: FloatArray, class_names: Sequence[str]
) -> ClassificationMetrics | None:
    """Score `logits` against `true_labels`, which index `class_names`. Return None if there are no photos."""
    if not (photo_count := len(true_labels)):
        return None
    from sklearn.metrics import precision_recall_fscore_support

    predictions, present_labels = logits.argmax(axis=1), np.unique(true_labels).tolist()
    precisions, recalls, f1_scores, supports = precision_recall_fscore_support(
        true_labels, predictions, labels=present_labels, average=None, zero_division=0
    )
    correct_count = int(np.sum(predictions == true_labels))
    # `top_k_accuracy_score` breaks ties by class index, and would count a masked class as a hit.
    true_logits = logits[np.arange(photo_count), true_labels]
    is_in_top5 = ((logits > true_logits[:, None]).sum(axis=1) < 5) & (true_logits > MASKED_LOGIT)
    return ClassificationMetrics(
        photos=photo_count,
        accuracy=correct_count / photo_count,
        interval=compute_wilson_interval(correct_count, photo_count),
        top5=float(is_in_top5.mean()),
        macro_recall=float(recalls.mean()),
        classes={
            class_names[label]: ClassMetrics(int(support), float(precision), float(recall), float(f1))
            for label, support, precision, recall, f1 in zip(
                present_labels, supports, precisions, recalls, f1_scores, strict=True
            )
        },
        confusion={
            class_names[label]: dict(
                Counter(class_names[prediction] for prediction in predictions[true_labels == label])
            )
            for label in present_labels
        },
    )


def compute_accuracy(is_correct: NDArray[np.bool_]) -> Accuracy | None:
    """Return the accuracy of the mask `is_correct`, or None if it is empty."""
    if not (photo_count := len(is_correct)):
        return None
    correct_count = int(is_correct.sum())
    return Accuracy(
        photo_count, correct_count / photo_count, compute_wilson_interval(correct_count, photo_count)
    )


def compute_wilson_interval(success_count: int, trial_count: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval of `success_count / trial_count`.

    SciPy's `binomtest` uses the unrounded quantile instead of `Z_95`, so its bounds differ slightly.
    """
    denominator = trial_count + Z_95**2
    centre = (success_count + Z_95**2 / 2) / denominator
    count_variance = success_count * (trial_count - success_count) / trial_count
    half_width = Z_95 * math.sqrt(count_variance + Z_95**2 / 4) / denominator
    return max(0.0, centre - half_width), min(1.0, centre + half_width)


def compute_paired_difference(
    is_baseline_correct: NDArray[np.bool_], is_candidate_correct: NDArray[np.bool_]
) -> PairedDifference:
    """Return the difference in accuracy between two non-empty masks over the same photos.

    The interval is the adjusted Wald interval of Bonett and Price (2012), which keeps its coverage when the
    models disagree on few photos or none.
    """
    photo_count = len(is_baseline_correct)
    fixed_count = int(np.sum(is_candidate_correct & ~is_baseline_correct))
    broken_count = int(np.sum(is_baseline_correct & ~is_candidate_correct))
    adjusted_count = photo_count + 2
    centre = (fixed_count - broken_count) / adjusted_count
    variance = ((fixed_count + broken_count + 2) / adjusted_count - centre**2) / adjusted_count
    half_width = Z_95 * math.sqrt(variance)
    return PairedDifference(
        photos=photo_count,
        baseline_accuracy=float(is_baseline_correct.mean()),
        accuracy=float(is_candidate_correct.mean()),
        difference=(fixed_count - broken_count) / photo_count,
        interval=(max(-1.0, centre - half_width), min(1.0, centre + half_width)),
        fixed=fixed_count,
        broken=broken_count,
    )


def classify_difference(paired: PairedDifference | None) -> Verdict:
    """Return what the interval of `paired` shows about the candidate. `paired` is None without photos."""
    if paired is None:
        return "too few photos"
    lower_bound, upper_bound = paired.interval
    if (lower_bound > 0 or upper_bound < 0) and paired.fixed + paired.broken >= MIN_DISCORDANT_PHOTOS:
        return "better" if lower_bound > 0 else "worse"
    return "no change" if max(-lower_bound, upper_bound) <= EQUIVALENCE_MARGIN else "too few photos"


def compute_calibration_error(
    probabilities: FloatArray, true_labels: IndexArray, bin_count: int = 10
) -> float:
    """Return the expected calibration error of `probabilities`, over `bin_count` equal-width bins."""
    confidences, is_correct = probabilities.max(axis=1), probabilities.argmax(axis=1) == true_labels
    bin_indices = np.minimum(confidences * bin_count, bin_count - 1).astype(int)
    bin_errors = np.bincount(bin_indices, confidences - is_correct)
    return float(np.abs(bin_errors).sum() / len(true_labels))
