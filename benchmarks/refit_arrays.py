"""Processor time of a refit at 100,000 photos, beside the released suggester's, with no catalog.

Usage: python -m benchmarks.refit_arrays
"""

import time
from dataclasses import replace

import numpy as np

from benchmarks.common import load_task
from benchmarks.released import fit_released_suggester, sample_by_released_queue
from foodcurate.core.arrays import l2_normalise
from foodcurate.inference.active_learning.strategies import MAX_POOL_SIZE, SAMPLING_STRATEGIES, SamplingPool
from foodcurate.inference.suggester import Suggester

PHOTO_COUNT, SELECTED_COUNT = 100_000, 30
CASES = ((100, 400), (100, 20_000), (1_000, 4_000))  # Classes and labels.


def generate_photos(task, class_count):
    """Return prototypes, float16 embeddings and labels. Each class mixes three of the real ones in `task`."""
    rng = np.random.default_rng(0)
    means = np.array(
        [task.embeddings[task.true_labels == label].mean(axis=0) for label in range(task.class_count)]
    )
    residuals = task.embeddings - means[task.true_labels]
    sources = rng.integers(task.class_count, size=(class_count, 3))
    means, names = (
        (vectors[sources].sum(axis=1) - 3 * vectors.mean(axis=0)) / np.sqrt(3) + vectors.mean(axis=0)
        for vectors in (means, task.text_prototypes.classes)
    )
    labels, (first, second) = (
        rng.integers(class_count, size=PHOTO_COUNT),
        rng.integers(len(residuals), size=(2, PHOTO_COUNT)),
    )
    embeddings = l2_normalise(means.astype(np.float32)[labels] + 0.7 * (residuals[first] + residuals[second]))
    prototypes = replace(task.text_prototypes, classes=l2_normalise(names), alternatives=())
    return prototypes, embeddings.astype(np.float16), labels


def measure_seconds(function, *arguments):
    """Return the result of `function`, and the processor seconds that it took."""
    start_time = time.process_time()
    return function(*arguments), round(time.process_time() - start_time, 2)


def compare_refits(prototypes, embeddings, labels, label_count):
    labelled, unlabelled = np.split(np.arange(PHOTO_COUNT), [label_count])
    arguments = len(prototypes.classes) + 1, prototypes, embeddings, labelled, labels[labelled], unlabelled
    released, released_fit = measure_seconds(fit_released_suggester, *arguments)
    suggester, fit = measure_seconds(Suggester, *arguments)
    detector, detector_fit = measure_seconds(getattr, suggester, "detector")
    pool_embeddings = embeddings[unlabelled[:MAX_POOL_SIZE]]
    pool = SamplingPool(pool_embeddings, released(pool_embeddings), embeddings[labelled], labels[labelled])
    released_selection, selection = (
        measure_seconds(strategy, pool, SELECTED_COUNT)[1]
        for strategy in (sample_by_released_queue, SAMPLING_STRATEGIES["queue"])
    )
    released_scoring, scoring, detection = (
        measure_seconds(function, embeddings)[1]
        for function in (released, suggester.predict_log_probabilities, detector.compute_log_odds)
    )
    print(f"{len(prototypes.classes)} classes, {label_count} labels: seconds now, and released")
    print(f"  fit the head {fit}, {released_fit}; fit the detector {detector_fit}")
    print(f"  select {SELECTED_COUNT} photos {selection}, {released_selection}")
    print(f"  score every photo {scoring}, {released_scoring}; detect {detection}", flush=True)


if __name__ == "__main__":
    thai, _ = load_task("thai31", subset=True)
    no_rows = np.empty(0, np.intp)
    fit_released_suggester(2, None, thai.embeddings, no_rows, no_rows, no_rows)  # Imports it, untimed.
    for class_count, label_count in CASES:
        compare_refits(*generate_photos(thai, class_count), label_count)
