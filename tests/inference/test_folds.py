"""Tests of stratified folds of groups."""

import numpy as np

from foodcurate.inference.folds import assign_folds


def test_assign_folds_classes_imported_in_turn_are_in_every_fold():
    targets = np.tile(np.arange(5), 20)
    folds = assign_folds(targets, np.arange(100), 5)
    assert np.bincount(5 * targets + folds).tolist() == [4] * 25


def test_assign_folds_group_stays_in_one_fold():
    rng = np.random.default_rng(0)
    group_ids = rng.integers(0, 40, 200)
    folds = assign_folds(rng.integers(0, 3, 200), group_ids, 5)
    assert len(set(zip(group_ids, folds, strict=True))) == len(set(group_ids))
    assert set(folds) == set(range(5))
