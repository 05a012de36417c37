"""A residual linear head: L2-regularised softmax regression on top of fixed logits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from foodcurate.core.arrays import MASKED_LOGIT, FloatArray, IndexArray, softmax

L2_PENALTY = 0.05
MAX_ITERATIONS = 20
MAX_EXAMPLES = 2_000  # Those with the lowest loss add almost no gradient, so they are dropped first.
MAX_UNLABELLED_SAMPLES, UNLABELLED_SAMPLE_WEIGHT = 500, 0.05
MAX_IGNORED_UNSEEN_MASS = 0.2  # The mean probability that a label's examples give to classes with none.


def fit_residual_head(features: FloatArray, base_logits: FloatArray, targets: IndexArray) -> FloatArray:
    """Return the weights that minimise the cross-entropy of `base_logits + features @ weights`, by L-BFGS.

    `targets` labels the first rows. Some of the others keep their present probabilities as soft targets.
    A class with no example competes only with labels whose examples it often claims, and takes the weights of
    the other labels that it resembles. Otherwise the head would learn that it never occurs.
    """
    labelled_count, label_count = len(targets), base_logits.shape[1]
    seen_labels, example_counts = np.unique(targets, return_counts=True)
    probabilities = softmax(base_logits[: labelled_count + MAX_UNLABELLED_SAMPLES])
    hard_examples = np.argsort(probabilities[np.arange(labelled_count), targets], kind="stable")[
        :MAX_EXAMPLES
    ]
    seen_probabilities = softmax(base_logits[: len(probabilities), seen_labels])
    rows = np.concatenate([hard_examples, np.arange(labelled_count, len(probabilities))])
    features, base_logits, soft_targets = features[rows], base_logits[rows], probabilities[rows]
    unseen_classes = np.setdiff1d(np.arange(label_count - 1), seen_labels)
    unseen_masses = np.bincount(targets, probabilities[:labelled_count, unseen_classes].sum(axis=1))
    ignores_unseen = unseen_masses < MAX_IGNORED_UNSEEN_MASS * np.bincount(targets)
    base_logits[np.ix_(np.flatnonzero(ignores_unseen[targets[hard_examples]]), unseen_classes)] = MASKED_LOGIT
    soft_targets[: len(hard_examples)] = np.arange(label_count) == targets[hard_examples, None]
    # Annotators confirm one class per page, so label frequencies are a poor estimate of class priors.
    label_weights = np.sqrt(example_counts.mean() / np.bincount(targets)[targets[hard_examples]])
    sample_weights = np.full((len(rows), 1), UNLABELLED_SAMPLE_WEIGHT, np.float32)
    sample_weights[: len(hard_examples), 0] = label_weights
    weighted_targets = soft_targets * sample_weights
    weights = np.zeros((features.shape[1], label_count), np.float32)

    def compute_loss_and_gradient(parameters: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        weights[:, seen_labels] = parameters.reshape(len(weights), -1)
        logits = base_logits + features @ weights
        predictions = softmax(logits)
        log_normalisers = logits.max(axis=1) - np.log(predictions.max(axis=1))
        cross_entropy = np.sum(weighted_targets * (log_normalisers[:, None] - logits), dtype=np.float64)
        gradient = (features.T @ (predictions * sample_weights - weighted_targets))[:, seen_labels].ravel()
        penalty = L2_PENALTY / 2 * np.square(parameters).sum()
        return float(cross_entropy + penalty), gradient + L2_PENALTY * parameters

    result = minimize(
        compute_loss_and_gradient,
        np.zeros(len(weights) * len(seen_labels)),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": MAX_ITERATIONS, "maxcor": 5},
    )
    weights[:, seen_labels] = result.x.reshape(len(weights), -1)
    affinities = seen_probabilities.T @ probabilities[:, unseen_classes]
    affinities *= ignores_unseen[seen_labels, None] / (affinities.sum(axis=0) + 1e-12)
    weights[:, unseen_classes] = weights[:, seen_labels] @ affinities
    return weights
