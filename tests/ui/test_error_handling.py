"""Browser tests that failures and races neither lose a label nor record a wrong one."""

import pytest
from playwright.sync_api import expect

from tests.support import edit_config
from tests.ui.support import get_labels

pytestmark = pytest.mark.slow


def test_outbox_removed_class_discards_only_its_annotations(curated_project, open_app, page):
    annotator = open_app(curated_project)
    page_label, photo_ids = annotator.read_grid()
    annotator.click_tile(photo_ids[0])
    annotator.press_key("j")
    edit_config(curated_project, f"\n{page_label} = ", "\n# ")
    annotator.press_key("Enter")
    page.evaluate(
        "annotation => void fc.outbox.answer('single', [annotation])",
        {"id": photo_ids[1], "label": page_label},
    )
    annotator.get_button("Discard these answers").click()
    page.wait_for_function(
        "fc.outbox.entries.length === 1 && fc.outbox.status.refused === fc.outbox.entries[0]"
    )
    annotator.get_button("Discard these answers").click()
    annotator.wait_until_saved()
    assert get_labels(curated_project) == {photo_ids[0]: "junk"}


def test_held_out_page_remainder_label_is_correctable_and_skips_unloaded_photo(
    curated_project, open_app, page
):
    unloaded_id = next(row["id"] for row in curated_project.list() if row["split"] != "train")
    page.route(f"**/photos/{unloaded_id}", lambda route: route.abort())
    annotator = open_app(curated_project)
    class_selector = annotator.get_part("dish")
    class_selector.focus()
    class_selector.dispatch_event("pointerdown")
    class_selector.select_option('""')
    expect(annotator.sheet).to_have_attribute("data-method", "sort")
    expect(annotator.get_tile(unloaded_id)).to_contain_text("cannot be shown")
    first_id, *remaining_ids = (photo_id for photo_id in annotator.read_grid()[1] if photo_id != unloaded_id)
    expect(class_selector).not_to_be_focused()
    annotator.click_tile(first_id)
    for key in ("1", "2", "3", "Enter"):
        annotator.press_key(key)
    annotator.wait_until_saved()
    assert get_labels(curated_project) == {first_id: "donut"} | dict.fromkeys(remaining_ids, "sushi")


def test_class_search_alias_or_delayed_response_labels_only_intended_photo(curated_project, open_app, page):
    new_classes = '[classes]\n"chole bhature" = {}\nchana = { aliases = ["chole"] }'
    edit_config(curated_project, "[classes]", new_classes)
    annotator = open_app(curated_project)
    annotator.open_tab("Decide")
    photo_id = annotator.sheet.get_attribute("data-id")
    annotator.type_label("chole")

    paused_routes = []
    page.route("**/api/classes/save", lambda route: paused_routes.append(route))
    annotator.type_label("calzone")
    with page.expect_request("**/api/classes/save"):
        annotator.press_key("Enter")
    for key in ("Escape", "s"):
        annotator.press_key(key)
    paused_routes[0].continue_()
    expect(annotator.get_part("message")).to_contain_text("Added calzone")
    annotator.wait_until_saved()
    assert get_labels(curated_project) == {photo_id: "chana"}

    # A tab button that has focus after a click must not capture Enter.
    page.get_by_role("tab", name="Decide").click()
    page.keyboard.press("[")
    page.wait_for_selector("#confirm .sheet[aria-busy=false]:visible")
    page_label, photo_ids = annotator.read_grid()
    annotator.press_key("Enter")
    annotator.wait_until_saved()
    assert get_labels(curated_project) == {photo_id: "chana"} | dict.fromkeys(photo_ids, page_label)
