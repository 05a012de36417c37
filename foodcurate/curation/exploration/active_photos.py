"""Loads the active photos with their embeddings."""

from dataclasses import dataclass
from typing import Any

from foodcurate.storage import photos
from foodcurate.storage.vectors import RowSubset, VectorFile
from foodcurate.storage.workspace import Workspace


@dataclass(frozen=True)
class ActivePhotos:
    """The active photos' metadata and embeddings, in the same row order."""

    table: Any  # An Arrow table with the columns serial, id, cluster, label and suggestion.
    embeddings: RowSubset


def load_active_photos(workspace: Workspace) -> ActivePhotos:
    """Return the active photos that have an embedding."""
    embeddings = VectorFile(workspace, workspace.load_config().curate.embedder).read_vectors()
    with workspace.read() as catalog:
        table = photos.load_cluster_table(catalog, len(embeddings))
    return ActivePhotos(table, RowSubset(embeddings, table["serial"].to_numpy()))
