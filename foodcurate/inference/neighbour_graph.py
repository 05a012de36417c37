"""A nearest-neighbour graph of photos, and diffusion over it (Zhou et al., 2004)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from foodcurate.core.arrays import FloatArray, IndexArray, compute_principal_axes, l2_normalise
from foodcurate.inference.adaptation import FEATURE_DIM, compute_whitening
from foodcurate.models.neighbours import find_nearest_neighbours

NEIGHBOUR_COUNT = 7
EDGE_WEIGHT_EXPONENT = 6  # Of the cosine similarity.
MAX_PCA_SAMPLES, MAX_METRIC_SAMPLES = 2_000, 1_000
DIFFUSION_STEPS, DIFFUSION_RATE = 8, 0.8


@dataclass(frozen=True)
class NeighbourGraph:
    """Unit feature vectors, and the symmetrically normalised adjacency matrix of their rows."""

    features: FloatArray
    adjacency: csr_array

    def diffuse(self, values: FloatArray) -> FloatArray:
        """Return `values`, which has a row for each node, smoothed along the edges."""
        smoothed, restart = values, (1 - DIFFUSION_RATE) * values
        for _ in range(DIFFUSION_STEPS):
            smoothed = DIFFUSION_RATE * (self.adjacency @ smoothed) + restart
        return smoothed


def fit_projection(embeddings: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean of `embeddings`, and their first `FEATURE_DIM` principal axes as columns."""
    mean, stride = embeddings.mean(axis=0), -(-len(embeddings) // MAX_PCA_SAMPLES)
    return mean, compute_principal_axes(embeddings[::stride] - mean, FEATURE_DIM)


def build_neighbour_graph(features: FloatArray) -> NeighbourGraph:
    """Return the graph of the centred `features`.

    Neighbours mostly show the same dish, so the directions in which they differ are whitened away first.
    """
    node_count, unit_features = len(features), l2_normalise(features)
    if node_count <= NEIGHBOUR_COUNT:
        return NeighbourGraph(unit_features, csr_array((node_count, node_count), dtype=np.float32))
    query_rows = np.arange(0, node_count, -(-node_count // MAX_METRIC_SAMPLES))
    edges = _find_edges(unit_features, query_rows)
    residuals = features[query_rows] - edges @ features / edges.sum(axis=1)[:, None]
    unit_features = l2_normalise(features @ compute_whitening(residuals.T @ residuals))
    edges = _find_edges(unit_features, np.arange(node_count))
    # A one-way edge has a quarter of the weight: it often leads from a rare dish to a common one.
    edges = (edges + edges.T) / 4 + edges.minimum(edges.T) / 2
    scaling = diags_array((edges.sum(axis=1) + 1e-6) ** -0.5)
    return NeighbourGraph(unit_features, csr_array(scaling @ edges @ scaling, dtype=np.float32))


def _find_edges(unit_features: FloatArray, query_rows: IndexArray) -> csr_array:
    """Return a row of edge weights for each of `query_rows`. A row's first match is itself, or a copy."""
    similarities, indices = find_nearest_neighbours(
        unit_features[query_rows], unit_features, NEIGHBOUR_COUNT + 1
    )
    weights = np.maximum(similarities[:, 1:], 1e-2) ** EDGE_WEIGHT_EXPONENT
    row_starts = np.arange(0, weights.size + 1, NEIGHBOUR_COUNT)
    shape = len(query_rows), len(unit_features)
    return csr_array((weights.ravel(), indices[:, 1:].ravel(), row_starts), shape)
