"""Tests of the annotation log, and of the labels that are resolved from it."""

import pytest

from foodcurate.core.annotations import Annotation
from foodcurate.labelling.annotations import record_annotations, undo_request
from tests.support import edit_config

pytestmark = pytest.mark.slow


def get_first_row(project):
    return project.list()[0]


def test_annotation_log_retry_and_undo_append_one_event_each(labelled_project):
    workspace, photo_id = labelled_project.workspace, get_first_row(labelled_project)["id"]
    for _ in range(2):  # The second call is a retry.
        annotation = Annotation(photo_id, "Sushi", suggested="pizza")
        record_annotations(workspace, [annotation], method="grid", annotator="a", request_id="r")
    assert get_first_row(labelled_project)["label"] == "sushi"
    assert [undo_request(workspace, "r") for _ in range(2)] == [1, 0]
    assert get_first_row(labelled_project)["label"] == "donut"
    events = [event for event in labelled_project.label_history() if event["id"] == photo_id]
    assert [(event["verdict"], event["label"], event["method"], event["suggested"]) for event in events] == [
        ("is", "donut", "folder", None),
        ("is", "sushi", "grid", "pizza"),
        ("undo", None, "grid", None),
    ]


def test_annotation_log_after_class_edit_records_new_class_list_version(labelled_project):
    edit_config(labelled_project, "[classes]", "[classes]\ntaco = {}")
    labelled_project.label({get_first_row(labelled_project)["id"]: "taco"}, scripted=True)
    history = labelled_project.label_history()
    assert (history[0]["class_list"], history[-1]["class_list"], history[-1]["method"]) == (1, 2, "scripted")


def test_label_resolution_renamed_class_with_alias_keeps_labels(labelled_project):
    edit_config(labelled_project, "\nsushi = ", "\n# ")
    assert labelled_project.status().unknown_labels == {"sushi": 14}
    edit_config(labelled_project, "[classes]", '[classes]\nmaki_roll = { aliases = ["sushi"] }')
    assert labelled_project.status().classes["maki_roll"]["labelled"] == 14
    assert labelled_project.list()[-1]["label"] == "maki_roll"


def test_label_resolution_junk_label_excludes_photo(labelled_project):
    labelled_project.label({get_first_row(labelled_project)["id"]: "not food"})
    row = get_first_row(labelled_project)
    assert (row["state"], row["reason"]) == ("rejected", "labelled junk")


def test_reimport_after_class_rename_adds_no_labels(labelled_project, photo_directory):
    edit_config(labelled_project, "\nsushi = ", '\nmaki = { aliases = ["sushi"] }\n# ')
    assert labelled_project.import_photos(photo_directory, labels_from_folders=True).labels == 0
    assert labelled_project.status().classes["maki"]["labelled"] == 14


def test_record_annotations_stale_page_or_script_does_not_override_person(empty_project, photo_directory):
    empty_project.import_photos(photo_directory / "pizza")
    photo_ids = [row["id"] for row in empty_project.list()[:3]]
    corrections = [
        Annotation(photo_ids[0], "sushi", suggested="pizza"),
        Annotation(photo_ids[1], "pizza", "is_not", "pizza"),
    ]
    stale_confirmations = [Annotation(photo_id, "pizza", suggested="pizza") for photo_id in photo_ids]
    for annotations in (corrections, stale_confirmations):
        record_annotations(empty_project.workspace, annotations, method="grid")
    empty_project.label({photo_ids[0]: "donut"}, scripted=True)
    assert [row["label"] for row in empty_project.list()[:3]] == ["sushi", None, "pizza"]


def test_record_annotations_leaf_after_own_group_label_is_recorded(empty_project, photo_directory):
    empty_project.import_photos(photo_directory / "sushi")
    workspace, photo_id = empty_project.workspace, get_first_row(empty_project)["id"]
    record_annotations(workspace, [Annotation(photo_id, "sushi", suggested="sushi")], method="grid")
    empty_project.add_class("maki", parent="sushi")
    record_annotations(workspace, [Annotation(photo_id, "maki", suggested="maki")], method="grid")
    assert get_first_row(empty_project)["label"] == "maki"


def test_record_annotations_stale_review_page_keeps_other_reviewers_correction(
    empty_project, photo_directory
):
    empty_project.import_photos(photo_directory / "sushi", labels_from_folders=True)
    photo_id = get_first_row(empty_project)["id"]
    for annotator, label in (("one", "pizza"), ("other", "sushi")):
        annotation = Annotation(photo_id, label, suggested="sushi")
        record_annotations(empty_project.workspace, [annotation], method="review", annotator=annotator)
    assert get_first_row(empty_project)["label"] == "pizza"
