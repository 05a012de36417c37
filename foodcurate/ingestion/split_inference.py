"""Assigning the splits that a dataset's directories, or its own name, denote."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from foodcurate.core.classes import ClassList
from foodcurate.core.images import IMAGE_SUFFIXES
from foodcurate.core.splits import TEST, VAL, parse_split_name
from foodcurate.ingestion.archives import get_archive_stem
from foodcurate.ingestion.directory_layout import GENERIC_DIRECTORY_NAMES, infer_split
from foodcurate.ingestion.records import PhotoRecord


def assign_directory_splits(
    records: Sequence[PhotoRecord], import_path: Path, classes: ClassList
) -> list[PhotoRecord]:
    """Return `records`, with a split from its directories for each one whose dataset gives none.

    If no record then has a split, all take the one that `import_path` itself denotes, if any.
    """
    directories = {record.entry.parts[:-1] for record in records}
    splits_by_directory = {directory: infer_split(directory) for directory in directories}
    test_directories = {directory for directory, split in splits_by_directory.items() if split == TEST}
    evaluation_directories = {
        directory
        for directory in test_directories
        if not infer_split([name for name in directory if "eval" not in name.lower()])
    }
    # Beside `test`, and in place of `val`, `eval` is the validation split.
    if test_directories - evaluation_directories and VAL not in splits_by_directory.values():
        splits_by_directory |= dict.fromkeys(evaluation_directories, VAL)
    splits = [record.split or splits_by_directory[record.entry.parts[:-1]] for record in records]
    default_split = None if any(splits) else _infer_path_split(import_path, classes)
    return [
        replace(record, split=split or default_split) for record, split in zip(records, splits, strict=True)
    ]


def _infer_path_split(import_path: Path, classes: ClassList) -> str | None:
    """Return the split of a path such as data/test, test.tar.gz, test.csv, test/labels.csv or test/CLASS."""
    name, parent_name = import_path.name, import_path.parent.name
    # Above the imported path, "dev" is far more often a directory of source code than a split.
    parent_split = None if parent_name.lower() == "dev" else parse_split_name(parent_name)
    if import_path.is_dir():
        is_subdirectory = classes.find_label(name) or name.lower() in GENERIC_DIRECTORY_NAMES
        return parent_split if is_subdirectory else parse_split_name(name)
    if import_path.suffix.lower() in IMAGE_SUFFIXES:
        return None
    return parse_split_name(name.partition(".")[0]) or (None if get_archive_stem(name) else parent_split)
