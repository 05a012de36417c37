"""Each export format, loaded with the library that it targets."""

import csv
import json
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import mlcroissant
import pytest
import webdataset
from timm.data import ImageDataset
from torchvision.datasets import ImageFolder

from foodcurate.export import shards
from tests.export.support import (
    CAPTION,
    CLASSES,
    PHOTO_FORMATS,
    index_export_rows,
    index_photo_ids,
    read_directory_contents,
    read_export_rows,
)
from tests.support import REPOSITORY

HUB_SPLIT_NAMES = {"train": "train", "val": "validation", "test": "test"}


def read_label_indices(export_directory, split):
    """Return the label index of each photo in `split`, by absolute path."""
    return {
        str(export_directory / row["file_name"]): row["label_index"]
        for row in read_export_rows(export_directory)
        if row["split"] == split
    }


def test_folders_format_loads_in_torchvision_and_timm(mixed_project, output_directory):
    result = mixed_project.export(output_directory, machine_labels=True)
    assert result.empty_folders == ["val/a test.", "test/a test."]
    for split in HUB_SPLIT_NAMES:
        expected_indices = read_label_indices(output_directory, split)
        torchvision_dataset = ImageFolder(output_directory / split, allow_empty=True)
        assert sorted(map(unquote, torchvision_dataset.classes)) == sorted(CLASSES)
        assert dict(torchvision_dataset.samples) == expected_indices
        assert torchvision_dataset[0][0].size == (480, 360)
        timm_dataset = ImageDataset(
            str(output_directory / split), class_map=str(output_directory / "classes.txt")
        )
        assert dict(timm_dataset.reader.samples) == expected_indices
    rows = read_export_rows(output_directory)
    assert {row["label"] for row in rows} == set(CLASSES)
    assert all(unquote(row["file_name"].split("/")[1]) == row["label"] for row in rows)


@pytest.mark.slow
def test_numbered_folders_format_with_missing_classes_sorts_in_index_order(mixed_project, output_directory):
    photo_ids = index_photo_ids(mixed_project)
    # Without these photos, val lacks one class and test lacks another.
    mixed_project.label({photo_ids[stem]: "junk" for stem in ("7", "11")}, verdict=True)
    mixed_project.export(output_directory, format="numbered-folders", machine_labels=True)
    assert len(read_export_rows(output_directory)) == 9
    for split in HUB_SPLIT_NAMES:
        torchvision_dataset = ImageFolder(output_directory / split, allow_empty=True)
        assert dict(torchvision_dataset.samples) == read_label_indices(output_directory, split)


@pytest.mark.slow
@pytest.mark.parametrize("format_name", ["imagefolder", "parquet"])
def test_hugging_face_formats_load_with_class_labels(
    mixed_project, output_directory, load_dataset, monkeypatch, format_name
):
    monkeypatch.setattr(shards, "SHARD_BYTES", 100_000)
    mixed_project.export(output_directory, format=format_name)
    expected = {
        row["id"]: (HUB_SPLIT_NAMES[row["split"]], row["label"], row["caption"])
        for row in read_export_rows(output_directory)
    }
    path = str(output_directory)
    for dataset in (load_dataset(path), load_dataset(format_name, data_dir=path)):
        assert expected == {
            row["id"]: (split_name, split.features["label"].int2str(row["label"]), row["caption"])
            for split_name, split in dataset.items()
            for row in split
        }
        assert dataset["test"][0]["image"].size == (480, 360)


def test_folders_format_loads_in_datasets(mixed_project, output_directory, load_dataset):
    mixed_project.export(output_directory)
    for split_name, split in zip(HUB_SPLIT_NAMES, load_dataset(str(output_directory)).values(), strict=True):
        assert sorted(split["label"]) == sorted(read_label_indices(output_directory, split_name).values())


def test_webdataset_format_with_several_shards_loads_in_order(
    mixed_project, output_directory, load_dataset, monkeypatch
):
    monkeypatch.setattr(shards, "SHARD_BYTES", 100_000)
    mixed_project.export(output_directory, format="webdataset")
    shard_paths = sorted(map(str, output_directory.glob("train/*.tar")))
    assert len(shard_paths) > 1
    samples = (
        webdataset.WebDataset(shard_paths, shardshuffle=False).decode("pil").to_tuple("jpg", "cls", "json")
    )
    assert [(image.size, label_index, metadata["label"]) for image, label_index, metadata in samples] == [
        ((480, 360), row["label_index"], row["label"])
        for row in read_export_rows(output_directory)
        if row["split"] == "train"
    ]
    assert load_dataset(str(output_directory)).num_rows == {"train": 3, "validation": 3, "test": 3}


