"""Landmark t-SNE: projects embeddings to two dimensions."""

import numpy as np
from sklearn.manifold import TSNE

from foodcurate.core.arrays import FloatArray
from foodcurate.core.blas import limit_blas_threads
from foodcurate.models.neighbours import VectorRows, find_nearest_neighbours

LANDMARK_COUNT = 2_000
NEIGHBOUR_COUNT = 5
TEMPERATURE = 0.01  # In cosine similarity. Low, so that no point falls between two distant landmarks.


@limit_blas_threads()
def project_to_2d(embeddings: VectorRows) -> FloatArray:
    """Return coordinates in the unit square for `embeddings`.

    t-SNE runs on a sample of landmarks. Each other row is interpolated from its nearest landmarks.
    """
    if len(embeddings) <= NEIGHBOUR_COUNT:
        return np.repeat(np.linspace(0, 1, len(embeddings) + 2, dtype=np.float32)[1:-1, None], 2, axis=1)
    landmark_indices = np.sort(np.random.default_rng(0).permutation(len(embeddings))[:LANDMARK_COUNT])
    landmarks = np.asarray(embeddings[landmark_indices], np.float32)
    tsne = TSNE(perplexity=min(30, len(landmarks) / 4), max_iter=500, random_state=0)
    landmark_points = tsne.fit_transform(landmarks)
    similarities, neighbours = find_nearest_neighbours(embeddings, landmarks, NEIGHBOUR_COUNT)
    weights = np.exp((similarities - similarities[:, :1]) / TEMPERATURE)
    points = np.einsum(
        "nk,nkd->nd", weights / weights.sum(axis=1, keepdims=True), landmark_points[neighbours]
    )
    points[landmark_indices] = landmark_points
    return np.asarray((points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9), np.float32)
