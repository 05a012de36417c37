"""Label efficiency of the suggester and its queue, against the released version and logistic regression.

Usage: python -m benchmarks.learning [--seeds N] [--subset]
"""

from dataclasses import replace

import numpy as np

from benchmarks.common import (
    draw_half_of_classes,
    load_task,
    parse_task_options,
    report_metric,
    restrict_task_classes,
)
from benchmarks.released import fit_released_suggester, sample_by_released_queue
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.core.metrics import compute_calibration_error
from foodcurate.experiments.simulate.replay import (
    STRATEGIES,
    SimulationState,
    adapt_sampling_strategy,
    compute_learning_curve,
    fit_baseline,
    fit_suggester,
)
from foodcurate.models.text_prototypes import embed_names

BUDGETS = (0, 1, 2, 4)  # Labels per class.
THAI_TARGETS = {1: 92, 2: 95, 4: 97}
CLASS_SIZE_RATIO = 20
RANDOM_LABEL_COUNT = 6
TAMIL_NAMES = {
    "chicken_biryani": "கோழி பிரியாணி",
    "dosa": "தோசை",
    "idli": "இட்லி",
    "jalebi": "ஜிலேபி",
    "pani_puri": "பானி பூரி",
    "paratha": "பராத்தா",
    "pav_bhaji": "பாவ் பாஜி",
    "samosa": "சமோசா",
}


def fit_released(state):
    dataset = state.dataset
    return fit_released_suggester(
        dataset.class_count + 1,
        dataset.text_prototypes,
        dataset.embeddings,
        state.labelled_indices,
        state.labelled_targets,
        state.unlabelled_indices,
    )


CURRENT = STRATEGIES["foodcurate, queue"]
RELEASED = fit_released, adapt_sampling_strategy(sample_by_released_queue)


def create_imbalanced_state(dataset, seed):
    """Return a state whose pool has classes of geometrically falling sizes. The test photos stay balanced."""
    state = SimulationState(dataset, seed)
    pool_labels = dataset.true_labels[state.unlabelled_indices]
    sizes = np.bincount(pool_labels).max() * np.geomspace(1, 1 / CLASS_SIZE_RATIO, dataset.class_count)
    rows = [
        np.flatnonzero(pool_labels == label)[: max(1, round(size))]
        for label, size in enumerate(state.rng.permutation(sizes))
    ]
    state.unlabelled_indices = state.unlabelled_indices[np.sort(np.concatenate(rows))]
    return state


def create_open_state(dataset, seed):
    """Return a state in which a random half of the dishes are other food, in the pool and the test photos."""
    return SimulationState(draw_half_of_classes(dataset, seed), seed)


POOLS = {"closed": SimulationState, "imbalanced": create_imbalanced_state, "half outside": create_open_state}


def evaluate_model(state, model):
    """Return the test accuracy and calibration error of `model`, in percent."""
    probabilities = model(state.dataset.embeddings[state.test_indices])
    true_labels = state.dataset.true_labels[state.test_indices]
    accuracy = np.mean(probabilities.argmax(axis=1) == true_labels)
    return 100 * accuracy, 100 * compute_calibration_error(probabilities, true_labels)


def run_queue(state, strategy, budgets=BUDGETS, comparison=None):
    """Return the accuracy and calibration error at each of `budgets`, and the accuracy of `comparison`."""
    (fit_model, select_batch), points = strategy, []
    for budget in range(max(budgets) + 1):
        model = fit_model(state)
        if budget in budgets:
            compared_accuracy = evaluate_model(state, comparison(state))[0] if comparison else np.nan
            points.append((*evaluate_model(state, model), compared_accuracy))
        if budget < max(budgets) and len(state.unlabelled_indices):
            state.reveal_labels(select_batch(state, model)[0])
    return np.transpose(points)


def evaluate_queue(name, dataset, pool_name, seeds):
    """Print the learning curves on one kind of pool, and return the suggester's accuracy at each budget."""
    create_state = POOLS[pool_name]
    accuracy, calibration_error, logistic_accuracy = np.mean(
        [run_queue(create_state(dataset, seed), CURRENT, comparison=fit_baseline) for seed in seeds], axis=0
    )
    released_accuracy = np.mean(
        [run_queue(create_state(dataset, seed), RELEASED)[0] for seed in seeds], axis=0
    )
    print(f"\n{name}, {pool_name}, at {BUDGETS} labels per class\n  suggester {accuracy.round(1)}")
    print(f"  released {released_accuracy.round(1)}\n  logistic, same labels {logistic_accuracy.round(1)}")
    print(f"  calibration error, % {calibration_error.round(1)}")
    report_metric("  least lead over logistic regression", min(accuracy - logistic_accuracy), at_least=0)
    report_metric("  least lead over the release", min(accuracy - released_accuracy), at_least=0)
    return dict(zip(BUDGETS, accuracy, strict=True))


