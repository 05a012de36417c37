"""Releases: their names, their changes, interruptions, and `forget`."""

import json
import re
from types import SimpleNamespace

import pytest

from foodcurate import FoodcurateError
from foodcurate.storage import releases
from foodcurate.workflows.release import model, run
from tests.export.support import read_directory_contents, read_export_rows


@pytest.fixture
def project(labelled_project, monkeypatch):
    """`labelled_project`, whose model is not converted to ONNX. test_three_months.py covers that."""

    def write_empty_model(workspace, output_path):
        output_path.touch()
        return SimpleNamespace(dataset_version=None)

    monkeypatch.setattr(model, "export_model", write_empty_model)
    return labelled_project


def read_changes(project, name):
    return (project.root / "releases" / name / "CHANGES.md").read_text(encoding="utf-8")


def read_citation(project, name):
    return json.loads((project.root / "releases" / name / "dataset/croissant.json").read_bytes())["citeAs"]


def raise_interrupt(*arguments, **options):
    raise KeyboardInterrupt


@pytest.mark.slow
def test_create_release_with_unsafe_name_writes_nothing(empty_project):
    for name in (
        "",
        "..",
        "../v1",
        "/v1",
        "a\\b",
        ".v1",
        "v1.",
        "NUL",
        "a\nb",
        "a\0",
        "-v",
        "~",
        "\udcff",
        "x" * 101,
    ):
        with pytest.raises(FoodcurateError, match=r"cannot name a directory|may have 100 bytes"):
            empty_project.create_release(name)
    assert not (empty_project.root / "releases").exists()
    assert not empty_project.list_runs()


@pytest.mark.slow
def test_create_release_after_edits_and_forget_accounts_for_every_change(project):
    project.create_release("v1")
    first_directory, first_citation = project.root / "releases" / "v1", read_citation(project, "v1")
    rows = read_export_rows(first_directory / "dataset")
    forgotten_id = next(row["id"] for row in rows if row["id"][:12] in read_changes(project, "v1"))
    relabelled_id, junk_id, disputed_id, *_ = (
        row["id"]
        for row in rows
        if (row["label"], row["split"]) == ("pizza", "train") and row["id"] != forgotten_id
    )
    project.label({relabelled_id: "sushi", junk_id: "junk"}, verdict=True)
    project.label({disputed_id: "pizza"}, annotator="asha")
    project.label({disputed_id: "sushi"}, annotator="sam")
    project.rename_class("donut", "[ring](x) | <b>")
    project.forget(forgotten_id)
    with pytest.raises(FoodcurateError, match="v1 already exists"):
        project.create_release("V1")
    with pytest.raises(FoodcurateError, match="1 disputed photo"):
        project.create_release("दो_2")

    result = project.create_release("दो_2", leave_out_disputed=True)

    assert (result.added, result.relabelled, result.removed, result.takedowns) == (0, 1, 2, 1)
    assert result.benchmark == "v1"
    changes = read_changes(project, result.name)
    for expected_text in (
        r"Renamed donut to \[ring\](x) \| \<b\>.",
        f"`{relabelled_id[:12]}` | pizza | sushi |",
        f"`{junk_id[:12]}` | pizza | labelled junk |",
        f"`{disputed_id[:12]}` | pizza | disputed |",
        f"| `{forgotten_id}` | forgotten | v1 |",
        "--format urls",
    ):
        assert expected_text in changes
    first_files = read_directory_contents(first_directory)
    assert not any(forgotten_id[:12] in f"{path} {data}" for path, data in first_files.items())
    picture_paths = re.findall(r"!\[\]\((.+?)\)", read_changes(project, "v1"))
    assert picture_paths and all((first_directory / path).exists() for path in picture_paths)
    assert "erased 1 of this release's photos" in read_changes(project, "v1")
    assert "lost 1 of its photos" in (first_directory / "dataset/README.md").read_text(encoding="utf-8")
    assert read_citation(project, "v1") != first_citation
    assert project.diff("v1", result.path).erased == {"release v1": 1}
    assert project.diff(1, 2).erased == {"version 1": 1}


@pytest.mark.slow
def test_create_release_in_urls_format_writes_no_pixels(project):
    with project.workspace.write() as catalog:
        catalog.execute("UPDATE origins SET location = 'https://a.example/' || photo || '.jpg'")

    result = project.create_release("v1", format="urls")

    assert result.added == len(project.list())
    assert not list((project.root / "releases").rglob("*.jpg"))
    assert "![" not in read_changes(project, "v1")


@pytest.mark.slow
def test_create_release_after_interruptions_ends_as_one_unbroken_run(project, monkeypatch):
    # Before the directory is renamed into place, and after.
    for module, function_name in ((run, "write_release_changes"), (releases, "complete_release")):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(module, function_name, raise_interrupt)
            project.create_release("v1")
    (project.root / "releases" / ".v0.foodcurate-new" / "dataset").mkdir(parents=True)

    result = project.create_release("v1")

    assert (result.version, result.previous, result.benchmark) == (1, None, "v1")
    assert [path.name for path in (project.root / "releases").iterdir()] == ["v1"]
    (run_row,) = (row for row in project.list_runs() if row["command"] == "release")
    assert project.undo_run(run_row["id"]).release == "v1"
    with pytest.raises(FoodcurateError, match="Move it"):
        project.create_release("v1")
