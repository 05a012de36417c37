"""Clusters, similarity search and the embedding map, over freshly curated photos."""

from pathlib import Path
from typing import Any

from foodcurate.core.image_inputs import ImageInput
from foodcurate.curation.exploration import clusters, search
from foodcurate.curation.exploration.clusters import Cluster
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.curation import run_curation


def list_clusters(workspace: Workspace, *, curate: bool) -> list[Cluster]:
    """Return the clusters, those that match no class first. With `curate`, run curation first."""
    if curate:
        run_curation(workspace)
    return clusters.list_clusters(workspace)


def search_photos(
    workspace: Workspace,
    text: str | None,
    example_photo: str | ImageInput | None,
    photo_count: int,
    *,
    held_out_suggestions: bool = False,
) -> list[dict[str, Any]]:
    """Curate, then return the `photo_count` photos nearest to `text` or `example_photo` (an id or image)."""
    run_curation(workspace)
    return search.search_photos(
        workspace, text, example_photo, photo_count, held_out_suggestions=held_out_suggestions
    )


def compute_embedding_map(workspace: Workspace, image_path: Path | None = None) -> list[dict[str, Any]]:
    """Curate, then return each active photo's 2D coordinates. With `image_path`, also draw the map there."""
    from foodcurate.curation.exploration import embedding_map

    run_curation(workspace)
    return embedding_map.compute_embedding_map(workspace, image_path)
