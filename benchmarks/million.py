"""Times curation, suggestions and the commands that read everything, on a million synthetic rows.

Usage: python -m benchmarks.million [--photos 1000000] [STEP...]

Each step has its own process. No photo is embedded or compared pixel by pixel.
"""

import argparse
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.recall import measure_candidate_recall
from benchmarks.reporting import report_metric
from benchmarks.resource_usage import MAX_MEGABYTES, measure_command
from benchmarks.synthetic import create_synthetic_project
from foodcurate import Project
from foodcurate.core.annotations import Annotation
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.curation.candidates import DuplicateCandidateIndex
from foodcurate.curation.clustering import update_clusters
from foodcurate.curation.regrouping import regroup_photos
from foodcurate.inference.suggestions import refresh_suggestions
from foodcurate.labelling.annotations import record_annotations
from foodcurate.models.hub import get_cache_directory
from foodcurate.storage import blobs, curation, derived_state, photos, pipeline_state
from foodcurate.storage import workspace as workspace_module
from foodcurate.storage.photo_inserts import Blob, NewPhoto, Origin, insert_photos
from foodcurate.storage.vectors import LAYOUT_MODEL_NAME, VectorFile
from tests.support import COMMAND

ADDED_COUNT = 1_000
LABELLED_FRACTION = 0.02
COMMANDS = {
    "status": ["status"],
    "list": ["list", "--json"],
    "next": ["next", "--json"],
    "search": ["search", "dosa", "--json"],
    "dishes": ["clusters", "--json"],
}


def rebuild_indexes(workspace, vector_files, photo_count):
    for directory in [
        directory for file in vector_files for directory in file.derived_directory.glob("index*")
    ]:
        shutil.rmtree(directory)
    DuplicateCandidateIndex(*vector_files, photo_count)


def rebuild_groups(workspace, vector_files, photo_count):
    with workspace.write() as catalog:
        pipeline_state.GROUPED_TOTALS.save(catalog, None)
    regroup_photos(workspace, photo_count, [], complete=True)


def rebuild_clusters(workspace, vector_files, photo_count):
    (vector_files[0].derived_directory / "centres.npy").unlink()
    update_clusters(vector_files[0], photo_count)


def rebuild_suggestions(workspace, vector_files, photo_count):
    with workspace.write() as catalog:
        derived_state.invalidate_suggestions(catalog)
    refresh_suggestions(workspace)


def add_photos(workspace, vector_files, photo_count):
    """Add rows, and give them their candidates, groups, clusters and suggestions."""
    photo_ids = [blobs.compute_photo_id(b"new %d" % index) for index in range(ADDED_COUNT)]
    new_photos = [
        NewPhoto(Blob(photo_id, "JPEG", 1, 1, 1), Origin("import", photo_id)) for photo_id in photo_ids
    ]
    new_indices = np.arange(photo_count, photo_count + ADDED_COUNT)
    with workspace.write() as catalog:
        insert_photos(catalog, new_photos, workspace.load_config().splits)
        curation.save_detections(catalog, [{"serial": index} for index in new_indices.tolist()], [])
    for file in vector_files:
        file.write_vectors(photo_count, file.read_vectors()[:ADDED_COUNT])
    DuplicateCandidateIndex(*vector_files, photo_count + ADDED_COUNT).find_candidate_pairs(new_indices)
    Project(workspace.project_directory).curate()


STEPS = {
    "index": rebuild_indexes,
    "groups": rebuild_groups,
    "clusters": rebuild_clusters,
    "suggestions": rebuild_suggestions,
    "add": add_photos,
    "copies": lambda workspace, vector_files, photo_count: measure_candidate_recall(
        *vector_files, photo_count
    ),
}
STEP_ORDER = ["index", "groups", "clusters", "suggestions", *COMMANDS, "add", "copies"]


def run_step(name, project_directory):
    workspace, open_transaction, lock_durations = (
        Project(project_directory).workspace,
        workspace_module.open_transaction,
        [],
    )

    @contextmanager
    def open_timed_transaction(*arguments, **options):
        start_time = time.perf_counter()
        with open_transaction(*arguments, **options) as catalog:
            yield catalog
        lock_durations.append(time.perf_counter() - start_time)

    workspace_module.open_transaction = open_timed_transaction
    with workspace.read() as catalog:
        photo_count = photos.load_totals(catalog).photos
    STEPS[name](
        workspace,
        [VectorFile(workspace, model) for model in (DEFAULT_EMBEDDER, LAYOUT_MODEL_NAME)],
        photo_count,
    )
    print(f"longest transaction: {max(lock_durations):.2f} s")


def main(project_directory, photo_count, steps):
    project, true_labels = create_synthetic_project(project_directory, photo_count)
    labelled_ids = list(true_labels)[:: round(1 / LABELLED_FRACTION)]
    annotations = [Annotation(photo_id, true_labels[photo_id]) for photo_id in labelled_ids]
    record_annotations(project.workspace, annotations, method="scripted")
    if "suggestions" not in steps:
        project.curate()
    peak_megabytes = 0
    for name in sorted(steps, key=STEP_ORDER.index):
        if name in COMMANDS:
            usage, output_lines = measure_command(*COMMAND, "-p", project_directory, *COMMANDS[name])[0], []
        else:
            script = (
                f"from benchmarks.million import run_step; run_step({name!r}, {str(project_directory)!r})"
            )
            usage, output_lines = measure_command(sys.executable, "-c", script)
        print(f"{name}: {usage}", *output_lines, sep="\n  ", flush=True)
        peak_megabytes = max(peak_megabytes, usage.megabytes)
        if name == "status":
            report_metric("  seconds", usage.seconds, at_most=1)
    report_metric("peak memory in MB, with mapped files", peak_megabytes, at_most=MAX_MEGABYTES)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("steps", nargs="*", default=STEP_ORDER, metavar="STEP", help=", ".join(STEP_ORDER))
    parser.add_argument("--photos", dest="photo_count", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory(dir=get_cache_directory("benchmarks")) as directory:
        main(Path(directory), **vars(parser.parse_args()))
