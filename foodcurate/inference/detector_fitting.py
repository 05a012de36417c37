"""Fits the out-of-distribution detector, with a threshold from a project's own photos, out of fold."""

from dataclasses import dataclass, replace

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray, l2_normalise
from foodcurate.core.blas import limit_blas_threads
from foodcurate.inference.class_names import find_unknown_names
from foodcurate.inference.detector_threshold import MIN_CALIBRATION_PHOTOS, select_threshold
from foodcurate.inference.folds import assign_folds
from foodcurate.inference.head import MixtureHead
from foodcurate.inference.out_of_distribution import UnknownDishDetector
from foodcurate.inference.prior import LOGIT_SCALE
from foodcurate.inference.pseudo_labels import estimate_name_reliability
from foodcurate.models.text_prototypes import TextPrototypes

FOLD_COUNT = 4
MAX_LABELLED_PHOTOS, MAX_UNLABELLED_PHOTOS, MAX_COVARIANCE_PHOTOS = 2_000, 1_000, 800
MIN_MEMBER_COUNT, SUFFICIENT_EXAMPLE_COUNT = 5, 5
COVARIANCE_RANK, COVARIANCE_SHRINKAGE = 48, 3.0
NOISE_RATIO = 1.4  # Of the variance within a class to its squared mean, after whitening.
TEXT_WEIGHT = 0.018  # From a text logit to a whitened cosine, at a name reliability of 1.
TIGHTNESS_PRIOR_COUNT = 5
MAX_DISTRACTORS = 64
MIN_SAME_SCENE_COSINE = 0.6  # Between two photos' differences from their class mean.
MEDIAN_LOG_ODDS = -6.0
# In text logits: how far a distractor must beat a name, at least and beyond the name's typical example.
MIN_NAME_MARGIN, NAME_MARGIN_OFFSET = 3.0, 5.0
# For a class with too few photos of its own, beside classes that have enough.
NEW_CLASS_MARGIN, GENERIC_FOOD_BONUS = 1.5, 3.0


@dataclass(frozen=True)
class _TextWeights:
    """Linear text logits: of each component of the head, and of the dishes outside the class list."""

    scale: float  # From these logits to whitened cosines.
    known: FloatArray  # (embedding_dim, component_count)
    unknown: FloatArray  # (embedding_dim, unknown_count)
    unknown_bias: FloatArray


@limit_blas_threads()
def fit_unknown_dish_detector(
    head: MixtureHead,
    prior: MixtureHead,
    prototypes: TextPrototypes | None,
    sample: FloatArray,
    targets: IndexArray,
) -> UnknownDishDetector:
    """Return the detector for `sample`, whose first rows have the labels `targets`.

    The project's own photos are the examples of classes, and the other rows that `head` assigns to one.
    `prior` is the zero-shot classifier from which `head` was fitted.
    """
    other_food = head.label_count - 1
    text_columns = np.flatnonzero(prior.component_labels < other_food)
    known_texts, known_labels = prior.weights[:, text_columns], prior.component_labels[text_columns]
    rows, components = _assign_photos_to_components(head, sample, targets)
    photos, is_labelled = sample[rows], rows < len(targets)
    example_counts = np.bincount(components[is_labelled], minlength=len(known_labels))
    is_member = is_labelled | (example_counts[components] < SUFFICIENT_EXAMPLE_COUNT)
    member_counts = np.bincount(components[is_member], minlength=len(known_labels))
    if np.sum(member_counts[components] > 1) < MIN_CALIBRATION_PHOTOS:
        return _fit_name_detector(prototypes, sample, targets)

    means = _compute_means(photos, components, len(known_labels))
    is_new = np.zeros(len(known_labels), bool)
    texts = _TextWeights(0, known_texts, np.zeros((sample.shape[1], 1), np.float32), np.zeros(1, np.float32))
    if prototypes:
        is_new = member_counts < MIN_MEMBER_COUNT
        is_new &= ~np.isin(known_labels, find_unknown_names(prototypes, sample, targets))
        reliability = estimate_name_reliability(
            prior.pool_components(photos @ prior.weights + prior.bias)[:, :-1]
        )
        distractors = _select_distractors(prototypes, np.vstack([means, known_texts.T[is_new]]))
        texts = _TextWeights(TEXT_WEIGHT * reliability, known_texts, *distractors)
    folds = assign_folds(components, _group_scenes(photos - means[components], components), FOLD_COUNT)
    log_odds = np.full(len(photos), np.nan, np.float32)
    for fold in range(FOLD_COUNT):
        is_training = is_member & (folds != fold)
        if (is_scored := (folds == fold) & np.isin(components, components[is_training])).any():
            detector = _fit_scorer(photos[is_training], components[is_training], texts)
            log_odds[is_scored] = detector.compute_log_odds(photos[is_scored])
    if (is_scored := ~np.isnan(log_odds)).sum() < MIN_CALIBRATION_PHOTOS:
        return _fit_name_detector(prototypes, sample, targets)
    threshold = select_threshold(log_odds[is_scored], is_labelled[is_scored], photos[is_scored])
    scale = -MEDIAN_LOG_ODDS / max(threshold - float(np.median(log_odds[is_scored])), 1e-3)
    detector = _fit_scorer(photos[is_member], components[is_member], texts)
    new_count = int(is_new.sum())
    return replace(
        detector,
        cosine_weights=scale * np.pad(detector.cosine_weights, ((0, 0), (0, new_count))),
        known_weights=scale * np.hstack([detector.known_weights, texts.scale * known_texts[:, is_new]]),
        known_bias=scale
        * np.pad(
            detector.known_bias + threshold, (0, new_count), constant_values=texts.scale * NEW_CLASS_MARGIN
        ),
        unknown_weights=scale * detector.unknown_weights,
        unknown_bias=scale * detector.unknown_bias,
    )


