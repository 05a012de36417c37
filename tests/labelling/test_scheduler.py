"""Tests of page assignment, leases, overlap between annotators and gold questions."""

import time
import uuid

import pytest

from foodcurate.core.annotations import Annotation
from foodcurate.labelling import informative_pages
from foodcurate.labelling.leases import LEASE_SECONDS, LeaseRequest
from foodcurate.labelling.scheduler import TaskScheduler
from tests.labelling.support import assign_all_pages, get_photo_ids
from tests.support import edit_config, get_true_label

pytestmark = pytest.mark.slow

FIRST_WINDOW, SECOND_WINDOW = LeaseRequest("first", "1"), LeaseRequest("second", "2")


def confirm_page(scheduler, page, annotator):
    annotations = [
        Annotation(tile.id, page.label, suggested=page.label, check=tile.check) for tile in page.tiles
    ]
    scheduler.save_annotations(annotations, "grid", annotator, uuid.uuid4().hex)


def add_two_annotators(project, overlap):
    for window in (FIRST_WINDOW, SECOND_WINDOW):
        project.accounts().add(window.annotator, "long enough")
    edit_config(project, "overlap = 0.05", f"overlap = {overlap}")


def test_scheduler_held_out_photo_has_no_suggestion(curated_project):
    splits = {row["id"]: row["split"] for row in curated_project.list()}
    scheduler = TaskScheduler(curated_project.workspace)
    pages = assign_all_pages(scheduler, page_size=5)
    assert sorted(get_photo_ids(*pages)) == sorted(splits)
    assert {
        (splits[tile.id] == "train", bool(page.label), bool(tile.choices))
        for page in pages
        for tile in page.tiles
    } == {(True, True, True), (False, False, False)}
    single_tiles = scheduler.assign_single_photos(LeaseRequest("tester", "1"), 60).tiles
    assert {(tuple(tile.choices), tile.suggested) for tile in single_tiles if splits[tile.id] != "train"} == {
        (("donut", "pizza", "sushi"), None)
    }


def test_scheduler_rejected_suggestion_is_not_offered_again(curated_project):
    scheduler = TaskScheduler(curated_project.workspace)
    photo_id = get_photo_ids(scheduler.assign_confirm_page(FIRST_WINDOW, label="pizza"))[0]
    scheduler.save_annotations([Annotation(photo_id, "pizza", "is_not")], "grid", "first", "request")
    assert photo_id not in get_photo_ids(scheduler.assign_confirm_page(FIRST_WINDOW, label="pizza"))
    scheduler.refresh_task_cache()
    (page,) = (page for page in assign_all_pages(scheduler, "first") if photo_id in get_photo_ids(page))
    assert page.label in ("donut", "sushi", "other_food")


def test_scheduler_class_at_target_is_assigned_last(curated_project):
    first_page = TaskScheduler(curated_project.workspace).assign_confirm_page(FIRST_WINDOW, 3)
    curated_project.label(dict.fromkeys(get_photo_ids(first_page), first_page.label))
    curated_project.edit_class(first_page.label, target=3)
    pages = assign_all_pages(TaskScheduler(curated_project.workspace), "first")
    page_labels = [page.label for page in pages if page.label]
    assert (len(page_labels), page_labels[-1]) == (3, first_page.label)


def test_lease_after_restart_persists_until_it_expires(curated_project, monkeypatch):
    leased_ids = set(
        get_photo_ids(TaskScheduler(curated_project.workspace).assign_confirm_page(FIRST_WINDOW))
    )
    scheduler = TaskScheduler(curated_project.workspace)
    assert len(leased_ids) + len(get_photo_ids(*assign_all_pages(scheduler, "second"))) == 42
    assert leased_ids.isdisjoint(
        get_photo_ids(scheduler.assign_single_photos(LeaseRequest("second", "1"), 60))
    )
    time_after_expiry = time.time() + LEASE_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: time_after_expiry)
    assert leased_ids < set(get_photo_ids(*assign_all_pages(scheduler, "second")))