def test_csv_format_formula_in_caption_is_escaped(mixed_project, output_directory):
    mixed_project.export(output_directory, format="csv")
    for file_name, column in (("labels.csv", "caption"), ("ATTRIBUTION.csv", "title")):
        with (output_directory / file_name).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        assert {row[column] for row in rows} == {"", "'" + CAPTION}
        assert {output_directory / row["file_name"] for row in rows} == set(output_directory.glob("images/*"))


@pytest.mark.slow
def test_label_studio_format_separates_annotations_from_predictions(mixed_project, output_directory):
    mixed_project.export(output_directory, format="label-studio", machine_labels=True)
    tasks = {
        Path(task["data"]["origin"]).stem: task
        for task in json.loads((output_directory / "tasks.json").read_text())
    }

    def list_choices(stem, task_key):
        return [entry["result"][0]["value"]["choices"][0] for entry in tasks[stem][task_key]]

    (unlabelled_row,) = (
        row for row in mixed_project.list() if row["id"] == tasks["unlabelled"]["data"]["id"]
    )
    assert list_choices("large", "annotations") == [CLASSES[0]]
    assert list_choices("scripted", "annotations") == []
    assert list_choices("scripted", "predictions")[0] == CLASSES[2]
    assert list_choices("unlabelled", "predictions") == [unlabelled_row["suggestion"]]
    assert tasks["unlabelled"]["predictions"][0]["score"] == unlabelled_row["confidence"]
    assert list_choices("held out", "predictions") == list_choices("held out", "annotations") == []
    assert all(
        (output_directory / task["data"]["image"].split("?d=")[1]).is_file() for task in tasks.values()
    )
    label_config = ElementTree.parse(output_directory / "label_config.xml")
    assert [choice.get("value") for choice in label_config.iter("Choice")] == [*CLASSES, "other_food", "junk"]
    result = tasks["large"]["annotations"][0]["result"][0]
    assert result["from_name"] == label_config.find("Choices").get("name")
    assert result["to_name"] == label_config.find("Image").get("name")


@pytest.mark.slow
@pytest.mark.parametrize("format_name", PHOTO_FORMATS)
def test_each_format_is_attributed_redacted_reproducible_and_documented(
    mixed_project, tmp_path, output_directory, format_name
):
    mixed_project.export(output_directory, format=format_name)
    files = read_directory_contents(output_directory)
    assert {"README.md", "ATTRIBUTION.csv", "contact_sheet.jpg", "nutrition.json"} <= set(map(str, files))
    assert not any(secret in data for data in files.values() for secret in (b"someone", bytes(tmp_path)))
    row = index_export_rows(output_directory)["nc"]
    assert row["label_method"] == "single"
    assert (row["page"], row["author"]) == ("https://cook.example/nc", "<b>A | B</b>")

    croissant = mlcroissant.Dataset(output_directory / "croissant.json")
    assert not croissant.metadata.issues.warnings
    assert len(list(croissant.records("photos"))) == len(read_export_rows(output_directory))

    mixed_project.label({row["id"]: CLASSES[0]}, verdict=True)
    mixed_project.export(tmp_path / "reproduced", format=format_name, version=1)
    assert read_directory_contents(tmp_path / "reproduced") == files
    assert f"`{format_name}`" in (REPOSITORY / "docs" / "exporting.md").read_text(encoding="utf-8")


def test_croissant_image_records_join_photos_to_labels(mixed_project, output_directory):
    mixed_project.export(output_directory)
    records = list(mlcroissant.Dataset(output_directory / "croissant.json").records("images"))
    labels = {record["images/file_name"].decode(): record["images/label"].decode() for record in records}
    assert labels == {row["file_name"]: row["label"] for row in read_export_rows(output_directory)}
    assert records[0]["images/image"].size == (480, 360)
