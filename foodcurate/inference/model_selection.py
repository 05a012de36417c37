"""Decides on validation photos whether the promoted model predicts, and its weight in suggestions."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.core.errors import DiskError
from foodcurate.core.splits import VAL
from foodcurate.inference.classifier import Classifier
from foodcurate.inference.ensemble import (
    MIN_CORRECT_COUNT_GAIN,
    ensemble_log_probabilities,
    select_ensemble_weight,
)
from foodcurate.inference.label_encoding import encode_labels
from foodcurate.inference.model_vectors import load_cached_vectors, load_vectors
from foodcurate.inference.project_classifiers import load_classifier, load_saved_model_classifier
from foodcurate.storage import models, photos
from foodcurate.storage.pipeline_state import ModelVersion
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace

TOWER_ENSEMBLE_WEIGHT = 0.5
MAX_LABEL_GROWTH = 1.25  # Once the labels have grown by this factor, the suggester is the better prior.


def load_validation_labels(workspace: Workspace) -> tuple[IndexArray, IndexArray]:
    """Return the indices of the labelled validation photos, and their indices among the head's labels."""
    config = workspace.load_config()
    embedded_count = VectorFile(workspace, config.curate.embedder).read_shape()[0]
    with workspace.read() as catalog:
        rows = photos.load_labelled_photos(catalog, splits=[VAL])
    photo_indices = np.array([row["serial"] for row in rows], np.intp)
    true_labels = encode_labels(config.class_list, [row["label"] for row in rows])
    is_valid = (true_labels >= 0) & (photo_indices < embedded_count)
    return photo_indices[is_valid], true_labels[is_valid]


def lacks_classes(classifier: Classifier, other: Classifier) -> bool:
    """Return whether `other` can predict a class that `classifier` cannot."""
    missing_labels = np.setdiff1d(other.known_labels, classifier.known_labels)
    return bool((missing_labels < len(other.class_names)).any())


def select_model_role(
    model: Classifier,
    suggester: Classifier,
    model_scores: FloatArray,
    suggester_scores: FloatArray,
    true_labels: IndexArray,
) -> tuple[float, bool]:
    """Return the weight of `model` in suggestions and whether it predicts, from scores on validation photos.

    A fine-tuned tower starts from the suggester, so it wins a tie while it has seen most of the labels. Any
    other network must be clearly better. A model that lacks one of the suggester's classes never predicts.
    """
    is_tower, known_labels = model.encoder_kind == "tower", model.known_labels
    weight = select_ensemble_weight(
        true_labels,
        lambda weight: ensemble_log_probabilities(suggester_scores, model_scores, known_labels, weight),
        default_weight=TOWER_ENSEMBLE_WEIGHT if is_tower else 0.0,
    )
    model_count, suggester_count = (
        np.count_nonzero(scores.argmax(axis=1) == true_labels) for scores in (model_scores, suggester_scores)
    )
    is_recent = suggester.training_label_count <= MAX_LABEL_GROWTH * model.training_label_count
    min_gain = int(not is_recent) if is_tower else MIN_CORRECT_COUNT_GAIN
    return weight, bool(model_count >= suggester_count + min_gain and not lacks_classes(model, suggester))


def assess_model(
    workspace: Workspace, model: ModelVersion, suggester: Classifier, *, cached_only: bool = False
) -> ModelVersion:
    """Return `model` with the `weight` and `predicts` that it earns against `suggester`.

    With `cached_only`, no network runs, and only the validation photos with stored vectors count.
    """
    classifier = (load_saved_model_classifier if cached_only else load_classifier)(workspace, model.number)
    if not classifier or classifier.class_names != suggester.class_names or not len(classifier.known_labels):
        return model
    photo_indices, true_labels = load_validation_labels(workspace)
    if cached_only:
        is_cached, vectors = load_cached_vectors(workspace, classifier, photo_indices)
        if len(photo_indices) and not is_cached.any():  # The evidence for the last decision was deleted.
            return replace(model, predicts=model.predicts and not lacks_classes(classifier, suggester))
        photo_indices, true_labels = photo_indices[is_cached], true_labels[is_cached]
    else:
        vectors = load_vectors(workspace, classifier, photo_indices)
    weight, predicts = select_model_role(
        classifier,
        suggester,
        classifier.head.predict_log_probabilities(vectors),
        suggester.head.predict_log_probabilities(load_vectors(workspace, suggester, photo_indices)),
        true_labels,
    )
    return replace(model, weight=weight, predicts=predicts)


def reassess_current_model(
    workspace: Workspace, suggester: Classifier, *, cached_only: bool = False
) -> ModelVersion | None:
    """Store and return `assess_model` of the promoted model if it is in use, as `suggester` improves."""
    model = models.load_current_model(workspace)
    if not model or not model.is_in_use:
        return model
    assessed_model = assess_model(workspace, model, suggester, cached_only=cached_only)
    if assessed_model != model:
        with suppress(DiskError), workspace.write() as catalog:
            promotions = models.load_promotions(catalog)
            models.save_promotions(
                catalog, [assessed_model if entry == model else entry for entry in promotions]
            )
    return assessed_model
