"""Duplicate detection, canonical photos, and the splits of linked photos."""

import pytest
from PIL import Image, ImageOps

from foodcurate.api.demo.site import Recipe, serve_recipes
from foodcurate.core.images import encode_jpeg
from foodcurate.core.splits import draw_split
from foodcurate.curation import candidates
from foodcurate.storage import blobs
from foodcurate.storage.photo_inserts import NewPhoto, Origin, insert_photos
from tests.curation.support import EDITS, add_caption, import_and_curate, make_collage, make_screenshot
from tests.support import generate_textured_image, index_rows_by_stem

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("import_order", [1, -1])
def test_curate_crop_missed_by_embedding_is_found_by_layout(
    empty_project, tmp_path, monkeypatch, import_order
):
    monkeypatch.setattr(candidates, "EMBEDDING_NEIGHBOUR_COUNT", 0)
    images = {"square": ImageOps.fit(generate_textured_image(0), (360, 360))}
    images["wide"] = ImageOps.fit(images["square"], (480, 270))
    for name, image in list(images.items())[::import_order]:
        rows = import_and_curate(empty_project, tmp_path / name, **{name: image})
    assert rows["wide"]["duplicate_of"] == rows["square"]["id"]


def test_curate_original_imported_last_becomes_canonical(empty_project, tmp_path):
    original = generate_textured_image(0)
    images = {name: apply_edit(original) for name, apply_edit in EDITS.items()}
    images |= {f"unrelated{seed}": generate_textured_image(seed) for seed in range(1, 10)}
    thumbnail = import_and_curate(empty_project, tmp_path / "a", **images)["thumbnail"]
    empty_project.label({thumbnail["id"]: "pizza"})
    rows = import_and_curate(empty_project, tmp_path / "b", original=original)
    assert {name for name, row in rows.items() if row["state"] == "duplicate"} == set(EDITS)
    assert {(rows[name]["duplicate_of"], rows[name]["split"]) for name in EDITS} == {
        (rows["original"]["id"], thumbnail["split"])
    }
    assert (rows["original"]["label"], rows["original"]["split"]) == ("pizza", thumbnail["split"])

    assert empty_project.restore([thumbnail["id"]]) == 1
    rows = index_rows_by_stem(empty_project)
    assert (rows["thumbnail"]["state"], rows["thumbnail"]["label"]) == ("active", "pizza")
    assert rows["original"]["label"] is None


def test_curate_shared_overlay_or_collage_marks_no_duplicate(empty_project, tmp_path):
    def add_frame(image):
        frame = generate_textured_image(50)
        frame.paste(image.resize((280, 210)), (100, 75))
        return frame

    left, right = generate_textured_image(7), generate_textured_image(8)
    images = {"left": left, "right": right, "collage": make_collage(left, right)}
    images |= {f"captioned{seed}": add_caption(generate_textured_image(seed)) for seed in (1, 2)}
    images |= {f"framed{seed}": add_frame(generate_textured_image(seed)) for seed in (3, 4)}
    images |= {f"screenshot{seed}": make_screenshot(generate_textured_image(seed)) for seed in (5, 6)}
    rows = import_and_curate(empty_project, tmp_path / "input", **images)
    assert [name for name, row in rows.items() if row["duplicate_of"]] == []


def test_curate_same_scene_photo_stays_active_and_joins_split(empty_project, tmp_path):
    first = generate_textured_image(0)
    shifted = first.transform((480, 360), Image.Transform.AFFINE, (1, 0, 12, 0, 1, 0))
    shifted.paste(first.crop((120, 80, 360, 280)), (120, 80))  # Parallax of foreground against background.
    second = shifted.rotate(4, Image.Resampling.BICUBIC).crop((20, 20, 460, 340))
    import_and_curate(empty_project, tmp_path / "a", "test", first=first)
    rows = import_and_curate(
        empty_project, tmp_path / "b", "train", second=second, unrelated=generate_textured_image(1)
    )
    assert {name: (row["state"], row["split"]) for name, row in rows.items()} == {
        "first": ("active", "test"),
        "second": ("active", "test"),
        "unrelated": ("active", "train"),
    }


def test_curate_duplicates_with_different_labels_report_conflict(empty_project, tmp_path):
    original = generate_textured_image(0)
    for label, image in (("pizza", original), ("sushi", original.resize((240, 180)))):
        (tmp_path / "input" / label).mkdir(parents=True)
        image.save(tmp_path / "input" / label / f"{label}.jpg")
    empty_project.import_photos(tmp_path / "input", labels_from_folders=True)
    empty_project.curate()
    canonical_photo = index_rows_by_stem(empty_project)["pizza"]
    assert (canonical_photo["state"], canonical_photo["label"]) == ("active", None)
    assert empty_project.status().conflicts == 1
    empty_project.label({canonical_photo["id"]: "pizza"})
    assert [row["label"] for row in empty_project.list()] == ["pizza", "pizza"]


def test_curate_import_with_larger_crawled_duplicate_is_canonical_without_licence(empty_project, tmp_path):
    original = generate_textured_image(0)
    with serve_recipes([Recipe("Pizza", encode_jpeg(original, 95))], licence="CC0-1.0") as url:
        empty_project.crawl(urls=[url], delay=0)
    rows = import_and_curate(empty_project, tmp_path / "input", imported=original.resize((240, 180)))
    assert [row["state"] for row in empty_project.list()] == ["duplicate", "active"]
    empty_project.label({rows["imported"]["id"]: "pizza"})
    assert empty_project.export(tmp_path / "export").unknown_licence == 1


def test_curate_restored_junk_is_detected_as_duplicate(empty_project, tmp_path):
    original = generate_textured_image(0)
    rows = import_and_curate(empty_project, tmp_path / "a", small=original.resize((48, 36)))
    assert empty_project.restore(rows["small"]["id"]) == 1
    rows = import_and_curate(empty_project, tmp_path / "b", large=original)
    assert rows["small"]["duplicate_of"] == rows["large"]["id"]
    empty_project.label({rows["small"]["id"]: "pizza", rows["large"]["id"]: "sushi"})
    assert index_rows_by_stem(empty_project)["large"]["conflict"]


def test_curate_banner_on_every_page_keeps_splits_independent(empty_project):
    workspace = empty_project.workspace
    split_settings = workspace.load_config().splits
    banner = blobs.store_photo(workspace, encode_jpeg(generate_textured_image(99), 90))
    page_urls = [f"https://a.example/{number}" for number in range(20)]
    for seed, page_url in enumerate(page_urls):
        for blob in (banner, blobs.store_photo(workspace, encode_jpeg(generate_textured_image(seed), 90))):
            with workspace.write() as catalog:
                insert_photos(catalog, [NewPhoto(blob, Origin("recipes", blob.id, page_url))], split_settings)
    empty_project.curate()
    splits = [row["split"] for row in empty_project.list()]
    assert splits[1:] == [draw_split("", page_url, split_settings) for page_url in page_urls]
    assert len(set(splits)) > 1


def test_restore_duplicate_keeps_link_to_collage(empty_project, tmp_path):
    left, right = generate_textured_image(7), generate_textured_image(8)
    images = {
        "left": left,
        "right": right,
        "both": make_collage(left, right),
        "small": left.resize((360, 270)),
    }
    rows = import_and_curate(empty_project, tmp_path / "input", **images)
    assert empty_project.restore(rows["small"]["id"]) == 1
    with empty_project.workspace.read() as catalog:
        assert catalog.fetch_value("SELECT count(*) FILTER (kind = 'shot') FROM links") == 1
        assert catalog.fetch_value("SELECT count(*) FROM links") == 4
