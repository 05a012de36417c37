"""Atomic writes of files and directories."""

import errno
import os
import shutil
import stat
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from foodcurate.core.errors import FoodcurateError, translate_disk_errors

# The temporary paths that a killed process can leave behind.
PARTIAL_FILE_GLOB, PARTIAL_DIRECTORY_GLOB = ".*.partial", ".*.foodcurate-new"
# Windows cannot move or replace a file that another process, such as a virus scanner, has open.
MOVE_TIMEOUT_SECONDS = 5 if os.name == "nt" else 0


def move_with_retry(source: Path, target: Path) -> None:
    """Rename `source` to `target`, retrying a `PermissionError` for up to `MOVE_TIMEOUT_SECONDS`."""
    deadline = time.monotonic() + MOVE_TIMEOUT_SECONDS
    while True:
        try:
            source.replace(target)
            return
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.05)


def write_atomic(path: Path, data: bytes, *, durable: bool = True, private: bool = False) -> None:
    """Write `data` to `path` atomically. `durable` and `private` are as for `open_atomic_file`."""
    with open_atomic_file(path, durable=durable, private=private) as file:
        file.write(data)


@contextmanager
def open_atomic_file(path: Path, *, durable: bool = True, private: bool = False) -> Iterator[BinaryIO]:
    """Yield a temporary file that is renamed to `path` if the block succeeds.

    A `durable` file is synced to disk first. A `private` file is created readable only by its owner.
    """
    partial_path, mode = path.with_name(f".{uuid.uuid4().hex}.partial"), 0o600 if private else 0o666
    with translate_disk_errors(path):
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(partial_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            move_with_retry(partial_path, path)
        except BaseException:
            partial_path.unlink(missing_ok=True)
            raise


@contextmanager
def replace_directory_atomically(directory: Path, staging_name: str | None = None) -> Iterator[Path]:
    """Yield an empty directory that replaces `directory`, with the same permissions, if the block succeeds.

    Writers that share no lock must each pass a unique `staging_name`; all but the first to finish then raise
    `FoodcurateError`. The default is the name of `directory`, so a rerun removes what a killed process left.
    """
    staging_name = staging_name or directory.name
    staging_directory, backup_directory = get_temporary_directories(directory, staging_name)
    conflict_error = FoodcurateError(
        f"Another process wrote {directory} at the same time, and its files were kept. Name another one."
    )
    with translate_disk_errors(directory):
        recover_directory(directory, staging_name)
        original_status = directory.stat() if directory.exists() else None
        if original_status and not os.access(directory, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        try:
            staging_directory.mkdir(mode=0o700 if original_status else 0o777, parents=True)
            if original_status:
                _copy_permissions(directory, staging_directory)
            yield staging_directory
            if original_status and directory.exists():
                move_with_retry(directory, backup_directory)
                if not os.path.samestat(backup_directory.stat(), original_status):
                    raise conflict_error
            try:
                move_with_retry(staging_directory, directory)
            except OSError as error:
                if directory.exists():
                    raise conflict_error from error
                raise
        finally:
            recover_directory(directory, staging_name)


def get_temporary_directories(directory: Path, staging_name: str) -> tuple[Path, Path]:
    """Return the staging and backup directories that `replace_directory_atomically` uses for `directory`."""
    return (
        directory.with_name(f".{staging_name}.foodcurate-new"),
        directory.with_name(f".{staging_name}.foodcurate-old"),
    )


def recover_directory(directory: Path, staging_name: str) -> None:
    """Restore `directory` from its backup if it is missing, and delete the directories of `staging_name`."""
    staging_directory, backup_directory = get_temporary_directories(directory, staging_name)
    # A backup without a staging directory has been replaced, and may be partly deleted.
    if backup_directory.exists() and staging_directory.exists() and not directory.exists():
        move_with_retry(backup_directory, directory)
    for temporary_directory in (staging_directory, backup_directory):
        shutil.rmtree(temporary_directory, ignore_errors=True)


def _copy_permissions(source: Path, target: Path) -> None:
    """Give the directory `target` the owner, group, mode and access control lists of `source`, if allowed."""
    status = source.stat()
    if os.name == "posix":
        for user_id, group_id in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, user_id, group_id)
    with suppress(OSError):  # File systems such as FAT have no permissions.
        shutil.copystat(source, target)
        if target.stat().st_gid != status.st_gid:  # The group bits were meant for another group.
            target.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)
