"""`foodcurate simulate`: computes each strategy's learning curve and writes the report."""

import json
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from itertools import product
from pathlib import Path

import numpy as np

from foodcurate.core.display import Displayable
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import write_atomic
from foodcurate.core.progress import create_progress_bar
from foodcurate.core.reports import render_report
from foodcurate.experiments.simulate.chart import plot_learning_curves
from foodcurate.experiments.simulate.replay import (
    STRATEGIES,
    CurvePoint,
    SimulationDataset,
    SimulationState,
    compute_learning_curve,
    compute_zero_shot_accuracy,
)
from foodcurate.inference.embedding_dataset import load_embedding_dataset
from foodcurate.inference.folds import load_group_ids
from foodcurate.storage import photos
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.curation import run_curation

LABEL_BUDGETS = (0, 1, 2, 4, 8, 16)
MIN_LABELLED_PHOTOS = 10
REPORT_FILE, RESULTS_FILE = "report.html", "results.json"


@dataclass(frozen=True)
class SimulationResult(Displayable):
    """The learning curves of a simulation. The field names are keys of `--json` and of results.json."""

    report: str
    photos: int
    classes: int
    known: list[str]
    seeds: int
    zero_shot: float | None
    budgets: list[int]  # Labels per class.
    curves: dict[str, list[CurvePoint]]  # By strategy: the mean over the seeds at each budget.


def load_simulation_dataset(workspace: Workspace, known_classes: Sequence[str] = ()) -> SimulationDataset:
    """Curate `workspace`, and return its labelled photos, grouped by the constraints on their splits."""
    run_curation(workspace)
    dataset = load_embedding_dataset(workspace)
    class_list, photo_count = dataset.classes, len(dataset.embeddings)
    with workspace.read() as catalog:
        rows = photos.load_labelled_photos(catalog)
    group_ids = load_group_ids(workspace, photo_count)
    _, photo_indices, true_labels = dataset.select_labelled_rows(rows)
    if len(photo_indices) < MIN_LABELLED_PHOTOS or len(set(true_labels)) < 2:
        raise FoodcurateError(
            f"A simulation needs {MIN_LABELLED_PHOTOS} labelled photos, of two classes or more."
        )
    if unknown_names := [
        name for name in known_classes if class_list.find_label(name) not in class_list.names
    ]:
        raise FoodcurateError(f"These are not classes: {class_list.describe_unknown_names(unknown_names)}.")
    return SimulationDataset(
        embeddings=np.asarray(dataset.embeddings[photo_indices], np.float32),
        true_labels=true_labels,
        group_ids=group_ids[photo_indices],
        class_count=len(class_list.names),
        text_prototypes=dataset.prototypes,
        known_classes=sorted(set(dataset.get_label_indices(list(known_classes)).tolist())),
    )


def run_simulation(
    workspace: Workspace, output_directory: Path, *, seed_count: int = 3, known_classes: Sequence[str] = ()
) -> SimulationResult:
    """Simulate each strategy on `seed_count` splits, and write the results to `output_directory`."""
    if seed_count < 1:
        raise FoodcurateError(f"seeds must be at least 1, got {seed_count}.")
    dataset, seeds = load_simulation_dataset(workspace, known_classes), range(seed_count)
    states = (SimulationState(dataset, seed) for seed in seeds)
    if not all(len(state.test_indices) and state.query_size for state in states):
        raise FoodcurateError("Too few photos are left to score. Name fewer known classes.")
    runs = list(product(STRATEGIES, seeds))
    curves_by_strategy: dict[str, list[list[CurvePoint]]] = {strategy: [] for strategy in STRATEGIES}
    for strategy, seed in create_progress_bar("Simulating", len(runs), unit="run", iterable=runs):
        curves_by_strategy[strategy].append(compute_learning_curve(dataset, strategy, LABEL_BUDGETS, seed))
    zero_shot_accuracies = [
        accuracy for seed in seeds if (accuracy := compute_zero_shot_accuracy(dataset, seed)) is not None
    ]
    result = SimulationResult(
        report=str(output_directory / REPORT_FILE),
        photos=len(dataset.true_labels),
        classes=dataset.class_count,
        known=list(known_classes),
        seeds=seed_count,
        zero_shot=float(np.mean(zero_shot_accuracies)) if zero_shot_accuracies else None,
        budgets=list(LABEL_BUDGETS),
        curves={strategy: _average_curves(curves) for strategy, curves in curves_by_strategy.items()},
    )
    results_json = json.dumps(asdict(result) | {"report": REPORT_FILE}, indent=2)
    write_atomic(output_directory / RESULTS_FILE, results_json.encode())
    chart_url = plot_learning_curves(curves_by_strategy, result.zero_shot)
    render_report(output_directory / REPORT_FILE, "simulation.html", result=result, chart_url=chart_url)
    return result


def _average_curves(curves: Sequence[Sequence[CurvePoint]]) -> list[CurvePoint]:
    mean_values = np.mean([list(map(astuple, curve)) for curve in curves], axis=0)
    return [CurvePoint(*values) for values in mean_values.tolist()]
