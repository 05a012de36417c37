"""Uncertainty herding (Bae, Sutherland and Oliveira, 2025): greedy uncertainty-weighted kernel coverage."""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import FloatArray, IndexArray, l2_normalise
from foodcurate.core.blas import limit_blas_threads
from foodcurate.inference.neighbour_graph import build_neighbour_graph, fit_projection
from foodcurate.models.neighbours import to_float32

MAX_CANDIDATES = 1_500  # The kernel matrix is quadratic in this.
MAX_LABELLED_SAMPLES = 1_000
MAX_GREEDY_STEPS = 300  # Further photos are ranked by uncertainty alone.
KERNEL_EXPONENT = 2
MOST_UNCERTAIN_FRACTION = 0.5  # Of the candidates in a large pool.


@limit_blas_threads()
def select_by_uncertainty_herding(
    embeddings: NDArray[Any], uncertainty: FloatArray, labelled_embeddings: NDArray[Any], count: int
) -> IndexArray:
    """Return the indices of `count` rows of `embeddings`, in labelling order.

    Each step adds the row that most increases coverage, weighted by `uncertainty`, beyond the coverage of
    `labelled_embeddings` and earlier steps. Similarity is measured after smoothing on the neighbour graph, so
    one photo covers its cluster.
    """
    uncertainty_order = np.argsort(-uncertainty, kind="stable")
    candidates, weights = _sample_candidates(uncertainty, uncertainty_order)
    if len(candidates) < 2:
        return candidates[:count]
    stride = max(1, -(-len(labelled_embeddings) // MAX_LABELLED_SAMPLES))
    nodes = to_float32(np.vstack([embeddings[candidates], labelled_embeddings[::stride]]))
    mean, pca_basis = fit_projection(nodes)
    graph = build_neighbour_graph((nodes - mean) @ pca_basis)
    features = l2_normalise(graph.diffuse(graph.features))
    kernel = np.maximum(features @ features[: len(candidates)].T, 0) ** KERNEL_EXPONENT
    coverage = kernel[len(candidates) :].max(axis=0, initial=0)
    steps = maximise_coverage(kernel[: len(candidates)], weights, coverage, min(count, MAX_GREEDY_STEPS))
    selected = candidates[steps]
    return np.concatenate([selected, uncertainty_order[~np.isin(uncertainty_order, selected)]])[:count]


def _sample_candidates(uncertainty: FloatArray, order: IndexArray) -> tuple[IndexArray, FloatArray]:
    """Return the most uncertain rows by `order` and a regular sample of the others, with importance weights.

    The most uncertain rows alone lie between clusters, and would not show where the clusters are.
    """
    top_count = round(MOST_UNCERTAIN_FRACTION * MAX_CANDIDATES)
    stride = max(1, (len(order) - top_count) / max(1, MAX_CANDIDATES - top_count))
    positions = np.r_[: min(top_count, len(order)), np.arange(top_count, len(order) - 0.5, stride)].astype(
        np.intp
    )
    weights = uncertainty[order[positions]] * np.where(positions < top_count, 1, stride)
    return order[positions], weights.astype(np.float32)


def maximise_coverage(
    kernel: FloatArray, weights: FloatArray, coverage: FloatArray, count: int
) -> IndexArray:
    """Return up to `count` rows of `kernel`, each the one that most raises the weighted sum of `coverage`.

    A row's gain can only fall, so it is recomputed only when it reaches the top of the heap.
    """
    heap = list(zip((-np.maximum(kernel - coverage, 0) @ weights).tolist(), range(len(kernel)), strict=True))
    heapq.heapify(heap)
    selected: list[int] = []
    while heap and len(selected) < count:
        _, row = heapq.heappop(heap)
        negative_gain = -float(np.maximum(kernel[row] - coverage, 0) @ weights)
        if heap and negative_gain > heap[0][0]:
            heapq.heappush(heap, (negative_gain, row))
        else:
            selected.append(row)
            coverage = np.maximum(coverage, kernel[row])
    return np.array(selected, np.intp)
