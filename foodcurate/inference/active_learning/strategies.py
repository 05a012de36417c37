"""Sampling strategies for active learning, and their registry.

To add one, write a `SamplingStrategy` function and add it to `SAMPLING_STRATEGIES`. `foodcurate simulate`
then reports its learning curve, and the contract test in tests/inference/test_active_learning.py covers it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.inference.active_learning.herding import select_by_uncertainty_herding

MAX_POOL_SIZE = 12_000  # Callers subsample a larger pool, which gives equally good selections.
UNSEEN_CLASS_FRACTION = 0.25  # Of a batch, reserved for classes that have no labelled example.
MIN_UNSEEN_CLASS_PROBABILITY = 0.05


@dataclass(frozen=True)
class SamplingPool:
    """The unlabelled photos to select from, and the labelled set. Embeddings are L2-normalised."""

    embeddings: NDArray[Any]  # (pool_size, embedding_dim)
    probabilities: FloatArray  # (pool_size, label_count). The last label is other food.
    labelled_embeddings: NDArray[Any]
    labelled_targets: IndexArray
    class_weights: FloatArray | None = None  # For each label, from `compute_class_weight`.


# Given a pool and a count, returns that many distinct row indices (all, if there are fewer), best first.
type SamplingStrategy = Callable[[SamplingPool, int], IndexArray]


def sample_by_herding(pool: SamplingPool, count: int) -> IndexArray:
    """Return the most probable photo of some classes with no example, then photos by uncertainty herding."""
    need = 1 if pool.class_weights is None else pool.probabilities @ pool.class_weights
    uncertainty = (1 - _compute_margins(pool.probabilities)) * need
    herded = select_by_uncertainty_herding(pool.embeddings, uncertainty, pool.labelled_embeddings, count)
    if not len(pool.labelled_targets):
        return herded
    unseen_class_examples = _find_unseen_class_examples(pool, round(UNSEEN_CLASS_FRACTION * count))
    return np.array(list(dict.fromkeys([*unseen_class_examples, *herded]))[:count], np.intp)


def sample_by_margin(pool: SamplingPool, count: int) -> IndexArray:
    """Return the photos with the smallest margin between their two most probable labels."""
    return np.argsort(_compute_margins(pool.probabilities), kind="stable")[:count]


def sample_at_random(pool: SamplingPool, count: int) -> IndexArray:
    """Return the first `count` photos: a uniform random sample, provided that `pool` is shuffled."""
    return np.arange(min(count, len(pool.embeddings)))


# `foodcurate simulate` runs each entry with the suggester. `foodcurate next` and the app use "queue".
SAMPLING_STRATEGIES: dict[str, SamplingStrategy] = {
    "queue": sample_by_herding,
    "random": sample_at_random,
}


def _compute_margins(probabilities: FloatArray) -> FloatArray:
    second_highest, highest = np.partition(probabilities, -2, axis=1)[:, -2:].T
    return np.asarray(highest - second_highest)


def _find_unseen_class_examples(pool: SamplingPool, count: int) -> IndexArray:
    """Return the most probable photo of each of up to `count` classes that have no labelled example."""
    unseen_classes = np.setdiff1d(np.arange(pool.probabilities.shape[1] - 1), pool.labelled_targets)
    probabilities = pool.probabilities[:, unseen_classes]
    # Rarest first, since herding favours dense regions and reaches rare classes last.
    columns = [
        column
        for column in np.argsort(probabilities.sum(axis=0))
        if probabilities[:, column].max() > MIN_UNSEEN_CLASS_PROBABILITY
    ]
    return np.asarray(probabilities[:, columns[:count]].argmax(axis=0))
