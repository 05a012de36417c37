"""Converting the rows of a table to photo records."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.splits import parse_split_name
from foodcurate.core.tables import (
    TableRow,
    is_missing,
    is_missing_label,
    normalise_column_name,
    unescape_csv_cell,
)
from foodcurate.core.tables.frames import FRAME_NAME
from foodcurate.core.tables.records import JSON_SUFFIXES
from foodcurate.core.tables.rows import format_cell
from foodcurate.core.tables.typed_values import extract_typed_values
from foodcurate.ingestion.entries import FileEntry
from foodcurate.ingestion.records import ImportedLabel, PhotoRecord, TimestampedOrigin
from foodcurate.ingestion.table_columns import parse_label_index
from foodcurate.ingestion.user_columns import select_user_columns
from foodcurate.storage.import_history import LABELLING_METHODS
from foodcurate.storage.labels import LabelMethod
from foodcurate.storage.photo_inserts import IMPORT_SOURCE, UNKNOWN_LICENCE, Origin

MASKED_LABEL_INDEX = -1  # Hugging Face masks the labels of a test set with it.


class _ExportedOrigin(BaseModel):
    source: str
    location: str
    page: str | None = None
    author: str | None = None
    licence: str = UNKNOWN_LICENCE
    caption: str | None = None
    details: dict[str, Any] = {}
    time: str | None = None


_EXPORTED_ORIGINS = TypeAdapter(list[_ExportedOrigin])


class MetadataRow:
    """One row of a table that describes photos. `location` identifies it in error messages.

    `typed_values` are by unnormalised column name, and default to `cells`.
    """

    def __init__(self, cells: object, location: str, typed_values: Mapping[str, Any] | None = None) -> None:
        if not isinstance(cells, Mapping):
            raise FoodcurateError(f"{location} is not an object with a file name and a label. Correct it.")
        self.location = location
        self.typed_values = cells if typed_values is None else typed_values
        self.cells = {normalise_column_name(column): value for column, value in cells.items()}

    def has_column(self, *columns: str) -> bool:
        """Return whether the row has any of `columns`."""
        return any(normalise_column_name(column) in self.cells for column in columns)

    def get_value(self, *columns: str) -> Any:
        """Return the value in the first of `columns` that the row has, or None."""
        keys = map(normalise_column_name, columns)
        return next((self.cells[key] for key in keys if key in self.cells), None)

    def get_text(self, *columns: str) -> str | None:
        """Return `get_value(*columns)` as stripped text, or None if it is missing."""
        value = self.get_value(*columns)
        return None if is_missing(value) else format_cell(value)

    @property
    def split(self) -> str | None:
        """The row's split, if it has one. Raise if its cell names none."""
        if not (raw_split := self.get_text("split", "subset")):
            return None
        if not (split := parse_split_name(raw_split)):
            raise FoodcurateError(
                f"{self.location} has the split {raw_split!r}. Write train, val or test, or nothing."
            )
        return split

    @property
    def exported_id(self) -> str | None:
        """The photo id, if a foodcurate export wrote this row."""
        return self.get_text("id") if self.has_column("sha256") and self.has_column("label_method") else None

    def build_record(
        self,
        entry: FileEntry,
        label_names: Sequence[str] | None,
        default_method: LabelMethod,
        *,
        is_restored: bool = False,
        used_columns: Sequence[str | None] = (),
    ) -> PhotoRecord:
        """Return the record of `entry` with this row's metadata. `label_names` is None without a column.

        `used_columns` gave the file and the label, and so are not among the user's own columns.
        """
        method = self._parse_method(default_method)
        labels = tuple(ImportedLabel(name, method, is_restored=is_restored) for name in label_names or ())
        return PhotoRecord(
            entry,
            None if label_names is None else labels,
            self.split,
            self._parse_origins(entry),
            self.exported_id,
            select_user_columns(self.typed_values, used_columns, is_exported=bool(self.exported_id)),
        )

    def parse_labels(
        self, column: str | None, classes: ClassList, class_names: Sequence[str] = ()
    ) -> list[str] | None:
        """Return the label names in `column`, or None if the row lacks it. Numbers index `class_names`.

        Text that could be a missing value, such as "nan", is a label if it is the name of one of `classes`.
        """
        if column is None or not self.has_column(column):
            return None
        names, value = [], self.get_value(column)
        for raw_label in value if isinstance(value, list) else [value]:
            text = format_cell(raw_label)
            index, is_text = parse_label_index(text), isinstance(raw_label, str)
            if index is not None and 0 <= index < len(class_names) and not (is_text and text in class_names):
                names.append(class_names[index])
            elif is_text and self.exported_id:  # An export writes a missing label as an empty cell.
                names += [text] if text else []
            elif not is_missing_label(raw_label, classes) and (
                index != MASKED_LABEL_INDEX or classes.find_label(text) == text
            ):
                names.append(text)
        return names

    def _parse_method(self, default_method: LabelMethod) -> LabelMethod:
        """Return the row's labelling method. An unknown one may be automatic, so it becomes "scripted"."""
        raw_method = (self.get_text("label_method") or default_method).casefold()
        return next((method for method in LABELLING_METHODS if method == raw_method), "scripted")

    def _parse_origins(self, entry: FileEntry) -> tuple[TimestampedOrigin, ...]:
        if self.exported_id and (raw_origins := self.get_value("origins")):
            try:
                if isinstance(raw_origins, str):
                    origins = _EXPORTED_ORIGINS.validate_json(raw_origins)
                else:
                    origins = _EXPORTED_ORIGINS.validate_python(raw_origins)
            except ValidationError as error:
                raise FoodcurateError(
                    f"{self.location} has damaged origins. Write the export again."
                ) from error
            return tuple(
                TimestampedOrigin(Origin(**origin.model_dump(exclude={"time"})), origin.time)
                for origin in origins
            )
        row_origin = Origin(
            (self.exported_id and self.get_text("source")) or IMPORT_SOURCE,
            (self.exported_id and self.get_text("origin")) or entry.location,
            self.get_text("page"),
            self.get_text("author", "creator", "photographer"),
            self.get_text("licence", "license") or UNKNOWN_LICENCE,
            self.get_text("caption", "title", "text"),
            {"url": url} if (url := self.get_text("url", "image_url", "source_url")) else {},
        )
        return (TimestampedOrigin(row_origin),)


def convert_table_rows(table: Sequence[TableRow], path: Path | str) -> list[MetadataRow]:
    """Return the rows of `table`, which was read from `path`, without a spreadsheet's escapes."""
    is_escaped = path != FRAME_NAME and not str(path).lower().endswith((*JSON_SUFFIXES, ".parquet"))
    return [
        MetadataRow(
            {
                column: unescape_csv_cell(row.cells[column]) if is_escaped else value
                for column, value in row.values.items()
            },
            f"{path}, {row.position},",
            typed_values,
        )
        for row, typed_values in zip(table, extract_typed_values(table), strict=True)
    ]
