"""Simulates one annotator on one random split, revealing the true labels that a strategy selects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray, softmax
from foodcurate.core.metrics import compute_calibration_error
from foodcurate.inference.active_learning.priorities import compute_page_utility
from foodcurate.inference.active_learning.strategies import (
    MAX_POOL_SIZE,
    SAMPLING_STRATEGIES,
    SamplingPool,
    SamplingStrategy,
    sample_at_random,
    sample_by_margin,
)
from foodcurate.inference.logistic_regression import ProbabilityModel, fit_logistic_regression
from foodcurate.inference.suggester import Suggester
from foodcurate.models.text_prototypes import TextPrototypes

HELD_OUT_FRACTION = 0.3
PAGE_SIZE = 30
BASELINE_C = 100  # L2-normalised embeddings need far weaker regularisation than the default C of 1.


@dataclass(frozen=True)
class SimulationDataset:
    """Embeddings with their true labels."""

    embeddings: FloatArray
    true_labels: IndexArray  # The label `class_count` means other food.
    group_ids: IndexArray  # Photos with the same group id go into the same split.
    class_count: int
    text_prototypes: TextPrototypes | None
    known_classes: Sequence[int] = ()  # These start fully labelled, and are not scored.


@dataclass(frozen=True)
class CurvePoint:
    """A point of a learning curve."""

    labels: float  # Per class.
    actions: float
    accuracy: float
    calibration_error: float


class SimulationState:
    """The test, labelled and unlabelled rows of `dataset`, split at random by `seed`."""

    def __init__(self, dataset: SimulationDataset, seed: int) -> None:
        self.dataset, self.rng = dataset, np.random.default_rng(seed)
        group_ids = self.rng.permutation(np.unique(dataset.group_ids))
        held_out_group_count = max(1, round(HELD_OUT_FRACTION * len(group_ids)))
        is_held_out = np.isin(dataset.group_ids, group_ids[:held_out_group_count])
        is_known_class = np.isin(dataset.true_labels, dataset.known_classes)
        self.test_indices = np.flatnonzero(is_held_out & ~is_known_class)
        self.labelled_indices = self.rng.permutation(np.flatnonzero(~is_held_out & is_known_class))
        self.unlabelled_indices = self.rng.permutation(np.flatnonzero(~is_held_out & ~is_known_class))
        self.query_size = dataset.class_count - len(dataset.known_classes)

    @property
    def labelled_targets(self) -> IndexArray:
        """The labels revealed so far, in the order of `labelled_indices`."""
        return self.dataset.true_labels[self.labelled_indices]

    def reveal_labels(self, pool_indices: IndexArray) -> None:
        """Move the rows at `pool_indices` of `unlabelled_indices` to `labelled_indices`."""
        self.labelled_indices = np.append(self.labelled_indices, self.unlabelled_indices[pool_indices])
        self.unlabelled_indices = np.delete(self.unlabelled_indices, pool_indices)


# Returns indices into `state.unlabelled_indices`, and the number of UI actions needed to label them.
type Selector = Callable[[SimulationState, ProbabilityModel], tuple[IndexArray, int]]


def fit_suggester(state: SimulationState) -> ProbabilityModel:
    """Return foodcurate's suggester, fitted on the labelled and unlabelled rows of `state`."""
    dataset = state.dataset
    suggester = Suggester(
        dataset.class_count + 1,
        dataset.text_prototypes,
        dataset.embeddings,
        state.labelled_indices,
        state.labelled_targets,
        state.unlabelled_indices,
    )
    return lambda embeddings: softmax(suggester.predict_log_probabilities(embeddings))


def fit_baseline(state: SimulationState) -> ProbabilityModel:
    """Return a logistic regression fitted on the labelled rows of `state`."""
    embeddings, label_count = state.dataset.embeddings[state.labelled_indices], state.dataset.class_count + 1
    return fit_logistic_regression(embeddings, state.labelled_targets, label_count, BASELINE_C)


