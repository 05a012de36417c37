"""Importing the dataset layouts and label files that other tools write."""

import json
import shutil

import pytest

import datasets
from foodcurate import FoodcurateError
from foodcurate.storage.photos import load_origins
from tests.support import edit_config, generate_jpeg, index_rows_by_stem, write_photos

pytestmark = pytest.mark.slow

DATASET_CARD = """---
dataset_info:
  features:
  - name: label
    dtype:
      class_label:
        names:
          '0': sushi
          '1': pizza
---
"""


@pytest.fixture
def dataset_directory(tmp_path):
    """A directory with images/a.jpg, images/b.jpg and images/c.jpg."""
    (image_directory := tmp_path / "set" / "images").mkdir(parents=True)
    for seed, stem in enumerate("abc"):
        (image_directory / f"{stem}.jpg").write_bytes(generate_jpeg("pizza", seed))
    return image_directory.parent


def get_labels_by_stem(project):
    return {stem: row["label"] for stem, row in index_rows_by_stem(project).items()}


def list_labels_and_splits(project):
    return [(row["label"], row["split"]) for row in project.list()]


def test_food_101_archive_keeps_listed_splits(empty_project, tmp_path):
    directory = write_photos(tmp_path / "input" / "food-101" / "images", ["sushi"], [10, 11]).parent
    (directory / "meta").mkdir()
    (directory / "meta" / "train.txt").write_text("apple_pie/1\nsushi/10\n")
    (directory / "meta" / "test.txt").write_text("sushi/11\n")
    (directory / "license_agreement.txt").write_text("terms")
    archive_path = shutil.make_archive(tmp_path / "food-101", "gztar", tmp_path / "input")
    assert empty_project.import_photos(archive_path, labels_from_folders=True).failed == {}
    assert list_labels_and_splits(empty_project) == [("sushi", "train"), ("sushi", "test")]


@pytest.mark.parametrize(
    "text",
    [
        "file_name,label\nimages/a.jpg,butter naan\nimages/b.jpg,pizza\n",
        "\ufeffMy labels;\r\n;\r\nFile Name;CLASS\r\nA.JPG;Butter_Naan\r\n;\r\nb.jpg;PIZZA\r\nc.jpg;\r\n",
        "id\tlabel\na\tbutter-naan\nb\tpizza\n",
        "id,image,label\n1,C:\\set\\images\\a.jpg,butter naan\n2,https://x.example/b.jpg?w=1,pizza\n",
    ],
)
def test_label_file_csv_variants_give_same_labels(empty_project, dataset_directory, text):
    edit_config(empty_project, "[classes]", '[classes]\n"Butter Naan" = {}')
    (label_file := dataset_directory / "labels.csv").write_bytes(text.encode())
    assert empty_project.import_photos(dataset_directory, labels=label_file).failed == {}
    assert get_labels_by_stem(empty_project) == {"a": "Butter Naan", "b": "pizza", "c": None}


def test_label_file_sets_splits_and_attribution_and_applies_corrections(empty_project, dataset_directory):
    text = "file,label,split,author,license\na,pizza,Validation,Cook,CC0\nb,sushi,test,,\nd.jpg,sushi,,,\n"
    (label_file := dataset_directory / "labels.csv").write_text(text)
    assert "line 4" in empty_project.import_photos(label_file, licence="MIT").failed["d.jpg"]
    assert [row["split"] for row in empty_project.list()] == ["val", "test"]
    with empty_project.workspace.read() as catalog:
        origins = load_origins(catalog, [0, 1])
    attributions = [(origin["author"], origin["licence"]) for (origin,) in origins.values()]
    assert attributions == [("Cook", "CC0"), (None, "MIT")]
    empty_project.label({index_rows_by_stem(empty_project)["b"]["id"]: "donut"})
    label_file.write_text(text.replace("pizza", "sushi"))
    empty_project.import_photos(label_file)
    assert get_labels_by_stem(empty_project) == {"a": "sushi", "b": "donut"}


def test_label_file_disagreeing_rows_leave_conflict(empty_project, dataset_directory):
    (dataset_directory / "labels.csv").write_text("file,label\na.jpg,pizza\na.jpg,sushi\na.jpg,pizza\n")
    empty_project.import_photos(dataset_directory / "labels.csv")
    assert [(row["label"], row["conflict"]) for row in empty_project.list()] == [(None, True)]


