"""The suggester: a linear head fitted on class names, labels and the unlabelled pool, on arrays only."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import MASKED_LOGIT, FloatArray, IndexArray, softmax
from foodcurate.core.blas import limit_blas_threads
from foodcurate.inference import pseudo_labels
from foodcurate.inference.adaptation import GaussianMixtureFit, fit_gaussian_mixture, restrict_to_targets
from foodcurate.inference.class_names import find_unknown_names
from foodcurate.inference.detector_fitting import fit_unknown_dish_detector
from foodcurate.inference.head import MixtureHead
from foodcurate.inference.neighbour_graph import build_neighbour_graph, fit_projection
from foodcurate.inference.out_of_distribution import UnknownDishDetector
from foodcurate.inference.prior import build_uniform_prior, fit_text_prior
from foodcurate.inference.residual_head import fit_residual_head
from foodcurate.models.neighbours import VectorRows, to_float32
from foodcurate.models.text_prototypes import TextPrototypes

# Enough samples to estimate each class mean, and they bound the fitting time in a project of any size.
MAX_UNLABELLED_SAMPLES, MAX_LABELLED_SAMPLES, MAX_LABELLED_NODES = 3_000, 6_000, 1_000
GRAPH_PRIOR_WEIGHT = 0.5  # Of the graph's evidence during EM, when the Gaussians repeat much of it.
# The weights of names and of Gaussian log likelihoods in the head, at a name reliability of 1.
TEXT_WEIGHT, LIKELIHOOD_WEIGHT = 0.72, 0.16
ZERO_SHOT_TEXT_WEIGHT = 0.87
TEXT_DEFICIT_CORRECTION = 0.8  # The fraction that is made up of a name's mean deficit on its own photos.


class Suggester:
    """A semi-supervised linear classifier on frozen embeddings. Its labels are the classes, then other food.

    Without text prototypes it predicts only labelled classes, and `is_ready` once there are two.
    """

    @limit_blas_threads()
    def __init__(
        self,
        label_count: int,
        prototypes: TextPrototypes | None,
        embeddings: NDArray[Any],
        labelled_indices: IndexArray,
        targets: IndexArray,
        unlabelled_indices: IndexArray,
    ) -> None:
        """Fit on the rows `labelled_indices` and `unlabelled_indices` of `embeddings`, both shuffled."""
        balanced_order = np.argsort(_rank_within_class(targets), kind="stable")[:MAX_LABELLED_SAMPLES]
        targets = targets[balanced_order]
        rows = np.concatenate([labelled_indices[balanced_order], unlabelled_indices[:MAX_UNLABELLED_SAMPLES]])
        embedding_dim = prototypes.classes.shape[1] if prototypes else embeddings.shape[1]
        sample = to_float32(embeddings[rows]) if len(rows) else np.empty((0, embedding_dim), np.float32)
        self._prototypes, self._sample, self._targets = prototypes, sample, targets
        self.is_ready = prototypes is not None or len(np.unique(targets)) > 1
        if prototypes:
            prior, prior_logits = fit_text_prior(prototypes, sample, targets)
        else:
            prior, prior_logits = build_uniform_prior(label_count, sample, targets)
        self._prior = prior
        if len(sample) > 1 and self.is_ready:
            head = _fit_head(prior, prior_logits, sample, targets)
        else:
            head = replace(
                prior, weights=ZERO_SHOT_TEXT_WEIGHT * prior.weights, bias=ZERO_SHOT_TEXT_WEIGHT * prior.bias
            )
        if not prototypes:
            head.bias[~np.isin(head.component_labels, targets)] = MASKED_LOGIT
        self.head = head

    @cached_property
    def detector(self) -> UnknownDishDetector:
        """The out-of-distribution detector for the same photos. It is fitted on first use."""
        return fit_unknown_dish_detector(
            self.head, self._prior, self._prototypes, self._sample, self._targets
        )

    def predict_log_probabilities(self, embeddings: VectorRows) -> FloatArray:
        """Return the head's log probabilities over the labels, for each of `embeddings`."""
        return self.head.predict_log_probabilities(embeddings)

    def find_unknown_names(self) -> IndexArray:
        """Return the indices of the classes whose names, aliases and descriptions all seem unknown."""
        if not self._prototypes:
            return np.empty(0, np.intp)
        return find_unknown_names(self._prototypes, self._sample, self._targets)


