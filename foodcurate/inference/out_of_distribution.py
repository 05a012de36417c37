"""Out-of-distribution detection: whether a photo shows a dish outside the class list.

The head learns other food from the project's photos, which may contain none. A photo given to `predict` can
show anything, so it needs this separate test. detector_fitting.py fits it.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foodcurate.core.arrays import FloatArray, log_softmax, log_sum_exp
from foodcurate.inference.head import apply_in_batches

if TYPE_CHECKING:
    from foodcurate.models.neighbours import VectorRows

MIN_SQUARED_NORM = 1e-8


@dataclass(frozen=True)
class UnknownDishDetector:
    """Scores a photo by its best match among unknown dishes, less its best match among the classes.

    A match with a class is a whitened cosine to its mean, plus a linear term for its names. The covariance is
    a multiple of the identity plus a low-rank term, so whitening needs only `covariance_axes`.
    Every dimension of every array is at least 1.
    """

    mean: FloatArray  # (embedding_dim,)
    covariance_axes: FloatArray  # (embedding_dim, rank)
    cosine_weights: FloatArray  # (embedding_dim, known_count)
    known_weights: FloatArray  # (embedding_dim, known_count)
    known_bias: FloatArray  # (known_count,)
    unknown_weights: FloatArray  # (embedding_dim, unknown_count)
    unknown_bias: FloatArray  # (unknown_count,)

    def compute_log_odds(self, embeddings: VectorRows) -> FloatArray:
        """Return, for each of `embeddings`, the log odds that it shows none of the classes."""
        return apply_in_batches(self._compute_batch_log_odds, embeddings)

    def _compute_batch_log_odds(self, batch: FloatArray) -> FloatArray:
        centred = batch - self.mean
        squared_norms = np.vecdot(centred, centred) - np.square(centred @ self.covariance_axes).sum(axis=1)
        norms = np.sqrt(np.maximum(squared_norms, MIN_SQUARED_NORM))[:, None]
        known = centred @ self.cosine_weights / norms + batch @ self.known_weights + self.known_bias
        unknown = batch @ self.unknown_weights + self.unknown_bias
        return np.asarray(unknown.max(axis=1) - known.max(axis=1), np.float32)


def reject_unknown_dishes(log_probabilities: FloatArray, log_odds: FloatArray) -> FloatArray:
    """Return `log_probabilities` in which other food, the last label, has at least any positive `log_odds`.

    The classes keep their order, and rows whose `log_odds` are not positive are unchanged.
    """
    logits = log_probabilities.copy()
    raised_logits = np.maximum(logits[:, -1], log_sum_exp(logits[:, :-1]) + log_odds)
    logits[:, -1] = np.where(log_odds > 0, raised_logits, logits[:, -1])
    return log_softmax(logits)
