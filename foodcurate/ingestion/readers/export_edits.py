"""Detecting the corrections that someone made in an export's tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables import parse_table
from foodcurate.ingestion.archives import PathParts
from foodcurate.ingestion.file_index import FileIndex
from foodcurate.ingestion.readers.label_studio import iterate_task_labels, parse_json_items
from foodcurate.ingestion.records import ImportedLabel, PhotoRecord
from foodcurate.ingestion.rows import MetadataRow, convert_table_rows
from foodcurate.ingestion.shards import ParquetShard
from foodcurate.ingestion.table_columns import parse_label_index

type TableEntry = tuple[list[str], str | None]  # A photo's label names and split.


def get_exported_label(row: MetadataRow, exported_classes: Sequence[str]) -> str | None:
    """Return the label that `row` was exported with, from its label index, which a correction leaves."""
    index = parse_label_index(row.get_text("label_index") or "") if row.exported_id else None
    return exported_classes[index] if index is not None and 0 <= index < len(exported_classes) else None


def mark_corrections(
    record: PhotoRecord, exported_label: str | None, label_names: Sequence[str] | None = None
) -> PhotoRecord:
    """Return `record` with `label_names`, by default its own, as a person's if they are not as exported."""
    if label_names is None:
        label_names = [label.name for label in record.labels or ()]
    if list(label_names) == ([exported_label] if exported_label else []):
        return record
    return replace(record, labels=tuple(ImportedLabel(name, "csv") for name in label_names))


def read_table_entries(
    file_index: FileIndex, directory: PathParts, manifest: Mapping[str, Any]
) -> dict[str, TableEntry] | None:
    """Return each photo's entry, by id, in the table that the export in `directory` has for its format.

    The result is None if there is no such table beside metadata.jsonl.
    """
    table_entries: dict[str, TableEntry] = {}
    for row, label_names in _iterate_table_rows(file_index, directory, manifest.get("format")):
        earlier_names, _ = table_entries.get(photo_id := row.get_text("id") or "", ([], None))
        table_entries[photo_id] = list(dict.fromkeys((*earlier_names, *label_names))), row.split
    return table_entries or None


def _iterate_table_rows(
    file_index: FileIndex, directory: PathParts, format_name: str | None
) -> Iterator[tuple[MetadataRow, list[str]]]:
    classes = file_index.classes
    if format_name == "csv" and (table := file_index.find_by_path((*directory, "labels.csv"))):
        rows = parse_table(file_index.read_export_text(table), table.location, ["id"], ["label"])
        if rows is None:
            raise FoodcurateError(
                f"{table.location} no longer has the columns id and label. Restore them, or delete the file."
            )
        for row in convert_table_rows(rows, table.location):
            yield row, row.parse_labels("label", classes) or []
    elif format_name in ("imagefolder", "parquet"):
        for entry in file_index.entries:
            if entry.parts[:-2] == directory and entry.parts[-1].endswith(".parquet"):
                shard = ParquetShard(file_index, entry)
                class_names = shard.read_class_names()
                for row in shard.read_rows():
                    yield row, row.parse_labels("label", classes, class_names) or []
    elif format_name == "label-studio" and (table := file_index.find_by_path((*directory, "tasks.json"))):
        tasks = parse_json_items(file_index.read_export_text(table), table.location)
        yield from iterate_task_labels(tasks, table.location, classes)
