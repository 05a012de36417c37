"""Scores a project's classifiers on its own held-out photos, with the answers that `predict` gives."""

from dataclasses import dataclass

import numpy as np

from foodcurate.core.arrays import FloatArray
from foodcurate.core.breakdown import POOLED_GROUP, assign_groups, compute_accuracy_by_group
from foodcurate.core.metrics import Accuracy, ClassificationMetrics, FrozenBenchmark
from foodcurate.core.splits import TEST
from foodcurate.inference.classifier import Classifier
from foodcurate.inference.label_encoding import encode_labels
from foodcurate.inference.model_vectors import load_cached_vectors, predict_stored_photos
from foodcurate.storage import photos
from foodcurate.storage.user_columns import load_user_columns
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace
from foodcurate.training.predictions import ScoredPhotos, compute_log_probabilities
from foodcurate.workflows.evaluation.frozen import compute_frozen_benchmark
from foodcurate.workflows.prediction import load_best_classifier

MIN_PHOTOS_PER_VALUE = 3


@dataclass(frozen=True)
class HeldOutEvaluation:
    """The figures of `model` on the test photos. `test` is None if none is labelled with a class."""

    model: str
    test: ClassificationMetrics | None
    frozen: FrozenBenchmark | None


class HeldOutSplit:
    """The photos of `split` that are labelled with a class.

    Other food is left out, or the accuracy would follow how much of it a crawl happened to bring.
    """

    def __init__(self, workspace: Workspace, split: str) -> None:
        self._workspace, config = workspace, workspace.load_config()
        embedded_count = VectorFile(workspace, config.curate.embedder).read_shape()[0]
        with workspace.read() as catalog:
            rows = photos.load_labelled_photos(catalog, splits=[split])
            self.labelled_count = len(rows)
            self.photo_count = len(rows) + len(photos.find_unlabelled_photos(catalog, [split]))
        photo_indices = np.array([row["serial"] for row in rows], np.intp)
        true_labels = encode_labels(config.class_list, [row["label"] for row in rows])
        is_class = (true_labels >= 0) & (true_labels < len(config.class_list.names))
        row_indices = np.flatnonzero(is_class & (photo_indices < embedded_count))
        self.photo_indices, self._true_labels = photo_indices[row_indices], true_labels[row_indices]
        self._photo_ids = np.array([rows[index]["id"] for index in row_indices], object)
        self.scripted_count = sum(rows[index]["method"] == "scripted" for index in row_indices)

    def score_classifier(self, classifier: Classifier, *, cached_only: bool = False) -> ScoredPhotos:
        """Return the scores of `classifier`. With `cached_only`, only on photos that it has encoded."""
        mask, vectors = np.full(len(self.photo_indices), classifier.is_ready), None
        if cached_only and mask.any():
            mask, vectors = load_cached_vectors(self._workspace, classifier, self.photo_indices)
        probabilities: FloatArray = np.empty((0, len(classifier.labels)), np.float32)
        if mask.any():
            probabilities = predict_stored_photos(
                self._workspace, classifier, self.photo_indices[mask], vectors
            )
        return ScoredPhotos(
            classifier.name,
            classifier.labels,
            self._photo_ids[mask].tolist(),
            self._true_labels[mask],
            compute_log_probabilities(probabilities),
        )

    def compute_accuracy_by_column(self, scores: ScoredPhotos) -> dict[str, dict[str, Accuracy]]:
        """Return the accuracy of `scores` by each of the user's columns that divides the photos."""
        if len(scores.photo_ids) != len(self.photo_indices):
            return {}
        with self._workspace.read() as catalog:
            groups_by_column = {
                name: assign_groups(
                    photos.load_column_values(catalog, name, self.photo_indices.tolist()),
                    MIN_PHOTOS_PER_VALUE,
                )
                for name in load_user_columns(catalog)
            }
        return {
            name: compute_accuracy_by_group(scores.is_correct, groups)
            for name, groups in groups_by_column.items()
            if len(set(groups) - {POOLED_GROUP}) > 1
        }


def evaluate_current_model(workspace: Workspace) -> HeldOutEvaluation:
    """Return the test figures of the model that `predict` uses."""
    classifier = load_best_classifier(workspace)
    scores = HeldOutSplit(workspace, TEST).score_classifier(classifier)
    return HeldOutEvaluation(
        scores.model, scores.compute_metrics(), compute_frozen_benchmark(workspace, scores)
    )
