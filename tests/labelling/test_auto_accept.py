"""Tests of accepting suggestions after an audit."""

import pytest

from foodcurate import FoodcurateError
from foodcurate.labelling.leases import LeaseRequest
from foodcurate.labelling.scheduler import TaskScheduler
from tests.labelling.support import assign_all_pages, get_photo_ids
from tests.support import get_true_label

pytestmark = pytest.mark.slow


def test_accept_passed_audit_adds_machine_labels_that_export_excludes(curated_project, tmp_path):
    project = curated_project
    audit = project.accept(0.7)
    sample_rows = project.next(audit.sample, held_out=True)
    sample_ids, scheduler = {row["id"] for row in sample_rows}, TaskScheduler(project.workspace)
    audit_page = scheduler.assign_single_photos(LeaseRequest("tester", "1"), audit.sample)
    assert set(get_photo_ids(audit_page)) == sample_ids
    assert sample_ids.isdisjoint(get_photo_ids(*assign_all_pages(scheduler)))
    assert (project.accept().stage, project.status().labelled) == ("auditing", 0)
    with pytest.raises(FoodcurateError, match="is open"):
        project.accept(0.6)

    project.label({row["id"]: get_true_label(row) for row in sample_rows})
    result = project.accept()
    accepted_rows = [row for row in project.list() if row["label_method"] == "accepted"]
    assert (result.stage, len(accepted_rows)) == ("accepted", audit.candidates - audit.sample)
    assert all((row["label"], row["split"]) == (get_true_label(row), "train") for row in accepted_rows)
    assert project.export(tmp_path / "a").photos["train"] == audit.sample
    assert project.export(tmp_path / "b", machine_labels=True).photos["train"] == audit.candidates
    assert project.undo_accept() == len(accepted_rows)
    assert project.status().labelled == audit.sample


@pytest.mark.parametrize("scripted", [False, True])
def test_accept_wrong_or_scripted_sample_accepts_nothing(curated_project, scripted):
    sample_rows = curated_project.next(curated_project.accept(0.7).sample, held_out=True)
    labels = {row["id"]: get_true_label(row) if scripted else "other food" for row in sample_rows}
    curated_project.label(labels, scripted=scripted)
    assert (curated_project.accept().stage, curated_project.status().labelled) == ("failed", len(sample_rows))


def test_accept_after_failed_or_dropped_audit_counts_the_attempt(curated_project):
    project = curated_project

    def list_sample_ids(audit):
        return [row["id"] for row in project.next(audit.sample, held_out=True)]

    first_audit = project.accept(0.5)
    sample_ids = list_sample_ids(first_audit)
    project.undo_accept()
    assert (project.accept(0.5), list_sample_ids(first_audit)) == (first_audit, sample_ids)

    project.label(dict.fromkeys(sample_ids, "junk"))
    failed_audit, second_audit = project.accept(), project.accept(0.5)
    assert (failed_audit.stage, second_audit.attempt) == ("failed", 2)
    project.label({list_sample_ids(second_audit)[0]: "junk"})
    project.undo_accept()
    with pytest.raises(FoodcurateError, match="This is attempt 3"):
        project.accept(0.9)


def test_out_of_distribution_photo_is_on_no_class_page_and_no_candidate(curated_project):
    candidate_count = curated_project.accept(0.5).candidates
    curated_project.undo_accept()
    scheduler = TaskScheduler(curated_project.workspace)
    (photo_id,) = get_photo_ids(scheduler.assign_confirm_page(LeaseRequest("tester", "1"), 1, "pizza"))
    with curated_project.workspace.write() as catalog:
        query = (
            "UPDATE suggestions SET is_out_of_distribution = true FROM photos WHERE photo = serial AND id = ?"
        )
        catalog.execute(query, photo_id)
    scheduler.reload_task_cache()
    assert [
        (page.label, tile.choices[0])
        for page in assign_all_pages(scheduler)
        for tile in page.tiles
        if tile.id == photo_id
    ] == [("other_food", "pizza")]
    assert curated_project.accept(0.5).candidates == candidate_count - 1
