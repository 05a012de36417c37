"""Exact nearest-neighbour search."""

import numpy as np

from foodcurate.models import neighbours
from foodcurate.models.neighbours import find_nearest_neighbours


def test_find_nearest_neighbours_in_blocks_matches_full_matrix(monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK_SIZE", 16)
    vectors = np.random.default_rng(0).normal(size=(50, 8)).astype(np.float32)
    expected = np.argsort(-vectors @ vectors.T)[:, :4]
    assert np.array_equal(find_nearest_neighbours(vectors, vectors, 4)[1], expected)
    assert find_nearest_neighbours(vectors[:1], vectors[:1], 3)[1].tolist() == [[0, -1, -1]]
