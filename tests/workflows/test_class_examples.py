"""Tests of classes that are made from example photos."""

import pytest

from foodcurate import FoodcurateError, Project
from tests.support import generate_jpeg, get_true_label, write_photos

pytestmark = pytest.mark.slow


def test_add_class_with_example_files_trains_on_them_until_undone(labelled_project, tmp_path):
    project, directory = labelled_project, write_photos(tmp_path, ["hamburger"], range(3)) / "hamburger"
    project.add_class("D7", examples=directory)
    example_rows = [row for row in project.list() if get_true_label(row) == "hamburger"]
    assert [(row["label"], row["split"], row["suggestion"]) for row in example_rows] == [
        ("D7", "train", "D7")
    ] * 3

    project.undo_class_change()
    assert ("D7" in project.classes, project.status().labelled) == (False, 42)


def test_edit_class_with_example_ids_replaces_imported_label(labelled_project):
    photo_id = next(row["id"] for row in labelled_project.list() if row["label"] == "pizza")
    labelled_project.edit_class("sushi", examples=photo_id[:12])
    assert [row["label"] for row in labelled_project.list() if row["id"] == photo_id] == ["sushi"]


def test_add_class_with_unusable_example_changes_nothing(empty_project, tmp_path):
    (good_path := tmp_path / "good.jpg").write_bytes(generate_jpeg("pizza", 0))
    (bad_path := tmp_path / "bad.jpg").write_text("not a photo")
    for name, example, message in [
        ("calzone", bad_path, "bad.jpg"),
        ("calzone", tmp_path / "missing.jpg", "does not exist"),
        ("calzone", "0123456789ab", "no photo of this project"),
        ("pizza", good_path, "is a class already"),
    ]:
        with pytest.raises(FoodcurateError, match=message):
            empty_project.add_class(name, examples=[good_path, example])
    assert (len(empty_project.classes), empty_project.status().photos) == (3, 0)


def test_add_class_with_examples_and_unavailable_embedder_succeeds(tmp_path):
    project = Project.init(tmp_path / "project", ["pizza"], embedder="external/unavailable")
    project.add_class("D7", examples=write_photos(tmp_path, ["hamburger"], range(2)) / "hamburger")
    assert ([row["label"] for row in project.list()], project.status().uncurated) == (["D7"] * 2, 2)
