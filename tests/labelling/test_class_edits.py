"""Tests of edits to the class list."""

from collections import Counter

import pytest

from foodcurate import FoodcurateError
from tests.support import edit_config, get_true_label, run_cli, run_cli_json

pytestmark = pytest.mark.slow


def count_labels(project):
    return Counter(row["label"] for row in project.list())


def test_rename_and_merge_labelled_classes_preserve_labels_and_comments(labelled_project):
    edit_config(labelled_project, "[classes]", "# My own note\n[classes]")
    labelled_project.rename_class("Donut", "ring cake")
    assert count_labels(labelled_project) == {"ring cake": 14, "pizza": 14, "sushi": 14}
    labelled_project.merge_classes("ring_cake", "pizza")
    assert count_labels(labelled_project) == {"pizza": 28, "sushi": 14}
    assert {event["label"] for event in labelled_project.label_history()} == {"donut", "pizza", "sushi"}
    assert "# My own note" in labelled_project.workspace.config_path.read_text()


@pytest.mark.parametrize(
    ("edit_classes", "expected_message"),
    [
        (lambda project: project.remove_class("pizza"), "'pizza' has 14 labels"),
        (lambda project: project.add_class("Pizza"), "is a class already"),
        (lambda project: project.add_class("junk"), "junk"),
        (lambda project: project.rename_class("pizza", "sushi"), "merge them"),
        (lambda project: project.merge_classes("piza", "sushi"), "There is no class 'piza'.*pizza"),
        (lambda project: project.edit_class("pizza", parent="pizza"), "pizza"),
        (lambda project: project.edit_class("pizza", target=-1), "target"),
    ],
)
def test_class_edit_invalid_leaves_config_unchanged(labelled_project, edit_classes, expected_message):
    config_path = labelled_project.workspace.config_path
    original_text = config_path.read_text()
    with pytest.raises(FoodcurateError, match=expected_message):
        edit_classes(labelled_project)
    assert config_path.read_text() == original_text


def test_add_class_under_labelled_parent_queues_parent_labels_for_review(labelled_project):
    output = run_cli("-p", labelled_project.root, "classes", "add", "maki", "--parent", "sushi").stdout
    assert "takes away 14 labels" in output
    items = run_cli_json("-p", labelled_project.root, "review", "sent-back")
    assert [(item["label"], item["choices"]) for item in items] == [(None, ["maki"])] * 14
    with pytest.raises(FoodcurateError, match="sushi"):
        labelled_project.label({items[0]["id"]: "sushi"})
    assert labelled_project.edit_class("maki", parent=None) == 0
    assert count_labels(labelled_project) == {"donut": 14, "pizza": 14, "sushi": 14}
    (undo_result,) = run_cli_json("-p", labelled_project.root, "classes", "undo")
    assert (undo_result["unlabelled"], undo_result["sent_back"]) == (14, 14)
    assert labelled_project.undo_class_change() == 0
    assert labelled_project.classes == ["donut", "pizza", "sushi"]


def test_add_class_similar_to_other_food_or_existing_name_queues_photos_for_review(curated_project):
    project = curated_project
    project.remove_class("sushi")
    true_labels = {row["id"]: get_true_label(row) for row in project.list()}
    project.label({photo_id: label.replace("sushi", "other food") for photo_id, label in true_labels.items()})

    assert project.add_class("sushi") == 14
    items = project.review("sent-back")
    assert {(true_labels[item.id], item.label) for item in items} == {("sushi", "other_food")}
    project.label({item.id: "sushi" for item in items}, verdict=True)
    assert project.review("sent-back") == []

    project.add_class("chocolate donut")
    assert [true_labels[item.id] for item in project.review("sent-back")] == ["donut"] * 14
