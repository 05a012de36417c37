"""Inter-process file locks. The operating system releases them when their process is killed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout, lock_descriptor

from foodcurate.core.errors import DiskError, translate_disk_errors


@contextmanager
def acquire_file_lock(
    path: Path, *, timeout: float = -1, poll_interval: float = 0.05, read_only: bool = False
) -> Iterator[None]:
    """Lock `path` for the block, or raise `Timeout` after `timeout` seconds, if that is not negative.

    With `read_only`, no write permission is needed.
    """
    with ExitStack() as stack:
        try:
            with translate_disk_errors(path.parent.parent):
                stack.enter_context(FileLock(path).acquire(timeout=timeout, poll_interval=poll_interval))
        except DiskError:
            if not read_only:
                raise
            with suppress(FileNotFoundError):  # If there is no lock file, there has been no writer.
                file = stack.enter_context(path.open("rb"))
                if not lock_descriptor(file.fileno(), blocking=timeout != 0, poll_interval=poll_interval):
                    raise Timeout(str(path)) from None
        yield


@contextmanager
def try_acquire_file_locks(paths: list[Path]) -> Iterator[bool]:
    """Lock `paths` for the block without waiting, and yield whether all of them were acquired."""
    with ExitStack() as stack:
        is_acquired = False
        with suppress(Timeout):
            for path in paths:
                stack.enter_context(acquire_file_lock(path, timeout=0, read_only=True))
            is_acquired = True
        yield is_acquired
