"""Tests of the label check that follows an import."""

import pytest

from foodcurate import Project
from foodcurate.workflows import curation
from foodcurate.workflows.summaries.curation import format_curation_summary
from foodcurate.workflows.summaries.imports import format_import_summary
from tests.support import generate_jpeg, get_true_label, write_photos

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("is_large_import", [False, True])
def test_import_wrong_label_is_counted_until_reviewed(
    curated_project, tmp_path, monkeypatch, is_large_import
):
    project = curated_project
    project.label({row["id"]: get_true_label(row) for row in project.list()})
    (tmp_path / "new" / "pizza").mkdir(parents=True)
    (tmp_path / "new" / "pizza" / "wrong.jpg").write_bytes(generate_jpeg("sushi", 20))
    if is_large_import:
        monkeypatch.setattr(curation, "MAX_SMALL_BACKLOG", 0)
    result = project.import_photos(
        tmp_path / "new", labels_from_folders=True, split="train", check_labels=True
    )
    summary = format_import_summary(result)
    if is_large_import:
        assert ("`foodcurate curate` will say" in summary, project.status().uncurated) == (True, 1)
        summary = format_curation_summary(project.curate())
    assert "1 training label looks wrong" in summary
    assert "`foodcurate suspects -n 1`" in summary

    (row,) = project.suspects(1)
    assert row["origins"][0].endswith("wrong.jpg")
    project.label({row["id"]: row["suggestion"]})
    assert project.curate().label_check is None


def test_import_with_unavailable_embedder_keeps_labels_and_defers_check(tmp_path):
    project = Project.init(tmp_path / "project", ["pizza", "sushi"], embedder="external/unavailable")
    directory = write_photos(tmp_path / "new", ["pizza", "sushi"], range(2))
    result = project.import_photos(directory, labels_from_folders=True, check_labels=True)
    assert (project.status().labelled, result.label_check.suspects) == (4, None)
