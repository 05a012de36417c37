"""`evaluate`, on photos that stay outside the project."""

import io
import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from foodcurate.cli.main import app
from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.images import encode_jpeg
from foodcurate.ingestion.entries import FileEntry
from foodcurate.ingestion.records import ImportedLabel, PhotoRecord
from foodcurate.workflows.evaluation.baseline_file import read_baseline_file
from foodcurate.workflows.evaluation.labelled_files import select_labelled_files
from tests.support import generate_jpeg, get_true_label, write_photos

DISHES = ["donut", "pizza", "sushi"]
CLASSES = ClassList({"donut": ["doughnut"], "pizza": [], "sushi": []})


def build_entry(path):
    return FileEntry(tuple(path.split("/")), path, bytes)


@pytest.mark.slow
def test_evaluate_model_on_directory_agrees_with_predict_and_counts_copies(labelled_project, tmp_path):
    directory = write_photos(tmp_path / "canteen", DISHES, range(100, 102))
    rows = labelled_project.list()
    training_rows = [row for row in rows if row["split"] == "train" and row["state"] == "active"][:2]
    test_row = next(row for row in rows if row["split"] == "test")
    for name, row in (("exact", training_rows[0]), ("held out", test_row)):
        shutil.copy(row["origins"][0], directory / get_true_label(row) / f"{name}.jpg")
    image = Image.open(io.BytesIO(Path(training_rows[1]["origins"][0]).read_bytes()))
    resized_image = image.resize((image.width * 3 // 4, image.height * 3 // 4))
    (directory / get_true_label(training_rows[1]) / "resized.jpg").write_bytes(encode_jpeg(resized_image, 80))
    (directory / "donut" / "&amp;mislabelled.jpg").write_bytes(generate_jpeg("pizza", 102))
    expected_labels = {row["path"]: row["label"] for row in labelled_project.predict(directory)}
    (directory / "pizza" / "corrupt.jpg").write_bytes(b"text")
    write_photos(directory, ["hamburger"], [1])

    result = labelled_project.evaluate_model(directory, out=tmp_path / "report.html")
    assert {str(directory / row.path): row.predicted for row in result.predictions} == expected_labels
    correct_count = sum(Path(path).parent.name == label for path, label in expected_labels.items())
    assert (result.model, result.photos, result.accuracy) == ("suggester", 10, correct_count / 10)
    assert {Path(row.path).stem: row.copy_of for row in result.predictions if row.copy_of} == {
        "exact": training_rows[0]["id"],
        "resized": training_rows[1]["id"],
    }
    assert (result.training_copies, result.without_copies.photos) == (2, 8 - result.training_scenes)
    assert result.left_out == {"with a label that names no class": 1, "unreadable": 1}
    assert "donut/&amp;mislabelled.jpg" in [row.path for row in result.mistakes]
    assert "&amp;amp;mislabelled" in Path(result.report).read_text("utf-8")
    assert labelled_project.list() == rows

    archive = shutil.make_archive(tmp_path / "canteen", "zip", directory)
    archive_result = labelled_project.evaluate_model(archive, out=tmp_path / "report.html")
    assert archive_result.confusion == result.confusion


@pytest.mark.slow
def test_evaluate_command_with_table_and_baseline_gives_columns_and_paired_difference(
    labelled_project, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    directory = write_photos(tmp_path / "canteen", DISHES, range(100, 102))
    paths = [f"{dish}/{seed}.jpg" for dish in DISHES for seed in (100, 101)]
    (directory / "labels.csv").write_text(
        "file_name,label,Restaurant\n" + "".join(f"{path},{path[:5]},r{path[8]}\n" for path in paths)
    )
    (tmp_path / "theirs.csv").write_text(
        "image,prediction\n" + "".join(f"{path},pizza\n" for path in paths[1:])
    )
    arguments = ["-p", str(labelled_project.root), "evaluate", "canteen/labels.csv"]
    arguments += ["--baseline", "theirs.csv", "--by", "restaurant"]
    result = json.loads(CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False).stdout)
    assert {name: figure["photos"] for name, figure in result["columns"]["restaurant"].items()} == {
        "r0": 3,
        "r1": 3,
    }
    correct_paths = {row["path"] for row in result["predictions"] if row["label"] == row["predicted"]}
    comparison = result["comparison"]
    assert {row["path"] for row in comparison["fixed"]} == correct_paths & {paths[1], *paths[4:]} != set()
    assert (comparison["overall"]["photos"], comparison["overall"]["baseline_accuracy"]) == (5, 0.4)
    assert result["baseline_issues"] == {"photos without a prediction": 1}
    assert result["report"] == str(tmp_path / "canteen-evaluation.html")
    text = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert "Accuracy of the suggester: " in text
    assert "too few photos to tell" in text


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"model": "best"}, "a model's number or 'suggester'"),
        ({"model": 7}, "no model 7"),
        ({"baseline": "missing.csv"}, "no file missing.csv"),
        ({"by": "weight"}, "no column 'weight'"),
        ({"split": "test"}, "42 not in the test split"),
        ({"out": "labels.csv"}, "must name an .html file"),
    ],
)
def test_evaluate_model_with_invalid_option_names_cause(
    labelled_project, photo_directory, options, expected_message
):
    with pytest.raises(FoodcurateError, match=expected_message):
        labelled_project.evaluate_model(photo_directory, **options)


