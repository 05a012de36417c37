"""The fine-tuned tower against the released suggester, in grouped folds; or the time that `retrain` takes.

Usage: python -m benchmarks.training [SET[:PHOTOS_PER_CLASS[:FOLDS]] ...] [--conditions ...] [--untrained]
       python -m benchmarks.training --timing [SET[:PHOTOS_PER_CLASS]] [--added-labels 200]

Each dataset is cut into two halves of whole groups, and each is tested on in turn, or the first FOLDS.
The last layers are trained as on a CPU, with no validation photos.
"""

import argparse
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from benchmarks.common import load_labelled_project
from benchmarks.released import fit_released_suggester
from benchmarks.reporting import report_metric
from foodcurate import Project
from foodcurate.core.classes import ClassList
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.core.metrics import compute_paired_difference
from foodcurate.inference.embedding_dataset import load_embedding_dataset
from foodcurate.inference.folds import assign_folds, load_group_ids
from foodcurate.models.devices import retain_freed_memory
from foodcurate.models.text_prototypes import build_text_prototypes
from foodcurate.models.token_cache import cache_tokens
from foodcurate.storage import photos
from foodcurate.training.backbones import plan_training
from foodcurate.training.distributed import DistributedContext
from foodcurate.training.history import read_history
from foodcurate.training.job import TrainingJob
from foodcurate.training.job_builder import build_tower_head
from foodcurate.training.preparation import resolve_backbone
from foodcurate.training.targets import encode_one_hot, select_pseudo_labels
from foodcurate.training.teacher import Teacher
from foodcurate.training.trainer import Trainer

DATASETS = ["thai31", "indian-13", "fruit_veg"]
# By name: the labels of each class (None for all), whether half the classes are unlisted, and the target.
CONDITIONS = {"six": (6, False, 0.25), "six-open": (6, True, 0.25), "all": (None, False, 0.15)}
FOLD_COUNT = 2
TARGET_MINUTES = {"first": 6, "second": 3}


def load_photos(project):
    """Return the embedding dataset of `project`, and each labelled photo's index, label, fold and path."""
    workspace = project.workspace
    dataset = load_embedding_dataset(workspace)
    with workspace.read() as catalog:
        rows = sorted(photos.load_labelled_photos(catalog), key=lambda row: row["id"])
    rows, indices, labels = dataset.select_labelled_rows(rows, exclude_other_food=True)
    folds = assign_folds(labels, load_group_ids(workspace, len(dataset.embeddings))[indices], FOLD_COUNT)
    paths = {index: workspace.get_original_path(row["id"]) for index, row in zip(indices, rows, strict=True)}
    return SimpleNamespace(dataset=dataset, indices=indices, labels=labels, folds=folds, paths=paths)


def build_fold(source, fold, labels_per_class, is_open):
    """Return the training data of `fold` of the photos `source`, and its test photos' indices and labels."""
    names = source.dataset.classes.names
    listed = np.arange(len(names))[fold::2] if is_open else np.arange(len(names))
    labels = np.array([listed.tolist().index(label) if label in listed else -1 for label in source.labels])
    is_train = source.folds != fold
    is_labelled = np.zeros(len(labels), bool)
    for label in range(len(listed)):
        is_labelled[np.flatnonzero(is_train & (labels == label))[:labels_per_class]] = True
    classes = ClassList({names[index]: source.dataset.classes.aliases[names[index]] for index in listed})
    dataset = replace(
        source.dataset,
        classes=classes,
        prototypes=build_text_prototypes(DEFAULT_EMBEDDER, classes),
        labelled_indices=source.indices[is_labelled],
        targets=labels[is_labelled],
        unlabelled_indices=source.indices[is_train & ~is_labelled],
    )
    is_test = ~is_train & (labels >= 0)
    return dataset, source.indices[is_test], labels[is_test]


def predict_fold(workspace, source, dataset, test_indices, is_trained):
    """Return each model's classes for `test_indices`. Unless `is_trained`, the tower is as it starts."""
    suggester, class_count = dataset.fit_suggester(), len(dataset.classes.names)
    test_vectors = dataset.embeddings[test_indices].astype(np.float32)
    head, output_labels = build_tower_head(DEFAULT_EMBEDDER, dataset, suggester, np.arange(class_count))
    released_suggester = fit_released_suggester(
        class_count + 1,
        dataset.prototypes,
        dataset.embeddings,
        dataset.labelled_indices,
        dataset.targets,
        dataset.unlabelled_indices,
    )
    tower_vectors = test_vectors
    if is_trained:
        tower_vectors = train_tower(workspace, source, dataset, suggester, head, output_labels, test_indices)
        cosine = np.sum(tower_vectors * test_vectors, axis=1).mean()
        print(f"  mean cosine to the embedder's vectors: {cosine:.3f}")
    scores = {
        "released": released_suggester(test_vectors),
        "suggester": suggester.predict_log_probabilities(test_vectors),
        "start": test_vectors @ head.weights,
        "tower": tower_vectors @ head.weights,
    }
    return {name: values[:, :class_count].argmax(axis=1) for name, values in scores.items()}


