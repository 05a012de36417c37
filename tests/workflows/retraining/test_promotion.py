"""Promotion, rollback, a model's part in suggestions, and the watcher."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.inference.pool_scoring import PoolScorer
from foodcurate.inference.scoring import ensemble_label_evidence
from foodcurate.storage import models
from foodcurate.workflows.retraining import retention, watch
from tests.export.model.support import assert_export_matches_predict
from tests.support import TINY_NETWORK, edit_config, get_true_label

pytestmark = pytest.mark.slow

SWAPPED_LABELS = {"pizza": "sushi", "sushi": "pizza", "donut": "donut"}


@pytest.fixture(scope="module")
def trained_project_directory(labelled_project_directory, tmp_path_factory):
    project = Project(
        shutil.copytree(labelled_project_directory, tmp_path_factory.mktemp("trained") / "project")
    )
    project.retrain(epochs=1)
    return project.root


@pytest.fixture
def project(trained_project_directory, tmp_path):
    """`labelled_project` with model 1, a fine-tuned tower."""
    return Project(shutil.copytree(trained_project_directory, tmp_path / "trained"))


def swap_training_labels(project):
    project.label(
        {row["id"]: SWAPPED_LABELS[get_true_label(row)] for row in project.list() if row["split"] == "train"}
    )


def test_retrain_first_tower_predicts_and_names_its_version_until_a_class_is_added(project, tmp_path):
    report = json.loads((project.root / "models" / "0001" / "report.json").read_text())
    assert (report["predictor"], report["dataset_version"]) == ("model 1", 1)
    project.label({project.list()[0]["id"]: "other_food"})
    assert project.export(tmp_path / "dataset").version == 2
    result = project.export_model(tmp_path / "model.onnx")
    assert (result.model, result.dataset_version) == ("model 1", 1)
    assert_export_matches_predict(project, result)

    edit_config(project, "[classes]\n", "[classes]\nhamburger = {}\n")
    project.label(
        {row["id"]: "hamburger" for row in [row for row in project.list() if row["split"] == "train"][:2]}
    )
    assert project.predict(np.zeros((9, 9, 3), np.uint8))[0]["model"] == "suggester"


def test_retrain_on_swapped_labels_keeps_the_better_model_in_use(project, photo_directory):
    swap_training_labels(project)
    result = project.retrain(epochs=1)
    assert (result.model, result.promoted, result.current_model, result.predictor) == (2, False, 1, "model 1")
    assert sum(row["suggestion"] == get_true_label(row) for row in project.list()) > 28
    (prediction,) = project.predict(photo_directory / "pizza" / "0.jpg")
    assert (prediction["model"], prediction["top"][0]["label"]) == ("model 1", "pizza")
    assert not models.get_vector_file(project.workspace, 2).directory.exists()


def test_pool_scorer_after_vectors_are_deleted_restores_the_models_suggestions(project):
    def count_correct_suggestions():
        return sum(row["suggestion"] == get_true_label(row) for row in project.list())

    models.delete_model_vectors(project.workspace, 1)
    swap_training_labels(project)
    assert count_correct_suggestions() < 20  # A refit does not wait for the model.
    scorer = PoolScorer(project.workspace)
    while scorer.score_next_batch():
        pass
    project.curate()
    assert count_correct_suggestions() > 28


def test_ensemble_label_evidence_lowers_only_labels_that_the_model_disputes(project):
    true_labels = np.array([project.classes.index(get_true_label(row)) for row in project.list()[:2]])
    given_labels, uniform = (true_labels + np.array([0, 1])) % 3, np.log(np.full((2, 4), 0.25, np.float32))
    scores = ensemble_label_evidence(project.workspace, uniform, np.arange(2), given_labels)
    assert scores[0] == pytest.approx(uniform[0])
    assert scores[1].argmax() == true_labels[1]


def test_rollback_to_small_network_persists_and_exports_it(project, tmp_path):
    with pytest.raises(FoodcurateError, match="No other model"):
        project.rollback()
    edit_config(project, "\nsushi = ", '\n"<b>maki" = { aliases = ["sushi"] }\n# ')
    result = project.retrain(backbone=TINY_NETWORK, epochs=1)
    assert (result.model, result.promoted, result.predictor) == (2, False, "model 1")
    assert "<b>" not in Path(result.path, "report.html").read_text()
    assert "<b>" not in Path(project.export_model(tmp_path / "small.onnx", model=2).card).read_text().replace(
        "\\<", ""
    )

    assert project.rollback(to=2).number == project.status().model["model"] == 2
    assert project.predict(np.zeros((9, 9, 3), np.uint8), classifier_only=True)[0]["model"] == "model 2"
    result = project.retrain(epochs=1)  # A rename needs no new model.
    assert (result.model, result.promoted) == (1, False)
    assert project.rollback().number == 1


def test_watch_without_validation_labels_promotes_and_keeps_few_models(project, monkeypatch, capsys):
    rows = project.list()
    project.label({row["id"]: "junk" for row in rows if row["split"] == "val"})
    photo_ids, poll_count = iter([row["id"] for row in rows if row["split"] == "train"]), 0

    def label_next_photo(_seconds):
        nonlocal poll_count
        poll_count += 1
        project.label({next(photo_ids): "other_food"})

    monkeypatch.setattr(watch, "sleep", label_next_photo)
    monkeypatch.setattr(retention, "KEPT_PROMOTION_COUNT", 1)
    monkeypatch.setattr(retention, "KEPT_EXPORT_COUNT", 1)
    assert (next(project.watch(every_labels=5, epochs=1)).promoted, poll_count) == (True, 2)
    assert "No validation photo has a label" in capsys.readouterr().err
    result = next(project.watch(every_minutes=1e-6, epochs=1))
    assert (result.predictor, poll_count) == ("model 3", 3)
    assert [models.has_weights(project.workspace, number) for number in (1, 2, 3)] == [True, False, True]
    assert sorted(path.name for path in project.root.glob("exports/0*")) == ["0001", "0003"]
    with pytest.raises(FoodcurateError, match="weights were deleted"):
        project.rollback(to=2)
