"""Exact nearest-neighbour search by cosine similarity, with FAISS."""

import os
import sys
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from foodcurate.storage.vectors import RowSubset

type VectorRows = NDArray[Any] | RowSubset
type SearchResult = tuple[NDArray[Any], NDArray[np.int64]]  # Cosine similarities and row indices.

BLOCK_SIZE = 16_384  # Rows held as float32 at a time.


def _initialise_single_threaded_openmp() -> None:
    """Limit FAISS's own OpenMP runtime, which reads the variable at its first call, and not PyTorch's."""
    user_setting, os.environ["OMP_NUM_THREADS"] = os.environ.get("OMP_NUM_THREADS"), "1"
    faiss.omp_set_num_threads(1)  # The call alone would hold only for this thread.
    del os.environ["OMP_NUM_THREADS"]
    if user_setting:
        os.environ["OMP_NUM_THREADS"] = user_setting


if sys.platform == "darwin":  # Beside PyTorch's runtime, FAISS's crashes there once it starts a thread.
    _initialise_single_threaded_openmp()


def to_float32(vectors: NDArray[Any]) -> NDArray[np.float32]:
    """Return `vectors` as float32. FAISS converts float16 three times as fast as NumPy."""
    if vectors.dtype != np.float16:
        return np.asarray(vectors, np.float32)
    quantiser = faiss.ScalarQuantizer(vectors.shape[1], faiss.ScalarQuantizer.QT_fp16)
    return np.asarray(quantiser.decode(np.ascontiguousarray(vectors).view(np.uint8)))


def find_nearest_neighbours(queries: VectorRows, vectors: VectorRows, count: int) -> SearchResult:
    """Return the similarities and indices of the `count` rows of `vectors` nearest each of `queries`.

    All rows must be L2-normalised. Results are nearest first, and a missing neighbour has the index -1.
    """
    similarities = np.empty((len(queries), count), np.float32)
    indices = np.empty((len(queries), count), np.int64)
    for query_start in range(0, len(queries), BLOCK_SIZE):
        query_rows = slice(query_start, query_start + BLOCK_SIZE)
        query_block = to_float32(queries[query_rows])
        heap = faiss.ResultHeap(len(query_block), count, keep_max=True)
        for vector_start in range(0, len(vectors), BLOCK_SIZE):
            vector_block = to_float32(vectors[vector_start : vector_start + BLOCK_SIZE])
            block_similarities, block_indices = faiss.knn(
                query_block, vector_block, count, faiss.METRIC_INNER_PRODUCT
            )
            heap.add_result(block_similarities, np.where(block_indices < 0, -1, block_indices + vector_start))
        heap.finalize()
        similarities[query_rows], indices[query_rows] = heap.D, heap.I
    return similarities, indices
