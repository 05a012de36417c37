"""The user's own columns in the app."""

import pyarrow
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_explore_column_filter_and_viewer_show_own_columns_as_text(labelled_project, open_app):
    markup = "<img src=x onerror=alert(1)>"
    photo_ids = [row["id"] for row in labelled_project.list(state="active")[:2]]
    labelled_project.import_photos(pyarrow.table({"id": photo_ids, "grams": [90, 250], "note": ["", markup]}))
    annotator = open_app(labelled_project)
    annotator.open_tab("Explore")
    expect(annotator.get_part("where")).to_have_attribute("placeholder", "grams=…")
    annotator.get_part("run").select_option("1")
    annotator.get_part("where").fill("grams>100; width>1")
    annotator.get_part("where").blur()
    expect(annotator.sheet.locator(".board figure")).to_have_count(1)
    annotator.click_tile(photo_ids[1])
    annotator.press_key("v")
    expect(annotator.page.locator("dialog .origins")).to_contain_text(f"grams: 250 · note: {markup}")
