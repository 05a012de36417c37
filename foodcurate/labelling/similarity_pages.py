"""Grouping of similar photos into pages by hierarchical clustering, without labels or suggestions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree

from foodcurate.core.arrays import compute_principal_axes, l2_normalise
from foodcurate.core.blas import limit_blas_threads

PCA_COMPONENT_COUNT = 24


@limit_blas_threads()
def paginate_by_similarity(embeddings: NDArray[Any], page_size: int) -> list[list[int]]:
    """Partition the row indices of `embeddings` into shuffled pages of at most `page_size`.

    Similar rows are adjacent within a page.
    """
    if len(embeddings) < 3:
        return [list(range(len(embeddings)))]
    centred = np.asarray(embeddings, np.float32) - np.mean(embeddings, axis=0, dtype=np.float32)
    features = l2_normalise(centred @ compute_principal_axes(centred, PCA_COMPONENT_COUNT))
    pages: list[list[int]] = [[]]
    node_stack: list[ClusterNode] = [to_tree(linkage(features, "ward"))]
    while node_stack:
        node = node_stack.pop()
        if node.count > page_size:
            node_stack += [node.right, node.left]
        elif len(pages[-1]) + node.count <= page_size:
            pages[-1] += node.pre_order()
        else:
            pages.append(node.pre_order())
    # Shuffling gives every photo the same probability of a label, wherever the annotator stops.
    return [pages[index] for index in np.random.default_rng(len(embeddings)).permutation(len(pages))]
