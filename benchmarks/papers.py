"""The papers' systems beside foodcurate's own, on three sets, as Markdown tables.

Usage: python -m benchmarks.papers [--full] [--retime]

The first run takes about 90 minutes of one core. It resumes if killed, and later runs only print.
--full runs every system to its whole recipe, which takes about five hours more.
--retime measures latency again, without training.
"""

import shutil
import sys
from dataclasses import replace

from benchmarks.common import load_labelled_project
from benchmarks.reporting import report_metric
from foodcurate import Project
from foodcurate.core.files import replace_directory_atomically
from foodcurate.core.reports.table_formats import format_markdown
from foodcurate.experiments.compare import tables
from foodcurate.experiments.compare.registry import SYSTEMS
from foodcurate.experiments.compare.summary import format_conclusion, format_photo_counts, list_caveats
from foodcurate.models.hub import get_cache_directory

FULL_RUNS = {
    "indian-13": [(list(SYSTEMS), {})],
    "fast_food_64px": [("paper2,bag-of-sift,foodcurate", {})],
    "fruit_veg": [("paper3,foodcurate", {})],
}
SHORT_RUNS = {
    "indian-13": [
        ("vgg16,mobilenetv3,densenet121,inceptionv3,xception,resnet50-svm,paper4,foodcurate", {"views": 0}),
        ("plain-cnn,plain-cnn-bn", {"epochs": 3}),
        ("resnet50", {"epochs": 2}),
        ("fruit-cnn", {"epochs": 10}),
    ],
    "fast_food_64px": [("resnet50-svm,foodcurate", {})],
    "fruit_veg": [("fruit-cnn,foodcurate", {})],
}


def load_comparison_project(name):
    """Return a private copy of the dataset `name`, since other benchmarks change the cached projects."""
    project_directory = get_cache_directory("benchmarks") / f"{name} compared"
    if not project_directory.exists():
        with replace_directory_atomically(project_directory) as staging_directory:
            shutil.copytree(load_labelled_project(name).root, staging_directory, dirs_exist_ok=True)
    return Project(project_directory)


def run_comparisons(name, runs):
    project, retime = load_comparison_project(name), "--retime" in sys.argv
    results = [project.compare(systems, retime=retime, **options) for systems, options in runs]
    rows = (row for result in results for row in result.rows)
    return replace(results[0], rows=sorted(rows, key=lambda row: list(SYSTEMS).index(row.name.split("+")[0])))


def print_comparison(name, comparison):
    table = format_markdown(tables.build_results_table(comparison))
    print(f"### {name}\n\n{format_photo_counts(comparison)}\n\n{table}")
    print(format_conclusion(comparison), *list_caveats(comparison), sep="\n")
    our_errors = next(row.error_count for row in comparison.rows if row.name == "classifier")
    their_errors = comparison.find_best_row(is_foodcurate=False).error_count
    report_metric(
        "their errors over the classifier's",
        their_errors / our_errors if our_errors else float("inf"),
        at_least=3,
    )
    print()


if __name__ == "__main__":
    for name, runs in (FULL_RUNS if "--full" in sys.argv else SHORT_RUNS).items():
        print_comparison(name, run_comparisons(name, runs))
