"""The suggester's learning curve and confusion counts, and what they imply for further labelling."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from foodcurate.core.arrays import IndexArray
from foodcurate.core.metrics import compute_accuracy, compute_paired_difference
from foodcurate.core.splits import TRAIN, VAL
from foodcurate.inference.classifier import Classifier
from foodcurate.inference.embedding_dataset import load_embedding_dataset
from foodcurate.inference.project_classifiers import load_suggester_classifier
from foodcurate.inference.suggester import Suggester
from foodcurate.labelling.advice import LabellingAdvice, classify_trend, find_weak_classes
from foodcurate.storage import photos
from foodcurate.storage.vectors import RowSubset
from foodcurate.storage.workspace import Workspace

TRAINING_FRACTIONS = (0, 1 / 32, 1 / 8, 1 / 4, 1 / 2, 1)


class LearningCurve:
    """Fits the suggester to ranges of the training labels, in the order of `rank_labels`."""

    def __init__(self, workspace: Workspace) -> None:
        with workspace.read() as catalog:
            labelled_rows = photos.load_labelled_photos(catalog)
        self._dataset = dataset = load_embedding_dataset(workspace)
        held_out_rows, self._held_out_indices, self._held_out_labels = dataset.select_labelled_rows(
            [row for row in labelled_rows if row["split"] != TRAIN]
        )
        self._is_validation = np.array([row["split"] == VAL for row in held_out_rows], bool)
        log_positions = {row["serial"]: row["labelled_at"] for row in labelled_rows}
        training_positions = [log_positions.get(index, 0) for index in dataset.labelled_indices.tolist()]
        self._ranks = rank_labels(dataset.targets, np.array(training_positions, np.intp))
        # The fit to all labels is the slowest, and each refresh of suggestions has already saved it.
        self._fits: dict[tuple[int, int], Classifier | Suggester] = {
            (0, len(self._ranks)): load_suggester_classifier(workspace)
        }

    def compute_points(self) -> list[dict[str, Any]]:
        """Return the accuracy on the held-out photos, if any, with each of `TRAINING_FRACTIONS`."""
        points = []
        for label_count in sorted({int(fraction * len(self._ranks)) for fraction in TRAINING_FRACTIONS}):
            if len(self._held_out_labels) and self._fit_range(0, label_count).is_ready:
                predictions = self._predict_labels(0, label_count, self._held_out_indices)
                if accuracy := compute_accuracy(predictions == self._held_out_labels):
                    points.append({"labels": label_count} | asdict(accuracy))
        return points

    def compute_advice(self) -> LabellingAdvice | None:
        """Return the weak classes and the gain from the later half of the labels, or None without labels.

        Errors by class are counted on validation photos, and on each half of the training labels by a fit to
        the other half, so test photos have no influence on which classes are returned. The gain is measured
        on validation and test photos, as the curve is.
        """
        dataset, label_count = self._dataset, len(self._ranks)
        if not label_count or not self._fit_range(0, label_count).is_ready:
            return None
        half_count = label_count // 2
        is_early = self._ranks < half_count
        out_of_fold = np.empty_like(dataset.targets)
        out_of_fold[is_early] = self._predict_labels(
            half_count, label_count, dataset.labelled_indices[is_early]
        )
        out_of_fold[~is_early] = self._predict_labels(0, half_count, dataset.labelled_indices[~is_early])
        half_predictions, predictions = (
            self._predict_labels(0, end, self._held_out_indices) for end in (half_count, label_count)
        )
        true_labels, gain = self._held_out_labels, None
        if len(true_labels):
            gain = compute_paired_difference(half_predictions == true_labels, predictions == true_labels)
        weak_classes = find_weak_classes(
            dataset.labels,
            dataset.targets,
            np.concatenate([dataset.targets, true_labels[self._is_validation]]),
            np.concatenate([out_of_fold, predictions[self._is_validation]]),
        )
        trend = classify_trend(gain, label_count / len(dataset.classes.names))
        return LabellingAdvice("suggester", label_count, weak_classes, trend, gain)

    def _predict_labels(self, start_rank: int, end_rank: int, photo_indices: IndexArray) -> IndexArray:
        embeddings = RowSubset(self._dataset.embeddings, photo_indices)
        return self._fit_range(start_rank, end_rank).head.predict_log_probabilities(embeddings).argmax(axis=1)

    def _fit_range(self, start_rank: int, end_rank: int) -> Classifier | Suggester:
        if (start_rank, end_rank) not in self._fits:
            mask = (start_rank <= self._ranks) & (self._ranks < end_rank)
            self._fits[start_rank, end_rank] = self._dataset.fit_suggester(mask)
        return self._fits[start_rank, end_rank]


def rank_labels(targets: IndexArray, log_positions: IndexArray) -> IndexArray:
    """Return a rank for each of `targets`, such that any prefix has the earliest labels of every class.

    An import logs one class after another, so a prefix by `log_positions` alone would lack whole classes.
    """
    order = np.lexsort((log_positions, targets))
    sorted_targets = targets[order]
    ranks_in_class = np.arange(len(targets)) - np.searchsorted(sorted_targets, sorted_targets)
    fractions = ranks_in_class / np.bincount(sorted_targets)[sorted_targets]
    return np.argsort(order[np.argsort(fractions, kind="stable")])


def compute_confusion_counts(workspace: Workspace) -> list[dict[str, Any]]:
    """Return the number of labelled held-out photos for each pair of label and current suggestion."""
    with workspace.read() as catalog:
        pair_counts: Counter[tuple[str, str]] = Counter(photos.load_held_out_suggestions(catalog))
    return [
        {"label": label, "suggestion": suggestion, "photos": photo_count}
        for (label, suggestion), photo_count in pair_counts.items()
    ]
