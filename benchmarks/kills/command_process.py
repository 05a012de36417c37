"""One foodcurate command in its own process, forked from a server that has done the imports."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress

from tqdm.auto import tqdm

TIMEOUT_SECONDS = 300
COMMIT_SIZE_OVERRIDES = {
    "PHOTOS_PER_COMMIT": 4,
    "SECONDS_PER_COMMIT": 0,
}  # By the suffix of a constant's name.

FORK_SERVER = multiprocessing.get_context("forkserver")
FORK_SERVER.set_forkserver_preload(["benchmarks.kills.preload"])
_REAP_LOCK = (
    threading.Lock()
)  # Starting one process polls all the others, and an exit code is read only once.


class CommandProcess:
    """Runs `foodcurate -p project_directory ARGUMENTS`, with its output in `log_path`."""

    def __init__(self, project_directory, *arguments):
        self.name = arguments[0]
        self.log_path = project_directory.with_name(f"{self.name}-{time.monotonic_ns()}.log")
        self.log_path.touch()
        self._process = FORK_SERVER.Process(
            target=_run_command, args=(["-p", project_directory, *arguments], self.log_path)
        )
        with _REAP_LOCK:
            self._process.start()

    @property
    def is_running(self):
        with _REAP_LOCK:
            return self._process.is_alive()

    def wait_until(self, condition):
        """Return when `condition()` holds or the command exits."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.is_running and not condition():
            assert time.monotonic() < deadline, f"{self.name} timed out; see {self.log_path}"
            time.sleep(0.02)

    def kill(self, *, with_children=True):
        """Return whether it was still running. If it had exited, it must have succeeded."""
        if self.is_running:
            self._process.kill()
            if with_children:
                with suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)
        self.wait_until(lambda: False)
        if self._process.exitcode != -signal.SIGKILL:
            self.wait_for_success()
        return self._process.exitcode != 0

    def send_interrupt(self):
        os.kill(self._process.pid, signal.SIGINT)

    def wait_for_success(self):
        self.wait_until(lambda: False)
        assert self._process.exitcode == 0, f"{self.name} failed: {self.log_path.read_text()[-1500:]}"

    def close(self):
        """Kill it, whatever its exit code."""
        with suppress(AssertionError):
            self.kill()


def _exit_with_parent():
    multiprocessing.parent_process().join()
    os._exit(1)


def _run_command(arguments, log_path):
    from foodcurate.cli.main import main

    os.setsid()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(log_path, os.O_WRONLY | os.O_APPEND), stream.fileno())
    # A few photos then take many commits, as a large project would.
    for module in [module for name, module in sys.modules.items() if name.startswith("foodcurate")]:
        for constant in list(vars(module)):
            for suffix, value in COMMIT_SIZE_OVERRIDES.items():
                if constant.endswith(suffix):
                    setattr(module, constant, value)
    tqdm.set_lock(threading.RLock())  # The default is a named semaphore, which each kill would leak.
    sys.argv = ["foodcurate", *map(str, arguments)]
    main()
