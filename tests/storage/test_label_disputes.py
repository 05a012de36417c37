"""Label files, imported labels and junk detections that contradict one another."""

import pytest

from foodcurate import FoodcurateError
from foodcurate.core.annotations import IMPORT_ANNOTATOR, Annotation
from foodcurate.labelling.agreement import compute_agreement
from foodcurate.labelling.annotations import record_annotations
from foodcurate.labelling.class_edits import apply_edit, build_add_edit, build_rename_edit
from foodcurate.labelling.review import ReviewItem, list_review_items
from foodcurate.storage import overrides
from foodcurate.workflows.imports import undo_import
from foodcurate.workflows.label_files import LabelResult
from tests.storage.support import compute_id, import_files, load_column
from tests.support import edit_config

PHOTO_ID = compute_id("a")


@pytest.fixture
def workspace(empty_project):
    """One photo, imported as pizza."""
    import_files(empty_project.workspace, "/data", {"a": "pizza"})
    return empty_project.workspace


def annotate(workspace, annotator, label, method="csv"):
    return record_annotations(workspace, [Annotation(PHOTO_ID, label)], method=method, annotator=annotator)


@pytest.mark.slow
def test_record_labels_contradicting_another_person_is_disputed_until_verdict(empty_project, workspace):
    for label in ("donut", "sushi"):  # The first corrects the import, and the second the first.
        assert empty_project.record_labels({PHOTO_ID: label}, annotator="ann") == LabelResult(1, 0)
    assert empty_project.record_labels({PHOTO_ID: "donut"}, annotator="bob") == LabelResult(1, 1)
    assert load_column(workspace, "(label, conflict)") == [(None, True)]
    assert [item.id for item in list_review_items(workspace, "disagreements")] == [PHOTO_ID]

    assert empty_project.label({PHOTO_ID: "sushi"}, annotator="cy", verdict=True) == 1
    assert annotate(workspace, "bob", "donut") == 0
    assert load_column(workspace, "(label, conflict)") == [("sushi", False)]
    assert list_review_items(workspace, "disagreements") == []


@pytest.mark.slow
def test_import_after_undo_keeps_correction_of_same_label(workspace):
    annotate(workspace, "ann", "sushi")
    undo_import(workspace)
    import_files(workspace, "/data", {"a": "pizza"})
    assert load_column(workspace, "(label, state)") == [("sushi", "active")]


@pytest.mark.slow
@pytest.mark.parametrize(("is_legacy", "expected_state"), [(False, "active"), (True, "rejected")])
def test_junk_detection_of_imported_label_is_listed_for_review(workspace, is_legacy, expected_state):
    with workspace.write() as catalog:
        catalog.execute("UPDATE photos SET junk_reason = 'drawing', junk_sure = true")
        catalog.execute("UPDATE label_events SET is_legacy = ?", is_legacy)
    assert load_column(workspace, "state") == [expected_state]
    assert list_review_items(workspace, "disagreements") == [
        ReviewItem(PHOTO_ID, "pizza", "imported: pizza; curation: junk (drawing)", ["pizza", "junk"])
    ]

    annotate(workspace, "ann", "pizza", "review")
    assert load_column(workspace, "state") == ["active"]
    assert list_review_items(workspace, "disagreements") == []


@pytest.mark.slow
def test_restore_of_withdrawn_photo_can_be_undone(workspace):
    undo_import(workspace)
    with workspace.write() as catalog:
        previous_state = overrides.load_restore_state(catalog, PHOTO_ID)
        overrides.restore_photos(catalog, [PHOTO_ID])
    assert load_column(workspace, "reason") == [None]
    with workspace.write() as catalog:
        overrides.undo_restore(catalog, PHOTO_ID, **previous_state)
    assert load_column(workspace, "reason") == ["withdrawn"]


@pytest.mark.slow
def test_compute_agreement_imported_label_file_is_no_annotator(workspace):
    for annotator in (IMPORT_ANNOTATOR, "ann"):
        annotate(workspace, annotator, "sushi")
    report = compute_agreement(workspace)
    assert (report.shared, report.agreement, [person.name for person in report.people]) == (0, None, ["ann"])


def test_label_file_repeated_after_rename_keeps_verdict(empty_project, workspace):
    annotate(workspace, "ann", "donut")
    annotate(workspace, "bob", "sushi", method="review")
    apply_edit(workspace, build_rename_edit("donut", "doughnut"))
    assert annotate(workspace, "ann", "donut") == 0
    assert load_column(workspace, "(label, conflict)") == [("sushi", False)]


def test_import_repeated_after_name_is_reused_keeps_class(workspace):
    apply_edit(workspace, build_rename_edit("pizza", "flatbread"))
    apply_edit(workspace, build_add_edit("pizza"))
    import_files(workspace, "/data", {"a": "pizza"})
    assert load_column(workspace, "label") == ["flatbread"]


def test_import_repeated_keeps_duplicate_of_forgotten_photo_withdrawn(workspace):
    with workspace.write() as catalog:
        overrides.withdraw_photos(catalog, [0])
    import_files(workspace, "/data", {"a": "pizza"})
    assert load_column(workspace, "reason") == ["withdrawn"]


def test_rename_to_missing_labelled_class_raises(empty_project, workspace):
    import_files(workspace, "/other", {"b": "sushi"})
    edit_config(empty_project, "pizza = {}", "")
    with pytest.raises(FoodcurateError, match="missing from foodcurate"):
        apply_edit(workspace, build_rename_edit("sushi", "pizza"))
