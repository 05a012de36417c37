"""Browser tests of the Confirm and Decide tabs."""

import pytest
from playwright.sync_api import expect

from tests.browser import PHONE_VIEWPORT
from tests.support import get_true_label
from tests.ui.support import get_labels

pytestmark = pytest.mark.slow


def test_confirm_page_with_corrections_is_saved_and_undone_by_one_key(curated_project, open_app):
    annotator = open_app(curated_project)
    page_label, photo_ids = annotator.read_grid()
    other_label = next(name for name in curated_project.classes if name != page_label)
    chip_label = annotator.read_tiles()[4]["chips"][0]
    annotator.drag_over_tiles(photo_ids[:2])
    annotator.press_key("ArrowRight")
    annotator.press_key("j")
    annotator.press_key("ArrowRight")
    annotator.type_label(other_label[:3])
    annotator.click_chip(photo_ids[4], chip_label)
    annotator.press_key("Enter")
    annotator.wait_until_saved()
    corrections = {photo_ids[2]: "junk", photo_ids[3]: other_label, photo_ids[4]: chip_label}
    assert get_labels(curated_project) == corrections | dict.fromkeys(photo_ids[5:], page_label)
    events = curated_project.label_history()
    assert {(event["annotator"], event["method"], event["suggested"]) for event in events} == {
        ("tester", "grid", page_label)
    }
    assert [event["id"] for event in events if event["verdict"] == "is_not"] == photo_ids[:2]
    assert annotator.read_grid()[0] != page_label

    annotator.press_key("z")
    annotator.wait_until_saved()
    assert (annotator.read_grid(), get_labels(curated_project)) == ((page_label, photo_ids), {})

    annotator.press_key("ArrowRight")
    annotator.press_key("v")
    expect(annotator.page.locator("dialog")).to_contain_text(".jpg · import · author unknown")
    annotator.press_key("Escape")
    annotator.press_key("?")
    expect(annotator.page.locator("dialog")).to_contain_text("Confirm the photos that are not marked")


def test_confirm_double_enter_saves_only_visible_tiles_of_one_page(curated_project, open_app):
    annotator = open_app(curated_project)
    page_label, photo_ids = annotator.read_grid()
    annotator.get_tile(photo_ids[0]).evaluate("tile => tile.style.translate = '0 -2000px'")
    annotator.page.evaluate("""async () => {
        for (const delayMs of [1000, 100]) {
            await fc.pause(delayMs);
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
        }
    }""")
    annotator.wait_until_saved()
    assert get_labels(curated_project) == dict.fromkeys(photo_ids[1:], page_label)


def test_confirm_phone_viewport_labels_every_photo(curated_project, open_app, page):
    page.set_viewport_size(PHONE_VIEWPORT)
    annotator = open_app(curated_project)
    for tile in annotator.sheet.locator(".board figure").all():
        expect(tile).to_be_in_viewport(ratio=1)
    true_labels = {row["id"]: get_true_label(row) for row in curated_project.list()}
    annotator.label_all_photos(true_labels)
    expect(annotator.sheet).to_contain_text("Every photo is labelled")
    assert get_labels(curated_project) == true_labels
    assert {(row["split"] == "train", row["label_method"]) for row in curated_project.list()} == {
        (True, "grid"),
        (False, "sort"),
    }
    annotator.press_key("[")
    expect(page.locator("#try_it .sheet")).to_be_visible()


def test_decide_number_key_skip_and_new_class_each_advance(curated_project, open_app):
    annotator = open_app(curated_project)
    annotator.open_tab("Decide")
    first_id = annotator.sheet.get_attribute("data-id")
    first_choice = annotator.get_part("choices").inner_text().split()[0]
    annotator.press_key("1")
    skipped_id = annotator.sheet.get_attribute("data-id")
    annotator.press_key("s")
    third_id = annotator.sheet.get_attribute("data-id")
    annotator.type_label("calzone")
    annotator.press_key("Enter")
    expect(annotator.sheet).not_to_have_attribute("data-id", third_id)
    annotator.wait_until_saved()
    assert len({first_id, skipped_id, third_id}) == 3
    assert get_labels(curated_project) == {first_id: first_choice, third_id: "calzone"}
