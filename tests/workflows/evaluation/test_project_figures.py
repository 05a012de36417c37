"""The figures of `status` and `diff --evaluate`, on the project's own test photos."""

import json
from pathlib import Path

import pytest

from foodcurate.inference.embedding_dataset import EmbeddingDataset
from foodcurate.storage import releases
from foodcurate.workflows.summaries.evaluation import format_version_comparison_markdown
from foodcurate.workflows.summaries.status import format_status_summary
from tests.support import TINY_NETWORK, get_true_label, write_photos

pytestmark = pytest.mark.slow

NEXT_DISH = {"donut": "pizza", "pizza": "sushi", "sushi": "donut"}


def list_split(project, split):
    return [row for row in project.list() if row["split"] == split and row["state"] == "active"]


def test_status_headline_agrees_with_predict_and_advice_ignores_test_labels(labelled_project):
    test_rows, first_status = list_split(labelled_project, "test"), labelled_project.status()
    labelled_project.label({test_rows[0]["id"]: NEXT_DISH[test_rows[0]["label"]]})
    test_rows = list_split(labelled_project, "test")
    predictions = labelled_project.predict(*(Path(row["origins"][0]) for row in test_rows))
    correct_flags = [
        row["label"] == answer["label"] for row, answer in zip(test_rows, predictions, strict=True)
    ]
    status = labelled_project.status()
    assert status.accuracy.model == predictions[0]["model"] == "suggester"
    assert status.accuracy.test.photos == len(test_rows)
    assert status.accuracy.test.accuracy == sum(correct_flags) / len(test_rows) < 1
    assert status.advice.classes == first_status.advice.classes
    assert status.advice.gain != first_status.advice.gain
    assert labelled_project.status() == status
    assert f"on {len(test_rows)} test photos (95% interval" in format_status_summary(status)


def test_status_fits_all_labels_at_most_once_and_then_reads_its_cache(labelled_project, monkeypatch):
    fit_suggester, label_counts = EmbeddingDataset.fit_suggester, []

    def record_fit(dataset, subset=slice(None)):
        label_counts.append(len(dataset.targets[subset]))
        return fit_suggester(dataset, subset)

    monkeypatch.setattr(EmbeddingDataset, "fit_suggester", record_fit)
    training_row = list_split(labelled_project, "train")[0]
    labelled_project.label({training_row["id"]: NEXT_DISH[training_row["label"]]})
    label_count = labelled_project.status().advice.labels
    assert sorted(label_counts) == [label_count // 2, label_count - label_count // 2, label_count]
    labelled_project.status()
    assert len(label_counts) == 3


def test_diff_with_evaluate_after_corrupting_training_labels_lists_broken_photos(labelled_project, tmp_path):
    labelled_project.export(tmp_path / "old")
    training_rows, test_rows = list_split(labelled_project, "train"), list_split(labelled_project, "test")
    labelled_project.label({row["id"]: NEXT_DISH[get_true_label(row)] for row in training_rows})
    labelled_project.export(tmp_path / "new", machine_labels=True)
    diff = labelled_project.diff(1, tmp_path / "new", evaluate=True)
    comparison = diff.evaluation
    assert len(diff.relabelled) == comparison.old_labels == comparison.new_labels == len(training_rows)
    assert (comparison.overall.photos, comparison.overall.difference) == (len(test_rows), -1)
    assert {row.id for row in comparison.broken} == {row["id"] for row in test_rows}
    assert (comparison.verdict, list(comparison.sources)) == ("too few photos", ["import"])
    assert set(comparison.classes) == set(NEXT_DISH)
    assert "too few test photos" in format_version_comparison_markdown(comparison)


def test_retrain_report_has_frozen_figures_and_columns_which_forget_erases(labelled_project, tmp_path):
    project = labelled_project
    project.export(tmp_path / "export")
    frozen_ids = [row["id"] for row in list_split(project, "test")[:2]]
    with project.workspace.write() as catalog:
        releases.insert_release(catalog, releases.Release("march", 1, 1, True, True), frozen_ids)
    new_directory = write_photos(tmp_path / "new", ["pizza"], range(100, 103))
    (new_directory / "labels.csv").write_text(
        "file_name,label,restaurant\n"
        + "".join(f"pizza/{seed}.jpg,pizza,<i>Roma\n" for seed in range(100, 103))
    )
    project.import_photos(new_directory / "labels.csv", split="test")
    result = project.retrain(backbone=TINY_NETWORK, epochs=1)
    frozen, status = result.test.frozen, project.status()
    assert (frozen.release, frozen.benchmark.photos, frozen.newer.photos) == ("march", 2, 4)
    assert (status.accuracy.model, status.accuracy.test, status.accuracy.frozen) == (
        result.predictor,
        result.test.predictor,
        frozen,
    )
    assert result.test.difference.baseline_accuracy == result.test.suggester.accuracy
    assert result.test.columns["restaurant"]["<i>Roma"].photos == 3
    report_path = Path(result.path, "report.html")
    assert "&lt;i&gt;Roma" in report_path.read_text("utf-8")

    evaluation = project.evaluate_model(new_directory, model=1, baseline="suggester", out=tmp_path / "a.html")
    assert (evaluation.model, evaluation.comparison.baseline) == ("model 1", "suggester")
    assert evaluation.without_rejections == result.test.columns["restaurant"]["<i>Roma"]

    project.forget(evaluation.predictions[0].id)
    assert "Roma" not in "".join(path.read_text("utf-8") for path in report_path.parent.glob("report.*"))
    assert "Roma" not in json.dumps(project.status().model)
