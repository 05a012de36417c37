"""Special cases on indian40: new classes, an open pool, rare classes, a meaningless name, and audits.

Usage: python -m benchmarks.learning_cases [--seeds N] [--subset]
"""

from dataclasses import replace

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from benchmarks.common import load_task, parse_task_options, report_metric, restrict_task_classes
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.experiments.simulate.replay import (
    STRATEGIES,
    SimulationState,
    compute_learning_curve,
    compute_zero_shot_accuracy,
    fit_suggester,
)
from foodcurate.labelling.error_bound import compute_precision_lower_bound, find_sample_size
from foodcurate.models.text_prototypes import embed_names

QUEUE, BASELINE = "foodcurate, queue", "baseline, margin"
PAGE_SIZE, MIN_CLASS_SIZE = 30, 12


def compute_mean_zero_shot_accuracy(dataset, seeds):
    return 100 * np.mean([compute_zero_shot_accuracy(dataset, seed) for seed in seeds])


def run_labelling_rounds(state, strategy, round_count):
    fit_model, select_batch = STRATEGIES[strategy]
    for _ in range(round_count):
        state.reveal_labels(select_batch(state, fit_model(state))[0])


def evaluate_new_classes(dataset, known_classes, seeds):
    """Measure accuracy on classes that have no labels, when `known_classes` are fully labelled."""
    dataset = replace(dataset, known_classes=known_classes)
    accuracy = 100 * np.mean(
        [compute_learning_curve(dataset, QUEUE, [0], seed)[0].accuracy for seed in seeds]
    )
    zero_shot_accuracy = compute_mean_zero_shot_accuracy(dataset, seeds)
    report_metric(
        f"\nNew classes, {accuracy:.1f} minus zero-shot's {zero_shot_accuracy:.1f}",
        accuracy - zero_shot_accuracy,
        at_least=-2,
    )


def measure_first_pages(state):
    """Return the mean fraction of each large class's first page that is correct, and the pool's accuracy."""
    dataset = state.dataset
    probabilities = fit_suggester(state)(dataset.embeddings[state.unlabelled_indices])
    predictions, true_labels = probabilities.argmax(axis=1), dataset.true_labels[state.unlabelled_indices]
    confidence_order = np.argsort(-probabilities.max(axis=1))
    page_precisions = []
    for label in range(dataset.class_count):
        if np.sum(dataset.true_labels == label) >= MIN_CLASS_SIZE:
            page = confidence_order[predictions[confidence_order] == label][:PAGE_SIZE]
            max_correct_count = min(PAGE_SIZE, np.sum(true_labels == label))
            page_precisions.append(np.sum(true_labels[page] == label) / max_correct_count)
    return np.mean(page_precisions), np.mean(predictions == true_labels)


def evaluate_open_set(dataset, class_indices, seeds):
    """Measure a pool that is half other food, before and after the queue selects 4 photos per class."""
    results, in_distribution = [], np.isin(dataset.true_labels, class_indices)
    half_size = min(in_distribution.sum(), (~in_distribution).sum())
    for seed in seeds:
        rng = np.random.default_rng(seed)
        rows = np.concatenate(
            [
                rng.permutation(np.flatnonzero(mask))[:half_size]
                for mask in (in_distribution, ~in_distribution)
            ]
        )
        state = SimulationState(restrict_task_classes(dataset, class_indices, rows), seed)
        state.unlabelled_indices = rng.permutation(len(rows))
        initial_metrics = measure_first_pages(state)
        run_labelling_rounds(state, QUEUE, 4)
        results.append([*initial_metrics, *measure_first_pages(state)])
    initial_precision, initial_accuracy, final_precision, final_accuracy = np.mean(results, axis=0)
    report_metric(
        "\nOpen set: fraction of the first 30 tiles that are correct", initial_precision, at_least=0.9
    )
    print(
        f"  after 4 labels per class {final_precision:.3f}; "
        f"pool accuracy {initial_accuracy:.3f}, then {final_accuracy:.3f}"
    )


