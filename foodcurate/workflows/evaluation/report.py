"""Writes the result of `evaluate` as one self-contained HTML file."""

from collections.abc import Sequence
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.reports import render_report
from foodcurate.core.reports.thumbnails import THUMBNAIL_SIZE, encode_image_as_data_url
from foodcurate.ingestion.entries import FileEntry
from foodcurate.training.predictions import MAX_MISCLASSIFICATIONS
from foodcurate.workflows.evaluation.results import EvaluationResult
from foodcurate.workflows.summaries.evaluation import format_comparison, format_evaluation_headline


def resolve_report_path(report_path: Path | None, dataset_name: str) -> Path:
    """Return `report_path`, or by default a file named after `dataset_name` in the current directory."""
    report_path = report_path or Path(f"{dataset_name}-evaluation.html").absolute()
    if report_path.is_dir() or report_path.suffix.lower() not in (".html", ".htm"):
        raise FoodcurateError(f"--out must name an .html file, got {report_path}.")
    return report_path


def write_evaluation_report(
    result: EvaluationResult, dataset_name: str, entries: Sequence[FileEntry]
) -> None:
    """Write `result` to its `report`. `entries` has the file of each of its predictions, in listing order."""
    comparison = result.comparison
    galleries = [result.mistakes, *((comparison.fixed, comparison.broken) if comparison else ())]
    shown_ids = {row.id for rows in galleries for row in rows[:MAX_MISCLASSIFICATIONS]}
    thumbnail_urls = {
        prediction.id: encode_image_as_data_url(entry.read_bytes(), THUMBNAIL_SIZE)
        for prediction, entry in zip(result.predictions, entries, strict=True)
        if prediction.id in shown_ids
    }
    render_report(
        Path(result.report),
        "evaluation.html",
        result=result,
        dataset_name=dataset_name,
        headline=format_evaluation_headline(result),
        comparison_text=comparison and format_comparison(comparison),
        encode_thumbnail_url=thumbnail_urls.__getitem__,
        max_photo_count=MAX_MISCLASSIFICATIONS,
    )
