"""Candidate generation for duplicate detection: nearest neighbours by embedding and by layout descriptor."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from foodcurate.core.arrays import l2_normalise
from foodcurate.core.progress import create_progress_bar
from foodcurate.curation.layout_descriptor import CROP_SCALES, Array
from foodcurate.models.ann_index import NeighbourIndex
from foodcurate.storage.vectors import VectorFile

EMBEDDING_NEIGHBOUR_COUNT = 7
LAYOUT_NEIGHBOUR_COUNT, MIN_LAYOUT_SIMILARITY = 4, 0.6
CROP_NEIGHBOUR_COUNT, MIN_CROP_SIMILARITY = 2, 0.7
# An edit can move an embedding to a distant inverted list. A layout match counts only if it is close.
EMBEDDING_PROBE_COUNT, LAYOUT_PROBE_COUNT = 512, 64
SEARCH_BATCH_SIZE = 4_096


class DuplicateCandidateIndex:
    """Proposes pairs for pixel-level comparison among the first `photo_count` photos."""

    def __init__(self, embedding_file: VectorFile, layout_file: VectorFile, photo_count: int) -> None:
        self.embedding_index = NeighbourIndex(
            embedding_file.derived_directory / "index",
            embedding_file.read_vectors()[:photo_count],
            probe_count=EMBEDDING_PROBE_COUNT,
            whiten=True,
        )
        layouts_by_scale = np.hsplit(layout_file.read_vectors()[:photo_count], len(CROP_SCALES))
        self.layout_indexes = [
            NeighbourIndex(
                layout_file.derived_directory / f"index {scale_index}",
                layouts,
                probe_count=LAYOUT_PROBE_COUNT,
                whiten=False,
            )
            for scale_index, layouts in enumerate(layouts_by_scale)
        ]

    def find_candidate_pairs(self, photo_indices: Array) -> dict[int, list[int]]:
        """Map each of `photo_indices` to the photos to compare it with, listing each pair once.

        Keys are in reverse Cuthill-McKee order, so that neighbours are adjacent and a feature cache hits.
        """
        batches = np.split(photo_indices, range(SEARCH_BATCH_SIZE, len(photo_indices), SEARCH_BATCH_SIZE))
        progress = create_progress_bar(
            "Searching for neighbours", len(batches), unit="block", iterable=batches
        )
        embeddings, layouts = self.embedding_index.vectors, [index.vectors for index in self.layout_indexes]
        neighbours = np.vstack(
            [
                self.find_neighbours(embeddings[batch], [descriptors[batch] for descriptors in layouts])
                for batch in progress
            ]
        )
        rows, columns = np.nonzero((neighbours >= 0) & (neighbours != photo_indices[:, None]))
        edges = photo_indices[rows], neighbours[rows, columns]
        graph = coo_array((np.ones(len(rows), bool), edges), (len(embeddings),) * 2).tocsr()
        graph = graph + graph.T
        order = reverse_cuthill_mckee(graph, symmetric_mode=True)
        candidates: dict[int, list[int]] = {}
        for photo_index in order[np.isin(order, photo_indices)].tolist():
            adjacent = graph.indices[graph.indptr[photo_index] : graph.indptr[photo_index + 1]].tolist()
            candidates[photo_index] = [neighbour for neighbour in adjacent if neighbour not in candidates]
        return candidates

    def find_neighbours(self, embeddings: Array, layouts: list[Array]) -> Array:
        """Return a row of photo indices for each of `embeddings`, including its own and padded with -1.

        `layouts` has the same photos' descriptors, in one array for each of `CROP_SCALES`.
        """
        queries = self.embedding_index.transform_vectors(embeddings)
        neighbours = self.embedding_index.search_transformed(queries, EMBEDDING_NEIGHBOUR_COUNT + 1)[1]
        residual_neighbour = self._find_residual_neighbour(queries, neighbours)
        return np.hstack([neighbours, residual_neighbour, *self._find_layout_neighbours(layouts)])

    def _find_residual_neighbour(self, queries: Array, neighbours: Array) -> Array:
        """Return one more neighbour of each query, after subtracting the mean of its `neighbours`.

        A screenshot's nearest neighbours are other screenshots, but its residual is nearest to its original.
        """
        index, other_photos = self.embedding_index, neighbours[:, 1:]
        if not other_photos.size or len(index.vectors) <= neighbours.shape[1]:
            return other_photos[:, :0]
        other_vectors = index.transform_vectors(index.vectors[other_photos.ravel()])
        residuals = l2_normalise(queries - other_vectors.reshape(*other_photos.shape, -1).mean(axis=1))
        residual_neighbours = index.search_transformed(residuals, neighbours.shape[1] + 1)[1]
        is_repeated = (residual_neighbours[:, :, None] == neighbours[:, None]).any(axis=2)
        return np.take_along_axis(residual_neighbours, is_repeated.argmin(axis=1, keepdims=True), 1)

    def _find_layout_neighbours(self, layouts: list[Array]) -> Iterator[Array]:
        """Yield matches of full frame to full frame, then between full frames and centre crops."""
        similarities, indices = self.layout_indexes[0].search(layouts[0], LAYOUT_NEIGHBOUR_COUNT + 1)
        yield np.where(similarities > MIN_LAYOUT_SIMILARITY, indices, -1)
        for crop_scale in range(1, len(CROP_SCALES)):
            for query_scale, indexed_scale in ((0, crop_scale), (crop_scale, 0)):
                index = self.layout_indexes[indexed_scale]
                similarities, indices = index.search(layouts[query_scale], CROP_NEIGHBOUR_COUNT)
                yield np.where(similarities > MIN_CROP_SIMILARITY, indices, -1)
