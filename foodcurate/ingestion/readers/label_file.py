"""The reader for a label file that the user names: a table or a Label Studio export."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.progress import log_message
from foodcurate.core.splits import TRAIN
from foodcurate.core.tables import TABLE_SUFFIXES, UNSUPPORTED_SUFFIXES, read_table, read_text
from foodcurate.core.tables.frames import FRAME_NAME
from foodcurate.core.tables.rows import Table
from foodcurate.ingestion.directory_layout import infer_split
from foodcurate.ingestion.file_index import FileIndex, build_missing_entry
from foodcurate.ingestion.path_matching import PathMatcher
from foodcurate.ingestion.readers.export_edits import get_exported_label, mark_corrections
from foodcurate.ingestion.readers.label_studio import convert_url_to_path, parse_json_items, parse_tasks
from foodcurate.ingestion.records import PhotoRecord
from foodcurate.ingestion.row_entries import resolve_row_entries
from foodcurate.ingestion.rows import MetadataRow, convert_table_rows
from foodcurate.ingestion.table_columns import (
    FILE_ID_COLUMNS,
    FILE_NAME_COLUMNS,
    LABEL_COLUMNS,
    choose_file_column,
    choose_label_column,
    has_class_name_column,
)
from foodcurate.storage.export_manifest import read_manifest

# A Parquet file is taken for a dataset's shard, unless it is passed as the label file.
LABEL_FILE_SUFFIXES = {*TABLE_SUFFIXES, *UNSUPPORTED_SUFFIXES} - {".parquet"}
PHOTO_ID_LENGTH = 64


def read_label_file(file_index: FileIndex, source: Path | Table) -> list[PhotoRecord]:
    """Return a record for each row of `source`, a label file or a data frame's rows.

    Its photos are looked up in `file_index`.
    """
    if isinstance(source, Table):
        return _build_records(file_index, convert_label_table(source, FRAME_NAME), None)
    if source.suffix.lower() == ".json":
        items = parse_json_items(read_text(source), str(source))
        if any(isinstance(item, dict) and isinstance(item.get("data"), dict) for item in items):
            return list(parse_tasks(file_index, items, str(source)))
    table = read_table(source, LABEL_COLUMNS)
    if table is None:
        table = read_table(source, (*FILE_NAME_COLUMNS, *FILE_ID_COLUMNS))
    return _build_records(file_index, [] if table is None else convert_label_table(table, source), source)


def convert_label_table(table: Table, path: Path | str) -> list[MetadataRow]:
    """Return the rows of `table`, which was read from `path`. Raise if there are none."""
    if not table:
        raise FoodcurateError(f"{path} has no rows. Add one for each photo.")
    if table.skipped_columns:
        log_message(f"Columns of bytes or vectors are not kept: {', '.join(table.skipped_columns)}.")
    return convert_table_rows(table, path)


def choose_columns(
    rows: Sequence[MetadataRow], classes: ClassList, has_file: Callable[[str], bool], location: str
) -> tuple[str, str | None]:
    """Return the file column and any label column of `rows`. `has_file` tests whether a path exists."""
    if rows and rows[0].exported_id and rows[0].has_column("file_name") and rows[0].has_column("label"):
        return "file_name", "label"
    cells = [row.cells for row in rows]
    file_column = choose_file_column(cells, has_file, location)
    label_column = choose_label_column(cells, classes, has_class_names=False)
    # Class names under an unknown header would be kept as the user's column, and label nothing.
    if not file_column or (not label_column and has_class_name_column(cells, classes)):
        raise FoodcurateError(
            f"{location} does not say which column is the file and which the label. "
            "Name them file_name and label."
        )
    return file_column, label_column


def read_id_rows(
    rows: Sequence[MetadataRow], classes: ClassList, get_existing_ids: Callable[[], Collection[str]]
) -> list[PhotoRecord]:
    """Return a record for each of `rows` if their `id` column names the project's photos, or else []."""
    photo_ids = [row.get_text("id") or "" for row in rows]
    if not rows or rows[0].exported_id or len(photo_ids[0]) != PHOTO_ID_LENGTH:
        return []
    if not any(photo_id in get_existing_ids() for photo_id in photo_ids):
        return []
    records = []
    for row, photo_id in zip(rows, photo_ids, strict=True):
        if photo_id not in get_existing_ids() and row.get_text(*FILE_NAME_COLUMNS):
            return []  # Another project's table, whose files are imported.
        entry = build_missing_entry(photo_id or row.location, "no photo of this project has that id")
        label_names = row.parse_labels("label", classes)
        used_columns = ("id", "label", *FILE_NAME_COLUMNS)
        record = row.build_record(entry, label_names, "csv", is_restored=True, used_columns=used_columns)
        records.append(replace(record, split=None, exported_id=photo_id, is_column_update=True))
    return records


def _build_records(
    file_index: FileIndex, rows: Sequence[MetadataRow], path: Path | None
) -> list[PhotoRecord]:
    if records := read_id_rows(rows, file_index.classes, lambda: file_index.existing_ids):
        return records
    matcher = PathMatcher(file_index)
    file_column, label_column = choose_columns(
        rows,
        file_index.classes,
        lambda url: matcher.has_match(convert_url_to_path(url)),
        str(path or FRAME_NAME),
    )
    table_split = _parse_table_split(path) if path else None
    raw_paths = [convert_url_to_path(row.get_text(file_column) or "") for row in rows]
    entries = resolve_row_entries(file_index, (), rows, raw_paths, table_split)
    directory_splits = [infer_split(entry.parts[:-1]) for entry in entries]
    has_split_directory = bool(table_split) and table_split in map(
        infer_split, {entry.parts[:-1] for entry in file_index.entries}
    )
    exported_classes = read_manifest(path.parent).get("classes", []) if path else []
    for row, raw_path, entry, split in zip(rows, raw_paths, entries, directory_splits, strict=True):
        # Kaggle numbers the files of each split alike, so a namesake in test/ is not train.csv's photo.
        if has_split_directory and split not in (None, row.split or table_split) and "/" not in raw_path:
            cause = f"{row.location} names it, but it is not in the {table_split} directory"
            records.append(PhotoRecord(build_missing_entry(raw_path, cause), ()))
            continue
        exported_label = get_exported_label(row, exported_classes)
        label_names = row.parse_labels(label_column, file_index.classes)
        record = row.build_record(
            entry,
            label_names,
            "csv",
            is_restored=bool(exported_label),
            used_columns=(file_column, label_column),
        )
        if exported_label:
            record = mark_corrections(record, exported_label)
        # Label Studio's CSV export has the task's own columns, and the annotation in "choice".
        if row.exported_id and (choices := row.parse_labels("choice", file_index.classes)):
            record = mark_corrections(record, next(iter(label_names or ()), None), choices)
        held_out_split = split if table_split == TRAIN else None  # train.csv takes no photo out of test/.
        records.append(replace(record, split=record.split or held_out_split or table_split))
    return records


def _parse_table_split(path: Path) -> str | None:
    """Return the split in a table's name, such as train.csv or testLabels.csv."""
    return infer_split([re.sub("labels?|annotations?", "", path.stem.lower())])
