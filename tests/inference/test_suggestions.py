"""Suggestions and label issues in a project."""

import pytest

from tests.support import edit_config, get_true_label

pytestmark = pytest.mark.slow


def test_suggestions_without_labels_match_true_labels(curated_project):
    rows = curated_project.list(held_out_suggestions=True)
    assert [row["suggestion"] for row in rows] == [get_true_label(row) for row in rows]


def test_suggestions_after_swapped_labels_follow_the_labels(curated_project):
    swapped = {"pizza": "sushi", "sushi": "pizza", "donut": "donut"}
    curated_project.label({row["id"]: swapped[get_true_label(row)] for row in curated_project.next(20)})
    unlabelled_rows = [row for row in curated_project.list(held_out_suggestions=True) if row["label"] is None]
    expected = [swapped[get_true_label(row)] for row in unlabelled_rows]
    assert [row["suggestion"] for row in unlabelled_rows] == expected


def test_suggestions_after_held_out_labels_are_unchanged(curated_project):
    expected_confidences = [row["confidence"] for row in curated_project.list(held_out_suggestions=True)]
    held_out_rows = curated_project.next(100, held_out=True)
    assert {(row["split"] != "train", row["suggestion"]) for row in held_out_rows} == {(True, None)}
    curated_project.label(
        {row["id"]: ["pizza", "sushi"][index % 2] for index, row in enumerate(held_out_rows)}
    )
    assert [
        row["confidence"] for row in curated_project.list(held_out_suggestions=True)
    ] == expected_confidences


def test_suggestions_dish_missing_from_classes_is_other_food(curated_project):
    edit_config(curated_project, "\nsushi = ", "\n# ")
    curated_project.curate()
    suggestions = [
        row["suggestion"]
        for row in curated_project.list(held_out_suggestions=True)
        if get_true_label(row) == "sushi"
    ]
    assert suggestions.count("other_food") >= 12


def test_suggestions_without_text_encoder_start_after_two_labelled_classes(empty_project, photo_directory):
    empty_project.import_photos(photo_directory)
    selected_rows = empty_project.next(9)
    assert {row["suggestion"] for row in empty_project.list(held_out_suggestions=True)} == {None}
    empty_project.label({row["id"]: get_true_label(row) for row in selected_rows})
    assert (
        sum(row["suggestion"] == get_true_label(row) for row in empty_project.list(held_out_suggestions=True))
        >= 40
    )


def test_suspects_flipped_labels_rank_first(curated_project):
    true_labels = {row["id"]: get_true_label(row) for row in curated_project.list()}
    flipped_labels = {
        photo_id: "pizza" if true_labels[photo_id] == "sushi" else "sushi"
        for photo_id in list(true_labels)[::11]
    }
    curated_project.label(true_labels | flipped_labels)
    expected = {photo_id: true_labels[photo_id] for photo_id in flipped_labels}
    suspect_rows = curated_project.suspects(len(flipped_labels), include_held_out=True)
    assert {row["id"]: row["suggestion"] for row in suspect_rows} == expected
    assert {row["split"] for row in curated_project.suspects(len(true_labels))} == {"train"}


def test_list_unlabelled_held_out_photo_has_suggestion_only_on_request(curated_project):
    rows = curated_project.list()
    assert {row["split"] for row in rows} == {"train", "val", "test"}
    for row in rows:
        assert (row["suggestion"] is None) == (row["confidence"] is None) == (row["split"] != "train")
    assert all(row["suggestion"] for row in curated_project.list(held_out_suggestions=True))

    test_id = next(row["id"] for row in rows if row["split"] == "test")
    assert curated_project.search(like=test_id, n=1)[0]["suggestion"] is None
    assert curated_project.search(like=test_id, n=1, held_out_suggestions=True)[0]["suggestion"]
