"""Array types and float32 numerics. SciPy's general equivalents are several times slower."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating[Any]]  # float32 at run time, which NumPy's stubs do not preserve.
type IndexArray = NDArray[np.intp]

MASKED_LOGIT = -1e4  # Lower than any real logit, but finite.
_MIN_EXPONENT = -60  # Below this, exp and the products after it produce slow subnormal numbers.


def l2_normalise(vectors: NDArray[Any]) -> FloatArray:
    """Return `vectors` scaled to unit L2 norm along the last axis, as float32."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(norms, 1e-12), np.float32)


def log_sum_exp(logits: FloatArray) -> FloatArray:
    """Return the log of the sum of exponentials of each row of `logits`."""
    row_maxima = logits.max(axis=1, keepdims=True)
    exponentials = np.exp(np.maximum(logits - row_maxima, _MIN_EXPONENT))
    return np.asarray(np.log(exponentials.sum(axis=1)) + row_maxima[:, 0])


def log_softmax(logits: FloatArray) -> FloatArray:
    """Return the log probabilities for each row of `logits`."""
    return logits - log_sum_exp(logits)[:, None]


def softmax(logits: FloatArray) -> FloatArray:
    """Return the probabilities for each row of `logits`."""
    exponentials = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), _MIN_EXPONENT))
    return np.asarray(exponentials / exponentials.sum(axis=1, keepdims=True))


def get_top_k_indices(probabilities: FloatArray, k: int) -> IndexArray:
    """Return the column indices of each row's `k` largest `probabilities`, largest first, without a sort."""
    remaining_probabilities, row_indices = probabilities.copy(), np.arange(len(probabilities))
    top_indices = np.empty((len(probabilities), min(k, probabilities.shape[1])), np.intp)
    for indices_at_rank in top_indices.T:
        indices_at_rank[:] = remaining_probabilities.argmax(axis=1)
        remaining_probabilities[row_indices, indices_at_rank] = -1
    return top_indices


def redistribute_probability_mass(
    log_probabilities: FloatArray, columns: IndexArray | list[int], logits: FloatArray
) -> FloatArray:
    """Return `log_probabilities` with the total mass of `columns` divided among them by softmax(`logits`)."""
    redistributed = log_probabilities.copy()
    redistributed[:, columns] = log_softmax(logits) + log_sum_exp(log_probabilities[:, columns])[:, None]
    return redistributed


def compute_principal_axes(centred_vectors: FloatArray, axis_count: int) -> FloatArray:
    """Return an orthonormal basis, as columns, of the top `axis_count` principal axes of `centred_vectors`.

    It is approximated by subspace iteration, which is faster than a full eigendecomposition.
    """
    scatter_matrix = centred_vectors.T @ centred_vectors
    shape = (len(scatter_matrix), min(axis_count, *centred_vectors.shape))
    axes = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(3):
        axes = np.linalg.qr(scatter_matrix @ axes).Q
    return axes
