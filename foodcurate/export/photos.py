"""Producing an export's photos, either as individual files or as bytes for a shard."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from foodcurate.core.errors import BadPhotoError
from foodcurate.core.parallel import map_in_threads
from foodcurate.core.progress import create_progress_bar
from foodcurate.export.copying import CopyJob, TargetSize, read_cleaned_photo, run_copy_jobs
from foodcurate.export.dataset import ExportDataset, ExportedPhoto, ExportRow
from foodcurate.storage.export_manifest import PHOTO_STEM_LENGTH

MAX_DIRECTORY_ENTRIES = 10_000  # The Hugging Face Hub's limit.


def format_file_name(photo: ExportedPhoto) -> str:
    """Return the base name of the exported file of `photo`."""
    return f"{photo.id[:PHOTO_STEM_LENGTH]}.jpg"


def read_photos(
    dataset: ExportDataset, photos: Sequence[ExportedPhoto], progress_description: str
) -> Iterator[tuple[bytes, str]]:
    """Yield the bytes to export for each of `photos`, and their SHA-256."""
    workspace = dataset.workspace

    def read_photo(photo: ExportedPhoto) -> tuple[bytes, str]:
        try:
            return read_cleaned_photo(
                photo.id, workspace.format_original_path(photo.id), _get_target_size(photo)
            )
        except BadPhotoError as error:
            raise workspace.build_corrupt_photo_error(photo.id, error) from error

    yield from create_progress_bar(
        progress_description, len(photos), iterable=map_in_threads(read_photo, photos)
    )


def write_photo_files(
    dataset: ExportDataset,
    output_directory: Path,
    get_subdirectory: Callable[[ExportedPhoto], str],
    *,
    keep_leaf_name: bool = False,
) -> list[ExportRow]:
    """Write each photo to `get_subdirectory(photo)` under `output_directory`, and return their rows.

    If one would reach `MAX_DIRECTORY_ENTRIES`, all are partitioned into SUBDIRECTORY/ID_PREFIX. With
    `keep_leaf_name`, the last name of SUBDIRECTORY is repeated below that, as timm reads the label from it.
    Numbered exports hard-link unchanged files, and are therefore read-only. Originals are never linked.
    """
    workspace, photos, previous_files = dataset.workspace, dataset.photos, dataset.previous_files or {}
    subdirectories = _partition_directories(photos, list(map(get_subdirectory, photos)), keep_leaf_name)
    for subdirectory in set(subdirectories):
        (output_directory / subdirectory).mkdir(parents=True, exist_ok=True)
    # On Windows, a read-only file cannot be deleted either.
    file_mode = 0o444 if dataset.previous_files is not None and os.name == "posix" else 0o666
    relative_paths = [
        f"{subdirectory}/{format_file_name(photo)}"
        for photo, subdirectory in zip(photos, subdirectories, strict=True)
    ]
    jobs: list[CopyJob] = [
        (
            photo.id,
            workspace.format_original_path(photo.id),
            _get_target_size(photo),
            f"{output_directory}/{relative_path}",
            file_mode,
            previous_files.get(photo.id),
        )
        for photo, relative_path in zip(photos, relative_paths, strict=True)
    ]
    rows = []
    with closing(run_copy_jobs(jobs)) as outcomes:
        progress_bar = create_progress_bar("Exporting", len(photos), iterable=outcomes)
        for photo, relative_path, outcome in zip(photos, relative_paths, progress_bar, strict=True):
            if isinstance(outcome, BadPhotoError):
                raise workspace.build_corrupt_photo_error(photo.id, outcome)
            if isinstance(outcome, OSError):
                raise outcome
            rows.append(dataset.build_row(photo, relative_path, outcome))
    return rows


def _partition_directories(
    photos: Sequence[ExportedPhoto], directories: list[str], keep_leaf_name: bool
) -> list[str]:
    """Return `directories`, one for each of `photos`, extended by the shortest id prefix that is needed."""
    partitions, prefix_length = directories, 0
    while max(Counter(partitions).values()) >= MAX_DIRECTORY_ENTRIES:  # Leaves room for a metadata file.
        prefix_length += 1
        partitions = [
            f"{directory}/{photo.id[:prefix_length]}"
            + (f"/{directory.rpartition('/')[2]}" if keep_leaf_name else "")
            for photo, directory in zip(photos, directories, strict=True)
        ]
    return partitions


def _get_target_size(photo: ExportedPhoto) -> TargetSize:
    return photo.size if photo.is_resized else None
