"""Detection, in a child process, that the parent has closed the standard input pipe or has exited."""

import os
import threading
from collections.abc import Callable


def register_parent_exit_callback(callback: Callable[[], object]) -> None:
    """Call `callback` in a daemon thread once standard input closes, and redirect that to the null device."""
    # On Windows, a thread that blocks on descriptor 0 itself hangs the import of NumPy and SciPy.
    pipe_descriptor, null_descriptor = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(null_descriptor, 0)
    os.close(null_descriptor)

    def wait_for_parent_exit() -> None:
        os.read(pipe_descriptor, 1)
        callback()

    threading.Thread(target=wait_for_parent_exit, daemon=True).start()
