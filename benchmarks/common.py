"""Datasets, cached projects and reporting helpers for the benchmarks."""

import argparse
import hashlib
import shutil
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from foodcurate import Project
from foodcurate.core.presets import load_presets
from foodcurate.experiments.simulate.replay import SimulationDataset
from foodcurate.experiments.simulate.run import load_simulation_dataset
from foodcurate.models.hub import get_cache_directory
from foodcurate.storage import curation, photos

SHARED_DIRECTORY = Path(__file__).resolve().parents[2] / "shared"
DATA_DIRECTORY = SHARED_DIRECTORY / "data"
SUBSET_SIZES = {"thai31": 40, "indian-13": 30, "indian-rest": 8, "fruit_veg": 12}


def list_photo_files(directory):
    """Return the sorted paths of the files under `directory`, or exit if it is missing."""
    if not directory.exists():
        raise SystemExit(f"This benchmark needs the photos in {directory}.")
    return sorted(path for path in directory.rglob("*") if path.is_file())


def list_indian_13_files():
    """Return the paths of the indian40 photos of the classes in the indian-13 preset."""
    class_names = load_presets()["indian-13"].classes
    return [path for name in class_names for path in list_photo_files(DATA_DIRECTORY / "indian40" / name)]


def load_curated_project(dataset_name, project_directory=None, classes="food-101"):
    """Return an unlabelled project of `dataset_name`, with every photo analysed again.

    Without `project_directory` the project is cached, to reuse its embeddings.
    """
    project_directory = project_directory or get_cache_directory("benchmarks") / dataset_name
    project = _open_or_create_project(project_directory, classes)
    project.import_photos(DATA_DIRECTORY / dataset_name)
    with project.workspace.write() as catalog:
        curation.mark_for_reanalysis(catalog, range(photos.load_totals(catalog).photos))
    project.curate()
    return project


def list_labelled_files(dataset_name, photos_per_class=None):
    """Return the paths of `dataset_name` by class name, at most `photos_per_class` of each.

    "indian-13" and "indian-rest" are the two parts of indian40. A smaller subset is part of a larger one.
    """
    is_indian_part = dataset_name in ("indian-13", "indian-rest")
    indian_13_classes, paths_by_class = load_presets()["indian-13"].classes, defaultdict(list)
    for path in list_photo_files(DATA_DIRECTORY / ("indian40" if is_indian_part else dataset_name)):
        if not is_indian_part or (path.parent.name in indian_13_classes) == (dataset_name == "indian-13"):
            paths_by_class[path.parent.name].append(path)
    return {name: sorted(paths, key=_hash_path)[:photos_per_class] for name, paths in paths_by_class.items()}


def load_labelled_project(dataset_name, photos_per_class=None):
    """Return the cached project of `dataset_name`, labelled by directory names. Modify only a copy.

    With `photos_per_class`, it has the subset that `list_labelled_files` returns.
    """
    suffix = f" {photos_per_class}" if photos_per_class else ""
    project_directory = get_cache_directory("benchmarks") / f"{dataset_name} labelled{suffix}"
    photo_directory = project_directory.with_name(f"{dataset_name} photos{suffix}")
    if not project_directory.exists():
        paths_by_class = list_labelled_files(dataset_name, photos_per_class)
        for path in chain.from_iterable(paths_by_class.values()):
            copy_path = photo_directory / Path(*path.relative_to(DATA_DIRECTORY).parts[1:])
            copy_path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy_path)
        Project.init(
            project_directory, dataset_name if dataset_name == "indian-13" else sorted(paths_by_class)
        )
    project = Project(project_directory)
    if photo_directory.exists():
        project.import_photos(photo_directory, labels_from_folders=True)
        shutil.rmtree(photo_directory)
    project.curate()
    return project


def load_labelled_task(dataset_name, photos_per_class=None):
    """Return the `SimulationDataset` of `dataset_name`, and its class names."""
    project = load_labelled_project(dataset_name, photos_per_class)
    return load_simulation_dataset(project.workspace), project.classes


def load_task(dataset_name, *, subset):
    """Return `load_labelled_task`, of `SUBSET_SIZES` if `subset`. Indian-13 leads indian40."""
    if dataset_name != "indian40":
        return load_labelled_task(dataset_name, SUBSET_SIZES[dataset_name] if subset else None)
    (first, first_names), (rest, rest_names) = (
        load_task(name, subset=subset) for name in ("indian-13", "indian-rest")
    )
    classes = np.vstack([first.text_prototypes.classes, rest.text_prototypes.classes])
    task = SimulationDataset(
        np.vstack([first.embeddings, rest.embeddings]),
        np.concatenate([first.true_labels, rest.true_labels + first.class_count]),
        np.concatenate([first.group_ids, rest.group_ids + first.group_ids.max() + 1]),
        len(classes),
        replace(first.text_prototypes, classes=classes),
    )
    return task, first_names + rest_names


def parse_task_options(description, seed_count):
    """Return the command line's `seeds`, as a range, and `subset`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, default=seed_count)
    parser.add_argument("--subset", action="store_true", help=f"photos per class: {SUBSET_SIZES}")
    options = parser.parse_args()
    return range(100, 100 + options.seeds), options.subset


def restrict_task_classes(task, class_indices, row_indices):
    """Return the `row_indices` of `task`, with every class outside `class_indices` as other food."""
    class_count = len(class_indices)
    true_labels = np.array(
        [
            class_indices.index(label) if label in class_indices else class_count
            for label in task.true_labels[row_indices]
        ]
    )
    prototypes = replace(
        task.text_prototypes,
        classes=task.text_prototypes.classes[class_indices],
        alternatives=[
            (class_indices.index(label), vector)
            for label, vector in task.text_prototypes.alternatives
            if label in class_indices
        ],
        subtype_indices=(),
    )
    return SimulationDataset(
        task.embeddings[row_indices], true_labels, task.group_ids[row_indices], class_count, prototypes
    )


def draw_half_of_classes(dataset, seed):
    """Return `dataset` with a random half of its classes, and the others as other food."""
    class_indices = np.random.default_rng(seed).permutation(dataset.class_count)[
        : -(-dataset.class_count // 2)
    ]
    return restrict_task_classes(dataset, sorted(class_indices.tolist()), slice(None))


@contextmanager
def print_duration(description):
    """Print `description` with the seconds that the block took."""
    start_time = time.perf_counter()
    yield
    print(f"{description}: {time.perf_counter() - start_time:.1f} s", flush=True)


def report_metric(name, value, *, at_least=None, at_most=None):
    """Print `value` under `name`, and whether it meets the target `at_least` or `at_most`."""
    is_met, target = (value >= at_least, at_least) if at_most is None else (value <= at_most, at_most)
    print(f"{name}: {value:.4g} (target {target:g}: {'met' if is_met else 'MISSED'})", flush=True)


def _hash_path(path):
    return hashlib.sha256(path.relative_to(DATA_DIRECTORY).as_posix().encode()).hexdigest()


def _open_or_create_project(project_directory, classes):
    if project_directory.exists():
        return Project(project_directory)
    return Project.init(project_directory, classes)
