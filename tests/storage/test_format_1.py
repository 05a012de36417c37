"""format_1.tar.xz holds a project as format 1 wrote it, and its expected output. Never regenerate it.

Its images are synthetic, and its labels come from directory names and a script. It has a duplicate, junk,
a crawl, an undo, a renamed class, a forgotten photo, an account, a nutrition table, a version, and a model
whose weights were deleted to keep it small.
"""

import json
import tarfile
from pathlib import Path

import pytest

from foodcurate import Project
from foodcurate.storage import models, photos

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return Project(tmp_path / "project")


def assert_rows_match(actual_rows, expected_rows):
    """Compare only the fields of `expected_rows`, since later versions may add fields."""
    assert [
        {key: actual_row[key] for key in expected_row}
        for actual_row, expected_row in zip(actual_rows, expected_rows, strict=True)
    ] == expected_rows


def test_project_in_format_1_keeps_all_data_and_stays_usable(project, tmp_path):
    expected = json.loads((tmp_path / "expected.json").read_bytes())

    assert project.classes == ["pizza", "sushi", "doughnut", "hamburger"]
    assert_rows_match(project.list(), expected["photos"])
    assert_rows_match(project.label_history(), expected["log"])
    with project.workspace.read() as catalog:
        origins_by_index = photos.load_origins(catalog, range(photos.load_totals(catalog).photos))
        assert models.load_model_report(catalog, 1)["classes"] == ["doughnut", "pizza", "sushi"]
    all_origins = [origin for origins in origins_by_index.values() for origin in origins]
    assert_rows_match(all_origins, expected["origins"])
    assert project.accounts().log_in("admin", "a password for tests")
    assert [food["food"] for food in project.search_foods("pizza")] == ["pizza"]
    check_result = project.check()
    assert (check_result.is_healthy, check_result.vectors, project.curate().embedded) == (True, 0, 0)
    assert project.export(tmp_path / "first", version=1).photos == expected["export"]

    (tmp_path / "forgotten.jpg").rename(tmp_path / "first" / "train" / "pizza" / "forgotten.jpg")
    import_result = project.import_photos(tmp_path / "first")
    assert import_result.photos == 0
    assert list(import_result.failed.values()) == ["it was erased with `foodcurate forget`"]
    unlabelled_id = next(row["id"] for row in project.list() if row["state"] == "active" and not row["label"])
    project.label({unlabelled_id: "pizza"}, scripted=True)
    export_result = project.export(tmp_path / "second", machine_labels=True)
    assert export_result.version == 2
    assert sum(export_result.photos.values()) == sum(expected["export"].values()) + 1