def adapt_sampling_strategy(strategy: SamplingStrategy, max_pool_size: int | None = None) -> Selector:
    """Return a selector that applies `strategy` to up to `max_pool_size` rows, at one action per photo."""

    def select_batch(state: SimulationState, model: ProbabilityModel) -> tuple[IndexArray, int]:
        embeddings = state.dataset.embeddings[state.unlabelled_indices[:max_pool_size]]
        labelled_embeddings = state.dataset.embeddings[state.labelled_indices]
        pool = SamplingPool(embeddings, model(embeddings), labelled_embeddings, state.labelled_targets)
        pool_indices = strategy(pool, state.query_size)
        return pool_indices, len(pool_indices)

    return select_batch


def select_page(state: SimulationState, model: ProbabilityModel) -> tuple[IndexArray, int]:
    """Select the one-label page of highest utility. It costs one action, plus two per wrong suggestion."""
    dataset = state.dataset
    probabilities = model(dataset.embeddings[state.unlabelled_indices])
    confidence_order = np.argsort(-probabilities.max(axis=1))
    suggestions = probabilities.argmax(axis=1)[confidence_order]
    pages = {label: confidence_order[suggestions == label][:PAGE_SIZE] for label in np.unique(suggestions)}
    label_counts = np.bincount(state.labelled_targets, minlength=dataset.class_count + 1)

    def compute_utility(label: int) -> float:
        expected_correct = probabilities[pages[label], label].sum()
        return compute_page_utility(
            expected_correct, int(label_counts[label]), PAGE_SIZE, is_class=label < dataset.class_count
        )

    best_label = max(pages, key=compute_utility)
    page_labels = dataset.true_labels[state.unlabelled_indices[pages[best_label]]]
    return pages[best_label], 1 + 2 * int(np.sum(page_labels != best_label))


_SUGGESTER_STRATEGIES = {
    f"foodcurate, {name}": (fit_suggester, adapt_sampling_strategy(strategy, MAX_POOL_SIZE))
    for name, strategy in SAMPLING_STRATEGIES.items()
}
STRATEGIES: dict[str, tuple[Callable[[SimulationState], ProbabilityModel], Selector]] = {
    "foodcurate, queue": _SUGGESTER_STRATEGIES["foodcurate, queue"],  # The report lists it first.
    "foodcurate, pages": (fit_suggester, select_page),
    **_SUGGESTER_STRATEGIES,
    "baseline, margin": (fit_baseline, adapt_sampling_strategy(sample_by_margin)),
    "baseline, random": (fit_baseline, adapt_sampling_strategy(sample_at_random)),
}


def compute_learning_curve(
    dataset: SimulationDataset, strategy: str, budgets: Sequence[int], seed: int
) -> list[CurvePoint]:
    """Return a point for each of `budgets`, in labels per class.

    A point is measured at the first refit that reaches its budget, or when no unlabelled row remains.
    """
    fit_model, select_batch = STRATEGIES[strategy]
    state = SimulationState(dataset, seed)
    model, label_count, action_count, points = fit_model(state), 0, 0, []
    for budget in budgets:
        while label_count < budget * state.query_size and len(state.unlabelled_indices):
            pool_indices, batch_action_count = select_batch(state, model)
            state.reveal_labels(pool_indices)
            model = fit_model(state)
            label_count += len(pool_indices)
            action_count += batch_action_count
        probabilities = model(dataset.embeddings[state.test_indices])
        true_labels = dataset.true_labels[state.test_indices]
        accuracy = float(np.mean(probabilities.argmax(axis=1) == true_labels))
        calibration_error = compute_calibration_error(probabilities, true_labels)
        points.append(CurvePoint(label_count / state.query_size, action_count, accuracy, calibration_error))
    return points


def compute_zero_shot_accuracy(dataset: SimulationDataset, seed: int) -> float | None:
    """Return the test accuracy of the nearest text prototype, or None if `dataset` has no prototypes."""
    if dataset.text_prototypes is None:
        return None
    test_indices, prototypes = SimulationState(dataset, seed).test_indices, dataset.text_prototypes
    embeddings = dataset.embeddings[test_indices]
    similarities = prototypes.compute_class_similarities(embeddings)
    if dataset.class_count in dataset.true_labels:  # The prototype of "food" represents other food.
        similarities = np.column_stack([similarities, embeddings @ prototypes.generic_food])
    predictions = similarities.argmax(axis=1)
    return float(np.mean(predictions == dataset.true_labels[test_indices]))
