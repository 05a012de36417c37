"""Permanent label indices, and the manual's lines with which each loader gets them."""

import json
import re

import pytest

from foodcurate import Project
from foodcurate.export import photos
from foodcurate.storage import class_registry, export_indices
from tests.export.support import (
    PHOTO_FORMATS,
    add_labelled_photos,
    export_without_curation,
    read_export_rows,
    read_label_indices_by_class,
)
from tests.support import REPOSITORY

pytestmark = pytest.mark.slow


def test_label_indices_survive_addition_rename_merge_and_filter(small_project, tmp_path):
    export_without_curation(small_project, tmp_path / "first")
    assert read_label_indices_by_class(tmp_path / "first") == {"dosa": 0, "idli": 1, "vada": 2}
    small_project.rename_class("dosa", "plain dosa")
    small_project.merge_classes("idli", "vada")
    small_project.add_class("appam")
    small_project.add_class("dosa")
    add_labelled_photos(small_project, [("appam", "train"), ("dosa", "train")])
    for format_name in PHOTO_FORMATS:
        export_without_curation(small_project, directory := tmp_path / format_name, format_name)
        assert read_label_indices_by_class(directory) == {"plain dosa": 0, "vada": 2, "appam": 3, "dosa": 4}
        manifest = json.loads((directory / "export.json").read_bytes())
        assert manifest["classes"] == ["plain dosa", "(unused 1)", "vada", "appam", "dosa"]
    export_without_curation(small_project, tmp_path / "filtered", classes=["appam"])
    assert read_label_indices_by_class(tmp_path / "filtered") == {"appam": 3}
    for diff in (small_project.diff(1, 2), small_project.diff(tmp_path / "first", tmp_path / "csv")):
        assert (diff.relabelled, len(diff.added)) == ([], 2)


@pytest.fixture(scope="module")
def reordered_project(tmp_path_factory):
    """Its indices are in neither torchvision's nor timm's order, and val lacks two of its classes."""
    directory = tmp_path_factory.mktemp("reordered")
    names = ["dish 10", "dish 9", "Vada", "__poha", "1"]
    project = Project.init(directory / "project", names)
    with project.workspace.write() as catalog:
        ids_by_name = class_registry.load_class_ids(catalog)
        export_indices.assign_export_indices(catalog, [ids_by_name[name] for name in names])
    add_labelled_photos(project, [(name, "train") for name in names])
    add_labelled_photos(project, [(name, "val") for name in ("dish 9", "__poha", "1", "1", "1")])
    return project


@pytest.mark.parametrize(
    ("library", "format_name", "max_entries"),
    [
        *((library, "folders", 10_000) for library in ("torchvision", "timm", "datasets")),
        *((library, "numbered-folders", 3) for library in ("torchvision", "timm", "datasets")),
        ("datasets", "imagefolder", 3),
        ("datasets", "parquet", 10_000),
        ("webdataset", "webdataset", 10_000),
    ],
)
def test_manual_lines_give_exported_indices(
    reordered_project, tmp_path, monkeypatch, load_dataset, library, format_name, max_entries
):
    manual = (REPOSITORY / "docs" / "exporting.md").read_text("utf-8")
    (code,) = (
        block for block in re.findall(r"(?s)```python\n(.*?)```", manual) if f"from {library}" in block
    )
    monkeypatch.setattr(photos, "MAX_DIRECTORY_ENTRIES", max_entries)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.chdir(tmp_path)
    export_without_curation(reordered_project, directory := tmp_path / "dataset", format_name)
    assert all(len(list(path.glob("*.jpg"))) < max_entries for path in directory.glob("**/"))
    exec(code, namespace := {})
    samples = namespace["val"]
    if library == "datasets":
        samples = [(row["image"], row["label"]) for row in samples]
    # Each photo has a width of its own.
    expected = {
        row["width"]: row["label_index"] for row in read_export_rows(directory) if row["split"] == "val"
    }
    assert sorted(expected.values()) == [1, 3, 4, 4, 4]
    assert {image.width: label_index for image, label_index in samples} == expected
