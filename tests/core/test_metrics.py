"""Classification metrics against values computed by hand."""

from dataclasses import astuple

import numpy as np
import pytest

from foodcurate.core.arrays import MASKED_LOGIT
from foodcurate.core.breakdown import assign_groups, compute_accuracy_by_group
from foodcurate.core.metrics import (
    classify_difference,
    compute_calibration_error,
    compute_metrics,
    compute_paired_difference,
)


def test_compute_metrics_on_worked_example_matches_expected_values():
    logits = np.column_stack([np.eye(2)[[0, 0, 1, 1, 1]], np.full(5, MASKED_LOGIT)])
    metrics = compute_metrics(np.array([0, 0, 0, 1, 2]), logits, ["a", "b", "c"])
    assert (metrics.accuracy, metrics.top5, metrics.macro_recall) == pytest.approx((0.6, 0.8, 5 / 9))
    assert astuple(metrics.classes["a"]) == pytest.approx((3, 1, 2 / 3, 0.8))
    assert astuple(metrics.classes["b"]) == pytest.approx((1, 1 / 3, 1, 0.5))
    assert metrics.confusion == {"a": {"a": 2, "b": 1}, "b": {"b": 1}, "c": {"b": 1}}
    assert metrics.interval == pytest.approx((0.2307, 0.8824), abs=1e-4)


def test_compute_calibration_error_on_worked_example_matches_expected_value():
    probabilities = np.array([[0.9, 0.1], [0.9, 0.1], [0.4, 0.6]])
    assert compute_calibration_error(probabilities, np.array([0, 1, 1])) == pytest.approx(0.4)


def build_paired_difference(fixed_count, broken_count, photo_count):
    indices = np.arange(photo_count)
    return compute_paired_difference(indices >= fixed_count, indices < photo_count - broken_count)


def test_compute_paired_difference_on_published_example_matches_its_interval():
    # The documented example of `ci.prop.ps` in Bonett's R package statpsych, which has an unrounded quantile.
    paired = build_paired_difference(26, 4, 48)
    assert (paired.fixed, paired.broken, paired.difference) == (26, 4, pytest.approx(22 / 48))
    assert paired.interval == pytest.approx((0.2548067, 0.6251933), abs=1e-5)


@pytest.mark.parametrize(("fixed_rate", "broken_rate", "photo_count"), [(0.03, 0.01, 100), (0.1, 0.1, 300)])
def test_compute_paired_difference_interval_covers_true_difference(fixed_rate, broken_rate, photo_count):
    rates = [fixed_rate, broken_rate, 1 - fixed_rate - broken_rate]
    intervals = [
        build_paired_difference(fixed_count, broken_count, photo_count).interval
        for fixed_count, broken_count, _ in np.random.default_rng(0).multinomial(photo_count, rates, 1000)
    ]
    assert np.mean([lower <= fixed_rate - broken_rate <= upper for lower, upper in intervals]) > 0.93


@pytest.mark.parametrize(
    ("counts", "expected_verdict"),
    [
        ((12, 1, 200), "better"),
        ((1, 12, 200), "worse"),
        ((2, 2, 500), "no change"),
        ((0, 0, 20), "too few photos"),
        ((4, 0, 4), "too few photos"),
    ],
)
def test_classify_difference_by_interval_returns_verdict(counts, expected_verdict):
    assert classify_difference(build_paired_difference(*counts)) == expected_verdict


def test_assign_groups_with_text_pools_rare_values_and_names_missing_ones():
    groups = assign_groups(["a", "a", "b", None, "", float("nan")], min_group_size=2)
    assert groups == ["a", "a", "(other values)", *["(no value)"] * 3]
    accuracies = compute_accuracy_by_group(np.array([1, 0, 1, 0, 0, 1], bool), groups)
    assert [(name, figure.photos) for name, figure in accuracies.items()] == [
        ("(no value)", 3),
        ("a", 2),
        ("(other values)", 1),
    ]


def test_assign_groups_with_numbers_uses_quartiles_only_for_measurements():
    assert assign_groups([*range(1, 17), None])[::4] == [
        "1 to 4",
        "5 to 8",
        "9 to 12",
        "13 to 16",
        "(no value)",
    ]
    assert len(set(assign_groups([*range(20)] * 3))) == 20