def train_tower(workspace, source, dataset, suggester, head, output_labels, test_indices):
    """Train the last layers under `head` on `dataset`, and return their vectors for `test_indices`."""
    plan = plan_training(workspace, None, None, gpu=False)
    pseudo_indices, pseudo_labels = select_pseudo_labels(
        dataset.unlabelled_indices,
        Teacher(workspace, dataset, suggester, may_use_tower=False).score_photos,
        output_labels,
        plan.limit_photo_counts(len(dataset.targets), workspace.load_config().train.unlabelled, 0)[1],
    )
    train_indices = np.concatenate([dataset.labelled_indices, pseudo_indices])
    job = TrainingJob(
        plan.backbone,
        list(dataset.classes.names),
        plan.epochs,
        train_paths=[source.paths[index] for index in train_indices],
        targets=encode_one_hot(np.concatenate([dataset.targets, pseudo_labels]), output_labels),
        teacher_embeddings=dataset.embeddings[train_indices].astype(np.float32),
        val_paths=[source.paths[index] for index in test_indices],  # Only scored, after the last epoch.
        val_targets=[],
        head=head,
        token_directory=source.token_directory,
    )
    paths = job.train_paths + job.val_paths
    cache_tokens(plan.backbone, job.token_directory, paths, {path.stem for path in paths})
    trainer = Trainer(resolve_backbone(job), DistributedContext(torch.device("cpu")))
    start_time = time.process_time()
    for epoch in range(job.epochs):
        trainer.train_epoch(trainer.model, epoch, lambda _: None)
    seconds = (time.process_time() - start_time) / job.epochs / len(train_indices)
    print(f"  {len(dataset.targets)} labels, {len(pseudo_labels)} pseudo-labels, {seconds:.3f} s a photo")
    return trainer.predict_validation_photos(0)[1].numpy()


def report_errors(title, results):
    """Print the errors in `results`, each fold's correctness by model. Return the fraction saved."""
    is_correct = {name: np.concatenate([result[name] for result in results]) for name in results[0]}
    errors = {name: int((~values).sum()) for name, values in is_correct.items()}
    paired = compute_paired_difference(is_correct["released"], is_correct["tower"])
    low, high = paired.interval
    print(
        f"{title}: errors of {paired.photos} {errors}; tower less released {100 * paired.difference:+.1f} "
        f"points ({100 * low:+.1f} to {100 * high:+.1f}), {paired.fixed} fixed and {paired.broken} broken",
        flush=True,
    )
    return 1 - errors["tower"] / max(1, errors["released"])


@retain_freed_memory()
def measure_accuracy(specifications, condition_names, *, is_trained):
    results_by_condition = {name: [] for name in condition_names}
    for specification in specifications:
        project, fold_count = open_dataset(specification)
        source = load_photos(project)
        with tempfile.TemporaryDirectory() as directory:
            source.token_directory = Path(directory)
            for name, pooled_results in results_by_condition.items():
                results = []
                for fold in range(fold_count):
                    dataset, test_indices, true_labels = build_fold(source, fold, *CONDITIONS[name][:2])
                    predictions = predict_fold(project.workspace, source, dataset, test_indices, is_trained)
                    results.append({model: labels == true_labels for model, labels in predictions.items()})
                report_errors(f"{specification}, {name}", results)
                pooled_results += results
    for name, results in results_by_condition.items():
        report_metric(
            "  fraction fewer errors", report_errors(f"Pooled, {name}", results), at_least=CONDITIONS[name][2]
        )


def measure_time(specification, added_label_count):
    """Time a first `retrain` without `added_label_count` of the photos, and a second with them."""
    source_project, _ = open_dataset(specification)
    rows = sorted(source_project.list(), key=lambda row: row["id"])
    added_labels = {row["id"]: row["label"] for row in rows if row["split"] == "train" and row["label"]}
    added_labels = dict(list(added_labels.items())[:added_label_count])
    with tempfile.TemporaryDirectory() as directory:
        project = Project(shutil.copytree(source_project.root, Path(directory) / "project"))
        for name, labels in (("first", dict.fromkeys(added_labels, "junk")), ("second", added_labels)):
            project.label(labels)
            start_time, start_processor_time = time.perf_counter(), time.process_time()
            result = project.retrain()
            processor_seconds = time.process_time() - start_processor_time
            history = read_history(Path(result.path))
            print(
                f"{name} retrain, {result.trained_on} labels: {processor_seconds:.0f} "
                f"processor s, {history.processor_seconds:.0f} of them in training"
            )
            report_metric("  minutes", (time.perf_counter() - start_time) / 60, at_most=TARGET_MINUTES[name])


def open_dataset(specification):
    """Return the project and the number of folds for `specification`, NAME[:PHOTOS_PER_CLASS[:FOLDS]]."""
    name, photos_per_class, fold_count, *_ = *specification.split(":"), None, None
    return load_labelled_project(name, photos_per_class and int(photos_per_class)), int(
        fold_count or FOLD_COUNT
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument("--untrained", action="store_true", help="Score only the starting model, in seconds.")
    parser.add_argument("--timing", action="store_true")
    parser.add_argument("--added-labels", type=int, default=200)
    options = parser.parse_args()
    if options.timing:
        measure_time((options.datasets or ["indian-13"])[0], options.added_labels)
    else:
        measure_accuracy(options.datasets or DATASETS, options.conditions, is_trained=not options.untrained)
