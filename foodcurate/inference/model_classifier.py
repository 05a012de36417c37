"""Completes a trained model to a `Classifier`, by fitting the detector on the model's own vectors."""

from dataclasses import replace

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.core.classes import OTHER_FOOD
from foodcurate.core.splits import VAL
from foodcurate.curation.junk_prompts import build_junk_prompts
from foodcurate.inference.classifier import Classifier, build_mixture_head
from foodcurate.inference.embedding_dataset import EmbeddingDataset, load_embedding_dataset
from foodcurate.inference.model_vectors import get_encoder_kind, load_model_vectors
from foodcurate.inference.out_of_distribution import UnknownDishDetector
from foodcurate.inference.project_classifiers import load_suggester_classifier
from foodcurate.inference.suggester import Suggester
from foodcurate.models.token_cache import list_cached_photos
from foodcurate.models.tower import load_tower_head
from foodcurate.storage import models, photos
from foodcurate.storage.workspace import Workspace

# Each of these photos costs a pass through the network, so their numbers are bounded.
MAX_LABELLED_PHOTOS, MIN_PHOTOS_PER_LABEL = 2_000, 8
MIN_PHOTO_COUNT = 1_000  # Unlabelled photos fill the sample up to this size.
MIN_CALIBRATION_PHOTOS, MAX_CALIBRATION_PHOTOS = 8, 150


def fit_model_classifier(workspace: Workspace, model_number: int) -> Classifier:
    """Return the classifier of `model_number`, with one class for each of the model's outputs."""
    output_ids, output_names = models.load_model_outputs(workspace, model_number)
    with workspace.read() as catalog:
        provenance = models.load_provenance(catalog, model_number)
    model_directory, config = workspace.get_model_directory(model_number), workspace.load_config()
    encoder_kind, embedder = get_encoder_kind(model_directory), config.curate.embedder
    has_text_space = encoder_kind == "tower" and (not provenance or provenance.embedder == embedder)

    dataset = _put_cached_photos_first(workspace, load_embedding_dataset(workspace))
    photo_indices, targets = _sample_training_photos(
        dataset, dataset.get_label_indices([*output_names, OTHER_FOOD])
    )
    vectors = load_model_vectors(workspace, model_number, photo_indices)
    if encoder_kind == "tower":
        embedding_dim, components = vectors.shape[1], load_tower_head(model_directory)
    else:  # The head selects the log probabilities that follow the features.
        output_count = len(output_ids)
        embedding_dim = vectors.shape[1] - output_count
        weights = np.eye(vectors.shape[1], output_count, -embedding_dim, np.float32)
        components = weights, np.zeros(output_count, np.float32), np.arange(output_count)
    labelled_rows, unlabelled_rows = np.split(np.arange(len(vectors)), [len(targets)])
    prototypes = dataset.prototypes if has_text_space else None
    detector = Suggester(
        len(dataset.labels), prototypes, vectors[:, :embedding_dim], labelled_rows, targets, unlabelled_rows
    ).detector
    return Classifier(
        encoder_kind=encoder_kind,
        embedder=provenance.embedder if provenance else embedder,
        model_number=model_number,
        class_ids=output_ids,
        class_names=output_names,
        training_label_count=provenance.training_label_count if provenance else 0,
        kept_junk_reasons=list(config.curate.keep),
        head=build_mixture_head(*components, len(output_ids) + 1),
        detector=_calibrate_detector(workspace, model_number, detector, dataset),
        junk_prompts=build_junk_prompts(embedder, dataset.classes) if has_text_space else None,
    )


def transfer_threshold(reference_log_odds: FloatArray, log_odds: FloatArray) -> float:
    """Return the value that lies as many standard deviations above `log_odds` as 0 does above the reference.

    Both score the same photos. A quantile would need far more of them. It is 0 if there are too few.
    """
    if len(log_odds) < MIN_CALIBRATION_PHOTOS or not reference_log_odds.std():
        return 0.0
    return float(log_odds.mean() - log_odds.std() * reference_log_odds.mean() / reference_log_odds.std())


def _put_cached_photos_first(workspace: Workspace, dataset: EmbeddingDataset) -> EmbeddingDataset:
    """Return `dataset` reordered so that the photos with cached tokens, which are quick to encode, lead."""
    cached_ids = list_cached_photos(workspace)
    with workspace.read() as catalog:
        is_uncached = np.array([photo_id not in cached_ids for photo_id in photos.load_photo_ids(catalog)])
    labelled_order, unlabelled_order = (
        np.argsort(is_uncached[photo_indices], kind="stable")
        for photo_indices in (dataset.labelled_indices, dataset.unlabelled_indices)
    )
    return replace(
        dataset,
        labelled_indices=dataset.labelled_indices[labelled_order],
        targets=dataset.targets[labelled_order],
        unlabelled_indices=dataset.unlabelled_indices[unlabelled_order],
    )


def _sample_training_photos(
    dataset: EmbeddingDataset, known_labels: IndexArray
) -> tuple[IndexArray, IndexArray]:
    """Return photo indices, and the targets of the first ones, which have one of `known_labels`."""
    labels = np.intersect1d(known_labels, dataset.targets)
    photos_per_label = max(MIN_PHOTOS_PER_LABEL, MAX_LABELLED_PHOTOS // max(1, len(labels)))
    rows = [row for label in labels for row in np.flatnonzero(dataset.targets == label)[:photos_per_label]]
    unlabelled_indices = dataset.unlabelled_indices[: max(0, MIN_PHOTO_COUNT - len(rows))]
    photo_indices = np.concatenate([dataset.labelled_indices[rows], unlabelled_indices])
    # Even if no photo is left to fit on, one vector gives the dimension.
    return photo_indices if len(photo_indices) else dataset.labelled_indices[:1], dataset.targets[rows]


def _calibrate_detector(
    workspace: Workspace, model_number: int, detector: UnknownDishDetector, dataset: EmbeddingDataset
) -> UnknownDishDetector:
    """Return `detector` with the threshold of the suggester's, transferred on validation photos.

    Its own threshold is too strict, since training has pulled the photos that it is fitted on together.
    """
    with workspace.read() as catalog:
        labelled_indices = [row["serial"] for row in photos.load_labelled_photos(catalog, splits=[VAL])]
        photo_indices = np.array([*labelled_indices, *photos.find_unlabelled_photos(catalog, [VAL])], np.intp)
    photo_indices = photo_indices[photo_indices < len(dataset.embeddings)][: 10 * MAX_CALIBRATION_PHOTOS]
    suggester, embeddings = load_suggester_classifier(workspace), dataset.embeddings[photo_indices]
    reference_log_odds = suggester.detector.compute_log_odds(embeddings)
    is_class = suggester.head.predict_log_probabilities(embeddings).argmax(axis=1) < len(
        suggester.class_names
    )
    rows = np.flatnonzero(is_class & (reference_log_odds <= 0))[:MAX_CALIBRATION_PHOTOS]
    if not len(rows):
        return detector
    vectors = load_model_vectors(workspace, model_number, photo_indices[rows])[:, : len(detector.mean)]
    threshold = transfer_threshold(reference_log_odds[rows], detector.compute_log_odds(vectors))
    return replace(detector, unknown_bias=detector.unknown_bias - threshold)
