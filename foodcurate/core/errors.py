"""Exceptions for failures that the user can correct."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

READ_ONLY_ERRNOS = (errno.EROFS, errno.EACCES, errno.EPERM)
DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class FoodcurateError(Exception):
    """An error whose message states the cause and the remedy. The CLI prints it without a traceback."""


class BadPhotoError(FoodcurateError):
    """One file is not a usable photo. Callers skip it and continue with the other files."""


class OutOfMemoryError(FoodcurateError):
    """A photo that may well be intact could not be decoded in the available memory."""


class DiskError(OSError, FoodcurateError):
    """A disk is full or read-only. OSError is the first base class, so that the app retries a failed save."""

    def __str__(self) -> str:
        remedy = "Make room" if self.errno in DISK_FULL_ERRNOS else "Allow writing there, or work in a copy"
        return (
            f"Cannot write to {self.filename}: {self.strerror}. "
            f"What was saved before is safe. {remedy}, then run this again."
        )


@contextmanager
def translate_disk_errors(path: Path) -> Iterator[None]:
    """Re-raise a disk-full or read-only `OSError` from the block as a `DiskError` that names `path`."""
    try:
        yield
    except OSError as error:
        if isinstance(error, DiskError) or error.errno not in (*READ_ONLY_ERRNOS, *DISK_FULL_ERRNOS):
            raise
        raise DiskError(error.errno, error.strerror, str(path)) from error