def test_overlap_second_annotator_disagrees_conflict_lasts_until_adjudicated(curated_project):
    project = curated_project
    add_two_annotators(project, overlap=1)
    scheduler = TaskScheduler(project.workspace)
    page = scheduler.assign_confirm_page(FIRST_WINDOW, label="pizza")
    confirm_page(scheduler, page, "first")
    scheduler.renew_lease(FIRST_WINDOW)
    scheduler.refresh_task_cache()
    assert scheduler.assign_confirm_page(FIRST_WINDOW, label="pizza").label != "pizza"
    disputed_id, *agreed_ids = get_photo_ids(scheduler.assign_confirm_page(SECOND_WINDOW, label="pizza"))
    assert {disputed_id, *agreed_ids} == set(get_photo_ids(page))

    annotations = [
        Annotation(photo_id, "sushi" if photo_id == disputed_id else "pizza")
        for photo_id in get_photo_ids(page)
    ]
    scheduler.save_annotations(annotations, "grid", "second", "request")
    report = project.team()
    assert (report.shared, report.agreement) == (
        len(annotations),
        round(len(agreed_ids) / len(annotations), 4),
    )
    assert [(item.id, item.label, item.choices) for item in project.review()] == [
        (disputed_id, None, ["pizza", "sushi"])
    ]

    project.label({disputed_id: "pizza"}, annotator="lead", verdict=True)
    scheduler.save_annotations([Annotation(disputed_id, "donut")], "single", "second", "again")
    assert project.review() == []
    assert {row["label"] for row in project.list() if row["id"] == disputed_id} == {"pizza"}
    accuracies = {annotator.name: annotator.accuracy for annotator in project.team().people}
    assert (accuracies["first"], accuracies["second"]) == (1, 0)


def test_gold_question_answered_wrongly_lowers_accuracy_and_keeps_label(curated_project, monkeypatch):
    project = curated_project
    add_two_annotators(project, overlap=1)
    gold_labels = {row["id"]: get_true_label(row) for row in project.list()[::2]}
    project.label(gold_labels, annotator="lead", verdict=True)
    project.curate()
    monkeypatch.setattr("random.choice", lambda options: "decoy")
    scheduler = TaskScheduler(project.workspace)
    page = next(
        page for page in assign_all_pages(scheduler, "first") if any(tile.check for tile in page.tiles)
    )
    confirm_page(scheduler, page, "first")
    assert gold_labels.items() <= {row["id"]: row["label"] for row in project.list()}.items()
    (statistics,) = (annotator for annotator in project.team().people if annotator.name == "first")
    assert (statistics.known, statistics.accuracy) == (1, 0)


def test_scheduler_held_out_suspected_junk_has_no_class_choices(curated_project):
    with curated_project.workspace.write() as catalog:
        catalog.execute("UPDATE photos SET junk_reason = 'text', junk_sure = false WHERE split <> 'train'")
    scheduler = TaskScheduler(curated_project.workspace)
    scheduler.refresh_task_cache()
    page = scheduler.assign_confirm_page(FIRST_WINDOW, label="junk")
    assert (page.label, {tuple(tile.choices) for tile in page.tiles}) == ("junk", {()})


def test_scheduler_new_project_starts_with_informative_photos_and_mixes_them_in(curated_project, monkeypatch):
    monkeypatch.setattr(informative_pages, "MIN_POOL_SIZE", 10)
    true_labels = {row["id"]: get_true_label(row) for row in curated_project.list()}
    scheduler = TaskScheduler(curated_project.workspace)
    first_page = scheduler.assign_confirm_page(FIRST_WINDOW)
    assert (first_page.label, first_page.is_warm_up) == (None, True)
    assert set(get_photo_ids(first_page)) <= {row["id"] for row in curated_project.next(120)}
    assert len({tile.suggested for tile in first_page.tiles}) > 1

    annotations = [Annotation(tile.id, true_labels[tile.id]) for tile in first_page.tiles]
    scheduler.save_annotations(annotations, "grid", "first", "request")
    pages = assign_all_pages(scheduler, "first", page_size=2)
    interval = informative_pages.INFORMATIVE_PAGE_INTERVAL
    assert [page.label is None for page in pages[: interval + 1]] == [False] * interval + [True]
    assert not any(page.is_warm_up for page in pages)
    assert sorted(get_photo_ids(first_page, *pages)) == sorted(true_labels)


def test_next_two_annotators_get_different_photos(curated_project):
    def list_ids(annotator, **options):
        return {row["id"] for row in curated_project.next(3, annotator=annotator, **options)}

    first_ids, second_ids = list_ids("first"), list_ids("second")
    assert len(first_ids | second_ids) == 6
    assert list_ids("first", held_out=True).isdisjoint(list_ids("second", held_out=True))
    assert list_ids("first").isdisjoint(second_ids)
    app_ids = get_photo_ids(*assign_all_pages(TaskScheduler(curated_project.workspace), "third"))
    assert second_ids.isdisjoint(app_ids[:30])
    assert len(app_ids) == 42
