"""Importing foodcurate's own exports."""

import json
import shutil

import pytest
from PIL import Image

from foodcurate import Project
from foodcurate.export import shards
from foodcurate.storage.photos import load_origins
from tests.export.support import CLASSES, PHOTO_FORMATS, index_export_rows, index_photo_ids, read_export_rows
from tests.support import SMALL_EMBEDDER

pytestmark = pytest.mark.slow


def import_into_new_project(project_directory, path):
    project = Project.init(project_directory, CLASSES, embedder=SMALL_EMBEDDER)
    assert project.import_photos(path, labels_from_folders=True).failed == {}
    return project


def summarise_project(project):
    """Return the label, label method, split and origins of each photo, by id."""
    rows = project.list()
    with project.workspace.read() as catalog:
        origins = load_origins(catalog, range(len(rows)))
    return {
        row["id"]: (row["label"], row["label_method"], row["split"], origins[photo_index])
        for photo_index, row in enumerate(rows)
    }


def summarise_export(export_directory):
    """Return the same fields as `summarise_project`, from an export."""
    return {
        row["id"]: (row["label"], row["label_method"], row["split"], row["origins"])
        for row in read_export_rows(export_directory)
    }


@pytest.mark.parametrize("format_name", PHOTO_FORMATS)
def test_round_trip_each_format_keeps_labels_methods_splits_and_origins(
    mixed_project, tmp_path, monkeypatch, format_name
):
    monkeypatch.setattr(shards, "SHARD_BYTES", 100_000)
    export_directory = tmp_path / "input" / "export"
    mixed_project.export(export_directory, format=format_name, machine_labels=True)
    archive_path = shutil.make_archive(tmp_path / "export", "zip", tmp_path / "input")
    second_project = import_into_new_project(tmp_path / "second", archive_path)
    assert summarise_project(second_project) == summarise_export(export_directory)


@pytest.mark.parametrize(
    ("format_name", "subpath"),
    [("folders", "train/डोसा"), ("csv", "labels.csv"), ("label-studio", "tasks.json"), ("parquet", "data")],
)
def test_round_trip_partial_export_keeps_machine_label_methods(
    mixed_project, tmp_path, output_directory, format_name, subpath
):
    mixed_project.export(output_directory, format=format_name, machine_labels=True)
    summary = summarise_project(import_into_new_project(tmp_path / "second", output_directory / subpath))
    assert {"accepted", "scripted"} <= {method for _, method, *_ in summary.values()}
    for photo_id, (*fields, (origin,)) in summary.items():
        *expected_fields, (expected_origin,) = summarise_export(output_directory)[photo_id]
        assert fields == expected_fields
        for key in ("location", "author", "licence", "caption"):
            assert origin[key] == expected_origin[key]


def test_round_trip_moved_deleted_and_added_files_are_respected(mixed_project, tmp_path, output_directory):
    mixed_project.export(output_directory, max_side=200, machine_labels=True)
    exported_rows = index_export_rows(output_directory)
    moved_path = output_directory / exported_rows["scripted"]["file_name"]
    moved_path.rename(output_directory / "val" / "a test%2E" / moved_path.name)
    deleted_name = exported_rows["nc"]["file_name"]
    (output_directory / deleted_name).unlink()
    Image.new("RGB", (50, 50)).save(output_directory / "train" / "Fish%2FChips 2.0" / "added.png")
    second_project = Project.init(tmp_path / "second", output_directory)
    assert sorted(second_project.classes) == sorted(CLASSES)
    result = second_project.import_photos(output_directory, labels_from_folders=True)
    assert list(result.failed) == [deleted_name]
    summary, photo_ids = summarise_project(second_project), index_photo_ids(second_project)
    assert summary[photo_ids["scripted"]][:3] == ("a test.", "folder", "val")
    assert summary[photo_ids["added"]][:3] == (CLASSES[0], "folder", "train")


def test_round_trip_outdated_export_into_same_project_changes_nothing(mixed_project, output_directory):
    mixed_project.export(output_directory, max_side=200)
    mixed_project.label({index_photo_ids(mixed_project)["nc"]: CLASSES[0]}, verdict=True)
    expected_summary = summarise_project(mixed_project)
    result = mixed_project.import_photos(output_directory)
    assert (result.photos, result.labels, summarise_project(mixed_project)) == (0, 0, expected_summary)


def test_round_trip_label_studio_annotations_import_without_photos(mixed_project, tmp_path, output_directory):
    mixed_project.export(output_directory, format="label-studio", machine_labels=True)
    tasks = json.loads((output_directory / "tasks.json").read_text())
    photo_ids = index_photo_ids(mixed_project)
    expected_labels = {
        photo_ids["unlabelled"]: CLASSES[3],
        photo_ids["nc"]: CLASSES[0],
        photo_ids["scripted"]: CLASSES[2],
    }
    for task in tasks:
        if label := expected_labels.get(task["data"]["id"]):
            task["annotations"] = [{"completed_by": 7, "result": [{"value": {"choices": [label]}}]}]
    (tmp_path / "downloads").mkdir()
    (label_file := tmp_path / "downloads" / "project-1.json").write_text(json.dumps(tasks))
    result = mixed_project.import_photos(label_file)
    assert (result.labels, result.disputed) == (3, 1)
    del expected_labels[photo_ids["nc"]]  # Another annotator gave it a different label.
    assert mixed_project.import_photos(label_file).labels == 0
    assert [row["id"] for row in mixed_project.list() if row["conflict"]] == [photo_ids["nc"]]
    rows = [row for row in mixed_project.list() if row["annotator"] == "label-studio 7"]
    assert {row["id"]: row["label"] for row in rows} == expected_labels
