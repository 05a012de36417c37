"""Undoing a run or an annotator's labels, and sending labels to Review."""

from datetime import UTC, datetime, timedelta

import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.core.annotations import Annotation
from foodcurate.labelling.annotations import record_annotations
from foodcurate.labelling.review import list_review_items
from foodcurate.storage.runs import record_run
from tests.export.support import add_labelled_photos, export_without_curation

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    """Three photos that "someone" has labelled as dosa."""
    project = Project.init(tmp_path / "project", ["dosa", "idli"])
    add_labelled_photos(project, [("dosa", "train")] * 3)
    return project


def list_labels(project):
    return [row["label"] for row in project.list()]


def log_labels(project, annotator, labels_by_index, method="csv"):
    """Log labels in a run of their own, without the refit that `Project.label` adds. Return the run's id."""
    rows = project.list()
    annotations = [Annotation(rows[index]["id"], label) for index, label in labels_by_index.items()]
    with record_run(project.workspace, "label", {}) as run:
        record_annotations(project.workspace, annotations, method=method, annotator=annotator, run_id=run.id)
    return run.id


def test_undo_run_of_label_file_restores_earlier_labels_once(project):
    run_id = log_labels(project, "someone", {0: "idli", 1: "idli"})
    log_labels(project, "someone", {2: "idli"})

    result = project.undo_run(run_id)

    assert (result.runs, result.labels, list_labels(project)) == ([run_id], 2, ["dosa", "dosa", "idli"])
    assert [run["status"] for run in project.list_runs()] == ["undone", "finished"]
    with pytest.raises(FoodcurateError, match="already undone"):
        project.undo_run(run_id)
    with pytest.raises(FoodcurateError, match="no run 99"):
        project.undo_run(99)


def test_undo_labels_since_time_spares_earlier_labels_and_can_be_undone(project):
    log_labels(project, "sam", {0: "idli"}, "review")
    start_time = datetime.now(UTC)
    log_labels(project, "sam", {1: "idli"}, "review")
    log_labels(project, "asha", {2: "idli"}, "review")

    result = project.undo_labels("sam", since=start_time)

    assert (result.labels, list_labels(project)) == (1, ["idli", "dosa", "idli"])
    assert project.undo_run(result.run).reinstated == 1
    assert list_labels(project) == ["idli"] * 3
    for annotator, since, message in (
        ("sma", None, "annotators are: asha, sam, someone"),
        ("sam", "last week", "since must be like"),
        ("sam", start_time.date() + timedelta(days=1), "sam has no label since"),
    ):
        with pytest.raises(FoodcurateError, match=message):
            project.undo_labels(annotator, since=since)


def test_review_of_annotator_withholds_unconfirmed_labels_until_verdict(project, tmp_path):
    log_labels(project, "asha", {0: "dosa"}, "single")

    result = project.undo_labels("someone", review=True)

    assert (result.labels, result.in_review, list_labels(project)) == (3, 2, ["dosa", None, None])
    assert [item.reason for item in list_review_items(project.workspace, "disagreements")] == [
        "someone: dosa"
    ] * 2
    assert export_without_curation(project, tmp_path / "dataset").left_out == {"with disputed labels": 2}
    log_labels(project, "lead", {1: "idli"}, "review")
    assert list_labels(project) == ["dosa", "idli", None]
    project.undo_run(result.run)
    assert list_labels(project) == ["dosa", "idli", "dosa"]


def test_undo_run_with_children_reverts_them_except_exports(project):
    with record_run(project.workspace, "run", {}) as parent_run:
        label_run_id = log_labels(project, "someone", {0: "idli"})
        with record_run(project.workspace, "export", {}) as export_run:
            pass
        with pytest.raises(FoodcurateError, match="still running"):
            project.undo_run(parent_run.id)

    assert project.undo_run(parent_run.id, review=True).in_review == 1
    assert project.undo_run(parent_run.id).runs == [parent_run.id, label_run_id]
    assert list_labels(project) == ["dosa"] * 3
    with pytest.raises(FoodcurateError, match="nothing to undo"):
        project.undo_run(export_run.id)
