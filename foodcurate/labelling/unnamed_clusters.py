"""Clusters for a person to name, in place of class names that the embedder does not know."""

from dataclasses import dataclass

import numpy as np

from foodcurate.core.arrays import l2_normalise
from foodcurate.inference.embedding_dataset import load_embedding_dataset
from foodcurate.inference.unknown_names import SUFFICIENT_EXAMPLE_COUNT
from foodcurate.models.neighbours import to_float32
from foodcurate.storage import pending_tasks, photos, pipeline_state
from foodcurate.storage.workspace import Workspace

TYPICAL_PHOTO_COUNT = 6
MAX_SAMPLED_PHOTOS = 200  # Of each cluster.
CLUSTERS_PER_CLASS, MIN_CLUSTER_COUNT, MAX_CLUSTER_COUNT = 2, 6, 60


@dataclass(frozen=True)
class UnnamedCluster:
    """A cluster with next to no labels. The field names are keys of `--json`."""

    number: int  # The value of `cluster` in `foodcurate list`.
    size: int  # Its unlabelled training photos.
    photos: list[str]  # The ids of those nearest to its centroid.


def list_unnamed_clusters(workspace: Workspace) -> list[UnnamedCluster]:
    """Return the unlabelled clusters that match the known names least, or the largest if none is known."""
    dataset = load_embedding_dataset(workspace)
    with workspace.read() as catalog:
        unknown_names = pipeline_state.UNKNOWN_NAMES.load(catalog)
        rows = pending_tasks.load_unlabelled_clusters(catalog, SUFFICIENT_EXAMPLE_COUNT, MAX_SAMPLED_PHOTOS)
    is_known = np.isin(dataset.classes.names, unknown_names, invert=True)
    scored_rows = []
    for row in rows:
        photo_indices = np.array(row["serials"])
        embeddings = to_float32(dataset.embeddings[photo_indices])
        centroid = l2_normalise(embeddings.sum(axis=0))
        similarity = 0.0
        if dataset.prototypes:
            similarity = float(
                dataset.prototypes.compute_class_similarities(centroid)[is_known].max(initial=-1)
            )
        typical_indices = photo_indices[np.argsort(-(embeddings @ centroid))[:TYPICAL_PHOTO_COUNT]]
        scored_rows.append((similarity, row, typical_indices))
    unknown_count = len(unknown_names) if dataset.prototypes else len(is_known)
    cluster_count = min(max(CLUSTERS_PER_CLASS * unknown_count, MIN_CLUSTER_COUNT), MAX_CLUSTER_COUNT)
    with workspace.read() as catalog:
        return [
            UnnamedCluster(row["cluster"], row["size"], photos.load_photo_ids(catalog, typical_indices))
            for _, row, typical_indices in sorted(scored_rows, key=lambda item: item[0])[:cluster_count]
        ]
