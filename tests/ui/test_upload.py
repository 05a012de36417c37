"""Tests of uploading and withdrawing photos."""

import pytest
from playwright.sync_api import expect

from foodcurate import FoodcurateError
from foodcurate.core.images import encode_jpeg
from foodcurate.curation.overrides import withdraw_uploads
from foodcurate.ingestion.upload import add_upload
from tests.curation.support import import_and_curate
from tests.support import generate_jpeg, generate_textured_image

pytestmark = pytest.mark.slow


def upload_donut(project, licence=""):
    return add_upload(project.workspace, generate_jpeg("donut", 0), "donut.jpg", author="", licence=licence)


def test_upload_forgotten_photo_is_rejected(empty_project):
    empty_project.forget(photo_id := upload_donut(empty_project)["id"])
    with pytest.raises(FoodcurateError, match="erased"):
        upload_donut(empty_project)
    assert not empty_project.workspace.get_original_path(photo_id).exists()


@pytest.mark.parametrize("curate_first", [True, False])
def test_withdraw_uploaded_duplicate_leaves_original_unchanged(empty_project, tmp_path, curate_first):
    project = empty_project
    original_image = generate_textured_image(1).resize((240, 180))
    original_id = import_and_curate(project, tmp_path / "a", original=original_image)["original"]["id"]
    project.label({original_id: "pizza"})
    upload_ids = []
    for seed in (1, 2):
        jpeg_bytes = encode_jpeg(generate_textured_image(seed), 90)
        upload_ids.append(
            add_upload(project.workspace, jpeg_bytes, f"{seed}.jpg", author="", licence="")["id"]
        )
    if curate_first:
        project.curate()
    withdraw_uploads(project.workspace, [*upload_ids, original_id])
    project.curate()
    assert [(row["reason"], row["label"]) for row in project.list()] == [
        (None, "pizza"),
        ("copy", "pizza"),
        ("withdrawn", None),
    ]
    assert project.restore(upload_ids[1]) == 1


def test_upload_undo_button_withdraws_photo(empty_project, open_app):
    annotator = open_app(empty_project)
    annotator.upload_files({"donut.jpg": generate_jpeg("donut", 0)})
    expect(annotator.get_part("message")).to_have_text("Added 1 new photo.")
    annotator.get_part("undo").click()
    expect(annotator.get_part("uploads")).to_contain_text("Set aside")
    assert [row["reason"] for row in empty_project.list()] == ["withdrawn"]


def test_withdrawn_upload_stays_excluded_until_reuploaded_with_new_licence(empty_project):
    project = empty_project
    photo_id = upload_donut(project, "CC0")["id"]
    project.curate()
    project.label({photo_id: "pizza"})
    withdraw_uploads(project.workspace, [photo_id])
    project.workspace.get_original_path(photo_id).write_bytes(b"damaged")
    project.check()
    assert [row["reason"] for row in project.list()] == ["withdrawn"]
    assert upload_donut(project, "CC BY 4.0")["new"]
    assert project.status().next == "foodcurate curate"
    project.curate()
    assert [(row["state"], row["label"]) for row in project.list()] == [("active", "pizza")]
    with project.workspace.read() as catalog:
        assert catalog.fetch_rows("SELECT licence FROM origins") == [{"licence": "CC BY 4.0"}]
