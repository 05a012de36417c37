"""How many flipped labels and planted unlisted dishes `suspects` and `audit` find.

Usage: python -m benchmarks.label_issues [thai31:PHOTOS_PER_CLASS] [indian40:PHOTOS_PER_CLASS] ...
"""

import sys

import numpy as np

from benchmarks.common import load_labelled_task, report_metric, restrict_task_classes
from benchmarks.released import fit_released_suggester
from foodcurate.core.classes import ClassList
from foodcurate.core.presets import load_presets
from foodcurate.inference.embedding_dataset import EmbeddingDataset
from foodcurate.inference.label_issues import is_likely_wrong
from foodcurate.inference.label_quality import predict_out_of_fold
from foodcurate.inference.logistic_regression import fit_logistic_regression

SEEDS = range(3)
PLANTED_FRACTION, FLIPPED_FRACTION = 0.06, 0.1


def predict_labels(task, given_labels):
    """Return the out-of-fold probabilities that `suspects` ranks by."""
    rows = np.arange(len(given_labels))
    classes = ClassList({str(label): () for label in range(task.class_count)})
    dataset = EmbeddingDataset(classes, task.text_prototypes, task.embeddings, rows, given_labels, rows[:0])
    return np.exp(predict_out_of_fold(dataset, rows, given_labels, task.group_ids))


def score_labels_as_released(task, given_labels):
    """Return the released `label_probability`, on folds of shuffled rows, which is its best case."""
    rows, label_count = np.arange(len(given_labels)), task.class_count + 1
    probabilities = np.empty((len(rows), label_count))
    for fold in range(5):
        train, test = rows[rows % 5 != fold], rows[rows % 5 == fold]
        probe = fit_logistic_regression(task.embeddings[train], given_labels[train], label_count, 10)
        suggester = fit_released_suggester(
            label_count, task.text_prototypes, task.embeddings, train, given_labels[train], rows[:0]
        )
        queries = task.embeddings[test]
        probabilities[test] = probe(queries) * np.maximum(suggester(queries), np.exp(-12)) ** 0.15
    return probabilities[rows, given_labels] / probabilities.sum(axis=1)


def measure_unlisted_dishes(task, class_indices, rng):
    """File photos of other dishes under random classes. Return the recall and the false-alarm rates."""
    is_listed = np.isin(task.true_labels, class_indices)
    planted_rows = rng.permutation(np.flatnonzero(~is_listed))[: round(PLANTED_FRACTION * is_listed.sum())]
    task = restrict_task_classes(
        task, class_indices, rng.permutation([*np.flatnonzero(is_listed), *planted_rows])
    )
    is_planted = task.true_labels == task.class_count
    given_labels = np.where(is_planted, rng.integers(0, task.class_count, len(is_planted)), task.true_labels)
    probabilities = predict_labels(task, given_labels)
    is_named = probabilities.argmax(axis=1) == task.class_count
    is_reported = is_likely_wrong(probabilities, given_labels)
    return (
        is_named[is_planted].mean(),
        (is_named & is_reported)[is_planted].mean(),
        is_named[~is_planted].mean(),
        is_reported[~is_planted].mean(),
    )


def measure_flipped_labels(task, class_indices, rng):
    """Flip labels. Return their recall in as many top ranks, as released, and how many are named rightly."""
    rows = rng.permutation(np.flatnonzero(np.isin(task.true_labels, class_indices)))
    task = restrict_task_classes(task, class_indices, rows)
    flipped_rows = rng.permutation(len(rows))[: round(FLIPPED_FRACTION * len(rows))]
    given_labels = task.true_labels.copy()
    given_labels[flipped_rows] += rng.integers(1, task.class_count, len(flipped_rows))
    given_labels %= task.class_count
    probabilities = predict_labels(task, given_labels)
    recalls = [
        np.isin(flipped_rows, np.argsort(scores)[: len(flipped_rows)]).mean()
        for scores in (
            probabilities[np.arange(len(rows)), given_labels],
            score_labels_as_released(task, given_labels),
        )
    ]
    return *recalls, np.mean((probabilities.argmax(axis=1) == task.true_labels)[flipped_rows])


def report_dataset(dataset_name, task, class_names):
    """Print both measurements. The classes are Indian-13 in indian40, and elsewhere a random half."""
    unlisted_results, flipped_results = [], []
    for rng in map(np.random.default_rng, SEEDS):
        class_indices = sorted(rng.permutation(len(class_names))[: (len(class_names) + 1) // 2].tolist())
        if dataset_name == "indian40":
            class_indices = [class_names.index(name) for name in load_presets()["indian-13"].classes]
        unlisted_results.append(measure_unlisted_dishes(task, class_indices, rng))
        flipped_results.append(measure_flipped_labels(task, class_indices, rng))
    named, reported, wrongly_named, wrongly_reported = np.mean(unlisted_results, axis=0)
    recall, released_recall, rightly_named = np.mean(flipped_results, axis=0)
    report_metric(f"{dataset_name}: planted dishes that `suspects` calls other_food", named, at_least=0.9)
    report_metric("  and that `audit` reports as such", reported, at_least=0.9)
    print(
        f"  other photos: {wrongly_named:.1%} called other_food, {wrongly_reported:.1%} reported by `audit`"
    )
    report_metric("  flipped labels in the top ranks, against the release", recall, at_least=released_recall)
    print(f"  flipped labels whose suggestion is the true class: {rightly_named:.1%}")


if __name__ == "__main__":
    for argument in sys.argv[1:] or ("thai31", "indian40", "fruit_veg"):
        name, _, photos_per_class = argument.partition(":")
        report_dataset(name, *load_labelled_task(name, int(photos_per_class or 0) or None))
