"""The reader for Food-101's layout: images/CLASS/NAME.jpg, with each split listed in meta/SPLIT.txt."""

from collections.abc import Iterator
from functools import partial

from foodcurate.core.splits import SPLITS
from foodcurate.ingestion.archives import PathParts
from foodcurate.ingestion.file_index import FileIndex
from foodcurate.ingestion.records import DetectedDataset, PhotoRecord


def detect_datasets(file_index: FileIndex) -> Iterator[DetectedDataset]:
    """Yield a dataset for each meta/train.txt in `file_index`."""
    for train_list in file_index.find_by_name("train.txt"):
        if train_list.parts[-2:-1] == ("meta",):
            directory = train_list.parts[:-2]
            yield DetectedDataset(directory, train_list, partial(_read_records, file_index, directory))


def _read_records(file_index: FileIndex, directory: PathParts) -> list[PhotoRecord]:
    """Return the listed photos that exist. Missing ones are no error, as users often keep a few classes."""
    records = []
    for split in SPLITS:
        if split_list := file_index.find_by_path((*directory, "meta", f"{split}.txt")):
            for line in file_index.read_text(split_list).splitlines():
                relative_path = f"{line.strip().removesuffix('.jpg')}.jpg"
                if entry := file_index.find_by_path((*directory, "images", *relative_path.split("/"))):
                    records.append(PhotoRecord(entry, split=split))
    return records
