"""Tests of the fit that selects labels to review after a class is added."""

import numpy as np
import pytest

from foodcurate.core.config import ClassEntry, build_class_list
from foodcurate.inference.embedding_dataset import EmbeddingDataset
from foodcurate.inference.relabel_candidates import _fit_unbiased_suggester


@pytest.mark.parametrize(("new_classes", "expected_targets"), [(["bread"], []), (["bread", "roti"], [0, 1])])
def test_fit_unbiased_suggester_new_class_group_adds_no_labels(monkeypatch, new_classes, expected_targets):
    entries = {"bread": ClassEntry(), "naan": ClassEntry(parent="bread"), "roti": ClassEntry(parent="bread")}
    targets = np.array([0, 0, 0, 1, 2, 2, 2])
    dataset = EmbeddingDataset(
        build_class_list(entries), None, np.zeros((7, 4), np.float16), np.arange(7), targets, np.arange(0)
    )
    monkeypatch.setattr(EmbeddingDataset, "fit_suggester", lambda self, subset: self.targets[subset])
    assert _fit_unbiased_suggester(dataset, new_classes).tolist() == expected_targets