@pytest.mark.parametrize(
    ("file_name", "text", "expected_message"),
    [
        ("a.csv", "file,label\na.jpg,pizza\nb.jpg,sushy\n", r"'sushy' \(nearest: sushi"),
        ("a.csv", "a.jpg,pizza\n", "which column"),
        ("a.csv", "file,label\n", "no rows"),
        ("a.csv", "file,label\n,pizza\n", "line 2, names no file"),
        ("a.csv", "file,label,split\na.jpg,pizza,trian\n", "line 2, has the split 'trian'"),
        ("a.csv", "file,label\nc.jpg,pizza\n", "may be .*images.* or .*more"),
        ("a.csv", "file,label\n/x/1/a.jpg,pizza\n/x/2/a.jpg,sushi\n", "different files called"),
        ("a.json", '[{"data": {}, "annotations": 3}]', r"task 1, is not a Label Studio task \(annotations"),
        ("a.json", "[1", "not valid JSON"),
        ("a.jsonl", "[]", "line 1, is not an object"),
    ],
)
def test_label_file_invalid_content_raises_before_storing(
    empty_project, dataset_directory, file_name, text, expected_message
):
    (dataset_directory / "more").mkdir()
    shutil.copy(dataset_directory / "images" / "c.jpg", dataset_directory / "more")
    (dataset_directory / file_name).write_text(text)
    with pytest.raises(FoodcurateError, match=expected_message):
        empty_project.import_photos(dataset_directory / file_name)
    assert empty_project.list() == []


def test_label_file_paths_outside_its_directory_are_not_read(empty_project, dataset_directory):
    (outside_path := dataset_directory.parent / "outside.jpg").write_bytes(generate_jpeg("sushi", 0))
    label_file = dataset_directory / "labels.csv"
    label_file.write_text(f"file,label\na,pizza\n../outside.jpg,sushi\n{outside_path},sushi\n")
    assert len(empty_project.import_photos(label_file).failed) == 2
    assert get_labels_by_stem(empty_project) == {"a": "pizza"}


@pytest.mark.parametrize(
    ("file_name", "text"),
    [
        ("metadata.csv", "file_name,label\na.jpg,Pizza\nb.jpg,sushi\n"),
        ("metadata.jsonl", '{"file_name": "a.jpg", "label": 1}\n{"file_name": "b.jpg", "label": 0}\n'),
    ],
)
def test_image_folder_metadata_gives_labels_and_split(empty_project, dataset_directory, file_name, text):
    split_directory = (dataset_directory / "images").rename(dataset_directory / "validation")
    (split_directory / file_name).write_text(text)
    (dataset_directory / "README.md").write_text(DATASET_CARD)
    assert empty_project.import_photos(dataset_directory, unlabelled=True).labels == 0
    assert empty_project.import_photos(dataset_directory).failed == {}
    assert get_labels_by_stem(empty_project) == {"a": "pizza", "b": "sushi", "c": None}
    assert {row["split"] for row in empty_project.list()} == {"val"}


def test_parquet_shard_gives_labels_and_raises_if_truncated(empty_project, tmp_path):
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=["sushi", "pizza"]))
    columns = {
        "image": [{"bytes": generate_jpeg("pizza", seed), "path": None} for seed in range(3)],
        "label": [1, 0, -1],
    }
    shard_path = tmp_path / "test-00000.parquet"
    datasets.Dataset.from_dict(columns, features).to_parquet(shard_path, batch_size=2)
    empty_project.import_photos(shard_path)
    assert list_labels_and_splits(empty_project) == [("pizza", "test"), ("sushi", "test"), (None, "test")]
    shard_path.write_bytes(shard_path.read_bytes()[:-9])
    with pytest.raises(FoodcurateError, match="Cannot read"):
        empty_project.import_photos(shard_path)


def test_label_studio_predictions_and_cancelled_annotations_are_ignored(empty_project, dataset_directory):
    def build_annotation(label, **fields):
        results = [
            {"from_name": tag, "value": {"choices": [choice]}}
            for tag, choice in (("dish", label), ("sharp", "yes"))
        ]
        return {"result": results, **fields}

    tasks = [
        {
            "data": {"image": "/data/upload/3/0a1b2c3d-a.jpg"},
            "annotations": [
                build_annotation("sushi", was_cancelled=True),
                build_annotation("Pizza", completed_by={"id": 1}),
            ],
        },
        {
            "data": {"photo": "/data/local-files/?d=set%2Fimages/b.jpg"},
            "predictions": [build_annotation("donut")],
        },
        {
            "data": {"image": "s3://bucket/c.jpg"},
            "annotations": [
                build_annotation("sushi", completed_by=1),
                build_annotation("pizza", completed_by=2),
            ],
        },
    ]
    (dataset_directory / "tasks.json").write_text(json.dumps(tasks))
    assert empty_project.import_photos(dataset_directory / "tasks.json").failed == {}
    actual = [(row["label"], row["annotator"], row["conflict"]) for row in empty_project.list()]
    assert actual == [("pizza", "label-studio 1", False), (None, None, False), (None, None, True)]
