"""Text summaries of a comparison and its estimate. The CLI imports this module at start-up."""

from typing import TYPE_CHECKING

from foodcurate.core.formatting import format_count

if TYPE_CHECKING:
    from foodcurate.experiments.compare.results import ComparisonEstimate, ComparisonResult


def build_summary_rows(comparison: ComparisonResult) -> list[dict[str, str | None]]:
    """Return each system's main metrics, formatted for the terminal table."""
    rows: list[dict[str, str | None]] = []
    for row in comparison.rows:
        metrics = row.measured.scores if row.measured else None
        rows.append(
            {
                "system": row.title,
                "accuracy": f"{metrics.accuracy:.1%}" if metrics else "not measured",
                "95% interval": "{:.1%} to {:.1%}".format(*metrics.interval) if metrics else None,
                "top-5": f"{metrics.top5:.1%}" if metrics else None,
                "F1": f"{metrics.compute_macro_average('f1'):.1%}" if metrics else None,
            }
        )
    return rows


def format_comparison_summary(comparison: ComparisonResult) -> str:
    """Return the split sizes, conclusion, caveats and report path of `comparison`."""
    lines = [format_photo_counts(comparison), format_conclusion(comparison), *list_caveats(comparison)]
    return "\n".join([*filter(None, lines), f"The report is {comparison.report}, with the tables beside it."])


def format_photo_counts(comparison: ComparisonResult) -> str:
    """Return a sentence with the class count and the size of each split."""
    return (
        f"{len(comparison.classes):,} classes: {comparison.train:,} training, {comparison.val:,} validation "
        f"and {format_count(comparison.test, 'test photo')}."
    )


def format_conclusion(comparison: ComparisonResult) -> str | None:
    """Return the error counts of the best foodcurate system and best paper system, if both were measured."""
    foodcurate_row = comparison.find_best_row(is_foodcurate=True)
    paper_row = comparison.find_best_row(is_foodcurate=False)
    if not foodcurate_row or not paper_row:
        return None
    return (
        f"The best of ours ({foodcurate_row.title}) makes "
        f"{format_count(foodcurate_row.error_count, 'error')}. "
        f"The best of the papers' systems here ({paper_row.title}) makes {paper_row.error_count:,}."
    )


def list_caveats(comparison: ComparisonResult) -> list[str]:
    """Return a sentence for each unmeasured system and each limit of the data."""
    caveats = [
        f"{row.title}: not measured, since {row.not_measured}" for row in comparison.rows if row.not_measured
    ]
    if comparison.shortfall:
        caveats.append(f"Classes that were left out need labels: {comparison.shortfall}.")
    if comparison.unlabelled_test:
        caveats.append(
            f"Not scored, for want of a label: {format_count(comparison.unlabelled_test, 'test photo')}."
        )
    if comparison.scripted:
        caveats.append(f"A script made {comparison.scripted:,} of the test labels.")
    if not comparison.val:
        caveats.append("With no validation photos, networks train for all their epochs and SVMs keep C at 1.")
    return caveats


def format_estimate_summary(estimate: ComparisonEstimate) -> str:
    """Return the expected total duration, then each run's, then each distinct reason for not running."""
    run_names = sorted(estimate.seconds, key=estimate.seconds.__getitem__)
    lines = [f"  {name}: {_format_duration(estimate.seconds[name])}" for name in run_names]
    first_run_by_reason = {reason: name for name, reason in reversed(estimate.not_measured.items())}
    lines += [f"  {name}: not measured, since {reason}" for reason, name in first_run_by_reason.items()]
    if not run_names:
        return "\n".join(["Nothing is left to run.", *lines])
    heading = (
        f"Expect about {_format_duration(sum(estimate.seconds.values()))} "
        f"for {format_count(len(run_names), 'run')}, or less if some stop early. "
        "After Ctrl-C, the same command resumes."
    )
    return "\n".join([heading, *lines])


def _format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 6_000 else f"{seconds / 3_600:.1f} h"
