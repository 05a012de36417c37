"""`python -m benchmarks.feedback`: wrong tiles on Confirm's next pages, before and after a retrain.

The project has a few training labels of each class, and no other label. A class's next page is its most
confident suggestions.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.common import load_labelled_project
from benchmarks.reporting import report_metric
from foodcurate import Project
from foodcurate.inference.pool_scoring import PoolScorer
from foodcurate.labelling.pages import MAX_PAGE_SIZE
from foodcurate.labelling.task_cache import load_task_cache
from foodcurate.storage import labels


def find_wrong_tiles(project, true_labels):
    """Return the ids of the wrong tiles on each class's next page, and the number of tiles."""
    grid_tasks = load_task_cache(project.workspace).grid_tasks
    tiles = [
        (task["id"], name) for name in project.classes for task in grid_tasks.get(name, [])[:MAX_PAGE_SIZE]
    ]
    return {photo_id for photo_id, name in tiles if true_labels[photo_id] != name}, len(tiles)


def main(directory, dataset_name, photos_per_class, labels_per_class):
    project = Project(
        shutil.copytree(load_labelled_project(dataset_name, photos_per_class).root, directory / "project")
    )
    rows = sorted((row for row in project.list() if row["state"] == "active"), key=lambda row: row["id"])
    true_labels = {row["id"]: row["label"] for row in rows}
    with project.workspace.write() as catalog:
        labels.undo_events(catalog, "SELECT seq FROM label_events")
    labels_by_id = {}
    for name in project.classes:
        photo_ids = [row["id"] for row in rows if (row["split"], row["label"]) == ("train", name)]
        labels_by_id |= dict.fromkeys(photo_ids[:labels_per_class], name)
    project.label(labels_by_id)
    wrong_before, tile_count = find_wrong_tiles(project, true_labels)
    print(f"Before: {len(wrong_before)} of {tile_count} tiles are wrong", flush=True)
    result = project.retrain()
    print(f"Model {result.model} has the weight {result.weight}")
    pool_scorer = PoolScorer(project.workspace)
    while pool_scorer.score_next_batch():
        pass
    wrong_after, tile_count = find_wrong_tiles(project, true_labels)
    print(f"After: {len(wrong_after)} of {tile_count} tiles are wrong")
    print(f"{len(wrong_before - wrong_after)} are fixed, and {len(wrong_after - wrong_before)} are new")
    report_metric("Wrong tiles fewer", len(wrong_before) - len(wrong_after), at_least=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="thai31")
    parser.add_argument("--photos-per-class", type=int)
    parser.add_argument("--labels-per-class", type=int, default=6)
    parser.add_argument("--keep", type=Path, help="A new directory in which to keep the project.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(
            arguments.keep or Path(temporary_directory),
            arguments.dataset,
            arguments.photos_per_class,
            arguments.labels_per_class,
        )
