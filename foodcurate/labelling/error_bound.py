"""Hypergeometric confidence bounds on the errors in a population, from an audited random sample."""

from bisect import bisect_left

from scipy.stats import hypergeom

TOTAL_SIGNIFICANCE_LEVEL = 0.05  # Over all attempts.
FIRST_SIGNIFICANCE_LEVEL = 0.04  # Most audits pass at the first attempt, so it gets most of the total.
TOLERATED_ERROR_COUNT = 3  # With fewer, accurate suggestions would often fail through sampling noise.
# Of the unsampled items. The rest may be labelled, or rejected by the refitted detector, during the audit.
MIN_ACCEPTED_FRACTION = 0.9


def compute_significance_level(attempt: int) -> float:
    """Return the significance level of audit number `attempt`, from 1 (alpha spending).

    The levels sum to `TOTAL_SIGNIFICANCE_LEVEL`, which bounds the probability that any bound is wrong.
    """
    if attempt == 1:
        return FIRST_SIGNIFICANCE_LEVEL
    return (TOTAL_SIGNIFICANCE_LEVEL - FIRST_SIGNIFICANCE_LEVEL) / (attempt * (attempt - 1))


def compute_error_upper_bound(
    population_size: int, sample_size: int, error_count: int, attempt: int = 1
) -> int:
    """Return the exact one-sided upper bound on unsampled errors, given the sample's `error_count`."""

    def is_rejected(unsampled_error_count: int) -> bool:
        total_error_count = error_count + unsampled_error_count
        p_value = hypergeom.cdf(error_count, population_size, total_error_count, sample_size)
        return bool(p_value <= compute_significance_level(attempt))

    return bisect_left(range(population_size - sample_size + 1), True, key=is_rejected) - 1


def compute_precision_lower_bound(
    population_size: int, sample_size: int, error_count: int, accepted_count: int, attempt: int = 1
) -> float:
    """Return a lower bound on the precision of `accepted_count` unsampled items that hold all the errors."""
    if not accepted_count:
        return 0
    error_bound = compute_error_upper_bound(population_size, sample_size, error_count, attempt)
    return max(0, 1 - error_bound / accepted_count)


def find_sample_size(population_size: int, target_precision: float, attempt: int = 1) -> int | None:
    """Return the smallest sample size that reaches `target_precision` despite a few sampled errors.

    If it can tolerate none, it leaves a margin of `MIN_ACCEPTED_FRACTION` where possible. Return None if the
    sample would exceed half of `population_size`.
    """
    plans = [(error_count, 1.0) for error_count in range(TOLERATED_ERROR_COUNT, 0, -1)]
    for error_count, accepted_fraction in [*plans, (0, MIN_ACCEPTED_FRACTION), (0, 1.0)]:
        size = error_count + 1
        while size <= population_size // (4 if error_count else 2):
            accepted_count = int(accepted_fraction * (population_size - size))
            bound = compute_precision_lower_bound(population_size, size, error_count, accepted_count, attempt)
            if bound >= target_precision:
                return size
            size += max(1, size // 25)
    return None
