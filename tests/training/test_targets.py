"""The labels, the photo counts and the head that a job starts from."""

import numpy as np
import pytest

from foodcurate.core.arrays import l2_normalise, log_softmax
from foodcurate.inference.head import MixtureHead
from foodcurate.training.backbones import TrainingPlan
from foodcurate.training.initial_head import linearise_head
from foodcurate.training.targets import select_balanced_rows, select_pseudo_labels


def test_select_pseudo_labels_skips_uncertain_and_unknown_photos_and_limits_other_food():
    labels = np.array([0, 1, 1, 3, 3, 2, 0, 1, 0])
    logits, unknown_log_odds = 9 * np.eye(4)[labels], np.array([-1, -1, 1, 1, 1, -1, -1, -1, -1])
    logits[1] /= 9
    indices, pseudo_labels = select_pseudo_labels(
        np.arange(9), lambda rows: (log_softmax(logits[rows]), unknown_log_odds[rows]), np.array([0, 1, 3]), 4
    )
    assert (indices.tolist(), pseudo_labels.tolist()) == ([0, 3, 6, 7], [0, 3, 0, 1])


def test_select_balanced_rows_over_limit_keeps_rare_classes():
    assert select_balanced_rows(np.array([0, 0, 0, 0, 1, 0, 2]), 4).tolist() == [0, 1, 4, 6]


@pytest.mark.parametrize(
    ("labelled_count", "expected"),
    [(100, (100, 1400, 500)), (1450, (1450, 100, 500)), (9000, (4000, 0, 500))],
)
def test_plan_with_token_cache_limits_photo_counts(labelled_count, expected):
    plan = TrainingPlan("tower", is_tower=True, epochs=4, token_capacity=5_000)
    assert plan.limit_photo_counts(labelled_count, 2_000, 800) == expected


def test_linearise_head_with_mixture_predicts_alike_without_class_bias():
    rng, component_labels = np.random.default_rng(0), np.array([0, 1, 2, 3, 0, 3])
    centres = l2_normalise(rng.normal(size=32) + rng.normal(size=(6, 32)))
    embeddings = l2_normalise(centres.repeat(100, axis=0) + 0.1 * rng.normal(size=(600, 32)))
    head = MixtureHead(30 * centres.T, rng.normal(size=6).astype(np.float32), component_labels)
    weights, bias = linearise_head(head, np.array([2, 0, 1]), embeddings[::2])
    assert (weights.shape, bias[:3].tolist()) == ((32, 5), [0, 0, 0])
    predictions = np.array([2, 0, 1, 3, 3])[(embeddings @ weights + bias).argmax(axis=1)]
    assert np.mean(predictions == head.predict_log_probabilities(embeddings).argmax(axis=1)) > 0.99
