"""Builds a comparison's tables. A table has no rows if its measurement was not made."""

from collections.abc import Callable
from dataclasses import astuple

from foodcurate.core.reports.table_formats import ReportTable
from foodcurate.experiments.compare.corruptions import CORRUPTIONS
from foodcurate.experiments.compare.results import ComparisonResult

METRIC_COLUMNS = ["Precision (%)", "Recall (%)", "F1 (%)"]
NOT_MEASURED = "not measured"


def build_results_table(comparison: ComparisonResult) -> ReportTable:
    """Return one row per system: its test metrics, size, training time and latency."""
    header = ["System", "Accuracy (%)", "95% low", "95% high", "Top-5 (%)", *METRIC_COLUMNS]
    header += ["Size (MB)", "Training (s)", "Processor (s)", "Latency (ms)"]
    rows = []
    for row in comparison.rows:
        cells = [NOT_MEASURED]
        if row.measured:
            metrics, history, cost = row.measured.scores, row.measured.history, row.measured.speed
            macro_averages = map(metrics.compute_macro_average, ("precision", "recall", "f1"))
            cells = _format_percentages(metrics.accuracy, *metrics.interval, metrics.top5, *macro_averages)
            quantities = (cost.size / 1e6, history.seconds, history.processor_seconds, 1e3 * cost.latency)
            cells += map(_format_quantity, quantities)
        rows.append([row.title, *cells, *[""] * (len(header) - len(cells) - 1)])
    return ReportTable(header, rows)


def build_class_table(comparison: ComparisonResult) -> ReportTable:
    """Return the precision, recall and F1 of each system on each class."""
    rows = [
        [title, class_name, str(metrics.photos), *_format_percentages(*astuple(metrics)[1:])]
        for title, measurements in comparison.measured.items()
        for class_name, metrics in measurements.scores.classes.items()
    ]
    return ReportTable(["System", "Class", "Photos", *METRIC_COLUMNS], rows, text_column_count=2)


def build_confusion_table(comparison: ComparisonResult) -> ReportTable:
    """Return one row per non-zero cell of each system's confusion matrix."""
    rows = [
        [title, label, prediction, str(photo_count)]
        for title, measurements in comparison.measured.items()
        for label, prediction_counts in measurements.scores.confusion.items()
        for prediction, photo_count in sorted(prediction_counts.items())
    ]
    return ReportTable(["System", "Label", "Prediction", "Photos"], rows, text_column_count=3)


def build_training_curve_table(comparison: ComparisonResult) -> ReportTable:
    """Return each system's training loss and validation accuracy, by epoch."""
    rows = [
        [title, str(epoch_number), f"{epoch.loss:.4f}", *_format_percentages(epoch.val_accuracy)]
        for title, measurements in comparison.measured.items()
        for epoch_number, epoch in enumerate(measurements.history.epochs, 1)
    ]
    return ReportTable(["System", "Epoch", "Training loss", "Validation accuracy (%)"], rows)


def build_ablation_table(comparison: ComparisonResult) -> ReportTable:
    """Return each system's accuracy and macro F1, by preprocessing step."""
    rows = [
        [
            row.title,
            step_name,
            *_format_percentages(metrics.accuracy, *metrics.interval, metrics.compute_macro_average("f1")),
        ]
        for row in comparison.rows
        for step_name, metrics in row.ablation.items()
    ]
    header = ["System", "Step", "Accuracy (%)", "95% low", "95% high", "F1 (%)"]
    return ReportTable(header, rows, text_column_count=2)


def build_robustness_table(comparison: ComparisonResult) -> ReportTable:
    """Return each system's accuracy, by corruption and level."""
    rows = [
        [title, CORRUPTIONS[corruption_name].axis_label, level, *_format_percentages(accuracy)]
        for title, measurements in comparison.measured.items()
        for corruption_name, accuracies in measurements.robustness.items()
        for level, accuracy in zip(CORRUPTIONS[corruption_name].tick_labels, accuracies, strict=True)
    ]
    return ReportTable(["System", "Harm", "Level", "Accuracy (%)"], rows, text_column_count=2)


# By the stem of the table's output files.
TABLE_BUILDERS: dict[str, Callable[[ComparisonResult], ReportTable]] = {
    "results": build_results_table,
    "classes": build_class_table,
    "confusion": build_confusion_table,
    "curves": build_training_curve_table,
    "ablation": build_ablation_table,
    "robustness": build_robustness_table,
}


def _format_percentages(*fractions: float | None) -> list[str]:
    return ["" if fraction is None else f"{100 * fraction:.1f}" for fraction in fractions]


def _format_quantity(value: float) -> str:
    return f"{value:.2g}" if 1e-4 <= value < 1 else f"{value:.1f}" if value < 10 else f"{value:.0f}"
