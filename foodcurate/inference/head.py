"""The classifier's head: a linear mixture on embeddings. It imports little, since `predict` needs it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray, log_softmax, log_sum_exp

if TYPE_CHECKING:
    from foodcurate.models.neighbours import VectorRows

BATCH_SIZE, MAX_UNBATCHED_ROWS = 4_096, 256


@dataclass(frozen=True)
class MixtureHead:
    """A linear classifier over mixture components. A label's logit is the log-sum-exp of its components.

    The labels are the classes, then other food. Component `i` has the label `i`, for each label; any further
    components follow. A label that cannot be predicted has the bias `MASKED_LOGIT`.
    """

    weights: FloatArray  # (embedding_dim, component_count)
    bias: FloatArray  # (component_count,)
    component_labels: IndexArray  # (component_count,)

    @property
    def label_count(self) -> int:
        """The number of classes, plus one for other food."""
        return int(self.component_labels.max()) + 1

    def pool_components(self, component_logits: FloatArray) -> FloatArray:
        """Return the logit of each label, for each row of `component_logits`."""
        logits = component_logits[:, : self.label_count].copy()
        for label in np.unique(self.component_labels[self.label_count :]):
            logits[:, label] = log_sum_exp(
                component_logits[:, np.flatnonzero(self.component_labels == label)]
            )
        return logits

    def predict_log_probabilities(self, embeddings: VectorRows) -> FloatArray:
        """Return a row of log probabilities over the labels for each of `embeddings` (unit vectors)."""
        return apply_in_batches(
            lambda batch: log_softmax(self.pool_components(batch @ self.weights + self.bias)), embeddings
        )


def apply_in_batches(function: Callable[[FloatArray], FloatArray], embeddings: VectorRows) -> FloatArray:
    """Return the concatenated results of `function` on float32 batches of `embeddings`."""
    if len(embeddings) <= MAX_UNBATCHED_ROWS:  # So few rows are not worth importing SciPy and FAISS.
        return function(np.asarray(embeddings[:], np.float32))
    from foodcurate.core.blas import limit_blas_threads
    from foodcurate.models.neighbours import to_float32

    with limit_blas_threads():
        starts = range(0, len(embeddings), BATCH_SIZE)
        return np.concatenate(
            [function(to_float32(embeddings[start : start + BATCH_SIZE])) for start in starts]
        )
