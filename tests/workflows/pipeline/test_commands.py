"""The user's commands: where they may come from, what they receive, and when they are stopped."""

import socket
import subprocess
import sys

import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.core.config.run import RunSettings
from foodcurate.workflows.pipeline.commands import run_user_command


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        yield server


def build_blocking_command(listener):
    """Return a command whose child process holds a connection to `listener` for as long as it lives."""
    script = f"import socket; socket.create_connection({listener.getsockname()}).recv(1)"
    return f'"{sys.executable}" -c "{script}" && echo done'


def wait_until_disconnected(connection):
    with connection:
        connection.settimeout(30)
        assert connection.recv(1) == b""


def test_run_user_command_shell_syntax_in_data_stays_text(tmp_path, capfd):
    text = "$(touch injected) `touch injected`; é\n"
    command = 'cat > input.txt; printf %s "$FOODCURATE_JOB" > job.txt; echo output'
    run_user_command(command, tmp_path, 1, input_text=text, variables={"FOODCURATE_JOB": text})
    assert {path.name: path.read_text("utf-8") for path in tmp_path.iterdir()} == {
        "input.txt": text,
        "job.txt": text,
    }
    assert capfd.readouterr() == ("", "output\n")


def test_run_user_command_failure_without_reading_large_input_raises_with_status(tmp_path):
    with pytest.raises(FoodcurateError, match="status 7"):
        run_user_command("exit 7", tmp_path, 1, input_text="x" * 2**20)


def test_run_user_command_timeout_raises(tmp_path):
    with pytest.raises(FoodcurateError, match=r"run\.timeout_hours"):
        run_user_command("sleep 600", tmp_path, 0.1 / 3600)


@pytest.mark.slow
def test_run_user_command_caller_is_killed_stops_process_tree(tmp_path, listener):
    script = (
        f"import sys, {run_user_command.__module__} as commands; commands.run_user_command(*sys.argv[1:], 1)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, build_blocking_command(listener), tmp_path]
    ) as caller:
        connection, _ = listener.accept()
        caller.kill()
    wait_until_disconnected(connection)


def test_init_class_file_with_commands_leaves_them_out(tmp_path, capsys):
    class_file = tmp_path / "downloaded.toml"
    settings = "".join(f'{key} = "x"\n' for key in ("on_finish", "on_failure", "retrain_command", "backup"))
    class_file.write_text(f"[classes]\ndosa = {{}}\n[run]\nbudget = 7\n{settings}")
    project = Project.init(tmp_path / "project", class_file)
    assert project.workspace.load_config().run == RunSettings(budget=7)
    assert "on_finish" in capsys.readouterr().err


def test_add_class_toml_syntax_in_text_sets_no_command(tmp_path):
    project = Project.init(tmp_path / "project", ["dosa"])
    text = 'x" }\n[run]\non_finish = "touch injected"\n#'
    project.add_class('x" = {} #', description=text)
    config = project.workspace.load_config()
    assert (config.run, config.classes['x" = {} #'].description.split()) == (RunSettings(), text.split())