def test_select_labelled_files_counts_each_omission_by_reason():
    conflicting_entry = build_entry("c.jpg")
    records = [
        PhotoRecord(build_entry("a.jpg"), (ImportedLabel("Doughnut"),)),
        PhotoRecord(build_entry("b.jpg"), (ImportedLabel("pizza", "accepted"),)),
        PhotoRecord(conflicting_entry, (ImportedLabel("pizza"),)),
        PhotoRecord(conflicting_entry, (ImportedLabel("sushi"),)),
        PhotoRecord(build_entry("d.jpg"), (ImportedLabel("taco"),)),
        PhotoRecord(build_entry("e.jpg")),
    ]
    selection = select_labelled_files(records, CLASSES, None, "other-food")
    assert [file.label for file in selection.files] == ["donut", "other_food"]
    assert selection.left_out == {
        "labelled by an accepted suggestion": 1,
        "with conflicting labels": 1,
        "without a label": 1,
    }
    with pytest.raises(FoodcurateError, match="'taco'"):
        select_labelled_files(records, CLASSES, None, "fail")


@pytest.mark.parametrize(
    ("file_name", "text"),
    [
        ("a.csv", "file,label,y_pred\npizza/1.jpg,pizza,Doughnut\nsushi/9.jpg,sushi,sushi\n"),
        (
            "a.jsonl",
            '{"path": "/data/pizza/1.jpg", "label": "donut"}\n{"path": "/9.jpg", "label": "sushi"}\n',
        ),
    ],
)
def test_read_baseline_file_prefers_prediction_column_and_matches_paths(tmp_path, file_name, text):
    entries = [build_entry("pizza/1.jpg"), build_entry("sushi/1.jpg")]
    (tmp_path / file_name).write_text(text)
    baseline = read_baseline_file(tmp_path / file_name, entries, CLASSES, ["data"])
    assert (baseline.labels_by_entry, baseline.unmatched_count) == ({entries[0]: "donut"}, 1)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("file,prediction\npizza/1.jpg,2\n", "not their indices"),
        ("file,prediction\npizza/1.jpg,pizza\npizza/1.jpg,sushi\n", "line 3"),
        ("file,prediction\n2.jpg,pizza\n", "no prediction for any"),
        ("file,score\npizza/1.jpg,1\n", "not a table of predictions"),
    ],
)
def test_read_baseline_file_with_unusable_table_names_cause(tmp_path, text, expected_message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(FoodcurateError, match=expected_message):
        read_baseline_file(tmp_path / "a.csv", [build_entry("pizza/1.jpg")], CLASSES, ["data"])
