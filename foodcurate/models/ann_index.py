"""Approximate nearest-neighbour search with a FAISS IVF-PQ index that is stored beside the vectors."""

from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import FloatArray
from foodcurate.core.files import write_atomic
from foodcurate.core.progress import create_progress_bar
from foodcurate.models.neighbours import SearchResult, find_nearest_neighbours, to_float32

MAX_EXACT_SEARCH_ROWS = 2_000  # Up to this size the search is exact: too few rows to estimate a whitening.
MAX_TRAINING_ROWS = 20_000
MAX_INDEX_DIM = 384
SHORTLIST_SIZE = 32  # Candidates retrieved by their PQ codes, then re-ranked by their full vectors.
ROWS_PER_ADD = 10_000
ROWS_PER_SAVE = 100_000
QUERY_BATCH_SIZE = 512


class NeighbourIndex:
    """An incrementally built cosine-similarity index over L2-normalised vectors."""

    def __init__(self, directory: Path, vectors: NDArray[Any], *, probe_count: int, whiten: bool) -> None:
        """Open the index in `directory`, and add the rows of `vectors` that it lacks.

        A search visits `probe_count` of about sqrt(n) inverted lists. `whiten` applies PCA whitening, which
        down-weights what the photos of a class share, so that a duplicate stands out from similar photos.
        """
        self.vectors = vectors
        self._index: Any = None
        if len(vectors) <= MAX_EXACT_SEARCH_ROWS:
            return
        # Training on a prefix that doubles makes the index independent of the batches that rows arrived in.
        training_count = MAX_EXACT_SEARCH_ROWS << (len(vectors) // MAX_EXACT_SEARCH_ROWS).bit_length() - 1
        index_path = directory / f"index of {training_count}.faiss"
        self._index = _load_index(index_path, len(vectors)) or _train_index(vectors[:training_count], whiten)
        faiss.extract_index_ivf(self._index).nprobe = probe_count
        self._add_missing_rows(index_path, save_interval=max(ROWS_PER_SAVE, training_count // 8))
        for stale_path in set(directory.iterdir()) - {index_path}:
            stale_path.unlink()

    def search(self, queries: NDArray[Any], count: int) -> SearchResult:
        """Return the similarities and indices of the `count` rows nearest each of `queries`.

        Results are nearest first, and a missing neighbour has the index -1.
        """
        return self.search_transformed(self.transform_vectors(queries), count)

    def search_transformed(self, queries: FloatArray, count: int) -> SearchResult:
        """Like `search`, for `queries` that are already unit vectors in the index's space."""
        if self._index is None:
            return find_nearest_neighbours(queries, self.vectors, count)
        results = [
            self._search_and_rerank(queries[start : start + QUERY_BATCH_SIZE], count)
            for start in range(0, len(queries), QUERY_BATCH_SIZE)
        ]
        similarities, indices = zip(*results, strict=True)
        return np.vstack(similarities), np.vstack(indices)

    def transform_vectors(self, vectors: NDArray[Any]) -> FloatArray:
        """Return `vectors` after the index's PCA, whitening and L2 normalisation."""
        transformed = to_float32(vectors)
        for step in range(self._index.chain.size() if self._index else 0):
            transformed = self._index.chain.at(step).apply(transformed)
        return transformed

    def _add_missing_rows(self, index_path: Path, save_interval: int) -> None:
        saved_count, row_count = self._index.ntotal, len(self.vectors)
        block_starts = range(saved_count, row_count, ROWS_PER_ADD)
        for start in create_progress_bar("Indexing", None, unit="block", iterable=block_starts):
            self._index.add(to_float32(self.vectors[start : start + ROWS_PER_ADD]))
            if self._index.ntotal >= min(saved_count + save_interval, row_count):
                write_atomic(index_path, faiss.serialize_index(self._index).tobytes())
                saved_count = self._index.ntotal

    def _search_and_rerank(self, queries: FloatArray, count: int) -> SearchResult:
        shortlists = self._index.index.search(queries, max(SHORTLIST_SIZE, count))[1]
        unique_rows, inverse = np.unique(shortlists, return_inverse=True)
        candidates = self.transform_vectors(self.vectors[unique_rows])[inverse.reshape(shortlists.shape)]
        similarities = np.where(shortlists < 0, -1, np.einsum("qd,qkd->qk", queries, candidates))
        ranking = np.argsort(-similarities, kind="stable")[:, :count]
        return np.take_along_axis(similarities, ranking, 1), np.take_along_axis(shortlists, ranking, 1)


def _load_index(path: Path, row_count: int) -> Any:
    """Return None if the index is missing, corrupt, or larger than `row_count` (a restored backup)."""
    try:
        index = faiss.deserialize_index(np.fromfile(path, np.uint8))
    except FileNotFoundError, RuntimeError:
        return None
    return index if index.ntotal <= row_count else None


def _train_index(vectors: NDArray[Any], whiten: bool) -> Any:
    sample_indices = np.sort(np.random.default_rng(0).permutation(len(vectors))[:MAX_TRAINING_ROWS])
    sample = to_float32(vectors[sample_indices])
    index_dim = min(MAX_INDEX_DIM, sample.shape[1]) // 2 * 2
    projection = f"PCAW{index_dim}," if whiten else f"PCA{index_dim}," if index_dim < sample.shape[1] else ""
    factory_string = f"{projection}L2norm,IVF{round(len(vectors) ** 0.5)},PQ{index_dim // 2}x4fs"
    index: Any = faiss.index_factory(sample.shape[1], factory_string)
    if whiten:
        # Covariance shrinkage by the mean eigenvalue. Full whitening would amplify low-variance noise.
        mean_eigenvalue = len(sample) * max(float(sample.var(axis=0).mean()), 1e-8)
        whitening: Any = faiss.downcast_VectorTransform(index.chain.at(0))
        whitening.epsilon = mean_eigenvalue
    faiss.extract_index_ivf(index).cp.min_points_per_centroid = 1
    index.train(sample)
    return index
