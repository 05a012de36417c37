"""The reader for a data frame that is imported on its own, whose rows name files anywhere."""

import os
from collections.abc import Collection
from pathlib import Path

from foodcurate.core.classes import ClassList
from foodcurate.core.tables.frames import FRAME_NAME
from foodcurate.core.tables.rows import Table
from foodcurate.ingestion.entries import FileEntry, build_file_entry
from foodcurate.ingestion.file_index import build_missing_entry
from foodcurate.ingestion.readers.label_file import choose_columns, convert_label_table, read_id_rows
from foodcurate.ingestion.records import PhotoRecord


def read_frame_records(table: Table, classes: ClassList, existing_ids: Collection[str]) -> list[PhotoRecord]:
    """Return a record for each row of `table`. Its paths are absolute, or from the working directory."""
    rows = convert_label_table(table, FRAME_NAME)
    if records := read_id_rows(rows, classes, lambda: existing_ids):
        return records
    file_column, label_column = choose_columns(rows, classes, _is_file, FRAME_NAME)
    return [
        row.build_record(
            _build_entry(row.get_text(file_column), row.location),
            row.parse_labels(label_column, classes),
            "csv",
            used_columns=(file_column, label_column),
        )
        for row in rows
    ]


def _is_file(raw_path: str) -> bool:
    return Path(os.path.expanduser(raw_path)).is_file()  # noqa: PTH111 - `Path` raises for an unknown user.


def _build_entry(raw_path: str | None, location: str) -> FileEntry:
    if not raw_path:
        return build_missing_entry(location.rstrip(","), "it names no file")
    if "://" in raw_path:
        return build_missing_entry(raw_path, "it is a URL. Save the table, and crawl it with --source urls")
    path = Path(os.path.expanduser(raw_path)).absolute()  # noqa: PTH111
    return build_file_entry(path, path.parts[1:])
