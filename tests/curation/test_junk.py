"""Junk detection, and restoring what it excludes."""

import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from foodcurate import Project
from foodcurate.api.demo.synthetic_images import draw_dish
from tests.curation.support import import_and_curate
from tests.support import edit_config, generate_textured_image

pytestmark = pytest.mark.slow


def test_curate_junk_is_excluded_with_reason_and_restorable(tmp_path):
    project = Project.init(tmp_path / "project", "pizza,sushi")
    text_image = Image.new("RGB", (400, 400), "white")
    text = "OPENING HOURS\nMonday 9 - 5\nTuesday 9 - 5\nWednesday closed\nTerms and conditions apply"
    ImageDraw.Draw(text_image).text((20, 60), text, "black", ImageFont.load_default(28), spacing=24)
    images_by_reason = {
        "blank": Image.new("RGB", (300, 300), "grey"),
        "too small": draw_dish("pizza", 1).resize((30, 30)),
        "badly blurred": generate_textured_image(2).filter(ImageFilter.GaussianBlur(14)),
        "logo or text": text_image,
        "drawing": draw_dish("sushi", 3),
    }
    rows = import_and_curate(project, tmp_path / "input", **images_by_reason)
    assert {name: (row["state"], row["reason"]) for name, row in rows.items()} == {
        reason: ("rejected", reason) for reason in images_by_reason
    }
    project.restore([rows["blank"]["id"][:12]])
    edit_config(project, "keep = []", 'keep = ["drawing"]')
    assert project.curate().rejected == {"badly blurred": 1, "logo or text": 1, "too small": 1}


def test_curate_corrupt_photo_is_excluded_until_reimported(empty_project, photo_directory):
    empty_project.import_photos(photo_directory / "pizza")
    photo_id = empty_project.list()[0]["id"]
    empty_project.workspace.get_original_path(photo_id).write_bytes(b"corrupt")
    assert empty_project.curate().rejected == {"unreadable": 1}
    empty_project.import_photos(photo_directory / "pizza")
    assert (empty_project.curate().rejected, empty_project.curate().active) == ({}, 14)
    assert empty_project.search(like=photo_id, n=1)[0]["similarity"] == pytest.approx(1, abs=0.01)
