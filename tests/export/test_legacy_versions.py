"""Versions that format 1 stored: writing them again, and keeping their label indices and splits."""

import tarfile

import pytest

from foodcurate import Project
from foodcurate.export.exporter import export_dataset
from foodcurate.export.legacy_versions import adopt_legacy_versions
from foodcurate.export.options import ExportOptions
from foodcurate.export.versions import load_version
from tests.export.support import (
    add_labelled_photos,
    export_without_curation,
    read_export_rows,
    read_label_indices_by_class,
)
from tests.support import REPOSITORY

pytestmark = pytest.mark.slow


@pytest.fixture
def legacy_project(tmp_path):
    with tarfile.open(REPOSITORY / "tests" / "storage" / "format_1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Project(tmp_path / "project")


def test_export_after_format_1_keeps_indices_and_first_version(legacy_project, tmp_path):
    workspace = legacy_project.workspace
    legacy_project.rename_class("pizza", "thin pizza")
    legacy_project.add_class("pizza")
    add_labelled_photos(legacy_project, [("pizza", "train")])
    assert export_without_curation(legacy_project, tmp_path / "second", machine_labels=True).version == 2
    expected_indices = {"doughnut": 0, "thin pizza": 1, "sushi": 2, "pizza": 3}
    assert read_label_indices_by_class(tmp_path / "second") == expected_indices
    assert legacy_project.diff(1, 2).relabelled == []
    export_dataset(workspace, tmp_path / "first", version=1)
    assert read_label_indices_by_class(tmp_path / "first") == {"doughnut": 0, "pizza": 1, "sushi": 2}
    assert "scripted" in {row["label_method"] for row in read_export_rows(tmp_path / "first")}
    export_dataset(
        workspace, tmp_path / "first", "numbered-folders", ExportOptions(classes=["sushi"]), version=1
    )
    assert read_label_indices_by_class(tmp_path / "first") == {"sushi": 0}


def test_adopt_legacy_versions_records_exported_splits(legacy_project):
    workspace = legacy_project.workspace
    adopt_legacy_versions(workspace)
    with workspace.read() as catalog:
        rows = catalog.execute(
            "SELECT id, exported_split FROM photos WHERE exported_split NOTNULL"
        ).fetchall()
    assert dict(rows) == {row["id"]: row["split"] for row in load_version(workspace, 1).iterate_rows()} != {}
