"""The CLI's output, error messages, start-up imports and documentation."""

import inspect
import os
import subprocess
import sys

import pytest

from foodcurate import Project
from foodcurate.cli.main import COMMANDS
from tests.support import REPOSITORY, generate_jpeg, get_true_label, run_cli, run_cli_json

pytestmark = pytest.mark.slow

METHOD_NAMES = {  # Of the commands whose `Project` method has another name.
    "import": "import_photos",
    "evaluate": "evaluate_model",
    "export-model": "export_model",
    "run": "run_pipeline",
    "history": "list_runs",
    "release": "create_release",
    "undo": "undo_run",
}
PHOTO_ROW_FIELDS = {
    "id",
    "origins",
    "state",
    "reason",
    "duplicate_of",
    "label",
    "suggestion",
    "confidence",
    "split",
}


def test_label_with_photos_from_next_updates_list_and_status(curated_project, tmp_path):
    rows = run_cli_json("-p", curated_project.root, "next", "-n", 5)
    assert len(rows) == 5
    assert all(set(row) >= PHOTO_ROW_FIELDS for row in rows)
    label_file = tmp_path / "labels.csv"
    label_file.write_text("id,label\n" + "".join(f"{row['id']},{get_true_label(row)}\n" for row in rows))
    process = run_cli("label", label_file, "--annotator", "tester", cwd=curated_project.root)
    assert process.stdout == "Recorded 5 labels.\nNext: foodcurate ui\n"

    environment = os.environ | {"FOODCURATE_PROJECT": str(curated_project.root)}
    annotators = {
        row["id"]: row["annotator"] for row in run_cli_json("list", env=environment) if row["label"]
    }
    assert annotators == {row["id"]: "tester" for row in rows}
    (status,) = run_cli_json("status", env=environment)
    assert (status["photos"], status["labelled"], status["model"]) == (42, 5, None)
    assert "Labelled  5 " in run_cli("status", env=environment).stdout
    assert rows[0]["id"][:12] in run_cli("list", env=environment).stdout


def test_predict_without_labels_classifies_photo_and_reports_invalid_file(tmp_path):
    run_cli("init", tmp_path / "new", "--classes", "pizza,sushi,donut,hamburger,fried egg")
    (tmp_path / "lunch.jpg").write_bytes(generate_jpeg("hamburger", 1))
    (tmp_path / "invalid.jpg").write_bytes(b"text")
    valid_row, invalid_row = run_cli_json(
        "-p", "new", "predict", "lunch.jpg", "invalid.jpg", cwd=tmp_path, expect_success=False
    )
    assert (valid_row["path"], valid_row["label"], valid_row["nutrition"]) == ("lunch.jpg", "hamburger", None)
    assert len(valid_row["top"]) == 5
    assert invalid_row["label"] is None
    assert "not an image" in invalid_row["error"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["-p", "missing", "status"], "is not a project"),
        (["import", "missing"], "does not exist"),
        (["label", "missing.csv"], "Cannot read"),
        (["export", "output"], "No photo is labelled"),
        (["export", "output", "--format", "x"], "Choose from: folders"),
        (["crawl", "--source", "x"], "Choose from: recipes"),
    ],
)
def test_command_with_invalid_input_prints_one_error_line(empty_project, arguments, expected_message):
    process = run_cli(*arguments, "--json", cwd=empty_project.root, expect_success=False)
    assert (process.stdout, process.stderr.count("\n")) == ("", 1)
    assert expected_message in process.stderr


def test_status_on_empty_project_imports_no_heavy_library(empty_project):
    script = f"""
import sys
from foodcurate.cli.main import app
app(["-p", {str(empty_project.root)!r}, "status"], standalone_mode=False)
print({{"torch", "gradio", "scrapy", "faiss", "cv2", "scipy"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


def test_packed_training_on_import_loads_no_other_stage():
    script = """
import sys, foodcurate.training.packed_job, foodcurate.cli.main
print({"gradio", "scrapy", "faiss", "duckdb"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("command_name", COMMANDS)
def test_command_in_registry_has_example_manual_entry_and_project_method(command_name):
    assert f"Example: foodcurate {command_name}" in COMMANDS[command_name].__doc__
    assert f"| `{command_name}" in (REPOSITORY / "docs" / "commands.md").read_text(encoding="utf-8")
    assert hasattr(Project, METHOD_NAMES.get(command_name, command_name))


def test_project_method_docstrings_name_every_parameter():
    for method_name, method in inspect.getmembers(Project, callable):
        if not method_name.startswith("_"):
            assert method.__doc__, method_name
            for parameter_name in inspect.signature(method).parameters.keys() - {"self"}:
                assert f"`{parameter_name}`" in method.__doc__, (method_name, parameter_name)
