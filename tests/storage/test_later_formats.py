"""format_N.tar.xz holds a project as format N wrote it, and its expected output.

Its images are synthetic, and its labels come from directory names and a script. It has given splits, an
undone import, a renamed class, an undone merge, a disputed label and two versions. From format 3 it also has
the user's columns, a group, a label sent to Review, and the catalog's record of a release.
"""

import json
import tarfile
from pathlib import Path

import pytest

from foodcurate import Project
from tests.storage.test_format_1 import assert_rows_match


@pytest.mark.parametrize("format_number", [2, 3])
def test_project_in_stored_format_keeps_all_data_and_label_indices(tmp_path, format_number):
    with tarfile.open(Path(__file__).with_name(f"format_{format_number}.tar.xz")) as archive:
        archive.extractall(tmp_path)
    project, expected = Project(tmp_path / "project"), json.loads((tmp_path / "expected.json").read_bytes())

    assert project.classes == expected["classes"]
    assert_rows_match(project.list(), expected["photos"])
    assert_rows_match(project.label_history(), expected["log"])
    if "runs" in expected:
        assert_rows_match(project.list_runs(), expected["runs"])
    assert project.export(tmp_path / "export", version=2).photos == expected["export"]
    actual_rows = [
        json.loads(line) for line in (tmp_path / "export" / "metadata.jsonl").read_text().splitlines()
    ]
    assert_rows_match(actual_rows, [json.loads(line) for line in expected["metadata"].splitlines()])
