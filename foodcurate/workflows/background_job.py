"""CLI commands run in a child process, so that they stop immediately and never block the app."""

import os
import runpy
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from foodcurate.core.child_process import register_parent_exit_callback

LOG_TAIL_BYTES, LOG_TAIL_LINES = 8_000, 14


class BackgroundJob:
    """At most one child process, whose output goes to `logs/<name>.log` in `project_directory`."""

    def __init__(self, project_directory: Path, name: str) -> None:
        self._project_directory = project_directory
        self._log_path = project_directory / "logs" / f"{name}.log"
        self._process: subprocess.Popen[bytes] | None = None
        self._process_lock = threading.Lock()

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self, *arguments: str) -> None:
        """Run `foodcurate` with `arguments` in the project, unless this job is already running."""
        with self._process_lock:
            if self.is_running:
                return
            self._log_path.parent.mkdir(exist_ok=True)
            command = [sys.executable, "-P", "-u", "-X", "utf8", "-m", __name__, "-p", ".", *arguments]
            with self._log_path.open("wb") as log_file:
                self._process = subprocess.Popen(
                    command,
                    cwd=self._project_directory,
                    stdin=subprocess.PIPE,
                    stdout=log_file,
                    stderr=log_file,
                )

    def stop(self) -> None:
        """Close the child's stdin, which terminates it. Every command resumes where it was stopped."""
        with self._process_lock:
            if self.is_running and self._process:
                self._process.communicate()

    def read_status(self) -> dict[str, Any]:
        """Return whether the job is running, and the tail of its log."""
        has_log = self._process is not None and self._log_path.exists()  # `forget` deletes a crawl's log.
        return {"running": self.is_running, "log": self._read_log_tail() if has_log else ""}

    def _read_log_tail(self) -> str:
        """Return the last lines as a terminal shows them, with only the final state of each progress bar."""
        with self._log_path.open("rb") as log_file:
            log_file.seek(max(0, self._log_path.stat().st_size - LOG_TAIL_BYTES))
            text = log_file.read().decode(errors="replace")
        lines = (line.rstrip().rsplit("\r", 1)[-1] for line in text.split("\n"))
        return "\n".join([line for line in lines if line and not line.startswith("Next: ")][-LOG_TAIL_LINES:])


if __name__ == "__main__":
    register_parent_exit_callback(lambda: os._exit(0))
    runpy.run_module("foodcurate", run_name="__main__")
