from collections import Counter

import pytest

from tests.support import generate_textured_image

pytestmark = pytest.mark.slow


def write_images(directory, relative_paths):
    for seed, relative_path in enumerate(relative_paths):
        (directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
        generate_textured_image(seed).save(directory / relative_path)


@pytest.mark.parametrize(
    ("directory_splits", "import_path"),
    [
        ({"test/pizza": "test"}, "test"),
        ({"val/pizza": "val"}, "val/pizza"),
        ({"test/images": "test"}, "test/images"),
        ({"dev/pizza": None}, "dev/pizza"),
        ({"training": "train", "validation": "val", "evaluation": "test"}, "."),
        ({"train": "train", "eval": "val", "Test_set": "test"}, "."),
        ({"test/train": "train", "test/val": "val"}, "test"),
    ],
)
def test_import_photos_split_directories_keeps_splits(empty_project, tmp_path, directory_splits, import_path):
    write_images(tmp_path / "data", [f"{directory}/0.jpg" for directory in directory_splits])
    empty_project.import_photos(tmp_path / "data" / import_path)
    with empty_project.workspace.read() as catalog:
        given_splits = catalog.fetch_column("SELECT given_split FROM origins ORDER BY location")
    assert given_splits == [split for _, split in sorted(directory_splits.items())]


def test_import_photos_again_with_split_moves_and_counts_photos(empty_project, tmp_path):
    write_images(tmp_path / "data", [f"pizza/{index}.jpg" for index in range(5)])
    assert empty_project.import_photos(tmp_path / "data", labels_from_folders=True).split_changes == {}
    result = empty_project.import_photos(tmp_path / "data", split="test")
    assert result.split_changes == {"moved_to_given": 4}
    assert Counter(row["split"] for row in empty_project.list()) == {"test": 5}


@pytest.mark.parametrize(
    ("table_path", "file_names", "expected"),
    [
        ("test/labels.csv", ["0.jpg"], ["test"]),
        ("train_labels.csv", ["train/0.jpg", "test/1.jpg"], ["train", "test"]),
    ],
)
def test_import_photos_label_file_keeps_test_directory(
    empty_project, tmp_path, table_path, file_names, expected
):
    write_images((tmp_path / "data" / table_path).parent, file_names)
    (tmp_path / "data" / table_path).write_text(
        "file,label\n" + "".join(f"{name},pizza\n" for name in file_names)
    )
    empty_project.import_photos(tmp_path / "data" / table_path)
    with empty_project.workspace.read() as catalog:
        assert sorted(catalog.fetch_column("SELECT given_split FROM origins")) == sorted(expected)