def evaluate_random_labels(datasets, pool_name, seeds):
    """Count errors among the classes, from `RANDOM_LABEL_COUNT` labels of each and none of other food."""
    error_counts = np.zeros(3, int)
    for state in (POOLS[pool_name](dataset, seed) for dataset in datasets for seed in seeds):
        dataset, pool_labels = state.dataset, state.dataset.true_labels[state.unlabelled_indices]
        rows = [
            np.flatnonzero(pool_labels == label)[:RANDOM_LABEL_COUNT] for label in range(dataset.class_count)
        ]
        state.reveal_labels(np.concatenate(rows))
        test_rows = state.test_indices[dataset.true_labels[state.test_indices] < dataset.class_count]
        for index, fit_model in enumerate((fit_suggester, fit_released, fit_baseline)):
            predictions = fit_model(state)(dataset.embeddings[test_rows])[:, :-1].argmax(axis=1)
            error_counts[index] += np.sum(predictions != dataset.true_labels[test_rows])
    print(f"\n{RANDOM_LABEL_COUNT} random labels, {pool_name}: suggester, released, logistic {error_counts}")
    report_metric("  errors, relative to the release", error_counts[0] / error_counts[1], at_most=0.75)


def rename_classes(dataset, names, *, keep_as_aliases):
    """Return `dataset` with the class names `names`, and optionally with the true names as their aliases."""
    prototypes = replace(
        dataset.text_prototypes,
        classes=embed_names(DEFAULT_EMBEDDER, names),
        alternatives=list(enumerate(dataset.text_prototypes.classes)) if keep_as_aliases else (),
    )
    return replace(dataset, text_prototypes=prototypes)


def list_codes(dataset):
    return [f"D{number:02}" for number in range(1, dataset.class_count + 1)]


def evaluate_aliases(title, dataset, names, seeds):
    """Compare, with no labels, the true names as aliases of `names` with the true names alone."""
    unaliased = replace(dataset, text_prototypes=replace(dataset.text_prototypes, alternatives=()))
    aliased = rename_classes(dataset, names, keep_as_aliases=True)
    alone, as_alias, released = (
        np.mean([run_queue(SimulationState(variant, seed), strategy, [0])[0] for seed in seeds])
        for variant, strategy in ((unaliased, CURRENT), (aliased, CURRENT), (aliased, RELEASED))
    )
    print(f"\n{title}: alias alone {alone:.1f}, as an alias {as_alias:.1f}, released {released:.1f}")
    report_metric("  points lost", alone - as_alias, at_most=1)


def main(seeds, subset):
    tasks = {
        name: load_task(name, subset=subset) for name in ("thai31", "fruit_veg", "indian-13", "indian40")
    }
    (thai, _), (fruit, _), (indian_13, class_names), _ = tasks.values()
    for name, (dataset, _) in tasks.items():
        for pool_name in POOLS if name != "indian40" else ["closed"]:
            accuracy = evaluate_queue(name, dataset, pool_name, seeds)
            for budget, target in THAI_TARGETS.items() if (name, pool_name) == ("thai31", "closed") else ():
                report_metric(f"  {budget} labels per class", accuracy[budget], at_least=target)
            if (name, pool_name) == ("fruit_veg", "closed"):
                curves = [compute_learning_curve(fruit, "baseline, margin", [16], seed) for seed in seeds]
                baseline_accuracy = 100 * np.mean([curve[0].accuracy for curve in curves])
                report_metric(
                    "  4 labels, against the baseline's 16", accuracy[4], at_least=baseline_accuracy
                )
    for pool_name in ("closed", "half outside"):
        evaluate_random_labels([thai, indian_13, fruit], pool_name, seeds)

    tamil_classes = [class_names.index(name) for name in TAMIL_NAMES]
    tamil = restrict_task_classes(indian_13, tamil_classes, np.isin(indian_13.true_labels, tamil_classes))
    evaluate_aliases("Tamil names", tamil, list(TAMIL_NAMES.values()), seeds)
    for name, dataset in (("thai31", thai), ("Indian-13", indian_13)):
        evaluate_aliases(f"{name} with codes", dataset, list_codes(dataset), seeds)
        coded = rename_classes(dataset, list_codes(dataset), keep_as_aliases=False)
        accuracy, released_accuracy = (
            np.mean([run_queue(SimulationState(coded, seed), strategy, [2])[0] for seed in seeds])
            for strategy in (CURRENT, RELEASED)
        )
        report_metric(
            f"  no alias, 2 picks a class (released {released_accuracy:.1f})", accuracy, at_least=92
        )


if __name__ == "__main__":
    main(*parse_task_options(__doc__, seed_count=5))
