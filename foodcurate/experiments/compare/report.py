"""Writes a comparison's HTML report, JSON results and tables."""

import json
from dataclasses import asdict
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import write_atomic
from foodcurate.core.reports import render_report
from foodcurate.core.reports.table_formats import TABLE_FORMATTERS
from foodcurate.experiments.compare.charts import plot_robustness, plot_training_curves
from foodcurate.experiments.compare.registry import PAPER_TITLES, get_published_accuracies
from foodcurate.experiments.compare.results import FOODCURATE_SOURCE, ComparisonResult
from foodcurate.experiments.compare.summary import format_conclusion, format_photo_counts, list_caveats
from foodcurate.experiments.compare.system_run import MAX_ROBUSTNESS_PHOTOS
from foodcurate.experiments.compare.tables import TABLE_BUILDERS
from foodcurate.storage.workspace import RUNS_DIRECTORY_NAME

REPORT_FILE, RESULTS_FILE = "report.html", "comparison.json"
PROJECT_DIRECTORY_NAME = "project"  # In the output directory of `compare FOLDER`.


def create_output_directory(output_directory: Path) -> None:
    """Create `output_directory`, or fail before hours of training if it holds unrelated files."""
    if output_directory.is_file():
        raise FoodcurateError(f"{output_directory} is a file. Name a new directory with --out.")
    output_directory.mkdir(parents=True, exist_ok=True)
    entry_names = {path.name for path in output_directory.iterdir() if not path.name.startswith(".")}
    if RESULTS_FILE not in entry_names and entry_names - {RUNS_DIRECTORY_NAME, PROJECT_DIRECTORY_NAME}:
        raise FoodcurateError(
            f"{output_directory} holds files that are not a comparison's. Name a new directory with --out."
        )


def write_report(comparison: ComparisonResult, output_directory: Path) -> None:
    """Write `comparison` to `output_directory` as JSON, as tables in each format, and as HTML."""
    results_json = json.dumps(asdict(comparison) | {"report": REPORT_FILE}, indent=1)
    write_atomic(output_directory / RESULTS_FILE, results_json.encode())
    tables = {name: build_table(comparison) for name, build_table in TABLE_BUILDERS.items()}
    for name, table in tables.items():
        for extension, format_table in TABLE_FORMATTERS.items():
            table_path = output_directory / f"{name}.{extension}"
            if table.rows:
                write_atomic(table_path, format_table(table).encode(), durable=False)
            else:  # Delete an earlier comparison's stale table.
                table_path.unlink(missing_ok=True)
    render_report(
        output_directory / REPORT_FILE,
        "comparison.html",
        comparison=comparison,
        results_table=tables["results"],
        source_titles=PAPER_TITLES | {FOODCURATE_SOURCE: FOODCURATE_SOURCE},
        published_accuracies=get_published_accuracies(row.name for row in comparison.rows),
        photo_counts=format_photo_counts(comparison),
        conclusion=format_conclusion(comparison),
        caveats=list_caveats(comparison),
        training_chart_url=plot_training_curves(comparison),
        robustness_chart_url=plot_robustness(comparison),
        robustness_photo_count=min(comparison.test, MAX_ROBUSTNESS_PHOTOS),
    )
