"""The public interface: every command's options, its JSON keys, and the methods of `Project`.

contract.json lists what released versions offer. A new option, key or parameter needs no change to it,
and one that is listed must keep working.
"""

import inspect
import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from foodcurate import Project
from foodcurate.api.demo.site import Recipe, serve_recipes
from foodcurate.cli.main import app
from tests.support import SMALL_EMBEDDER, TINY_NETWORK, generate_jpeg, write_photos

CONTRACT = json.loads(Path(__file__).with_name("contract.json").read_bytes())
CLASS_NAMES = ["donut", "pizza", "sushi"]


def describe_options(command, path="foodcurate"):
    """Return a line for each spelling of each option and argument of `command` and its subcommands."""
    lines = [path]
    for parameter in command.params:
        is_option = parameter.param_type_name == "option"
        for name in [*parameter.opts, *parameter.secondary_opts] if is_option else ["ARGUMENT"]:
            lines.append(
                f"{path} {name}: {parameter.type_descriptor.annotation}, "
                f"default={parameter.default or None}, required={parameter.required}, "
                f"repeatable={parameter.multiple or parameter.nargs < 0}"
            )
    for name, subcommand in getattr(command, "commands", {}).items():
        lines += describe_options(subcommand, f"{path} {name}")
    return lines


def describe_methods(owner):
    """Return a line for each public member of the class `owner`, and for each parameter of its methods."""
    lines = []
    for name, member in inspect.getmembers(owner):
        if name.startswith("_"):
            continue
        lines.append(name)
        parameters = inspect.signature(member).parameters.values() if callable(member) else []
        for index, parameter in enumerate(parameters):
            position = index if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else parameter.kind.name
            default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
            if parameter.name != "self":
                lines.append(f"{name}({position}: {parameter.name}{default})")
    return lines


def collect_key_paths(value, prefix):
    """Return the dotted path of every key in the JSON `value`. A class name counts as `CLASS`."""
    if isinstance(value, list):
        return {path for item in value for path in collect_key_paths(item, prefix)}
    paths = set()
    for key, child in value.items() if isinstance(value, dict) else ():
        path = f"{prefix}.{'CLASS' if key in CLASS_NAMES else key}"
        paths |= {path, *collect_key_paths(child, path)}
    return paths


def collect_json_keys(directory):
    """Run every command that has `--json` on a project in `directory`, and return the key paths it prints."""
    key_paths, project_directory = set(), directory / "project"

    def run_command(command, *arguments, stdin=None, as_json=True):
        arguments = ["-p", project_directory, *command.split(), *arguments, *["--json"] * as_json]
        result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        rows = [json.loads(line) for line in result.stdout.splitlines()] if as_json else []
        key_paths.update(collect_key_paths(rows, command))
        return rows

    def write_labels(labels):
        (path := directory / "labels.csv").write_text("id,label\n" + "".join(f"{a},{b}\n" for a, b in labels))
        return path

    labelled_directory = write_photos(directory / "labelled", CLASS_NAMES, range(14))
    (labelled_directory / "pizza" / "copy.jpg").write_bytes(generate_jpeg("pizza", 0) + b"\0")
    (labelled_directory / "donut" / "conflict.jpg").write_bytes(generate_jpeg("sushi", 0) + b"\0")
    (labelled_directory / "donut" / "mislabelled.jpg").write_bytes(generate_jpeg("pizza", 50))
    run_command("init", project_directory, "--classes", ",".join(CLASS_NAMES), "--embedder", SMALL_EMBEDDER)
    run_command("import", labelled_directory, "--labels-from-folders")
    run_command("import", write_photos(directory / "unlabelled", CLASS_NAMES, range(14, 26)))
    with serve_recipes([Recipe("pizza", generate_jpeg("pizza", 90))]) as url:
        run_command("crawl", "--url", url, "--delay", 0)
    run_command("curate")
    rows = run_command("list")
    for command in ("next", "clusters", "map", "review", "review suspects", "suspects", "classes"):
        run_command(command)
    run_command("search --like", rows[0]["id"])
    run_command("accept", "--precision", 0.5)
    run_command("status")
    run_command("accept --undo")
    run_command("export", directory / "export")
    run_command("label", write_labels([(rows[1]["id"], "sushi"), (rows[-1]["id"], "pizza")]))
    run_command("restore", next(row["id"] for row in rows if row["duplicate_of"]))
    run_command("forget", rows[2]["id"])
    run_command("retrain --pack", directory / "job", "--backbone", TINY_NETWORK, "--epochs", 1)
    for epochs in (1, 2):
        run_command("retrain", "--backbone", TINY_NETWORK, "--epochs", epochs)
    run_command("rollback", "--to", 1)
    run_command("status")
    run_command("diff", 1, 2)
    (directory / "foods.csv").write_text(
        "food,serving,calories,protein\npizza,1 slice,285,12\nsushi roll,100 g,1,1\n"
    )
    run_command("nutrition", "--import", directory / "foods.csv")
    run_command("nutrition --search pizza")
    run_command("predict", labelled_directory / "pizza")
    run_command("accounts add", "lead", stdin="a password for tests\n", as_json=False)
    run_command("accounts")
    run_command("team")
    run_command("simulate", "--out", directory / "simulation", "--seeds", 1)
    run_command("compare --estimate", "--systems", "colour-histogram")
    run_command("compare", "--systems", "colour-histogram,plain-cnn", "--epochs", 1, "--robustness")
    run_command("audit", labelled_directory, "--out", directory / "audit.html", "--embedder", SMALL_EMBEDDER)
    run_command("classes add", "bagel")
    run_command("classes edit", "bagel", "--target", 5)
    run_command("classes rename", "bagel", "bun")
    run_command("classes merge", "bun", "donut")
    run_command("classes add", "bread")
    run_command("classes nest", "bread")
    run_command("classes remove", "bread")
    run_command("check")
    run_command("backup", directory / "backup")
    project = Project(project_directory)
    return key_paths | collect_key_paths(project.label_history(), "label_history")


def test_cli_options_include_released_ones():
    assert set(CONTRACT["options"]) <= set(describe_options(typer.main.get_command(app)))


def test_project_methods_include_released_ones():
    assert set(CONTRACT["methods"]) <= set(describe_methods(Project))


@pytest.mark.slow
def test_json_output_includes_released_keys(tmp_path):
    assert set(CONTRACT["json_keys"]) <= collect_json_keys(tmp_path)