def _fit_head(
    prior: MixtureHead, prior_logits: FloatArray, sample: FloatArray, targets: IndexArray
) -> MixtureHead:
    """Return the sum of the `prior`, a Gaussian mixture of `sample`, and a residual head on `targets`.

    The head's components are those of the prior that belong to classes, in the same order, with the clusters
    of other food in place of generic food and the distractors.
    """
    mean, pca_basis = fit_projection(sample)
    features = (sample - mean) @ pca_basis
    label_logits = prior.pool_components(prior_logits)
    reliability = pseudo_labels.estimate_name_reliability(label_logits[:, :-1])
    name_evidence = pseudo_labels.compute_name_evidence(label_logits, targets, reliability)
    mixture, text_columns = _fit_mixture(prior, prior_logits, name_evidence, features, targets)
    component_labels, text_logits = prior.component_labels[text_columns], prior_logits[:, text_columns]

    responsibilities = mixture.responsibilities
    deficits = (responsibilities * (text_logits.max(axis=1, keepdims=True) - text_logits)).sum(axis=0)
    text_bias = TEXT_DEFICIT_CORRECTION * deficits / (responsibilities.sum(axis=0) + 1)
    text_weight, likelihood_weight = TEXT_WEIGHT * reliability**0.5, LIKELIHOOD_WEIGHT / reliability**0.5
    feature_weights = likelihood_weight * mixture.weights
    bias = text_weight * text_bias + likelihood_weight * mixture.bias
    head = MixtureHead(feature_weights, bias, component_labels)
    if len(targets):
        # Whitening by the within-class covariance emphasises the directions that separate classes.
        whitened_features = features @ mixture.whitening
        scale = np.linalg.norm(features) / max(float(np.linalg.norm(whitened_features)), 1e-6)
        base_logits = head.pool_components(text_weight * text_logits + features @ feature_weights + bias)
        residual_weights = fit_residual_head(scale * whitened_features, base_logits, targets)
        feature_weights = (
            feature_weights + (scale * mixture.whitening @ residual_weights)[:, component_labels]
        )
    weights = pca_basis @ feature_weights
    return replace(
        head,
        weights=text_weight * prior.weights[:, text_columns] + weights,
        bias=text_weight * prior.bias[text_columns] + bias - mean @ weights,
    )


def _fit_mixture(
    prior: MixtureHead,
    prior_logits: FloatArray,
    name_evidence: FloatArray,
    features: FloatArray,
    targets: IndexArray,
) -> tuple[GaussianMixtureFit, IndexArray]:
    """Return the Gaussian mixture of `features`, and the component of `prior` that names each of its own."""
    other_food, text_labels = prior.label_count - 1, prior.component_labels
    graph_evidence, smoothed_features = np.zeros_like(name_evidence), features.copy()
    if len(features) > len(targets):
        node_targets = targets[: max(MAX_LABELLED_NODES, 2 * prior.label_count)]
        nodes = np.r_[: len(node_targets), len(targets) : len(features)]
        graph = build_neighbour_graph(features[nodes])
        graph_evidence[nodes] = pseudo_labels.compute_graph_evidence(graph, node_targets, prior.label_count)
        smoothed_features[nodes] = graph.diffuse(graph.features)
    labels = np.arange(prior.label_count)
    probabilities = softmax(restrict_to_targets(name_evidence + graph_evidence, labels, targets))

    # A class is divided among its texts, and other food among clusters that each take the best distractor.
    class_columns, other_columns = (
        np.flatnonzero(text_labels < other_food),
        np.flatnonzero(text_labels == other_food),
    )
    class_labels = text_labels[class_columns]
    text_fractions = np.exp(
        prior_logits[:, class_columns] - prior.pool_components(prior_logits)[:, class_labels]
    )
    clusters = pseudo_labels.cluster_other_food(smoothed_features, probabilities[:, -1])
    labels = np.pad(class_labels, (0, clusters.shape[1]), constant_values=other_food)
    order = np.insert(np.delete(np.arange(len(labels)), len(class_labels)), other_food, len(class_labels))
    labels = labels[order]
    responsibilities = np.hstack([text_fractions, clusters])[:, order] * probabilities[:, labels]
    evidence = (name_evidence + GRAPH_PRIOR_WEIGHT * graph_evidence)[:, labels]
    mixture = fit_gaussian_mixture(features, responsibilities, evidence, labels, targets)
    cluster_scores = mixture.responsibilities[:, labels == other_food].T @ prior_logits[:, other_columns]
    return mixture, np.concatenate([class_columns, other_columns[cluster_scores.argmax(axis=1)]])[order]


def _rank_within_class(targets: IndexArray) -> IndexArray:
    """Return, for each of `targets`, the number of earlier entries with the same value."""
    order = np.argsort(targets, kind="stable")
    ranks = np.empty_like(targets)
    ranks[order] = np.arange(len(targets)) - np.searchsorted(targets[order], targets[order])
    return ranks