def _assign_photos_to_components(
    head: MixtureHead, sample: FloatArray, targets: IndexArray
) -> tuple[IndexArray, IndexArray]:
    """Return some rows of `sample` that show a class, and for each an index into the classes' components."""
    is_class = head.component_labels < head.label_count - 1
    labelled_rows = np.flatnonzero(targets < head.label_count - 1)[
        : max(MAX_LABELLED_PHOTOS, 5 * head.label_count)
    ]
    rows = np.concatenate([labelled_rows, np.arange(len(targets), len(sample))[: 2 * MAX_UNLABELLED_PHOTOS]])
    logits = sample[rows] @ head.weights + head.bias
    labels = head.pool_components(logits).argmax(axis=1)
    labels[: len(labelled_rows)] = targets[labelled_rows]
    logits = np.where(head.component_labels == labels[:, None], logits, -np.inf)[:, is_class]
    kept = np.flatnonzero(labels < head.label_count - 1)[: len(labelled_rows) + MAX_UNLABELLED_PHOTOS]
    return rows[kept], logits[kept].argmax(axis=1)


def _fit_scorer(photos: FloatArray, components: IndexArray, texts: _TextWeights) -> UnknownDishDetector:
    """Return an uncalibrated detector, with a mean for each component that occurs in `components`."""
    columns, components, counts = np.unique(components, return_inverse=True, return_counts=True)
    means = _compute_means(photos, components, len(columns))
    # With one or two classes, their centre would be too near to them to measure angles from.
    centre = photos.mean(axis=0) * (1 - 1 / (1 + len(columns) ** 2))
    stride = -(-len(photos) // MAX_COVARIANCE_PHOTOS)
    axes = _compute_covariance_axes(photos[::stride] - means[components[::stride]])
    centred_means = means - centre
    cosine_weights = centred_means - centred_means @ axes @ axes.T
    norms = np.sqrt(np.maximum(np.sum(cosine_weights * centred_means, axis=1), 1e-8))
    # The mean of few photos is noisy, which lowers its cosine to every other photo of its class.
    cosine_weights *= (np.sqrt(1 + NOISE_RATIO / counts) / norms)[:, None]
    tightness = _estimate_tightness(photos - centre, components, axes, norms)
    known_texts = texts.known[:, columns]
    unknown_logits = (photos @ texts.unknown + texts.unknown_bias).max(axis=1)
    margins = np.sum(means * known_texts.T, axis=1) - np.bincount(components, unknown_logits) / counts
    return UnknownDishDetector(
        mean=centre,
        covariance_axes=axes,
        cosine_weights=cosine_weights.T,
        known_weights=texts.scale * known_texts,
        known_bias=np.asarray(-texts.scale * margins - tightness, np.float32),
        unknown_weights=texts.scale * texts.unknown,
        unknown_bias=texts.scale * texts.unknown_bias,
    )


def _estimate_tightness(
    centred: FloatArray, components: IndexArray, axes: FloatArray, mean_norms: FloatArray
) -> FloatArray:
    """Return the whitened cosine of each component's typical photo to its true mean, less the overall one.

    The square of that cosine is the mean cosine between two different photos of the component.
    """
    counts = np.bincount(components)
    squared_norms = np.vecdot(centred, centred) - np.square(centred @ axes).sum(axis=1)
    ratios = mean_norms**2 * counts**2 / np.maximum(np.bincount(components, squared_norms), 1e-8)
    cosines = np.sqrt(np.maximum(ratios - 1, 0) / np.maximum(counts - 1, 1))
    overall_cosine = np.average(cosines, weights=counts - 0.999)
    return np.asarray((cosines - overall_cosine) * (counts - 1) / (counts - 1 + TIGHTNESS_PRIOR_COUNT))


def _compute_means(photos: FloatArray, components: IndexArray, component_count: int) -> FloatArray:
    order = np.argsort(components, kind="stable")
    columns, starts, counts = np.unique(components[order], return_index=True, return_counts=True)
    means = np.zeros((component_count, photos.shape[1]), np.float32)
    for column, rows, count in zip(columns, np.split(order, starts[1:]), counts, strict=True):
        means[column] = photos[rows].sum(axis=0) / count
    return means


def _compute_covariance_axes(residuals: FloatArray) -> FloatArray:
    """Return `axes` such that the identity less `axes @ axes.T` is the shrunk inverse covariance, scaled."""
    basis = residuals[:: -(-len(residuals) // COVARIANCE_RANK)].T
    for _ in range(2):  # Subspace iteration, which avoids the full covariance matrix.
        basis = np.linalg.qr(residuals.T @ (residuals @ basis)).Q
    projections = residuals @ basis
    eigenvalues, eigenvectors = np.linalg.eigh(projections.T @ projections)
    eigenvalues = np.maximum(eigenvalues, 0)
    shrinkage = COVARIANCE_SHRINKAGE * float(np.square(residuals).sum()) / residuals.shape[1] + 1e-6
    return np.asarray(basis @ eigenvectors * np.sqrt(eigenvalues / (eigenvalues + shrinkage)))


def _group_scenes(residuals: FloatArray, components: IndexArray) -> IndexArray:
    """Return a group id for each row. Shots of one scene share one, or they would vouch for each other."""
    group_ids, directions = np.arange(len(residuals)), l2_normalise(residuals)
    for component in np.unique(components):
        rows = np.flatnonzero(components == component)
        is_linked = (directions[rows] @ directions[rows].T > MIN_SAME_SCENE_COSINE) | np.eye(
            len(rows), dtype=bool
        )
        first_links = is_linked.argmax(axis=1)
        group_ids[rows] = rows[first_links[first_links[first_links]]]
    return group_ids


def _select_distractors(prototypes: TextPrototypes, anchors: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the weights and bias of generic food and the distractors nearest to `anchors`."""
    distractors = prototypes.select_distractors()
    similarities = l2_normalise(anchors[anchors.any(axis=1)]) @ distractors.T
    deficits = (similarities.max(axis=1, keepdims=True, initial=-1) - similarities).min(axis=0)
    nearest = distractors[np.argsort(deficits, kind="stable")[:MAX_DISTRACTORS]]
    unknown = np.asarray(LOGIT_SCALE * np.vstack([prototypes.generic_food, nearest]).T, np.float32)
    return unknown, np.pad(np.array([GENERIC_FOOD_BONUS], np.float32), (0, len(nearest)))


def _fit_name_detector(
    prototypes: TextPrototypes | None, sample: FloatArray, targets: IndexArray
) -> UnknownDishDetector:
    """Return a detector that rejects a photo if a distractor clearly beats every name, if any."""
    zeros, zero = np.zeros((sample.shape[1], 1), np.float32), np.zeros(1, np.float32)
    if prototypes is None or not len(distractors := prototypes.select_distractors(include_subtypes=False)):
        return UnknownDishDetector(zeros[:, 0], zeros, zeros, zeros, zero - MEDIAN_LOG_ODDS, zeros, zero)
    subtypes = prototypes.vocabulary_dishes[list(prototypes.subtype_indices)]
    known = np.asarray(LOGIT_SCALE * np.vstack([prototypes.texts, subtypes]).T, np.float32)
    unknown = np.asarray(LOGIT_SCALE * distractors.T, np.float32)
    known_bias = np.full(known.shape[1], MIN_NAME_MARGIN, np.float32)
    for label in np.unique(targets[targets < len(prototypes.classes)]):
        examples, columns = (
            sample[np.flatnonzero(targets == label)],
            np.flatnonzero(prototypes.text_classes == label),
        )
        margins = (examples @ unknown).max(axis=1) - (examples @ known[:, columns]).max(axis=1)
        median_margin, outlier_margin = np.quantile(margins, [0.5, 0.95])
        known_bias[columns] = max(MIN_NAME_MARGIN, median_margin + NAME_MARGIN_OFFSET, outlier_margin)
    unknown_bias = np.zeros(len(distractors), np.float32)
    return UnknownDishDetector(
        zeros[:, 0], zeros, np.zeros_like(known), known, known_bias, unknown, unknown_bias
    )
