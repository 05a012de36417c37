"""Runs the commands in docs/tutorial.md, unmodified, against a fake Wikimedia Commons."""

import re
import shlex

import pytest

from foodcurate import Project
from tests.crawlers.fake_services import FakeCommons
from tests.support import REPOSITORY, TINY_NETWORK, edit_config, generate_jpeg, run_cli

pytestmark = pytest.mark.slow

CLASS_NAMES = ("pizza", "sushi", "donut", "hamburger")
PHOTOS_PER_CLASS = 10


def parse_tutorial_commands():
    text = (REPOSITORY / "docs" / "tutorial.md").read_text(encoding="utf-8")
    return [
        shlex.split(line) for block in re.findall("(?s)```sh\n(.*?)```", text) for line in block.splitlines()
    ]


def test_tutorial_commands_in_order_produce_model_dataset_and_backup(site, tmp_path):
    api, working_directory, stdout_by_command = FakeCommons(site), tmp_path, {}
    for class_name in CLASS_NAMES:
        for seed in range(PHOTOS_PER_CLASS):
            api.add_post(class_name, f"{class_name}-{seed}")
            site.add_file(f"/img/{class_name}-{seed}", generate_jpeg(class_name, seed))
    (tmp_path / "lunch.jpg").write_bytes(generate_jpeg("sushi", 99))

    for program, command, *arguments in parse_tutorial_commands():
        if program == "cd":
            working_directory /= command
            project = Project(working_directory)
            edit_config(project, "https://commons.wikimedia.org", api.url)
            edit_config(project, "delay = 1", "delay = 0 # ")
            edit_config(project, "keep = []", 'keep = ["drawing"]')
            edit_config(project, 'backbone = "auto"', f'backbone = "{TINY_NETWORK}"')
            edit_config(project, "epochs = 10", "epochs = 1")
        elif command == "ui":  # The browser tests cover the app.
            true_labels = {row["id"]: re.search(r"img/(\w+)", row["origins"][0])[1] for row in project.list()}
            project.label(true_labels)  # Stands in for the reader's answers.
        else:
            stdout_by_command[command] = run_cli(command, *arguments, cwd=working_directory).stdout

    assert "sushi" in stdout_by_command["predict"]
    assert (working_directory / "models" / "0001" / "report.html").exists()
    assert {path.parent.name for path in tmp_path.glob("dataset/train/*/*.jpg")} == set(CLASS_NAMES[:3])
    assert "CC BY-SA 4.0" in (tmp_path / "dataset" / "ATTRIBUTION.csv").read_text(encoding="utf-8")
    assert Project(tmp_path / "lunch-backup").status().photos == PHOTOS_PER_CLASS * len(CLASS_NAMES)
