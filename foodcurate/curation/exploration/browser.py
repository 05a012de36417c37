"""Combines filters, similarity search and map selection for the app's Explore tab."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.photo_filter import PhotoFilter
from foodcurate.curation.exploration.search import embed_query
from foodcurate.models.embedders import has_text_encoder
from foodcurate.models.neighbours import find_nearest_neighbours
from foodcurate.storage import filters, photos
from foodcurate.storage.vectors import RowSubset, VectorArray, VectorFile
from foodcurate.storage.workspace import Workspace

MAX_RESULTS = 1_000
MAX_SEARCH_RESULTS = 200
MAX_MAP_POINTS = 4_000
# Until the project has grown by this factor, a new photo takes the coordinates of its nearest neighbour.
REPROJECTION_GROWTH_FACTOR = 1.25


class PhotoBrowser:
    """Answers Explore queries, and caches the 2D projection between them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._projection_lock = threading.Lock()
        self._coordinates: FloatArray = np.empty((0, 2), np.float32)  # By photo index.
        self._projected_embedder = ""
        self._projected_count = 0

    def find_photos(
        self,
        photo_filter: PhotoFilter,
        text: str | None = None,
        like: str | None = None,
        region: Sequence[float] | None = None,
    ) -> dict[str, Any]:
        """Return the first `photos` that match `photo_filter` and `region`, and the `total` that match.

        `region` is left, top, right and bottom on the map. `text`, or the photo id `like`, ranks the matches.
        """
        if text and not has_text_encoder(embedder_name := self._workspace.load_config().curate.embedder):
            raise FoodcurateError(
                f"{embedder_name} cannot read text. Pick a photo, and find its look-alikes."
            )
        photo_indices = self._find_browsable_photos(photo_filter)
        if region:
            coordinates = self._update_projection()[photo_indices]
            is_in_region = np.all((coordinates >= region[:2]) & (coordinates <= region[2:]), axis=1)
            photo_indices = photo_indices[is_in_region]
        match_count = len(photo_indices)
        if match_count and (like or (text and text.strip())):
            query = embed_query(self._workspace, text, like)
            embeddings = RowSubset(self._read_embeddings(), photo_indices)
            _, ranking = find_nearest_neighbours(
                query[None], embeddings, min(MAX_SEARCH_RESULTS, match_count)
            )
            photo_indices = photo_indices[ranking[0]]
        with self._workspace.read() as catalog:
            rows = filters.load_browsable_rows(catalog, photo_indices[:MAX_RESULTS])
        return {"total": match_count, "photos": rows}

    def sample_map_points(self) -> list[dict[str, Any]]:
        """Return a fixed random sample of photo rows, with coordinates in the unit square under `place`."""
        photo_indices = np.sort(self._find_browsable_photos(PhotoFilter()))
        sample_indices = np.random.default_rng(0).permutation(photo_indices)[:MAX_MAP_POINTS]
        with self._workspace.read() as catalog:
            rows = filters.load_browsable_rows(catalog, sample_indices)
        if not rows:
            return []
        points = self._update_projection()[[row["serial"] for row in rows]].round(4).tolist()
        return [row | {"place": point} for row, point in zip(rows, points, strict=True)]

    def _find_browsable_photos(self, photo_filter: PhotoFilter) -> IndexArray:
        classes = self._workspace.load_config().class_list
        with self._workspace.read() as catalog:
            return filters.find_browsable_photos(catalog, photo_filter, classes)

    def _read_embeddings(self) -> VectorArray:
        return VectorFile(self._workspace, self._workspace.load_config().curate.embedder).read_vectors()

    def _update_projection(self) -> FloatArray:
        """Return the map coordinates of every curated photo, computing those that are missing or stale."""
        from foodcurate.curation.exploration.projection import LANDMARK_COUNT, project_to_2d

        with self._projection_lock:
            with self._workspace.read() as catalog:
                curated_count = photos.load_totals(catalog).curated
            embedder_name = self._workspace.load_config().curate.embedder
            embeddings, mapped_count = self._read_embeddings()[:curated_count], len(self._coordinates)
            if (
                embedder_name != self._projected_embedder
                or len(embeddings) > REPROJECTION_GROWTH_FACTOR * self._projected_count
            ):
                self._coordinates = project_to_2d(embeddings)
                self._projected_embedder, self._projected_count = embedder_name, len(embeddings)
            elif len(embeddings) > mapped_count:
                stride = -(-mapped_count // LANDMARK_COUNT)
                landmarks = embeddings[:mapped_count:stride]
                nearest = find_nearest_neighbours(embeddings[mapped_count:], landmarks, 1)[1][:, 0]
                self._coordinates = np.concatenate([self._coordinates, self._coordinates[nearest * stride]])
            return self._coordinates
