"""Inferring a photo's label and split from the names of its directories."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from urllib.parse import unquote

from foodcurate.core.classes import RESERVED_LABELS, ClassList
from foodcurate.core.splits import parse_split_name
from foodcurate.ingestion.archives import PathParts

UNLABELLED_DIRECTORY_NAMES = {"_unlabeled", "_unlabelled", "unlabeled", "unlabelled"}
GENERIC_DIRECTORY_NAMES = {"data", "dataset", "image", "images", "img", "imgs", "photos", "pictures"}
_BATCH_NAME = re.compile(r"(batch|day|part|session|week)[\W_]*\d+|(19|20)\d\d([\W_]?\d\d){0,2}")


def infer_split(directory_names: Sequence[str]) -> str | None:
    """Return the split of the deepest of `directory_names` that names one, or None."""
    return next(filter(None, map(parse_split_name, reversed(directory_names))), None)


def infer_label(directory_names: Sequence[str]) -> str | None:
    """Return the deepest of `directory_names` that is not a split, or None if it means unlabelled.

    Names are percent-decoded, since an export encodes the characters that a directory name cannot hold.
    """
    name = next((name for name in reversed(directory_names) if not parse_split_name(name)), None)
    return None if name is None or name.lower() in UNLABELLED_DIRECTORY_NAMES else unquote(name)


def infer_directory_labels(
    directories: Collection[PathParts], classes: ClassList, root_label: str | None
) -> dict[PathParts, str | None]:
    """Return the label of each of `directories`. `root_label` is the class of the directory that holds all.

    The label is the directory's own name, unless it is a subdivision of a class directory. A directory that
    is only named after a class, such as a dataset's top directory, passes no label down.
    """

    def find_class(name: str) -> str | None:
        return classes.find_label(name) or classes.find_label(unquote(name))

    children_by_parent: dict[PathParts, set[str]] = defaultdict(set)
    dataset_directories: set[PathParts] = set()  # Those with a class directory below them.
    for directory in directories:
        for depth, name in enumerate(directory):
            children_by_parent[directory[:depth]].add(name)
            if (label := find_class(name)) and label not in RESERVED_LABELS:
                dataset_directories.update(directory[:length] for length in range(depth + 1))

    def infer_directory_label(directory: PathParts) -> str | None:
        innermost_label: str | None = None
        has_only_batches, is_above_split = True, False
        for depth, name in reversed(list(enumerate(directory))):
            if label := find_class(name):
                has_siblings = len(children_by_parent[directory[:depth]]) > 1
                is_dataset = is_above_split or directory[: depth + 1] in dataset_directories
                return label if has_only_batches or (has_siblings and not is_dataset) else innermost_label
            if parse_split_name(name):
                is_above_split = not has_only_batches
            elif innermost_label is None and name.lower() in UNLABELLED_DIRECTORY_NAMES:
                return None
            else:
                innermost_label = innermost_label or unquote(name)
                has_only_batches &= _is_batch_name(name.lower())
        is_subdivision = has_only_batches and (innermost_label is None or () not in dataset_directories)
        return (root_label if is_subdivision else None) or innermost_label

    return {directory: infer_directory_label(directory) for directory in directories}


def _is_batch_name(name: str) -> bool:
    return name in GENERIC_DIRECTORY_NAMES or bool(_BATCH_NAME.fullmatch(name))
