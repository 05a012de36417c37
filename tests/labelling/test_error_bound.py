"""Tests of the hypergeometric confidence bounds."""

import numpy as np
import pytest

from foodcurate.labelling.error_bound import (
    compute_error_upper_bound,
    compute_precision_lower_bound,
    compute_significance_level,
    find_sample_size,
)


def test_error_bound_small_population_matches_hand_calculation():
    # A sample of 5 from 10 misses all of 3 errors with probability 21/252, and all of 4 with 6/252.
    assert compute_error_upper_bound(population_size=10, sample_size=5, error_count=0) == 3
    assert compute_precision_lower_bound(10, 5, 0, accepted_count=5) == pytest.approx(0.4)


def test_find_sample_size_small_population_returns_none():
    assert find_sample_size(50, 0.95) is None


@pytest.mark.parametrize("population_size", [190, 270, 370, 600, 2_000])
def test_find_sample_size_no_sampled_error_passes_with_fewer_accepted_items(population_size):
    sample_size = find_sample_size(population_size, 0.95)
    accepted_count = int(0.9 * (population_size - sample_size))
    assert compute_precision_lower_bound(population_size, sample_size, 0, accepted_count) >= 0.95


@pytest.mark.parametrize(("population_size", "total_error_count"), [(400, 19), (2000, 100), (2000, 20)])
def test_error_bound_simulated_audits_has_95_percent_coverage(population_size, total_error_count):
    sample_size = find_sample_size(population_size, 0.95)
    error_counts = np.random.default_rng(0).hypergeometric(
        total_error_count, population_size - total_error_count, sample_size, 20_000
    )
    bounds = {
        count: compute_error_upper_bound(population_size, sample_size, count) for count in set(error_counts)
    }
    assert np.mean([total_error_count - count <= bounds[count] for count in error_counts]) >= 0.95


def test_significance_levels_any_number_of_attempts_sum_to_at_most_5_percent():
    assert 0.0499 < sum(map(compute_significance_level, range(1, 10_000))) <= 0.05


def simulate_repeated_audits(attempts, trial_count=20_000):
    """Return the fraction of trials in which one of `attempts` passes suggestions of precision 0.89."""
    rng, population_size, error_count = np.random.default_rng(0), 2_000, 220
    has_passed = np.zeros(trial_count, bool)
    for attempt in attempts:
        size = find_sample_size(population_size, 0.9, attempt)
        sampled_errors = rng.hypergeometric(error_count, population_size - error_count, size, trial_count)
        is_passing = [
            compute_precision_lower_bound(population_size, size, count, population_size - size, attempt)
            >= 0.9
            for count in range(5)
        ]
        assert is_passing[3:] == [True, False]
        has_passed |= sampled_errors <= 3
    return has_passed.mean()


@pytest.mark.slow
def test_repeated_audits_precision_below_target_pass_in_at_most_5_percent():
    assert simulate_repeated_audits(range(1, 7)) <= 0.05
    assert simulate_repeated_audits([1] * 6) > 0.1  # As if failures were not recorded.
