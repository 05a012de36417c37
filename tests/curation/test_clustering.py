"""Incremental spherical k-means."""

import numpy as np

from foodcurate.core.arrays import l2_normalise
from foodcurate.curation.clustering import fit_centroids, fit_novel_centroids


def test_fit_novel_centroids_new_class_gets_own_centroids():
    rng = np.random.default_rng(0)
    class_means = rng.normal(size=(11, 32))

    def sample_embeddings(class_indices):
        return l2_normalise(class_means[class_indices] + rng.normal(0, 0.4, (len(class_indices), 32)))

    centroids = fit_centroids(sample_embeddings(np.arange(4_000) % 10), 60)
    assert not len(fit_novel_centroids(sample_embeddings(np.arange(400) % 10), centroids))
    novel_centroids = fit_novel_centroids(sample_embeddings(np.minimum(np.arange(400) % 12, 10)), centroids)
    assert set((novel_centroids @ l2_normalise(class_means).T).argmax(axis=1)) == {10}
