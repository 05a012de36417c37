"""Synthetic embeddings in orthogonal clusters."""

import numpy as np

from foodcurate.core.arrays import l2_normalise

CENTROIDS = np.eye(8, 32, dtype=np.float32)


def sample_embeddings(cluster_ids, seed=0):
    """Return a unit vector near the centroid of each of `cluster_ids`."""
    noise = np.random.default_rng(seed).normal(0, 0.05, (len(cluster_ids), 32))
    return l2_normalise(CENTROIDS[cluster_ids] + noise)
