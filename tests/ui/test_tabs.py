"""Browser tests of the Explore, Review, Classes, Add photos, Progress and Try it tabs."""

import zipfile

import pytest
import tomlkit
from PIL import Image
from playwright.sync_api import expect

from foodcurate.api.demo.site import Recipe, serve_recipes
from foodcurate.core.annotations import Annotation
from foodcurate.labelling.annotations import record_annotations
from foodcurate.workflows.pipeline.schedule import get_schedule_status
from tests.support import edit_config, generate_jpeg, get_true_label, index_rows_by_stem
from tests.ui.support import get_labels

pytestmark = pytest.mark.slow


def test_explore_search_filter_and_cluster_selections_are_labelled(curated_project, open_app):
    true_labels = {row["id"]: get_true_label(row) for row in curated_project.list()}
    annotator = open_app(curated_project)
    annotator.open_tab("Explore")
    annotator.get_part("text").fill("sushi")
    annotator.press_key("Enter")
    photo_ids = [tile["id"] for tile in annotator.read_tiles()][:4]
    annotator.drag_over_tiles(photo_ids)
    annotator.type_label("sushi")
    annotator.wait_until_saved()
    expected_labels = {photo_id: true_labels[photo_id] for photo_id in photo_ids}
    assert get_labels(curated_project) == expected_labels == dict.fromkeys(photo_ids, "sushi")

    annotator.get_part("text").fill("")
    annotator.get_part("labelled").select_option("true")
    expect(annotator.sheet.locator(".board figure")).to_have_count(4)
    annotator.get_button("Undo").click()
    annotator.wait_until_saved()
    assert get_labels(curated_project) == {}

    annotator.get_part("labelled").select_option("")
    expect(annotator.get_part("mapHint")).to_contain_text("Drag over the map")
    annotator.get_part("clusters").get_by_role("button").first.click()
    annotator.get_button("Make this a class").click()
    annotator.page.get_by_label("Type a dish").fill("new dish")
    annotator.press_key("Enter")
    annotator.press_key("Enter")
    annotator.get_button("Label the picked ones new dish").click()
    annotator.wait_until_saved()
    cluster_ids = [tile["id"] for tile in annotator.read_tiles()]
    assert get_labels(curated_project) == dict.fromkeys(cluster_ids, "new dish") != {}


def test_review_conflict_mislabel_and_duplicate_are_resolved(labelled_project, open_app, tmp_path):
    project = labelled_project
    disputed_row, mislabelled_row, duplicated_row, *_ = (
        row for row in project.list() if (row["label"], row["split"]) == ("pizza", "train")
    )
    disputed_id, mislabelled_id = disputed_row["id"], mislabelled_row["id"]
    for name, label in (("first", "pizza"), ("second", "sushi")):
        record_annotations(
            project.workspace, [Annotation(disputed_id, label)], method="single", annotator=name
        )
    project.label({mislabelled_id: "donut"})
    Image.open(duplicated_row["origins"][0]).save(tmp_path / "duplicate.jpg", quality=40)
    project.import_photos(tmp_path / "duplicate.jpg")
    annotator = open_app(project)
    annotator.open_tab("Review")
    expect(annotator.get_tile(disputed_id)).to_contain_text("second: sushi")
    annotator.click_chip(disputed_id, "pizza")
    annotator.press_key("Enter")
    annotator.get_button("Likely wrong").click()
    annotator.wait_until_idle()
    annotator.click_chip(mislabelled_id, "pizza")
    annotator.press_key("Enter")
    annotator.wait_until_saved()
    assert [get_labels(project)[photo_id] for photo_id in (disputed_id, mislabelled_id)] == ["pizza", "pizza"]

    annotator.get_button("Copies (1)").click()
    expect(annotator.get_part("list").locator("img")).to_have_count(2)
    annotator.get_button("Not a copy: restore").click()
    expect(annotator.get_button("Copies (0)")).to_be_visible()
    assert index_rows_by_stem(project)["duplicate"]["state"] == "active"
    annotator.press_key("z")
    expect(annotator.get_button("Copies (1)")).to_be_visible()


def test_classes_nest_and_merge_then_undo_restores_labels(labelled_project, open_app, page):
    original_labels = get_labels(labelled_project)
    annotator = open_app(labelled_project)
    annotator.open_tab("Classes")
    annotator.press_key("n")
    page.get_by_label("Name", exact=True).fill("maki")
    page.get_by_label("Nested under").select_option("sushi")
    annotator.get_button("Save").click()
    expect(annotator.get_part("message")).to_contain_text("14 labels now in Review")
    assert labelled_project.classes == ["donut", "pizza", "maki"]

    annotator.get_button("Merge donut").click()
    page.keyboard.type("piz\n")
    expect(annotator.get_part("message")).to_contain_text("Merged donut into pizza")
    assert list(get_labels(labelled_project).values()) == ["pizza"] * 28
    annotator.press_key("z")
    expect(annotator.get_button("Merge donut")).to_be_visible()
    annotator.press_key("z")
    expect(annotator.get_button("Merge maki")).to_be_hidden()
    assert get_labels(labelled_project) == original_labels


