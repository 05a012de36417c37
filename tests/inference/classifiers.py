"""Classifiers with random weights, for tests on arrays."""

from dataclasses import replace

import numpy as np

from foodcurate.core.arrays import l2_normalise
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.curation.junk_prompts import JunkPrompts
from foodcurate.inference.classifier import Classifier
from foodcurate.inference.head import MixtureHead
from foodcurate.inference.out_of_distribution import UnknownDishDetector

EMBEDDING_DIM = 12


def create_random_classifier(**changes):
    """Return a classifier of "a", "b" and "c", which gives random unit vectors each of its labels."""
    rng = np.random.default_rng(0)

    def sample(*shape, scale=1.0):
        return rng.normal(0, scale, shape).astype(np.float32)

    head = MixtureHead(sample(EMBEDDING_DIM, 6, scale=3), sample(6, scale=0.3), np.array([0, 1, 2, 3, 3, 1]))
    detector = UnknownDishDetector(
        sample(EMBEDDING_DIM, scale=0.1),
        sample(EMBEDDING_DIM, 2, scale=0.1),
        *(sample(EMBEDDING_DIM, 3) for _ in range(2)),
        sample(3, scale=0.1),
        sample(EMBEDDING_DIM, 2),
        sample(2, scale=0.1),
    )
    prompts = JunkPrompts(*(0.1 * l2_normalise(sample(count, EMBEDDING_DIM)) for count in (1, 1, 1, 9, 9, 1)))
    classifier = Classifier(
        "embedder", DEFAULT_EMBEDDER, None, [1, 2, 3], ["a", "b", "c"], 100, [], head, detector, prompts
    )
    return replace(classifier, **changes)


def sample_unit_vectors(count):
    return l2_normalise(np.random.default_rng(1).normal(size=(count, EMBEDDING_DIM)))
