"""The reader for foodcurate's own exports, in every format."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables.records import iterate_json_values
from foodcurate.core.user_columns import decode_value
from foodcurate.ingestion.archives import PathParts
from foodcurate.ingestion.directory_layout import infer_label, infer_split
from foodcurate.ingestion.entries import FileEntry
from foodcurate.ingestion.file_index import FileIndex, build_missing_entry
from foodcurate.ingestion.readers.export_edits import get_exported_label, mark_corrections, read_table_entries
from foodcurate.ingestion.records import DetectedDataset, ImportedLabel, PhotoRecord
from foodcurate.ingestion.rows import MetadataRow
from foodcurate.ingestion.shards import ParquetShard, list_tar_entries
from foodcurate.storage.export_manifest import (
    CONTACT_SHEET_NAME,
    MANIFEST_NAME,
    METADATA_NAME,
    PHOTO_STEM_LENGTH,
    URL_LIST_FORMAT,
    URL_LIST_NAME,
    parse_manifest,
)

MAX_MANIFEST_BYTES = 10_000_000
CLASS_DIRECTORY_FORMATS = ("folders", "numbered-folders")


def detect_exports(file_index: FileIndex) -> Iterator[DetectedDataset]:
    """Yield a dataset for each export manifest in `file_index` that foodcurate wrote."""
    for manifest_file in file_index.find_by_name(MANIFEST_NAME):
        directory = manifest_file.parts[:-1]
        if manifest := parse_manifest(file_index.open_stream(manifest_file).read(MAX_MANIFEST_BYTES)):
            yield DetectedDataset(
                directory,
                manifest_file,
                partial(_read_records, file_index, manifest_file, manifest),
                preview_image=file_index.find_by_path((*directory, CONTACT_SHEET_NAME)),
            )


def _read_records(
    file_index: FileIndex, manifest_file: FileEntry, manifest: Mapping[str, Any]
) -> list[PhotoRecord]:
    directory = manifest_file.parts[:-1]
    if manifest.get("format") == URL_LIST_FORMAT:
        raise FoodcurateError(
            f"{manifest_file.location} belongs to a list of URLs, which has no photos. Fetch them with "
            f"`foodcurate crawl --source urls --url FILE`, where FILE is its {URL_LIST_NAME}."
        )
    if not (metadata_file := file_index.find_by_path((*directory, METADATA_NAME))):
        raise FoodcurateError(
            f"{manifest_file.location} has no {METADATA_NAME} beside it. Fetch or write the export again."
        )
    export_entries = [entry for entry in file_index.entries if entry.parts[: len(directory)] == directory]
    entries_by_name = {entry.parts[-1]: entry for entry in export_entries}
    index_shard = cache(partial(_index_shard, file_index, directory))
    table_entries, records = read_table_entries(file_index, directory, manifest), []
    has_class_directories = manifest.get("format") in CLASS_DIRECTORY_FORMATS
    labels_by_directory = {name: label for label, name in manifest.get("folders", {}).items()}
    location = metadata_file.location
    for line_number, cells in iterate_json_values(file_index.read_export_text(metadata_file), location):
        row = MetadataRow(cells, f"{location}, line {line_number},")
        row.typed_values = _decode_values(row, manifest.get("columns", {}))
        listed_parts = tuple((row.get_text("file_name") or "").split("/"))
        if shard_name := row.get_text("shard"):
            entry = index_shard(shard_name).get(listed_parts[-1].partition(".")[0])
        else:
            entry = file_index.find_by_path((*directory, *listed_parts))
            entry = entry or entries_by_name.get(listed_parts[-1])
        missing_entry = build_missing_entry(
            "/".join((*directory, *listed_parts)), "the export lists it, but it is not there"
        )
        label_names = row.parse_labels("label", file_index.classes) or []
        record = row.build_record(entry or missing_entry, label_names, "folder", is_restored=True)
        if exported_label := get_exported_label(row, manifest.get("classes", [])):
            record = mark_corrections(record, exported_label)
        # A row that was deleted from the table no longer labels its photo.
        if table_entries is not None:
            table_names, table_split = table_entries.get(row.exported_id or "", ([], None))
            record = mark_corrections(record, exported_label or next(iter(label_names), None), table_names)
            record = replace(record, split=table_split or record.split)
        if entry and not shard_name:
            actual_directory = entry.parts[len(directory) : -1]
            if actual_directory[:1] != listed_parts[:1]:
                record = replace(record, split=infer_split(actual_directory[:1]) or record.split)
            if has_class_directories and actual_directory[1:2] != listed_parts[1:2]:
                record = _relabel_record(record, actual_directory, labels_by_directory)
        records.append(record)
    if has_class_directories:
        listed_entries = {record.entry for record in records}
        records += [
            _relabel_record(PhotoRecord(entry), entry.parts[len(directory) : -1], labels_by_directory)
            for entry in export_entries
            if entry not in listed_entries
            and entry.has_photo_suffix
            and len(entry.parts) > len(directory) + 2
        ]
    return records


def _decode_values(row: MetadataRow, column_types: Mapping[str, str]) -> dict[str, Any]:
    """Return the values of `row`, with the dates and times of `column_types` parsed."""
    try:
        return {
            name: decode_value(value, column_types.get(name, "")) for name, value in row.typed_values.items()
        }
    except (TypeError, ValueError) as error:
        raise FoodcurateError(f"{row.location} has an invalid date ({error}). Correct it.") from error


def _relabel_record(
    record: PhotoRecord, directory: PathParts, labels_by_directory: Mapping[str, str]
) -> PhotoRecord:
    """Return `record` with the label of `directory`, which starts with the SPLIT/CLASS that it was put in."""
    label_name = labels_by_directory.get("".join(directory[1:2])) or infer_label(directory[:2])
    if label_name in [label.name for label in record.labels or ()]:
        return record
    return replace(record, labels=(ImportedLabel(label_name),) if label_name else ())


def _index_shard(file_index: FileIndex, directory: PathParts, shard_name: str) -> dict[str, FileEntry]:
    """Return the photos in the shard `shard_name` by file stem, which is a prefix of the photo id."""
    if not (shard_entry := file_index.find_by_path((*directory, *shard_name.split("/")))):
        return {}
    if shard_name.endswith(".tar"):
        entries = list_tar_entries(file_index, shard_entry)
        return {entry.parts[-1].removesuffix(".jpg"): entry for entry in entries}
    shard = ParquetShard(file_index, shard_entry)
    return {
        str(row.get_text("id"))[:PHOTO_STEM_LENGTH]: entry
        for row, entry in zip(shard.read_rows(), shard.iterate_photo_entries(), strict=True)
    }
