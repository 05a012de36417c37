"""Copying originals into an export. Run as a program, this module is a worker that reads jobs from stdin.

A large export uses subprocesses: threads would mostly contend for the GIL, and `multiprocessing` would
re-run the user's script in each process.
"""

import hashlib
import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path

from foodcurate.core.errors import BadPhotoError, FoodcurateError
from foodcurate.core.parallel import CPU_COUNT, map_in_threads
from foodcurate.export.jpeg_cleaning import clean_jpeg

MIN_JOBS_FOR_PROCESSES = 2_000
MAX_PROCESSES = 8

type TargetSize = tuple[int, int] | None  # None keeps the original size.
type PreviousFile = tuple[str, str] | None  # The photo's path and SHA-256 in the previous export.
type CopyJob = tuple[str, str, TargetSize, str, int, PreviousFile]  # The arguments of `_copy_photo`.
type CopyOutcome = str | BadPhotoError | OSError  # The SHA-256 of the output file, or the error.


def read_cleaned_photo(photo_id: str, original_path: str, target_size: TargetSize) -> tuple[bytes, str]:
    """Return the bytes to export for the photo at `original_path`, and their SHA-256."""
    try:
        original_bytes = _read_bytes(original_path)
    except OSError as error:
        raise BadPhotoError(f"the file cannot be read ({error.strerror})") from error
    if hashlib.sha256(original_bytes).hexdigest() != photo_id:
        raise BadPhotoError("its bytes have changed")
    cleaned_bytes = clean_jpeg(original_bytes, target_size)
    digest = photo_id if cleaned_bytes == original_bytes else hashlib.sha256(cleaned_bytes).hexdigest()
    return cleaned_bytes, digest


def run_copy_jobs(jobs: Sequence[CopyJob]) -> Generator[CopyOutcome]:
    """Run `jobs` in parallel, and yield their outcomes in order. Close the generator to stop the workers."""
    if len(jobs) < MIN_JOBS_FOR_PROCESSES or CPU_COUNT == 1:
        yield from map_in_threads(_run_copy_job, jobs)
        return
    with ExitStack() as stack:
        command = [sys.executable, "-P", "-m", __name__]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        workers = []
        for _ in range(min(CPU_COUNT, MAX_PROCESSES)):
            worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        output_streams = []
        try:
            for worker_index, worker in enumerate(workers):
                assert worker.stdin and worker.stdout
                with worker.stdin:
                    pickle.dump(jobs[worker_index :: len(workers)], worker.stdin)
                output_streams.append(worker.stdout)
            yield from map(pickle.load, islice(cycle(output_streams), len(jobs)))
        except (BrokenPipeError, EOFError, pickle.UnpicklingError) as error:
            raise FoodcurateError(
                "A worker process was terminated while copying photos. "
                "Check the free memory, and export again."
            ) from error


def _run_copy_job(job: CopyJob) -> CopyOutcome:
    try:
        return _copy_photo(*job)
    except (BadPhotoError, OSError) as error:
        return error


def _copy_photo(
    photo_id: str,
    original_path: str,
    target_size: TargetSize,
    output_path: str,
    file_mode: int,
    previous_file: PreviousFile,
) -> str:
    """Write `output_path`, as a hard link if `previous_file` is unmodified, and return its SHA-256."""
    if previous_file:
        previous_path, digest = previous_file
        with suppress(OSError):  # The file may have been deleted, and some file systems have no hard links.
            if (
                not Path(previous_path).is_symlink()
                and hashlib.sha256(_read_bytes(previous_path)).hexdigest() == digest
            ):
                os.link(previous_path, output_path)
                return digest
    data, digest = read_cleaned_photo(photo_id, original_path, target_size)
    with open(output_path, "xb", 0, opener=lambda name, flags: os.open(name, flags, file_mode)) as file:
        while data:
            data = data[file.write(data) :]
    return digest


def _read_bytes(path: str) -> bytes:
    with open(path, "rb", 0) as file:  # noqa: PTH123 - A Path and a buffer cost as much as the read itself.
        return file.read()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError, EOFError):  # The export was cancelled.
        for copy_job in pickle.load(sys.stdin.buffer):
            pickle.dump(_run_copy_job(copy_job), sys.stdout.buffer)
