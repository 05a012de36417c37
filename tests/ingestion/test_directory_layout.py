"""The labels that directories give."""

import pytest

from foodcurate.core.classes import ClassList
from foodcurate.ingestion.dataset_detection import assign_directory_labels, open_records
from foodcurate.ingestion.directory_layout import infer_directory_labels

CLASSES = ClassList({"pizza": (), "sushi": (), "dev": (), "100%25": ()})


@pytest.mark.parametrize(
    "expected_labels",
    [
        {"pizza/train/pizza": "pizza", "pizza/train/not_pizza": "not_pizza", "pizza/train/steak": "steak"},
        {"pizza/steak": "steak", "pizza/ramen": "ramen"},
        {"pizza/sushi": "sushi", "pizza/steak": "steak", "extra/ramen": "ramen"},
        {"pizza/train/steak": "steak", "extra/ramen": "ramen"},
        {"pizza/margherita": "pizza", "pizza/junk": "junk", "sushi/2024/march": "sushi", "steak": "steak"},
        {"pizza/day 1": "pizza", "pizza/2024-03": "pizza", "pizza/images/train": "pizza"},
        {"pizza/_unlabeled": None, "train": None, "": None, "train/dev": "dev", "100%25": "100%25"},
    ],
)
def test_infer_directory_labels_passes_down_only_from_class_directories(expected_labels):
    paths = {tuple(filter(None, path.split("/"))): path for path in expected_labels}
    labels = infer_directory_labels(paths, CLASSES, None)
    assert {paths[parts]: label for parts, label in labels.items()} == expected_labels


@pytest.mark.parametrize(
    ("directory_name", "link_name", "may_add_class", "expected_label"),
    [
        ("0042", "Pizza", False, "pizza"),
        ("sushi", "latest", False, "sushi"),
        ("ramen", None, True, "ramen"),
        ("ramen", None, False, None),
    ],
)
def test_assign_directory_labels_root_directory_is_one_class(
    tmp_path, directory_name, link_name, may_add_class, expected_label
):
    (path := tmp_path / directory_name).mkdir()
    (path / "1.jpg").touch()
    if link_name:
        (path := tmp_path / link_name).symlink_to(tmp_path / directory_name)
    with open_records(path, CLASSES) as records:
        (record,) = assign_directory_labels(records, path, CLASSES, may_add_class=may_add_class)
    assert (record.labels and record.labels[0].name) == expected_label
