"""Which photos an export selects, and how it resizes and redacts them."""

import hashlib

import pytest
from PIL import Image, ImageOps

from foodcurate import FoodcurateError, Project
from tests.export.support import index_export_rows, index_photo_ids, read_directory_contents, read_export_rows
from tests.support import SMALL_EMBEDDER, edit_config, generate_textured_image, run_cli

pytestmark = pytest.mark.slow

HELD_OUT_STEMS = set(map(str, range(7, 13)))


@pytest.mark.parametrize(
    ("options", "expected_stems"),
    [
        ({}, {"large", "nc", "rare", *HELD_OUT_STEMS}),
        ({"licences": "commercial"}, {"medium"}),
        ({"licences": "shareable"}, {"medium", "nc"}),
        ({"licences": "cc0-1.0, CC BY-NC"}, {"small", "nc"}),
        ({"licences": "unknown", "classes": "A Test."}, {"rare"}),
        ({"sources": "recipes", "machine_labels": True}, {"large", "nc", "scripted", "accepted"}),
        ({"sources": "recipes", "label_kinds": "person"}, {"large", "nc"}),
        ({"label_kinds": ["machine", "folder"]}, {"scripted", "accepted", "rare"}),
    ],
)
def test_export_with_filters_selects_best_matching_duplicate(
    mixed_project, output_directory, options, expected_stems
):
    result = mixed_project.export(output_directory, **options)
    rows, photo_ids = index_export_rows(output_directory), index_photo_ids(mixed_project)
    assert set(rows) == expected_stems
    assert sum(result.left_out.values()) == 11 - len(expected_stems)
    assert result.unknown_licence == len(expected_stems & {"rare", *HELD_OUT_STEMS})
    for stem, row in rows.items():
        assert (
            hashlib.sha256((output_directory / row["file_name"]).read_bytes()).hexdigest() == photo_ids[stem]
        )
        assert len(row["origins"]) == 1


def test_export_class_filter_with_group_selects_its_classes(mixed_project, output_directory):
    edit_config(mixed_project, "[classes]", "[classes]\nmains = {}")
    edit_config(mixed_project, '"a test." = {}', '"a test." = { parent = "mains" }')
    mixed_project.export(output_directory, classes="Mains")
    assert set(index_export_rows(output_directory)) == {"rare"}


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"licences": "comercial"}, "Choose from: open, commercial"),
        ({"sources": "flicker"}, "Choose from: import, recipes"),
        ({"classes": "creme brule"}, "nearest: crème brûlée"),
        ({"label_kinds": "robot"}, "Choose from: person"),
        (
            {"licences": "open", "sources": "import"},
            "left out: 7 by licence, 2 by source, 2 with machine labels",
        ),
        ({"max_side": 0}, "16 pixels"),
        ({"version": 3}, "no version 3"),
    ],
)
def test_export_invalid_option_raises_and_writes_nothing(
    mixed_project, output_directory, options, expected_message
):
    with pytest.raises(FoodcurateError, match=expected_message):
        mixed_project.export(output_directory, **options)
    assert not output_directory.exists()


def test_export_duplicates_in_different_splits_writes_one_photo(empty_project, tmp_path, output_directory):
    transforms = {
        "train": lambda image: image,
        "val": lambda image: image.crop((50, 30, 440, 330)),
        "test": lambda image: ImageOps.mirror(image).resize((240, 180)),
    }
    for split, transform in transforms.items():
        (class_directory := tmp_path / "input" / split / "pizza").mkdir(parents=True)
        for seed in range(3):
            transform(generate_textured_image(seed)).save(class_directory / f"{seed}.jpg")
    empty_project.import_photos(tmp_path / "input", labels_from_folders=True)
    process = run_cli(
        "-p", empty_project.root, "export", output_directory, "--class", "pizza", "--licence", "unknown"
    )
    origins = sorted(row["origin"] for row in read_export_rows(output_directory))
    assert origins == [f"input/train/pizza/{seed}.jpg" for seed in range(3)]
    assert len(list(output_directory.glob("*/*/*"))) == 3
    assert "The licence of 3 is unknown" in process.stdout


def test_export_with_max_side_never_upscales(mixed_project, output_directory):
    mixed_project.export(output_directory, licences="CC0", max_side=240, label_kinds="person,scripted")
    rows = index_export_rows(output_directory)
    sizes = {stem: Image.open(output_directory / row["file_name"]).size for stem, row in rows.items()}
    assert sizes == {"small": (200, 150), "scripted": (240, 180)}
    assert sizes == {stem: (row["width"], row["height"]) for stem, row in rows.items()}


def test_export_file_origin_is_relative_to_import_parent(
    labelled_project, photo_directory, tmp_path, output_directory
):
    labelled_project.export(output_directory)
    rows = read_export_rows(output_directory)
    absolute_paths = {row["id"]: row["origins"][0] for row in labelled_project.list()}
    assert all(absolute_paths[row["id"]] == str(photo_directory.parent / row["origin"]) for row in rows)
    files = read_directory_contents(output_directory)
    assert not any(bytes(photo_directory.parent) in data for data in files.values())
    second_project = Project.init(tmp_path / "second", output_directory, embedder=SMALL_EMBEDDER)
    second_project.import_photos(output_directory)
    assert {row["origins"][0] for row in second_project.list()} == {row["origin"] for row in rows}
