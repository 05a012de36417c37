"""Importing directories and archives of photos."""

import shutil
import zipfile
from collections import Counter

import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.core import tables
from foodcurate.ingestion import file_index
from tests.support import (
    SHARED_DATA,
    SMALL_EMBEDDER,
    generate_jpeg,
    get_true_label,
    index_rows_by_stem,
    require_shared_data,
    write_photos,
)

pytestmark = pytest.mark.slow


def test_import_without_labels_from_folders_leaves_photos_unlabelled(empty_project, photo_directory):
    result = empty_project.import_photos(photo_directory)
    assert (result.photos, result.in_class_folders) == (42, 42)
    assert {row["label"] for row in empty_project.list()} == {None}


def test_import_with_labels_from_folders_labels_and_stratifies(labelled_project):
    rows = labelled_project.list()
    assert [row["label"] for row in rows] == [get_true_label(row) for row in rows]
    split_counts = Counter(row["split"] for row in rows if row["label"] == "pizza")
    assert split_counts == {"train": 12, "val": 1, "test": 1}


def test_import_repeated_is_idempotent_and_keeps_corrections(labelled_project, photo_directory):
    labelled_project.label({labelled_project.list()[0]["id"]: "sushi"})
    expected_rows = labelled_project.list()
    result = labelled_project.import_photos(photo_directory, labels_from_folders=True)
    assert (result.photos, result.known, result.labels) == (0, 42, 0)
    assert labelled_project.list() == expected_rows


def test_import_same_file_in_two_classes_keeps_both_origins_as_conflict(empty_project, tmp_path):
    directory = write_photos(tmp_path / "input", ["pizza"], [0])
    shutil.copytree(directory / "pizza", directory / "sushi")
    empty_project.import_photos(directory, labels_from_folders=True)
    (row,) = empty_project.list()
    assert (len(row["origins"]), row["label"], row["conflict"]) == (2, None, True)
    empty_project.label({row["id"]: "pizza"})
    assert empty_project.list()[0]["label"] == "pizza"


def test_import_unknown_class_directory_raises_before_storing(empty_project, tmp_path):
    directory = write_photos(tmp_path / "input", ["donut", "pizza"], [0])
    (directory / "pizza").rename(directory / "Piza")
    with pytest.raises(FoodcurateError, match=r"'Piza' \(nearest: pizza"):
        empty_project.import_photos(directory, labels_from_folders=True)
    assert empty_project.list() == []
    empty_project.import_photos(directory, labels_from_folders=True, unknown_classes="add")
    assert [row["label"] for row in empty_project.list()] == ["Piza", "donut"]
    assert empty_project.classes == ["donut", "pizza", "sushi", "Piza"]


def test_import_invalid_files_are_reported_and_valid_ones_stored(empty_project, tmp_path):
    files = {
        "valid.txt": generate_jpeg("pizza", 0),
        "empty.jpg": b"",
        "truncated.jpg": generate_jpeg("pizza", 1)[:2000],
        ".DS_Store": b"x",
    }
    (directory := tmp_path / "input").mkdir()
    for name, data in files.items():
        (directory / name).write_bytes(data)
    (directory / "loop").symlink_to(directory)
    result = empty_project.import_photos(directory)
    assert result.photos == 1
    assert list(result.failed) == [str(directory / "empty.jpg"), str(directory / "truncated.jpg")]
    assert result.failed[str(directory / "empty.jpg")] == "the file is empty"


@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_import_archive_keeps_splits_and_unicode_names(empty_project, tmp_path, archive_format):
    files = {
        "set/Train/Pizza/पिज़्ज़ा.jpg": generate_jpeg("pizza", 0),
        "set/validation/sushi/寿司.jpg": generate_jpeg("sushi", 0),
        "set/test/donut/c.jpg": generate_jpeg("donut", 0),
        "__MACOSX/set/._c.jpg": b"resource fork",
    }
    for name, data in files.items():
        (tmp_path / "input" / name).parent.mkdir(parents=True)
        (tmp_path / "input" / name).write_bytes(data)
    archive_path = shutil.make_archive(tmp_path / "set", archive_format, tmp_path / "input")
    assert empty_project.import_photos(archive_path, labels_from_folders=True).failed == {}
    actual = {stem: (row["label"], row["split"]) for stem, row in index_rows_by_stem(empty_project).items()}
    assert actual == {"पिज़्ज़ा": ("pizza", "train"), "寿司": ("sushi", "val"), "c": ("donut", "test")}


def test_import_archive_with_parent_path_writes_nothing_outside_project(empty_project, tmp_path):
    with zipfile.ZipFile(tmp_path / "input.zip", "w") as archive:
        archive.writestr("../escaped.jpg", generate_jpeg("pizza", 0))
    assert empty_project.import_photos(tmp_path / "input.zip").photos == 1
    assert not list(tmp_path.parent.rglob("escaped.jpg"))


def test_import_archive_over_compression_ratio_raises(empty_project, tmp_path):
    with zipfile.ZipFile(tmp_path / "input.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for index in range(21):
            archive.writestr(f"{index}.bmp", bytes(10**7))
    with pytest.raises(FoodcurateError, match="100 times its size"):
        empty_project.import_photos(tmp_path / "input.zip")


@require_shared_data("formats")
def test_import_common_image_formats_has_no_failures(empty_project):
    result = empty_project.import_photos(SHARED_DATA / "formats")
    assert (result.photos + result.known, result.failed) == (55, {})


def test_import_same_bytes_in_train_and_test_assigns_test(empty_project, tmp_path):
    write_photos(tmp_path / "input" / "a" / "train", ["pizza"], [0, 1])
    write_photos(tmp_path / "input" / "b" / "test", ["pizza"], [0])
    empty_project.import_photos(tmp_path / "input")
    assert [row["split"] for row in empty_project.list()] == ["test", "train"]


def test_import_repeated_with_licence_fills_missing_licence(labelled_project, photo_directory, tmp_path):
    labelled_project.import_photos(photo_directory / "pizza", licence="CC0-1.0")
    assert labelled_project.export(tmp_path / "output").unknown_licence == 28


def test_import_zip_with_cp437_names_matches_class(tmp_path):
    project = Project.init(tmp_path / "project", ["crème"], embedder=SMALL_EMBEDDER)
    with zipfile.ZipFile(path := tmp_path / "legacy.zip", "w") as archive:
        archive.writestr("cr#me/a.jpg", generate_jpeg("donut", 0))
    path.write_bytes(path.read_bytes().replace(b"cr#me", "crème".encode("cp437")))
    assert project.import_photos(path, labels_from_folders=True).labels == 1


def test_import_label_file_in_project_directory_ignores_reserved_directories(empty_project):
    project_directory = empty_project.root
    for seed, name in enumerate(("user", "exports/0001")):
        (project_directory / name).mkdir(parents=True)
        (project_directory / name / "a.jpg").write_bytes(generate_jpeg("donut", seed))
    (project_directory / "labels.csv").write_text("file,label\na.jpg,donut")
    empty_project.import_photos(project_directory / "labels.csv")
    assert [row["origins"] for row in empty_project.list()] == [[str(project_directory / "user" / "a.jpg")]]


def test_import_export_with_metadata_over_text_limit_succeeds(
    labelled_project, empty_project, tmp_path, monkeypatch
):
    labelled_project.export(tmp_path / "output")
    for module in (file_index, tables):
        monkeypatch.setattr(module, "MAX_TEXT_BYTES", 10_000)
    assert (tmp_path / "output" / "metadata.jsonl").stat().st_size > 10_000
    assert empty_project.import_photos(tmp_path / "output").labels == 42
