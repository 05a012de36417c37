"""Executes the shell commands of `[run]` in foodcurate.toml.

A command's text comes only from that file. Data reaches it through standard input and the environment, and
is never substituted into it. A supervisor process stops it when its timeout expires or its caller dies, so
that it cannot overlap with the next pass.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from foodcurate.core.child_process import register_parent_exit_callback
from foodcurate.core.errors import FoodcurateError

TERMINATION_TIMEOUT_SECONDS = 5
POLL_INTERVAL_SECONDS = 0.05


def run_user_command(
    command: str,
    project_directory: Path,
    timeout_hours: float,
    *,
    input_text: str = "",
    variables: Mapping[str, str] | None = None,
) -> None:
    """Run `command` in `project_directory`, with `input_text` as its input and `variables` added to its own.

    Its output goes to standard error. Raise if it exits with a non-zero status, or exceeds `timeout_hours`.
    """
    supervisor = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        cwd=project_directory,
        env={**os.environ, "FOODCURATE_PROJECT": str(project_directory), **(variables or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # It must outlive a signal to this process's group.
    )
    assert supervisor.stdin
    try:
        supervisor.stdin.write(json.dumps([command, input_text]).encode() + b"\n")
        supervisor.stdin.flush()
        supervisor.wait(3600 * timeout_hours)
    except subprocess.TimeoutExpired:
        raise FoodcurateError(
            f"The command was stopped after {timeout_hours:g} hours. Raise run.timeout_hours to allow more."
        ) from None
    finally:
        exit_status = supervisor.communicate()[0].decode().strip()
    if exit_status != "0":
        raise FoodcurateError(
            f"The command exited with status {exit_status or 'unknown'}. Its output is on standard error."
        )


def _supervise_command() -> None:
    """Run the command on standard input until it exits or that pipe closes, and print its exit status."""
    command, input_text = json.loads(sys.stdin.buffer.readline())
    stop_requested = threading.Event()
    register_parent_exit_callback(stop_requested.set)
    with tempfile.TemporaryFile() as input_file:  # Unlike a pipe, it does not block if it is never read.
        input_file.write(input_text.encode())
        input_file.seek(0)
        process = subprocess.Popen(
            command, shell=True, stdin=input_file, stdout=sys.stderr, start_new_session=True
        )
    while process.poll() is None:
        if stop_requested.wait(POLL_INTERVAL_SECONDS):
            _terminate_process_tree(process)
            return
    print(process.returncode)


def _terminate_process_tree(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True, check=False)
        return
    deadline = time.monotonic() + TERMINATION_TIMEOUT_SECONDS
    with suppress(ProcessLookupError, PermissionError):  # The process group is empty.
        os.killpg(process.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(POLL_INTERVAL_SECONDS)
            process.poll()
            os.killpg(process.pid, 0)
        os.killpg(process.pid, signal.SIGKILL)


if __name__ == "__main__":
    _supervise_command()
