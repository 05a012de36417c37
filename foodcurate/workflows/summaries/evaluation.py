"""The summaries of `evaluate` and `diff --evaluate`. Each is a list of paragraphs and tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from foodcurate.core.formatting import SHORT_ID_LENGTH, format_count, format_counts_by_reason
from foodcurate.workflows.summaries.figures import (
    format_accuracy,
    format_difference,
    format_model_name,
    format_points,
    format_verdict,
)

if TYPE_CHECKING:
    from foodcurate.core.metrics import Accuracy, ClassificationMetrics, PairedDifference
    from foodcurate.training.predictions import ModelComparison, PhotoPrediction
    from foodcurate.workflows.evaluation.results import EvaluationResult
    from foodcurate.workflows.evaluation.versions import VersionComparison

type Block = str | list[dict[str, str]]  # A paragraph, or the rows of a table.

MAX_LISTED_PHOTOS = 10
MAX_LISTED_GROUPS = 30
_DATA_VERDICTS = {
    "better": "The change in the data made the model better.",
    "worse": "The change in the data made the model worse.",
    "no change": "The change in the data made no real difference.",
    "too few photos": "There are too few test photos to tell. Label more held-out photos, and compare again.",
}


def summarise_evaluation(result: EvaluationResult, *, list_photos: bool = False) -> list[Block]:
    """Return the summary of `result`. With `list_photos`, it has each photo's prediction."""
    blocks: list[Block] = ["\n".join(format_evaluation_headline(result)), _tabulate_classes(result)]
    for column, accuracies in result.columns.items():
        blocks += _limit_rows(_tabulate_accuracies(column, accuracies), MAX_LISTED_GROUPS)
    if list_photos:
        blocks.append(_tabulate_predictions("photo", result.predictions))
    else:
        blocks.append(_tabulate_predictions("worst mistakes", result.mistakes[:MAX_LISTED_PHOTOS]))
    if comparison := result.comparison:
        blocks += [format_comparison(comparison), *_tabulate_changed_photos(comparison)]
    blocks.append(f"Pictures, the confusion matrix and each prediction are in {result.report}")
    return list(filter(None, blocks))


def format_evaluation_headline(result: EvaluationResult) -> list[str]:
    """Return sentences on the accuracy in `result`, and on the photos that flatter it or were left out."""
    lines = [
        f"Accuracy of {format_model_name(result.model)}: {format_accuracy(result)}. "
        f"Macro recall {result.macro_recall:.1%}."
    ]
    if result.rejected and result.without_rejections:
        lines.append(
            f"Photos of a class that it rejects as other food or junk: {result.rejected:,}. "
            f"If it must choose a class: {format_accuracy(result.without_rejections)}."
        )
    lines.append(f"Copies of training photos: {result.training_copies:,} of {result.photos:,}.")
    if result.training_scenes:
        lines.append(f"Other shots of a training photo's scene: {result.training_scenes:,}.")
    if result.training_copies or result.training_scenes:
        unseen = result.without_copies
        lines.append(f"Without these: {format_accuracy(unseen) if unseen else 'no photo is left'}.")
    if result.scripted:
        lines.append(f"A script made {result.scripted:,} of the labels.")
    if result.left_out:
        lines.append(f"Left out: {format_counts_by_reason(result.left_out)}.")
    if result.unknown_labels:
        lines.append(
            f"Labels that name no class: {_format_first_counts(result.unknown_labels)}. "
            "Add them as aliases, or choose what they count as with --unknown-classes."
        )
    lines += [f"{location}: {cause}." for location, cause in list(result.failed.items())[:MAX_LISTED_PHOTOS]]
    lines += [f"In the baseline file, {issue}: {count:,}." for issue, count in result.baseline_issues.items()]
    return lines


def format_comparison(comparison: ModelComparison) -> str:
    """Return the two accuracies in `comparison`, their paired difference and the verdict."""
    model, baseline = format_model_name(comparison.model), format_model_name(comparison.baseline)
    if not (overall := comparison.overall):
        return f"There is no photo on which to compare {model} with {baseline}."
    return (
        f"Against {baseline} ({overall.baseline_accuracy:.1%}), {model} "
        f"({overall.accuracy:.1%}) differs by {format_difference(overall)}. "
        f"{format_verdict(comparison.verdict)}"
    )