def evaluate_rare_class_discovery(dataset, seeds):
    """Reduce ten classes to three photos each, and count those labelled within 2 labels per class."""
    mean_counts = {}
    for strategy in (QUEUE, BASELINE, "baseline, random"):
        discovered_counts = []
        for seed in seeds:
            state = SimulationState(dataset, seed)
            rare_classes = state.rng.permutation(dataset.class_count)[:10]
            pool_labels = dataset.true_labels[state.unlabelled_indices]
            dropped_rows = np.concatenate(
                [np.flatnonzero(pool_labels == label)[3:] for label in rare_classes]
            )
            state.unlabelled_indices = state.rng.permutation(
                np.delete(state.unlabelled_indices, dropped_rows)
            )
            run_labelling_rounds(state, strategy, 2)
            discovered_counts.append(np.isin(rare_classes, dataset.true_labels[state.labelled_indices]).sum())
        mean_counts[strategy] = float(np.mean(discovered_counts))
    print(f"\nRare classes discovered, of 10: {mean_counts}")


def evaluate_uninformative_names(dataset, seeds):
    """Give each class in turn the text prototype of a meaningless name, and five random examples."""
    meaningless_prototype, metrics = embed_names(DEFAULT_EMBEDDER, ["zorblat"])[0], []
    for label in np.flatnonzero(np.bincount(dataset.true_labels) >= MIN_CLASS_SIZE):
        class_prototypes = dataset.text_prototypes.classes.copy()
        class_prototypes[label] = meaningless_prototype
        prototypes = replace(dataset.text_prototypes, classes=class_prototypes, alternatives=())
        state = SimulationState(replace(dataset, text_prototypes=prototypes), seeds[0])
        state.reveal_labels(np.flatnonzero(dataset.true_labels[state.unlabelled_indices] == label)[:5])
        predictions = fit_suggester(state)(dataset.embeddings[state.test_indices]).argmax(axis=1)
        is_positive = dataset.true_labels[state.test_indices] == label
        metrics.append(
            precision_recall_fscore_support(
                is_positive, predictions == label, average="binary", zero_division=0
            )[:2]
        )
    precision, recall = np.mean(metrics, axis=0)
    print(f"A class with a meaningless name, from 5 examples: recall {recall:.2f}, precision {precision:.2f}")


def evaluate_audit_coverage(name, dataset, target_precision, trial_count=2_000):
    """Measure how often the audit's precision bound holds for zero-shot suggestions, some below target."""
    rng = np.random.default_rng(0)
    probabilities = fit_suggester(SimulationState(dataset, 0))(dataset.embeddings)
    for min_confidence in (0.7, target_precision):
        is_confident = probabilities[:, :-1].max(axis=1) >= min_confidence
        is_correct = (probabilities.argmax(axis=1) == dataset.true_labels)[is_confident]
        population_size, error_count = len(is_correct), int((~is_correct).sum())
        sample_size = find_sample_size(population_size, target_precision)
        accepted_count = population_size - sample_size
        sample_errors = rng.hypergeometric(
            error_count, population_size - error_count, sample_size, trial_count
        )
        bound_by_errors = {
            count: compute_precision_lower_bound(population_size, sample_size, count, accepted_count)
            for count in set(sample_errors)
        }
        bounds = np.array([bound_by_errors[count] for count in sample_errors])
        true_precisions = 1 - (error_count - sample_errors) / accepted_count
        print(
            f"{name}: {population_size} suggestions of precision {is_correct.mean():.3f}, "
            f"{sample_size} audited, accepted in {np.mean(bounds >= target_precision):.1%} of trials"
        )
        report_metric("  coverage of the bound", np.mean(true_precisions >= bounds - 1e-12), at_least=0.95)


def main(seeds, subset):
    indian_40, indian_13 = (load_task(name, subset=subset)[0] for name in ("indian40", "indian-13"))
    indian_13_classes = list(range(indian_13.class_count))
    evaluate_new_classes(indian_40, indian_13_classes, seeds)
    evaluate_open_set(indian_40, indian_13_classes, seeds)
    evaluate_rare_class_discovery(indian_40, seeds)
    evaluate_uninformative_names(indian_40, seeds)
    evaluate_audit_coverage("Indian-13", indian_13, 0.95)
    evaluate_audit_coverage("indian40", indian_40, 0.95)


if __name__ == "__main__":
    main(*parse_task_options(__doc__, seed_count=5))
