"""The `Project` methods that curate and explore photos."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foodcurate.api.base import ProjectBase, to_list, validate_result_count

if TYPE_CHECKING:
    from foodcurate.core.image_inputs import ImageInput
    from foodcurate.curation.exploration.clusters import Cluster
    from foodcurate.workflows.curation import CurationResult


class CurationMixin(ProjectBase):
    """Duplicate and junk removal, clusters, similarity search and the embedding map."""

    def curate(self, *, cluster: str | None = None) -> CurationResult:
        """Embed new photos, exclude duplicates and junk, update clusters and suggestions, and return counts.

        `cluster` is the HOST:PORT of a Ray cluster that computes the embeddings.
        """
        from foodcurate.workflows.curation import curate_project

        return curate_project(self.workspace, cluster_address=cluster)

    def restore(self, ids: str | Sequence[str]) -> int:
        """Make the photos `ids` active after curation excluded them, and return how many were restored."""
        from foodcurate.workflows.review import restore_photos

        return restore_photos(self.workspace, to_list(ids), curate=True)

    def clusters(self) -> list[Cluster]:
        """Return the clusters of similar photos. Those that match no class come first, as new dishes."""
        from foodcurate.workflows.exploration import list_clusters

        return list_clusters(self.workspace, curate=True)

    def search(
        self,
        text: str | None = None,
        *,
        like: str | ImageInput | None = None,
        n: int = 30,
        held_out_suggestions: bool = False,
    ) -> list[dict[str, Any]]:
        """Return rows for the `n` photos nearest to `text`, or to the image `like`.

        `like` is a photo id, a path, a PIL image, or a uint8 RGB array of shape (height, width, 3).
        `held_out_suggestions` is as in `list`.
        """
        from foodcurate.api.notebook import PhotoRows
        from foodcurate.workflows.exploration import search_photos

        validate_result_count(n)
        rows = search_photos(self.workspace, text, like, n, held_out_suggestions=held_out_suggestions)
        return PhotoRows(rows, self.workspace)

    def map(self, picture: str | Path | None = None) -> list[dict[str, Any]]:
        """Return each active photo's 2D coordinates. With `picture`, also draw the map in that JPEG file."""
        from foodcurate.workflows.exploration import compute_embedding_map

        return compute_embedding_map(self.workspace, Path(picture).expanduser() if picture else None)
