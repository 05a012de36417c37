"""Sampling strategies, with a contract test that every registered strategy must pass."""

import numpy as np
import pytest

from foodcurate.inference.active_learning import herding, queue
from foodcurate.inference.active_learning.herding import select_by_uncertainty_herding
from foodcurate.inference.active_learning.strategies import (
    SAMPLING_STRATEGIES,
    SamplingPool,
    sample_by_herding,
    sample_by_margin,
)
from tests.inference.support import sample_embeddings


@pytest.mark.parametrize("strategy", [*SAMPLING_STRATEGIES.values(), sample_by_margin])
@pytest.mark.parametrize("pool_size", [1, 5, 60])
@pytest.mark.parametrize("labelled_count", [0, 2])
def test_sampling_strategy_any_pool_returns_distinct_row_indices(strategy, pool_size, labelled_count):
    probabilities = np.random.default_rng(0).dirichlet(np.ones(4), pool_size).astype(np.float32)
    embeddings, targets = sample_embeddings(np.arange(pool_size) % 3), np.arange(labelled_count)
    pool = SamplingPool(embeddings, probabilities, sample_embeddings(targets, seed=1), targets)
    selected = strategy(pool, 8).tolist()
    assert len(selected) == len(set(selected)) == min(8, pool_size)
    assert set(selected) <= set(range(pool_size))
    assert strategy(pool, 8).tolist() == selected


def test_sample_by_herding_class_without_example_selects_its_most_probable_photo():
    embeddings = sample_embeddings(np.repeat([0, 1, 2], [100, 100, 1]))
    probabilities = np.vstack([np.tile([0.5, 0.5, 0, 0], (200, 1)), [0.05, 0, 0.95, 0]]).astype(np.float32)
    pool = SamplingPool(embeddings, probabilities, sample_embeddings([0, 1]), np.array([0, 1]))
    assert 200 in sample_by_herding(pool, 4)


def test_uncertainty_herding_equal_uncertainty_covers_unlabelled_clusters_first():
    cluster_ids = np.repeat([0, 1, 2], 30)
    selected = select_by_uncertainty_herding(
        sample_embeddings(cluster_ids), np.ones(90, np.float32), sample_embeddings([0], seed=1), 90
    )
    assert sorted(cluster_ids[selected[:2]]) == [1, 2]
    assert sorted(selected) == list(range(90))


@pytest.mark.slow
def test_next_large_pool_without_suggestions_is_subsampled(empty_project, photo_directory, monkeypatch):
    monkeypatch.setattr(queue, "MAX_POOL_SIZE", 10)
    empty_project.import_photos(photo_directory)
    assert len({row["id"] for row in empty_project.next(5)}) == 5


def test_uncertainty_herding_pool_beyond_candidate_limit_covers_every_cluster(monkeypatch):
    monkeypatch.setattr(herding, "MAX_CANDIDATES", 40)
    cluster_ids = np.repeat([0, 1, 2], 100)
    uncertainty = np.float32([0.9, 0.5, 0.5])[cluster_ids]
    embeddings = sample_embeddings(cluster_ids)
    selected = select_by_uncertainty_herding(embeddings, uncertainty, embeddings[:0], 300)
    assert sorted(cluster_ids[selected[:3]]) == [0, 1, 2]
    assert sorted(selected) == list(range(300))
