"""`foodcurate next`: the labelling queues of a project."""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray, get_top_k_indices
from foodcurate.core.config import Config
from foodcurate.core.splits import TEST, TRAIN, VAL
from foodcurate.inference.active_learning.priorities import compute_class_weight
from foodcurate.inference.active_learning.strategies import MAX_POOL_SIZE, SAMPLING_STRATEGIES, SamplingPool
from foodcurate.inference.embedding_dataset import EmbeddingDataset, load_embedding_dataset
from foodcurate.inference.project_classifiers import load_suggester_classifier
from foodcurate.inference.scoring import PhotoScorer
from foodcurate.inference.suggestions import TOP_K
from foodcurate.storage import audits, labels, photos, suggestions
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.workspace import Workspace


def select_informative_photos(
    workspace: Workspace, count: int, predict_probabilities: Callable[[IndexArray], FloatArray] | None = None
) -> list[dict[str, Any]]:
    """Return the photo index (`serial`) and most probable labels (`choices`) of `count` photos to label.

    They are all in the training split, since the suggester learns from no other.
    `predict_probabilities`, a function of photo indices, replaces the project's own models.
    """
    with workspace.read() as catalog:
        pool_indices = _sample_unlabelled_pool(catalog, max(count, MAX_POOL_SIZE))
    if not len(pool_indices):
        return []
    dataset = load_embedding_dataset(workspace)
    is_ready = True
    if predict_probabilities is None:
        suggester = load_suggester_classifier(workspace)
        predict_probabilities = PhotoScorer(workspace, dataset, suggester.head).predict_probabilities
        is_ready = suggester.is_ready
    probabilities = predict_probabilities(pool_indices)
    pool = SamplingPool(
        embeddings=dataset.embeddings[pool_indices],
        probabilities=probabilities,
        labelled_embeddings=dataset.embeddings[dataset.labelled_indices],
        labelled_targets=dataset.targets,
        class_weights=_compute_class_weights(dataset, workspace.load_config()),
    )
    selected_rows = SAMPLING_STRATEGIES["queue"](pool, count)
    top_labels = get_top_k_indices(probabilities[selected_rows], TOP_K if is_ready else 0)
    return [
        {"serial": photo_index, "choices": [dataset.labels[index] for index in label_indices]}
        for photo_index, label_indices in zip(pool_indices[selected_rows].tolist(), top_labels, strict=True)
    ]


def list_held_out_photos(workspace: Workspace, count: int) -> list[dict[str, Any]]:
    """Return `count` rows with no suggestion: audit photos, then held-out photos, each in random order."""
    with workspace.read() as catalog:
        audit_indices = audits.find_pending_sample(catalog)
        held_out_indices = photos.find_unlabelled_photos(catalog, [VAL, TEST])
        rows = photos.load_listing_rows(catalog, [*audit_indices, *held_out_indices][:count])
    return [row | {"suggestion": None, "confidence": None} for row in rows]


def _sample_unlabelled_pool(catalog: Catalog, sample_size: int) -> IndexArray:
    """Return the unlabelled training photos outside the audit sample, subsampled beyond `sample_size`."""
    photo_indices = np.array(photos.find_unlabelled_photos(catalog, [TRAIN]), np.intp)
    photo_indices = photo_indices[~np.isin(photo_indices, audits.find_pending_sample(catalog))]
    if len(photo_indices) <= sample_size:
        return photo_indices
    # The seed changes with each annotation. Each class's best candidates are added, however rare the class.
    sample = np.random.default_rng(labels.get_log_length(catalog)).permutation(photo_indices)[:sample_size]
    is_most_confident = np.isin(photo_indices, suggestions.find_most_confident_photos(catalog))
    return np.union1d(sample, photo_indices[is_most_confident])


def _compute_class_weights(dataset: EmbeddingDataset, config: Config) -> FloatArray:
    # `config.targets` counts the photos of all splits, but `dataset` has only the training split.
    train_fraction = 1 - config.splits.val - config.splits.test
    label_counts = np.bincount(dataset.targets, minlength=len(dataset.labels)) / train_fraction
    weights = [
        compute_class_weight(label_count, config.targets.get(label, inf))
        for label, label_count in zip(dataset.labels, label_counts, strict=True)
    ]
    return np.array(weights, np.float32)
