"""Time to refit the suggester and select the next batch, with 100,000 photos and 100 classes.

Usage: python -m benchmarks.refit
"""

import tempfile
import time

import numpy as np

from benchmarks.common import report_metric
from benchmarks.synthetic import create_synthetic_project
from foodcurate.core.annotations import Annotation
from foodcurate.inference.active_learning.queue import select_informative_photos
from foodcurate.inference.project_classifiers import refit_suggester_classifier
from foodcurate.inference.suggestions import refresh_suggestions
from foodcurate.labelling.annotations import record_annotations
from foodcurate.models.hub import get_cache_directory
from foodcurate.storage import pipeline_state

PHOTO_COUNT = 100_000


def measure_median_seconds(function):
    durations = []
    for _ in range(5):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return float(np.median(durations))


def main(project_directory):
    project, true_labels = create_synthetic_project(project_directory, PHOTO_COUNT)
    workspace = project.workspace
    annotations = [Annotation(photo_id, label) for photo_id, label in true_labels.items()]

    def force_refresh():
        with workspace.write() as catalog:
            pipeline_state.SUGGESTION_CACHE_KEY.save(catalog, None)
        refresh_suggestions(workspace)

    def refit_and_select():
        refit_suggester_classifier(workspace)
        select_informative_photos(workspace, 30)

    recorded_count = 0
    for label_count in (400, 1_600, 20_000):
        record_annotations(workspace, annotations[recorded_count:label_count], method="scripted")
        recorded_count = label_count
        selection_seconds = measure_median_seconds(refit_and_select)
        print(
            f"{label_count} labels: refit and select 30 in {selection_seconds:.2f} s; "
            f"store all suggestions in {measure_median_seconds(force_refresh):.2f} s"
        )
        report_metric("  refits and selections per second", 1 / selection_seconds, at_least=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=get_cache_directory("benchmarks")) as temporary_directory:
        main(temporary_directory)
