"""Semi-supervised EM on a Gaussian mixture whose components share one covariance."""

from dataclasses import dataclass

import numpy as np

from foodcurate.core.arrays import MASKED_LOGIT, FloatArray, IndexArray, softmax

FEATURE_DIM = 128
EM_ITERATIONS = 2
# Tempers the Gaussian log likelihoods, which treat each of many dimensions as independent evidence.
LIKELIHOOD_WEIGHT = 0.15
LABELLED_SAMPLE_WEIGHT = 4.5  # An unlabelled photo has the weight 1.
MEAN_PRIOR_COUNT = 2.0  # A mean is shrunk as if it had this many more photos at the origin.
# Few photos underestimate the variance within a class, down to 0 for one photo a class.
MIN_WITHIN_VARIANCE_FRACTION = 0.3


@dataclass(frozen=True)
class GaussianMixtureFit:
    """A mixture whose log likelihoods are `features @ weights + bias`, up to a constant for each row."""

    weights: FloatArray  # (feature_count, component_count)
    bias: FloatArray
    whitening: FloatArray  # (feature_count, feature_count)
    responsibilities: FloatArray  # (sample_count, component_count), times each sample's weight.


def fit_gaussian_mixture(
    features: FloatArray,
    responsibilities: FloatArray,
    prior_logits: FloatArray,
    component_labels: IndexArray,
    targets: IndexArray,
) -> GaussianMixtureFit:
    """Fit the mixture to the centred `features`, from the initial `responsibilities` of its components.

    `prior_logits` is the other evidence about each row. `targets` labels the first rows, and restricts each
    of them to the components of its label.
    """
    sample_weights = np.ones((len(features), 1), np.float32)
    sample_weights[: len(targets)] = LABELLED_SAMPLE_WEIGHT
    prior_logits = restrict_to_targets(prior_logits, component_labels, targets)
    total_covariance = (features * sample_weights).T @ features / sample_weights.sum()
    min_variance = MIN_WITHIN_VARIANCE_FRACTION * float(np.trace(total_covariance))
    for iteration in range(EM_ITERATIONS + 1):
        weighted = responsibilities * sample_weights
        counts = weighted.sum(axis=0) + 0.01
        means = features.T @ weighted / counts
        covariance = total_covariance - (means * counts) @ means.T / counts.sum()
        whitening = compute_whitening(covariance, min_variance)
        whitened_means = whitening.T @ means
        if iteration < EM_ITERATIONS:
            noise_variance = float(np.sum(covariance * (whitening @ whitening.T)))
            log_likelihoods = _compute_leave_one_out_likelihoods(
                features @ whitening, whitened_means, weighted, counts, noise_variance
            )
            responsibilities = softmax(prior_logits + LIKELIHOOD_WEIGHT * log_likelihoods)
    effective_counts = np.maximum(counts**2 / (np.square(weighted).sum(axis=0) + 1e-4), 1)
    whitened_means *= effective_counts / (effective_counts + MEAN_PRIOR_COUNT)
    bias = -0.5 * np.square(whitened_means).sum(axis=0)
    return GaussianMixtureFit(whitening @ whitened_means, bias, whitening, weighted)


def compute_whitening(covariance: FloatArray, min_variance: float = 0) -> FloatArray:
    """Return the matrix that whitens `covariance`, after shrinkage towards a multiple of the identity.

    The shrinkage assumes a total variance of at least `min_variance`.
    """
    shrinkage = max(float(np.trace(covariance)), min_variance, 1e-3) / FEATURE_DIM
    shrunk_covariance = covariance + shrinkage * np.eye(len(covariance), dtype=np.float32)
    return np.linalg.inv(np.linalg.cholesky(shrunk_covariance)).T


def restrict_to_targets(logits: FloatArray, column_labels: IndexArray, targets: IndexArray) -> FloatArray:
    """Return `logits` in which each of the first rows allows only the columns of its label in `targets`."""
    restricted = logits.copy()
    restricted[: len(targets)][column_labels != targets[:, None]] = MASKED_LOGIT
    return restricted


def _compute_leave_one_out_likelihoods(
    features: FloatArray, means: FloatArray, weighted: FloatArray, counts: FloatArray, noise_variance: float
) -> FloatArray:
    """Return each row's log likelihood under `means` from which its own contribution is removed.

    Otherwise a photo would confirm its initial assignment. The last term cancels the sampling noise in the
    squared norm of a mean, which would count against small classes.
    """
    products, squared_norms = features @ means, np.square(features).sum(axis=1, keepdims=True)
    inverse_counts = 1 / (counts + 0.5 - weighted)
    feature_terms = counts * products - weighted * squared_norms
    mean_terms = counts**2 * np.square(means).sum(axis=0) - weighted * (counts * products + feature_terms)
    return np.asarray(inverse_counts * (feature_terms - 0.5 * (inverse_counts * mean_terms - noise_variance)))
