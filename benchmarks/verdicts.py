"""The fractions of own, unknown and non-food photos that `predict` calls a dish.

Usage: python -m benchmarks.verdicts [--seeds N] [--subset]
"""

from dataclasses import replace

import numpy as np

from benchmarks.common import (
    DATA_DIRECTORY,
    SUBSET_SIZES,
    draw_half_of_classes,
    list_labelled_files,
    list_photo_files,
    load_labelled_project,
    load_task,
    parse_task_options,
    report_metric,
    restrict_task_classes,
)
from foodcurate.inference.folds import assign_folds
from foodcurate.inference.suggester import Suggester

FOLD_COUNT = 5


def measure_acceptance(dataset, seed, *, has_labels):
    """Return the fractions of own and of unknown photos that are accepted, over folds of groups.

    The suggester sees only the other folds' photos of classes, with their labels if `has_labels`.
    """
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(dataset.true_labels < dataset.class_count))
    unknown_rows = np.flatnonzero(dataset.true_labels == dataset.class_count)
    folds, fractions = assign_folds(dataset.true_labels[rows], dataset.group_ids[rows], FOLD_COUNT), []
    for fold in range(FOLD_COUNT):
        labelled, unlabelled = np.split(rows[folds != fold], [len(rows) * has_labels])
        suggester = Suggester(
            dataset.class_count + 1,
            dataset.text_prototypes,
            dataset.embeddings,
            labelled,
            dataset.true_labels[labelled],
            unlabelled,
        )
        is_class = (
            suggester.predict_log_probabilities(dataset.embeddings).argmax(axis=1) < dataset.class_count
        )
        is_accepted = is_class & (suggester.detector.compute_log_odds(dataset.embeddings) <= 0)
        fractions.append((is_accepted[rows[folds == fold]].mean(), is_accepted[unknown_rows].mean()))
    return np.mean(fractions, axis=0)


def evaluate_unknown_dishes(title, datasets, seeds, target):
    pairs = list(zip(datasets, seeds, strict=True))
    own, unknown = np.mean([measure_acceptance(*pair, has_labels=False) for pair in pairs], axis=0)
    print(f"{title}\n  with no labels: own photos {own:.3f}, unknown dishes {unknown:.3f}")
    own, unknown = np.mean([measure_acceptance(*pair, has_labels=True) for pair in pairs], axis=0)
    report_metric("  own photos accepted", own, at_least=0.96)
    report_metric("  unknown dishes accepted", unknown, at_most=target)


def evaluate_other_subjects(subset):
    """Run `predict` in the labelled Indian-13 project, on fruit and on photos that show no food."""
    project = load_labelled_project("indian-13", SUBSET_SIZES["indian-13"] if subset else None)
    fruit_paths = [path for paths in list_labelled_files("fruit_veg", 3).values() for path in paths]
    non_food_paths = list_photo_files(DATA_DIRECTORY / "not_food")[:: 4 if subset else 1]
    for title, paths, verdict, target in (
        ("fruit_veg", fruit_paths, "other_food", 0.95),
        ("not_food", non_food_paths, "not_food", 0.98),
    ):
        fraction = np.mean([result["verdict"] == verdict for result in project.predict(*paths)])
        report_metric(f"{title}: {len(paths)} photos called {verdict}", fraction, at_least=target)


def main(seeds, subset):
    thai, indian_13, indian_40 = (
        load_task(name, subset=subset)[0] for name in ("thai31", "indian-13", "indian40")
    )
    evaluate_unknown_dishes(
        "Half of thai31", [draw_half_of_classes(thai, seed) for seed in seeds], seeds, 0.2
    )
    indian = restrict_task_classes(indian_40, list(range(indian_13.class_count)), slice(None))
    indian = replace(indian, text_prototypes=indian_13.text_prototypes)
    evaluate_unknown_dishes("Indian-13, and the rest of indian40", [indian] * len(seeds), seeds, 0.25)
    evaluate_other_subjects(subset)


if __name__ == "__main__":
    main(*parse_task_options(__doc__, seed_count=3))
