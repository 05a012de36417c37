"""The order of labels on the learning curve, and the advice that follows from errors."""

import numpy as np
import pytest

from foodcurate.labelling.advice import LabellingAdvice, classify_trend, find_weak_classes
from foodcurate.labelling.learning_curve import rank_labels
from foodcurate.workflows.summaries.figures import format_labelling_advice
from tests.core.test_metrics import build_paired_difference


def test_rank_labels_imported_class_by_class_puts_earliest_of_every_class_first():
    targets, log_positions = np.array([0, 0, 0, 0, 1, 1]), np.array([4, 3, 2, 1, 6, 5])
    ranks = rank_labels(targets, log_positions)
    assert sorted(ranks) == list(range(6))
    assert set(log_positions[ranks < 3]) == {1, 2, 5}


def test_find_weak_classes_returns_confused_then_rare_classes():
    label_names = ["easy", "rare", "hard", "one slip", "other_food"]
    targets = np.repeat([0, 1, 2, 3, 4], [20, 1, 20, 20, 2])
    predictions = targets.copy()
    predictions[21:27], predictions[27], predictions[41], predictions[-2:] = 3, 0, 0, 0
    weak_classes = find_weak_classes(label_names, targets, targets, predictions)
    assert [(row.name, row.reason, row.errors, row.confused_with) for row in weak_classes] == [
        ("hard", "errors", 7, "one slip"),
        ("rare", "few labels", 0, None),
    ]


def test_format_labelling_advice_with_flat_trend_requests_labels_for_new_class():
    targets, true_labels, predictions = np.zeros(50, int), np.repeat([0, 1], [50, 5]), np.zeros(55, int)
    weak_classes = find_weak_classes(["old", "new", "other_food"], targets, true_labels, predictions)
    advice = LabellingAdvice("suggester", 50, weak_classes, "flat", build_paired_difference(0, 0, 200))
    trend_line, class_line = format_labelling_advice(advice)
    assert trend_line.startswith("More labels have stopped helping, except in the classes that have too few")
    assert class_line == "Too few training labels: new (0)."


@pytest.mark.parametrize(
    ("counts", "labels_per_class", "expected_trend"),
    [
        ((15, 2, 200), 8, "rising"),
        ((2, 1, 200), 30, "flat"),
        ((0, 0, 200), 1, "unknown"),
        ((0, 0, 10), 30, "unknown"),
        ((8, 3, 200), 30, "unknown"),
    ],
)
def test_classify_trend_is_flat_only_with_enough_labels_and_photos(counts, labels_per_class, expected_trend):
    assert classify_trend(build_paired_difference(*counts), labels_per_class) == expected_trend
