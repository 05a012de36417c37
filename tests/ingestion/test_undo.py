"""Correcting and undoing an import."""

import json

import pytest
from typer.testing import CliRunner

from foodcurate.cli.main import app
from tests.support import write_photos

pytestmark = pytest.mark.slow


def list_labels(project):
    return [row["label"] for row in project.list()]


def test_import_again_after_renaming_class_directory_corrects_labels(empty_project, tmp_path):
    directory = write_photos(tmp_path / "input", ["pizza"], [0, 1])
    empty_project.import_photos(directory, labels_from_folders=True)
    (directory / "pizza").rename(directory / "sushi")
    result = empty_project.import_photos(directory, labels_from_folders=True)
    assert (result.corrected, result.disputed, list_labels(empty_project)) == (2, 0, ["sushi"] * 2)


@pytest.mark.parametrize("target", ["", "1", "{directory}"])
def test_import_undo_withdraws_photos_and_allows_correct_import(empty_project, tmp_path, target):
    directory = write_photos(tmp_path / "input", ["pizza"], [0])
    empty_project.import_photos(directory, labels_from_folders=True)
    arguments = ["-p", str(empty_project.root), "import", "--undo", "--json"]
    result = CliRunner().invoke(app, [*arguments, *filter(None, [target.format(directory=directory)])])
    assert json.loads(result.stdout)["set_aside"] == 1
    assert [(row["reason"], row["label"]) for row in empty_project.list()] == [("withdrawn", None)]
    (label_file := directory / "labels.csv").write_text("file,label\n0.jpg,sushi\n")
    assert empty_project.import_photos(label_file).photos == 1
    assert [(row["reason"], row["label"]) for row in empty_project.list()] == [(None, "sushi")]


def test_import_label_file_reverted_to_earlier_label_applies_it(empty_project, tmp_path):
    label_file = write_photos(tmp_path / "input", ["pizza"], [0]) / "labels.csv"
    for label in ("pizza", "sushi", "pizza"):
        label_file.write_text(f"file,label\n0.jpg,{label}\n")
        empty_project.import_photos(label_file)
        assert list_labels(empty_project) == [label]
