"""Stratified cross-validation folds that keep each group of related photos together."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from foodcurate.core.arrays import IndexArray
from foodcurate.storage import splits
from foodcurate.storage.workspace import Workspace


def load_group_ids(workspace: Workspace, photo_count: int) -> IndexArray:
    """Return a group id for each photo index below `photo_count`. The photos of a group share a split."""
    with workspace.read() as catalog:
        edges = splits.load_split_constraints(catalog, photo_count)
    node_count = max(photo_count, edges.max(initial=0) + 1)
    graph = coo_array((np.ones(len(edges), bool), edges.T), (node_count, node_count))
    return np.asarray(connected_components(graph, directed=False)[1][:photo_count], np.intp)


def assign_folds(targets: IndexArray, group_ids: IndexArray, fold_count: int) -> IndexArray:
    """Return a fold index for each row, such that rows with equal `group_ids` share a fold.

    The groups of each class in `targets` are assigned round-robin, the largest first. A group counts for the
    class of its first row. scikit-learn's `StratifiedGroupKFold` takes minutes for 100,000 groups.
    """
    _, first_rows, group_indices, group_sizes = np.unique(
        group_ids, return_index=True, return_inverse=True, return_counts=True
    )
    group_order = np.lexsort((first_rows, -group_sizes, targets[first_rows]))
    group_folds = np.empty(len(first_rows), np.intp)
    group_folds[group_order] = np.arange(len(first_rows)) % fold_count
    return group_folds[group_indices]
