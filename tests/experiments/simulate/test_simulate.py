"""`foodcurate simulate`."""

import numpy as np
import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.experiments.simulate.replay import SimulationDataset, SimulationState
from tests.support import SMALL_EMBEDDER, get_true_label, run_cli_json

pytestmark = pytest.mark.slow


def test_simulation_state_with_known_class_splits_by_group_and_scores_other_classes():
    group_ids, true_labels = np.arange(90) // 3, np.arange(90) % 3
    dataset = SimulationDataset(np.zeros((90, 2)), true_labels, group_ids, 3, None, known_classes=[0])
    state = SimulationState(dataset, seed=0)
    train_indices = [*state.unlabelled_indices, *state.labelled_indices]
    assert not set(group_ids[state.test_indices]) & set(group_ids[train_indices])
    assert set(true_labels[state.labelled_indices]) == {0}
    assert (set(true_labels[state.test_indices]), len(state.test_indices)) == ({1, 2}, 18)


def test_simulate_on_labelled_project_returns_learning_curves(curated_project, tmp_path):
    curated_project.label({row["id"]: get_true_label(row) for row in curated_project.list()})
    result = curated_project.simulate(tmp_path / "output", seeds=1, known="pizza")
    queue_curve, page_curve, baseline_curve = (
        result.curves[strategy] for strategy in ("foodcurate, queue", "foodcurate, pages", "baseline, margin")
    )
    assert (result.zero_shot, queue_curve[0].accuracy) == (1, 1)
    assert baseline_curve[0].accuracy < 0.7 < baseline_curve[-1].accuracy
    assert [point.actions for point in queue_curve[:4]] == [0, 2, 4, 8]
    assert page_curve[-1].actions < queue_curve[-1].actions / 4
    assert "data:image/png" in (tmp_path / "output" / "report.html").read_text()


def test_simulate_command_on_directory_creates_project(photo_directory, tmp_path):
    options = ["--embedder", SMALL_EMBEDDER, "--classes", "pizza,sushi", "--seeds", 1]
    (result,) = run_cli_json("simulate", photo_directory, *options, cwd=tmp_path)
    assert (result["photos"], result["classes"]) == (42, 2)
    assert result["curves"]["foodcurate, queue"][-1]["accuracy"] > 0.9
    project_directory = tmp_path / "simulation" / "project"
    assert Project(project_directory).status().classes["other_food"]["labelled"] == 14
    with pytest.raises(FoodcurateError, match="other photos or classes"):
        Project.from_folder(photo_directory, project_directory)