def summarise_version_comparison(comparison: VersionComparison) -> list[Block]:
    """Return the summary of `comparison`, with its figures by subset, source and class."""
    lines = [_DATA_VERDICTS[comparison.verdict]]
    if overall := comparison.overall:
        lines.append(
            f"The suggester scores {overall.baseline_accuracy:.1%} with the "
            f"{format_count(comparison.old_labels, 'training label')} of {comparison.old}, and "
            f"{overall.accuracy:.1%} with the {comparison.new_labels:,} of {comparison.new}: "
            f"{format_difference(overall, 'test photo')}."
        )
    if comparison.left_out:
        lines.append(f"Photos left out: {format_counts_by_reason(comparison.left_out)}.")
    blocks: list[Block] = [
        "\n".join(lines),
        _tabulate_differences("test photos", comparison.subsets),
        _tabulate_differences("source", comparison.sources),
        _tabulate_differences("class", comparison.classes),
        *_tabulate_changed_photos(comparison),
    ]
    return list(filter(None, blocks))


def format_version_comparison_markdown(comparison: VersionComparison) -> str:
    """Return `summarise_version_comparison(comparison)` as escaped Markdown."""
    from foodcurate.core.escaping import MARKDOWN_PROSE_MARKUP, escape_markdown
    from foodcurate.core.reports.table_formats import ReportTable, format_markdown

    return "\n".join(
        escape_markdown(block, MARKDOWN_PROSE_MARKUP) + "\n"
        if isinstance(block, str)
        else format_markdown(ReportTable(list(block[0]), [list(row.values()) for row in block]))
        for block in summarise_version_comparison(comparison)
    )


def _tabulate_classes(metrics: ClassificationMetrics) -> list[dict[str, str]]:
    """Return a row for each class. Its last cell holds the errors in its row of the confusion matrix."""
    return [
        {
            "class": name,
            "photos": f"{figures.photos:,}",
            "precision": f"{figures.precision:.1%}",
            "recall": f"{figures.recall:.1%}",
            "F1": f"{figures.f1:.1%}",
            "taken for": format_counts_by_reason(
                {
                    other: count
                    for other, count in Counter(metrics.confusion[name]).most_common()
                    if other != name
                }
            ),
        }
        for name, figures in metrics.classes.items()
    ]


def _tabulate_accuracies(heading: str, accuracies: Mapping[str, Accuracy]) -> list[dict[str, str]]:
    return [
        {
            f"by {heading}": name,
            "photos": f"{figure.photos:,}",
            "accuracy": f"{figure.accuracy:.1%}",
            "95% interval": "{:.1%} to {:.1%}".format(*figure.interval),
        }
        for name, figure in accuracies.items()
    ]


def _tabulate_differences(heading: str, differences: Mapping[str, PairedDifference]) -> list[dict[str, str]]:
    return [
        {
            heading: name,
            "photos": f"{paired.photos:,}",
            "old": f"{paired.baseline_accuracy:.1%}",
            "new": f"{paired.accuracy:.1%}",
            "points": format_points(paired.difference),
            "95% interval": " to ".join(map(format_points, paired.interval)),
            "fixed": f"{paired.fixed:,}",
            "broken": f"{paired.broken:,}",
        }
        for name, paired in differences.items()
    ]


def _tabulate_predictions(heading: str, rows: Sequence[PhotoPrediction]) -> list[dict[str, str]]:
    return [
        {
            heading: row.path or row.id[:SHORT_ID_LENGTH],
            "label": row.label,
            "predicted": row.predicted,
            "confidence": f"{row.confidence:.1%}",
        }
        for row in rows
    ]


def _tabulate_changed_photos(comparison: ModelComparison) -> list[Block]:
    blocks: list[Block] = []
    for heading, rows in (("fixed", comparison.fixed), ("broken", comparison.broken)):
        table = [
            {heading: row.path or row.id[:SHORT_ID_LENGTH], "was": row.baseline, "now": row.predicted}
            for row in rows
        ]
        blocks += _limit_rows(table, MAX_LISTED_PHOTOS)
    return blocks


def _limit_rows(table: list[dict[str, str]], max_rows: int) -> list[Block]:
    if len(table) <= max_rows:
        return [table]
    return [table[:max_rows], f"--json lists the other {len(table) - max_rows:,}."]


def _format_first_counts(counts: Mapping[str, int]) -> str:
    text = format_counts_by_reason(dict(Counter(counts).most_common(MAX_LISTED_PHOTOS)))
    return text + (
        f" and {len(counts) - MAX_LISTED_PHOTOS:,} more" if len(counts) > MAX_LISTED_PHOTOS else ""
    )
