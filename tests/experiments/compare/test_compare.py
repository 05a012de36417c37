"""`foodcurate compare`, end to end."""

import csv
import json
from dataclasses import replace

import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.experiments.compare import run
from foodcurate.experiments.compare.corruptions import CORRUPTIONS
from foodcurate.experiments.compare.registry import SYSTEMS, build_ablation_variants
from foodcurate.experiments.compare.svm import SvmSystem
from foodcurate.training import preparation
from tests.support import SMALL_EMBEDDER, edit_config, get_true_label, run_cli

pytestmark = pytest.mark.slow

COLOUR_SYSTEM = "colour-histogram"
MARKUP_CLASS_NAME = "=<img src=x>|&_"


def list_split_ids(project, *splits):
    return [row["id"] for row in project.list() if row["split"] in splits]


def read_csv_table(project, table_name):
    with (project.root / "comparison" / f"{table_name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def svm_training_calls(monkeypatch):
    """The `TrainingData` of each call to `SvmSystem.train_model`."""
    calls, train_model = [], SvmSystem.train_model

    def record_call(system, data, run_directory):
        calls.append(data)
        train_model(system, data, run_directory)

    monkeypatch.setattr(SvmSystem, "train_model", record_call)
    return calls


@pytest.fixture
def missing_xception_weights(monkeypatch, tmp_path):
    entry = SYSTEMS["xception"]
    system = replace(entry.system, architecture=f"local-dir:{tmp_path / 'absent'}")
    monkeypatch.setitem(SYSTEMS, "xception", replace(entry, system=system))


def test_compare_with_missing_weights_reports_all_systems_without_changing_project(
    labelled_project, missing_xception_weights, page
):
    project = labelled_project
    edit_config(project, "donut = {}", f'"{MARKUP_CLASS_NAME}" = {{ aliases = ["donut"] }}')
    project.curate()
    initial_state = project.list(), project.label_history(), project.status()
    result = project.compare([COLOUR_SYSTEM, "xception", "foodcurate"], epochs=1)
    assert (project.list(), project.label_history(), project.status()) == initial_state
    assert not [*project.root.glob("models/*"), *project.root.glob("exports/*")]
    with project.workspace.read() as catalog:
        assert catalog.fetch_value("SELECT count(*) FROM photos WHERE trained") == 0
    assert (result.train, result.val, result.test) == (36, 3, 3)
    accuracies = [row["Accuracy (%)"] for row in read_csv_table(project, "results")]
    assert accuracies == ["not measured", *["100.0"] * 3]
    assert read_csv_table(project, "classes")[0]["Class"] == f"'{MARKUP_CLASS_NAME}"
    assert [row["System"] for row in read_csv_table(project, "curves")] == ["foodcurate classifier, 1 epoch"]
    recorded_ids = (project.root / "comparison/runs/classifier+1-epochs/photos.txt").read_text().split()
    assert set(recorded_ids) == set(list_split_ids(project, "train", "val"))

    page.goto(f"file://{result.report}")
    row_headers = page.locator("details[open] .matrix tbody th").all_inner_texts()
    assert row_headers == [MARKUP_CLASS_NAME, "pizza", "sushi"]
    assert page.locator("img").count() == 1
    assert "not measured, since the pretrained weights" in page.inner_text("ul")
    assert page.locator(".prose th").all_inner_texts() == ["Xception", "Colour histogram"]


def test_compare_after_retrain_reuses_model_and_matches_its_metrics(labelled_project, monkeypatch):
    labelled_project.label(dict.fromkeys(list_split_ids(labelled_project, "test")[:2], "pizza"))
    expected = labelled_project.retrain(epochs=1).test
    monkeypatch.delattr(preparation, "train_classifier")
    classifier, suggester = labelled_project.compare("foodcurate", epochs=1).measured.values()
    assert (classifier.scores, suggester.scores) == (expected.classifier, expected.suggester)
    assert classifier.scores.accuracy < 1


def test_compare_when_repeated_reuses_run_until_training_data_changes(
    labelled_project, svm_training_calls, monkeypatch, capsys
):
    project = labelled_project
    monkeypatch.setattr(run, "LOG_ESTIMATE_ABOVE_SECONDS", 0)
    assert project.estimate_comparison(COLOUR_SYSTEM).seconds[COLOUR_SYSTEM] > 0
    first_result = project.compare(COLOUR_SYSTEM)
    assert "Expect about" in capsys.readouterr().err
    data = svm_training_calls[0]
    assert not set(list_split_ids(project, "test")) & {*data.train.ids, *data.val.ids}
    assert project.compare(COLOUR_SYSTEM) == first_result
    assert project.estimate_comparison(COLOUR_SYSTEM).seconds == {}
    retimed_result = project.compare(COLOUR_SYSTEM, retime=True)
    assert retimed_result.rows[0].measured.speed != first_result.rows[0].measured.speed

    project.label({list_split_ids(project, "test")[0]: "junk"})
    assert (project.compare(COLOUR_SYSTEM).rows[0].measured.scores.photos, len(svm_training_calls)) == (2, 1)
    project.label({list_split_ids(project, "train")[0]: "junk"})
    assert (project.compare(COLOUR_SYSTEM).train, len(svm_training_calls)) == (35, 2)


def test_compare_with_ablation_and_robustness_measures_each_step_and_corruption(
    labelled_project, svm_training_calls
):
    project = labelled_project
    (row,) = project.compare(COLOUR_SYSTEM, ablate=True, robustness=True).rows
    assert list(row.ablation) == ["none", "hsv", "denoise", "edges", "contrast"]
    weights = {path.read_bytes() for path in project.root.glob("comparison/runs/*/model.safetensors")}
    assert len(weights) == len(svm_training_calls) == 5
    clean_accuracies = {name: accuracies[0] for name, accuracies in row.measured.robustness.items()}
    assert clean_accuracies == dict.fromkeys(CORRUPTIONS, 1)
    assert min(map(min, row.measured.robustness.values())) < 1
    assert (len(read_csv_table(project, "ablation")), len(read_csv_table(project, "robustness"))) == (5, 30)
    project.compare(COLOUR_SYSTEM)
    assert not list(project.root.glob("comparison/ablation.*"))


def test_ablation_variants_of_system_with_preprocessing_start_from_none():
    variants = build_ablation_variants("resnet50-svm", SYSTEMS["resnet50-svm"])
    steps = [entry.system.preprocessing_steps for _, entry in variants.values()]
    assert steps[:3] == [(), ("hsv",), ("denoise",)]
    assert "resnet50-svm" not in [run_name for run_name, _ in variants.values()]


def test_compare_with_untrainable_class_excludes_and_reports_it(labelled_project):
    labelled_project.label(
        {
            row["id"]: "junk"
            for row in labelled_project.list()
            if row["split"] == "val" or (row["split"], get_true_label(row)) == ("train", "donut")
        }
    )
    result = labelled_project.compare(COLOUR_SYSTEM)
    assert (result.classes, result.val, result.test) == (["pizza", "sushi"], 0, 2)
    assert result.shortfall == "2 more of donut"
    assert result.rows[0].error_count == 0


def test_compare_with_invalid_request_raises_specific_error(
    labelled_project, missing_xception_weights, tmp_path
):
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper" / "results.tex").write_text("user content")
    for expected_message, systems, options in [
        ("no system named 'vgg'", "vgg", {}),
        ("Only the papers' systems", "suggester", {"ablate": True}),
        ("epochs must be at least 1, got 0", COLOUR_SYSTEM, {"epochs": 0}),
        ("views must be at least 0, got -1", COLOUR_SYSTEM, {"views": -1}),
        ("Nothing was measured, since the pretrained weights", "xception", {}),
        ("files that are not a comparison's", COLOUR_SYSTEM, {"out": tmp_path / "paper"}),
        ("is a file", COLOUR_SYSTEM, {"out": tmp_path / "paper" / "results.tex"}),
    ]:
        with pytest.raises(FoodcurateError, match=expected_message):
            labelled_project.compare(systems, **options)
    labelled_project.label(dict.fromkeys(list_split_ids(labelled_project, "test"), "junk"))
    with pytest.raises(FoodcurateError, match="No test photo is labelled"):
        labelled_project.compare(COLOUR_SYSTEM)


def test_compare_command_on_directory_creates_project_and_tables(photo_directory, tmp_path):
    arguments = "--systems", f"{COLOUR_SYSTEM},lbp", "--embedder", SMALL_EMBEDDER, "--json"
    result = json.loads(run_cli("compare", photo_directory, *arguments, cwd=tmp_path).stdout)
    assert [row["name"] for row in result["rows"]] == ["lbp", COLOUR_SYSTEM]
    assert result["report"] == str(tmp_path / "comparison" / "report.html")
    assert Project(tmp_path / "comparison" / "project").classes == result["classes"]
    assert {path.suffix for path in tmp_path.glob("comparison/confusion.*")} == {".csv", ".md", ".tex"}
