"""The readers for Hugging Face datasets: the imagefolder layout, and Parquet shards with embedded photos."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import huggingface_hub

from foodcurate.core.tables import parse_table
from foodcurate.ingestion.archives import PathParts
from foodcurate.ingestion.directory_layout import infer_split
from foodcurate.ingestion.entries import FileEntry
from foodcurate.ingestion.file_index import FileIndex
from foodcurate.ingestion.records import DetectedDataset, PhotoRecord
from foodcurate.ingestion.row_entries import resolve_row_entries
from foodcurate.ingestion.rows import MetadataRow, convert_table_rows
from foodcurate.ingestion.shards import ParquetShard
from foodcurate.ingestion.table_columns import LABEL_COLUMNS, choose_label_column

METADATA_FILE_NAMES = ("metadata.jsonl", "metadata.csv", "metadata.parquet")


def detect_image_folders(file_index: FileIndex) -> Iterator[DetectedDataset]:
    """Yield a dataset for each imagefolder metadata file in `file_index`."""
    for entry in file_index.find_by_name(*METADATA_FILE_NAMES):
        read_records = partial(_read_image_folder_records, file_index, entry)
        yield DetectedDataset(_get_dataset_directory(entry), entry, read_records)


def detect_parquet_shards(file_index: FileIndex) -> Iterator[DetectedDataset]:
    """Yield a dataset for each Parquet file in `file_index` that is not imagefolder metadata."""
    for entry in file_index.entries:
        if entry.parts[-1].endswith(".parquet") and entry.parts[-1] not in METADATA_FILE_NAMES:
            read_records = partial(_read_parquet_records, file_index, entry)
            yield DetectedDataset(_get_dataset_directory(entry), entry, read_records)


def _get_dataset_directory(entry: FileEntry) -> PathParts:
    """Return the directory of `entry`, or its parent if that is a split directory or data/."""
    directory = entry.parts[:-1]
    return directory[:-1] if infer_split(directory[-1:]) or directory[-1:] == ("data",) else directory


def _read_image_folder_records(file_index: FileIndex, metadata_file: FileEntry) -> list[PhotoRecord]:
    class_names: list[str] = []
    if metadata_file.parts[-1].endswith(".parquet"):
        shard = ParquetShard(file_index, metadata_file)
        rows, class_names = shard.read_rows(), shard.read_class_names()
    else:
        table = parse_table(file_index.read_bytes(metadata_file), metadata_file.location, ["file_name"])
        rows = convert_table_rows(table or [], metadata_file.location)
    class_names = class_names or _read_card_class_names(file_index, metadata_file, rows)
    rows = [row for row in rows if row.has_column("file_name")]
    raw_paths = [row.get_text("file_name") for row in rows]
    entries = resolve_row_entries(file_index, metadata_file.parts[:-1], rows, raw_paths)
    return _build_records(file_index, rows, entries, class_names)


def _read_parquet_records(file_index: FileIndex, entry: FileEntry) -> list[PhotoRecord]:
    shard = ParquetShard(file_index, entry)
    if not shard.image_column:
        return []
    rows = shard.read_rows()
    class_names = shard.read_class_names() or _read_card_class_names(file_index, entry, rows)
    split = infer_split([*entry.parts[:-1], *re.split("[-_.]", entry.parts[-1])])
    records = _build_records(file_index, rows, list(shard.iterate_photo_entries()), class_names)
    return [replace(record, labels=record.labels or (), split=record.split or split) for record in records]


def _build_records(
    file_index: FileIndex, rows: list[MetadataRow], entries: list[FileEntry], class_names: list[str]
) -> list[PhotoRecord]:
    classes = file_index.classes
    column = choose_label_column([row.cells for row in rows], classes, has_class_names=bool(class_names))
    return [
        row.build_record(
            entry,
            row.parse_labels(column, classes, class_names),
            "folder",
            is_restored=bool(row.exported_id),
            used_columns=("file_name", column),
        )
        for row, entry in zip(rows, entries, strict=True)
    ]


def _read_card_class_names(file_index: FileIndex, entry: FileEntry, rows: list[MetadataRow]) -> list[str]:
    """Return the class names in the dataset card of `entry`, if any of `rows` has a numeric label."""
    card = file_index.find_by_path((*_get_dataset_directory(entry), "README.md"))
    if not card or not any((row.get_text(*LABEL_COLUMNS) or "").isdecimal() for row in rows):
        return []
    try:
        dataset_info = huggingface_hub.DatasetCard(file_index.read_text(card)).data["dataset_info"]
        features = (dataset_info[0] if isinstance(dataset_info, list) else dataset_info)["features"]
        label_feature = next(feature for feature in features if feature["name"] in LABEL_COLUMNS)
        names = label_feature["dtype"]["class_label"]["names"]
        ordered_names = names if isinstance(names, list) else [names[key] for key in sorted(names, key=int)]
    except Exception:  # A card may have any structure. The numbers are then reported as unknown classes.
        return []
    return list(map(str, ordered_names))
