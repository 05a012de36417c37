"""Browser tests of a new project's first steps: informative pages, unknown names and example photos."""

import pytest
from playwright.sync_api import expect

from foodcurate.labelling import informative_pages
from tests.support import generate_jpeg, get_true_label
from tests.ui.support import get_labels

pytestmark = pytest.mark.slow


def test_confirm_informative_page_saves_each_tile_under_its_own_name(curated_project, open_app, monkeypatch):
    monkeypatch.setattr(informative_pages, "MIN_POOL_SIZE", 10)
    annotator = open_app(curated_project)
    expect(annotator.get_part("question")).to_contain_text("Is each name right?")
    rejected_tile, corrected_tile, *tiles = annotator.read_tiles()
    annotator.click_tile(rejected_tile["id"])
    annotator.click_chip(corrected_tile["id"], corrected_tile["chips"][0])
    annotator.press_key("Enter")
    annotator.wait_until_saved()
    expected_labels = {tile["id"]: tile["caption"].replace(" ", "_") for tile in tiles}
    assert len(set(expected_labels.values())) > 1
    assert get_labels(curated_project) == expected_labels | {corrected_tile["id"]: corrected_tile["chips"][0]}
    assert [
        (event["id"], event["label"].replace("_", " "))
        for event in curated_project.label_history()
        if event["verdict"] == "is_not"
    ] == [(rejected_tile["id"], rejected_tile["caption"])]


def test_classes_unknown_name_is_replaced_by_a_cluster_or_examples(curated_project, open_app, page):
    project = curated_project
    project.rename_class("sushi", "D07")
    assert project.curate().unknown_names == ["D07"]
    true_labels = {row["id"]: get_true_label(row) for row in project.list()}
    annotator = open_app(project)
    expect(annotator.get_part("unknownNames")).to_contain_text("D07")
    annotator.sheet.get_by_role("link", name="See what helps").click()
    first_cluster = annotator.get_part("unknown").locator(".row").first
    first_cluster.locator("img").last.click()
    photo_ids = first_cluster.locator(":checked").evaluate_all("inputs => inputs.map(input => input.value)")
    first_cluster.get_by_role("button").click()
    page.keyboard.type("D07\n")
    expect(annotator.get_part("message")).to_contain_text("labelled D07")
    annotator.wait_until_saved()
    assert {true_labels[photo_id] for photo_id in photo_ids} == {"sushi"}
    assert get_labels(project) == dict.fromkeys(photo_ids, "D07")

    annotator.get_button("Edit D07").click()
    page.get_by_label("Example photos").set_input_files(
        [
            {"name": f"{seed}.jpg", "mimeType": "image/jpeg", "buffer": generate_jpeg("sushi", seed)}
            for seed in (20, 21)
        ]
    )
    annotator.get_button("Save").click()
    expect(annotator.get_part("message")).to_contain_text("Labelled 2 example photos")
    expect(annotator.get_part("unknown")).to_be_hidden()
    assert [(row["label"], row["split"]) for row in project.list()[-2:]] == [("D07", "train")] * 2
    annotator.press_key("z")
    expect(annotator.get_part("message")).to_have_text("Undone.")
    assert get_labels(project) == dict.fromkeys(photo_ids, "D07")
