"""Plays docs/growing.md against two loopback sites, and runs each of its commands unmodified."""

import json
import re
import shlex
from collections import deque
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tomlkit
from typer.testing import CliRunner

from foodcurate import Project
from foodcurate.api.demo.synthetic_images import draw_dish
from foodcurate.cli.main import app
from tests.export.support import read_export_rows
from tests.support import REPOSITORY, SMALL_EMBEDDER, generate_jpeg

pytestmark = pytest.mark.slow

TUTORIAL_TEXT = (REPOSITORY / "docs" / "growing.md").read_text(encoding="utf-8")
FIRST_CLASSES = ["donut", "pizza", "sushi"]


class TutorialCommands:
    """Runs the tutorial's commands in this process, in their order."""

    def __init__(self):
        blocks = re.findall("(?s)```sh\n(.*?)```", TUTORIAL_TEXT)
        self.pending_commands = deque(shlex.split(line) for block in blocks for line in block.splitlines())

    def pop_arguments(self, expected_command):
        arguments = self.pending_commands.popleft()
        assert expected_command in arguments[:2]
        return arguments[1:]

    def run_command(self, expected_command, expected_exit_code=0):
        """Run the next command, and return its output and any error."""
        result = CliRunner().invoke(app, self.pop_arguments(expected_command))
        assert result.exit_code == expected_exit_code, (result.output, result.exception)
        return f"{result.output}{result.exception or ''}"

    def label_in_app(self, project, rows, *, verdict=False):
        """Give `rows` their true labels in place of `ui`, which the browser tests cover."""
        annotator = self.pop_arguments("ui")[-1]
        project.label({row["id"]: get_true_label(row) for row in rows}, annotator=annotator, verdict=verdict)


def get_true_label(row):
    return Path(row["origins"][0]).stem.partition("-")[0]


def list_unlabelled_rows(project):
    return [row for row in project.list() if row["state"] == "active" and not row["label"]]


def publish_recipe(site, dish, seed, head=""):
    """Serve a recipe of `dish` with a photo of its own, and link it from the home page of `site`."""
    site.add_file(f"/img/{dish}-{seed}.jpg", generate_jpeg(dish, seed))
    site.add_recipe(f"/{dish}-{seed}", head=head, name=dish, image=f"/img/{dish}-{seed}.jpg")
    site.add_page("/", [path for path in site.routes if re.fullmatch(r"/\w+-\d+", path)])


def configure_project(project, sites):
    """Apply the tutorial's settings with `sites` in place of its own, and make each step cheap."""
    settings = tomlkit.parse(re.search("(?s)```toml\n(.*?)```", TUTORIAL_TEXT)[1]).unwrap()
    settings["sources"]["recipes"]["sites"] = [site.url for site in sites]
    settings["crawl"]["delay"] = 0
    settings["run"]["recheck_days"] = 0
    settings |= {
        "classes": {name: {} for name in project.classes},
        "curate": {"embedder": SMALL_EMBEDDER, "keep": ["drawing"]},
        "splits": {"val": 0, "test": 0.35},
        "train": {"epochs": 1, "every_labels": 30},  # Reached in March.
    }
    project.workspace.config_path.write_text(tomlkit.dumps(settings), encoding="utf-8")


def read_labels(release_name):
    return {row["id"]: row["label"] for row in read_export_rows(Path("releases", release_name, "dataset"))}


def read_changes(release_name):
    return Path("releases", release_name, "CHANGES.md").read_text(encoding="utf-8")


def test_three_months_with_new_class_dead_site_bad_annotator_and_opt_out_give_clean_releases(
    start_server, tmp_path, monkeypatch
):
    first_site, second_site, tutorial = start_server(), start_server(), TutorialCommands()
    monkeypatch.chdir(tmp_path)
    tutorial.run_command("init")
    monkeypatch.chdir(*tutorial.pop_arguments("cd"))
    configure_project(project := Project(), [first_site, second_site])

    # January
    for dish in FIRST_CLASSES:
        for seed in range(8):
            publish_recipe(first_site if seed < 6 else second_site, dish, seed)
    tutorial.run_command("run")
    tutorial.label_in_app(project, list_unlabelled_rows(project))
    tutorial.run_command("release")
    january_labels = read_labels("2027-01")
    assert sorted(set(january_labels.values())) == FIRST_CLASSES

    # February
    for dish, seed in [*(("hamburger", seed) for seed in range(8)), ("donut", 8), ("donut", 9)]:
        publish_recipe(first_site, dish, seed)
    second_site.routes.clear()
    second_site.add_file("/robots.txt", status=503)
    tutorial.run_command("classes")
    assert second_site.url in tutorial.run_command("run", expected_exit_code=3)
    donut_ids = [row["id"] for row in project.list() if get_true_label(row) == "donut" and not row["reason"]]
    (tmp_path / "sam.csv").write_text("id,label\n" + "".join(f"{photo_id},pizza\n" for photo_id in donut_ids))
    tutorial.run_command("label")
    tutorial.label_in_app(project, [row for row in list_unlabelled_rows(project) if not row["conflict"]])
    assert "disputed" in tutorial.run_command("release", expected_exit_code=1)
    assert not Path("releases/2027-02").exists()
    assert "sam: pizza" in tutorial.run_command("review")
    tutorial.run_command("undo")
    assert sorted(item.id for item in project.review()) == sorted(donut_ids)
    tutorial.label_in_app(project, list_unlabelled_rows(project), verdict=True)
    tutorial.run_command("release")
    february_labels = read_labels("2027-02")
    assert february_labels == {row["id"]: get_true_label(row) for row in project.list() if not row["reason"]}
    assert "Added hamburger." in read_changes("2027-02")

    # March
    opted_out_row = next(
        row for row in project.list() if row["id"] in january_labels and first_site.url in row["origins"][0]
    )
    dish, seed = Path(opted_out_row["origins"][0]).stem.split("-")
    publish_recipe(first_site, dish, int(seed), head='<meta name="robots" content="noai">')
    publish_recipe(first_site, "sushi", 8)
    assert "1 opted out" in tutorial.run_command("run", expected_exit_code=3)
    tutorial.label_in_app(project, list_unlabelled_rows(project))
    tutorial.run_command("release")
    assert february_labels.keys() - read_labels("2027-03").keys() == {opted_out_row["id"]}
    assert f"| `{opted_out_row['id']}` | opted out | 2027-01, 2027-02 |" in read_changes("2027-03")
    assert "Test set frozen in release 2027-01" in read_changes("2027-03")
    assert read_labels("2027-01") == january_labels
    model = onnxruntime.InferenceSession("releases/2027-03/model.onnx")
    (probabilities,) = model.run(["probabilities"], {"image": np.asarray(draw_dish("hamburger", 99))})
    labels = json.loads(model.get_modelmeta().custom_metadata_map["labels"])
    assert "hamburger" in labels and probabilities.shape == (len(labels),)

    assert {"crawl", "label", "recheck", "retrain", "export", "release"} <= set(
        tutorial.run_command("history").split()
    )
    assert "too few test photos" in tutorial.run_command("diff")
    assert "frozen in release 2027-01" in tutorial.run_command("status")
    assert not tutorial.pending_commands
    assert (tmp_path / "lunch-backup" / "releases" / "2027-02" / "model.onnx").exists()
