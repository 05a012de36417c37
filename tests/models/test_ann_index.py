"""The approximate nearest-neighbour index: recall, incremental builds and recovery."""

import shutil

import numpy as np
import pytest

from foodcurate.core.arrays import l2_normalise
from foodcurate.models import ann_index
from foodcurate.models.ann_index import NeighbourIndex
from foodcurate.models.neighbours import to_float32

RNG = np.random.default_rng(0)
CLASS_MEANS = RNG.normal(size=(20, 32))
CLASS_INDICES = RNG.integers(20, size=3_900)
VECTORS = l2_normalise(CLASS_MEANS[CLASS_INDICES] + RNG.normal(0, 0.5, (3_900, 32))).astype(np.float16)
DUPLICATES = l2_normalise(VECTORS + RNG.normal(0, 0.02, VECTORS.shape))


def search_duplicates(directory, row_count=3_900, whiten=True):
    index = NeighbourIndex(directory, VECTORS[:row_count], probe_count=8, whiten=whiten)
    return index.search(DUPLICATES[:row_count], 3)[1]


@pytest.mark.parametrize("whiten", [True, False])
def test_search_few_probes_finds_duplicates(tmp_path, whiten):
    assert np.mean(search_duplicates(tmp_path, whiten=whiten)[:, 0] == np.arange(len(VECTORS))) > 0.99


def test_index_interrupted_and_extended_matches_single_build(tmp_path, monkeypatch):
    expected_neighbours = search_duplicates(tmp_path / "single")
    directory = tmp_path / "incremental"
    monkeypatch.setattr(ann_index, "ROWS_PER_ADD", 500)
    monkeypatch.setattr(ann_index, "ROWS_PER_SAVE", 1_000)
    block_sizes = []

    def interrupt_at_fourth_block(block):
        block_sizes.append(len(block))
        if block_sizes.count(500) == 4:
            raise KeyboardInterrupt
        return to_float32(block)

    monkeypatch.setattr(ann_index, "to_float32", interrupt_at_fourth_block)
    with pytest.raises(KeyboardInterrupt):
        search_duplicates(directory)
    monkeypatch.setattr(ann_index, "_train_index", None)
    for row_count, expected_sizes in ((2_400, [500, 500, 400]), (3_900, [500, 500, 500])):
        block_sizes.clear()
        NeighbourIndex(directory, VECTORS[:row_count], probe_count=8, whiten=True)
        assert block_sizes == expected_sizes
    assert np.array_equal(search_duplicates(directory), expected_neighbours)


@pytest.mark.slow
def test_index_missing_truncated_or_larger_than_vectors_is_rebuilt(tmp_path):
    expected_neighbours = search_duplicates(tmp_path)
    (index_path,) = tmp_path.iterdir()
    for corrupt_index in (
        index_path.unlink,
        lambda: index_path.write_bytes(index_path.read_bytes()[:999]),
        lambda: shutil.rmtree(tmp_path),
    ):
        corrupt_index()
        assert np.array_equal(search_duplicates(tmp_path), expected_neighbours)
    assert search_duplicates(tmp_path, 2_500).max() == 2_499


def test_index_doubled_row_count_is_retrained(tmp_path, monkeypatch):
    monkeypatch.setattr(ann_index, "MAX_EXACT_SEARCH_ROWS", 1_000)
    for row_count in (1_999, 2_000):
        search_duplicates(tmp_path, row_count)
    assert [path.name for path in tmp_path.iterdir()] == ["index of 2000.faiss"]


def test_search_zero_or_identical_vectors_returns_valid_results(tmp_path):
    vectors = np.zeros_like(VECTORS)
    vectors[-2:] = VECTORS[0]
    index = NeighbourIndex(tmp_path, vectors, probe_count=8, whiten=True)
    similarities, indices = index.search(vectors[-3:], 2)
    assert np.isfinite(similarities).all() and (indices >= 0).all()
