"""A model's predictions on labelled photos, and the figures that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import MASKED_LOGIT, FloatArray, IndexArray, log_softmax
from foodcurate.core.breakdown import compute_difference_by_group
from foodcurate.core.classes import RESERVED_LABELS
from foodcurate.core.metrics import (
    ClassificationMetrics,
    PairedDifference,
    Verdict,
    classify_difference,
    compute_metrics,
    compute_paired_difference,
)

MAX_MISCLASSIFICATIONS = 18


@dataclass(frozen=True)
class PhotoPrediction:
    """A photo's label, and the label that a model gives it. The field names are keys of `--json`."""

    id: str
    path: str | None  # None for a photo of the project.
    label: str
    predicted: str
    confidence: float


@dataclass(frozen=True)
class ChangedPrediction:
    """A photo that only one of two models classifies correctly."""

    id: str
    path: str | None
    label: str
    baseline: str  # The baseline's prediction.
    predicted: str


@dataclass(frozen=True)
class ModelComparison:
    """A model against a baseline, on the same photos. The field names are keys of `--json`."""

    model: str
    baseline: str
    verdict: Verdict
    overall: PairedDifference | None  # None if there are no photos.
    classes: dict[str, PairedDifference]
    fixed: list[ChangedPrediction]
    broken: list[ChangedPrediction]


@dataclass(frozen=True)
class ScoredPhotos:
    """The output of the model named `model`, with one row for each of `photo_ids`."""

    model: str
    label_names: Sequence[str]
    photo_ids: Sequence[str]
    true_labels: IndexArray
    log_probabilities: FloatArray  # Over `label_names`. The largest of a row is the model's answer.
    paths: Sequence[str | None] = ()  # Empty for photos of the project.

    @cached_property
    def is_correct(self) -> NDArray[np.bool_]:
        return np.asarray(self.log_probabilities.argmax(axis=1) == self.true_labels)

    @cached_property
    def predictions(self) -> list[PhotoPrediction]:
        names, scores = self.label_names, self.log_probabilities
        paths = self.paths or [None] * len(scores)
        return [
            PhotoPrediction(photo_id, path, names[label], names[predicted], round(confidence, 4))
            for photo_id, path, label, predicted, confidence in zip(
                self.photo_ids,
                paths,
                self.true_labels.tolist(),
                scores.argmax(axis=1).tolist(),
                np.exp(scores.max(axis=1)).tolist(),
                strict=True,
            )
        ]

    def select_rows(self, mask: NDArray[np.bool_]) -> ScoredPhotos:
        """Return the photos for which `mask` is true."""
        return replace(
            self,
            photo_ids=list(compress(self.photo_ids, mask)),
            true_labels=self.true_labels[mask],
            log_probabilities=self.log_probabilities[mask],
            paths=list(compress(self.paths, mask)),
        )

    def restrict_to_classes(self) -> ScoredPhotos:
        """Return the photos that are labelled with a class, scored as if the model could reject none."""
        class_names = [name for name in self.label_names if name not in RESERVED_LABELS]  # They come first.
        scores = self.select_rows(self.true_labels < len(class_names))
        class_scores = log_softmax(scores.log_probabilities[:, : len(class_names)])
        return replace(scores, label_names=class_names, log_probabilities=class_scores)

    def compute_metrics(self) -> ClassificationMetrics | None:
        """Return the accuracy, the figures by class and the confusion matrix, or None without photos."""
        return compute_metrics(self.true_labels, self.log_probabilities, self.label_names)

    def find_misclassifications(self) -> list[PhotoPrediction]:
        """Return up to `MAX_MISCLASSIFICATIONS` errors, the most confident first."""
        errors = compress(self.predictions, ~self.is_correct)
        return sorted(errors, key=lambda error: -error.confidence)[:MAX_MISCLASSIFICATIONS]

    def compare_with_model(self, baseline: ScoredPhotos) -> ModelComparison:
        """Return the comparison with `baseline`, which must have the same photos."""
        return self.compare_with_labels(baseline.model, [row.predicted for row in baseline.predictions])

    def compare_with_labels(self, baseline_name: str, baseline_labels: Sequence[str]) -> ModelComparison:
        """Return the comparison with `baseline_name`, which predicted one of `baseline_labels` a photo."""
        rows = [
            ChangedPrediction(row.id, row.path, row.label, baseline_label, row.predicted)
            for row, baseline_label in zip(self.predictions, baseline_labels, strict=True)
        ]
        is_baseline_correct = np.array([row.baseline == row.label for row in rows], bool)
        overall = compute_paired_difference(is_baseline_correct, self.is_correct) if rows else None
        return ModelComparison(
            self.model,
            baseline_name,
            classify_difference(overall),
            overall,
            compute_difference_by_group(is_baseline_correct, self.is_correct, [row.label for row in rows]),
            fixed=list(compress(rows, self.is_correct & ~is_baseline_correct)),
            broken=list(compress(rows, is_baseline_correct & ~self.is_correct)),
        )


def compute_log_probabilities(probabilities: FloatArray) -> FloatArray:
    """Return the logarithm of `probabilities`, with `MASKED_LOGIT` for zero."""
    masked_logits = np.full_like(probabilities, MASKED_LOGIT)
    return np.asarray(np.log(probabilities, out=masked_logits, where=probabilities > 0))
