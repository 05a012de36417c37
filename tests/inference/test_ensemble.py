"""Ensembling with a classifier, and weak supervision."""

import numpy as np
import pytest

from foodcurate.inference.ensemble import apply_weak_supervision, ensemble_log_probabilities


def test_apply_weak_supervision_caption_changes_only_low_margin_prediction():
    log_probabilities = np.log(np.array([[0.5, 0.4, 0.1], [0.99, 0.005, 0.005]], np.float32))
    probabilities = apply_weak_supervision(
        log_probabilities, caption_mentions=[(0, 1), (1, 1)], rejections=[]
    )
    assert probabilities.argmax(axis=1).tolist() == [1, 0]


def test_ensemble_log_probabilities_class_subset_preserves_other_labels():
    scores = ensemble_log_probabilities(
        np.log([[0.5, 0.1, 0.4]]), np.log([[0.2, 0.6, 0.2]]), [0, 1], weight=1
    )
    assert np.exp(scores[0]) == pytest.approx([0.15, 0.45, 0.4])