def test_add_photos_upload_and_crawl_with_markup_render_it_as_text(empty_project, open_app, page):
    markup = "<img src=x onerror=window.scriptRan=1>{{1}}${1}"
    edit_config(empty_project, "[classes]", f'[classes]\n"{markup}" = {{}}')
    annotator = open_app(empty_project)
    page.get_by_label("Contributor").fill(markup)
    annotator.get_part("licence").select_option("CC0")
    annotator.upload_files({f"{markup}.jpg": generate_jpeg("donut", 0), "notes.jpg": b"text"})
    expect(annotator.get_part("message")).to_have_text("Added 1 new photo. 1 failed.")
    expect(annotator.get_part("uploads")).to_contain_text("notes.jpg was not added")

    with serve_recipes([Recipe(markup, generate_jpeg("pizza", 0))]) as url:
        edit_config(empty_project, "delay = 1", "delay = 0 # ")
        annotator.get_part("source").select_option("recipes")
        annotator.get_part("url").fill(url)
        annotator.get_button("Start a crawl").click()
        expect(annotator.get_part("log")).to_contain_text("1 new photo")
    page.wait_for_function("(fc.renew(), fc.state.active === 2 && !fc.state.uncurated)", polling=500)
    annotator.open_tab("Decide")
    expect(annotator.get_part("choices")).to_contain_text(markup)
    # The crawler strips HTML tags from a title.
    for row, expected_text in zip(empty_project.list(), (markup, "{{1}}${1}"), strict=True):
        page.evaluate("id => fc.zoom(id)", row["id"])
        expect(page.locator("dialog")).to_contain_text(expected_text)
        annotator.press_key("Escape")
    for title in ("Explore", "Review", "Classes", "Progress"):
        annotator.open_tab(title)
    expect(annotator.get_part("classes")).to_contain_text(markup)
    assert page.evaluate("window.scriptRan") is None


def test_progress_labelled_project_counts_downloads_retrains_and_links_to_explore(
    labelled_project, open_app, page, tmp_path
):
    edit_config(labelled_project, "every_labels = 200", "every_labels = 10")
    edit_config(labelled_project, "epochs = 10", "epochs = 1")
    annotator = open_app(labelled_project)
    annotator.open_tab("Progress")
    expect(annotator.get_part("classes").get_by_role("row", name="donut").locator("td")).to_have_text(
        ["donut", "14 of 500", "0", "486"]
    )
    expect(annotator.get_part("curve").locator("circle").first).to_be_visible()
    expect(annotator.get_part("model")).to_contain_text("on 3 test photos")
    expect(annotator.get_part("growth")).to_contain_text("import 42")
    with page.expect_download() as download:
        annotator.get_button("Download").click()
    download.value.save_as(tmp_path / "dataset.zip")
    member_names = zipfile.ZipFile(tmp_path / "dataset.zip").namelist()
    assert sum(name.count("/") == 3 and name.endswith(".jpg") for name in member_names) == 42

    annotator.get_part("watch").check()
    expect(annotator.get_part("log")).to_contain_text(
        "Model 1 is now the project's classifier", timeout=300_000
    )
    confusion_cell = annotator.get_part("confusion").get_by_role("button").first
    photo_count = int(confusion_cell.inner_text())
    confusion_cell.click()
    expect(page.locator("#explore .board figure")).to_have_count(photo_count)


def test_progress_schedule_switch_starts_and_stops_runs(empty_project, open_app):
    with empty_project.workspace.config_path.open("r+", encoding="utf-8") as config_file:
        config = tomlkit.load(config_file)
        config["run"] = {"sources": [], "recheck_limit": 0}
        config_file.truncate(config_file.seek(0))
        tomlkit.dump(config, config_file)
    annotator = open_app(empty_project)
    annotator.open_tab("Progress")
    expect(annotator.get_part("scheduleHint")).to_contain_text("nothing is crawled")
    annotator.get_part("schedule").check()
    expect(annotator.get_part("scheduleHint")).to_contain_text("Next run")
    expect(annotator.get_part("runs").get_by_role("row").nth(1)).to_contain_text("run")
    annotator.get_part("schedule").uncheck()
    expect(annotator.get_part("scheduleHint")).not_to_contain_text("Next run")
    assert not get_schedule_status(empty_project.workspace).is_watching


def test_try_it_class_without_nutrition_is_omitted_from_total(curated_project, open_app, tmp_path):
    (tmp_path / "foods.csv").write_text("food,serving,kcal\nPizza,1 slice,270\nDonut,1 ring,250\n")
    curated_project.import_nutrition(tmp_path / "foods.csv")
    annotator = open_app(curated_project)
    annotator.open_tab("Try it")
    annotator.upload_files({f"{name}.jpg": generate_jpeg(name, 99) for name in ("pizza", "donut", "sushi")})
    expect(annotator.sheet.locator(".plate")).to_have_count(3)
    expect(annotator.sheet.locator(".plate").last).not_to_contain_text("kcal")
    expect(annotator.get_part("total")).to_contain_text("520 kcal")
    expect(annotator.get_part("note")).to_contain_text("not measured")
    annotator.page.get_by_label("How many").first.fill("2")
    annotator.press_key("Tab")
    expect(annotator.get_part("total")).to_contain_text("790 kcal")
    assert len(curated_project.list()) == 42
