"""The rows of a table in any format, and the matching of its column names and missing values."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError

HEADER_SEARCH_ROWS = 30
# The null markers of pandas, R, SQL dumps, JavaScript and spreadsheets, and the placeholders that users type.
_MISSING_VALUES = {
    "", "-", "--", "---", "\u2013", "\u2014", "?", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "null",
    "(null)", "<null>", "\\n", "none", "undefined", "(blank)", "#n/a", "#na", "#null!",
}  # fmt: skip
_PROPER_NAMES = ("Na", "Nan")  # No serialiser writes a null with this capitalisation.

type RequiredColumns = Sequence[Collection[str]]  # A header needs one name from each collection.
type RawRow = tuple[int, Sequence[Any]]  # A line number, and the values on that line.


@dataclass(frozen=True, slots=True)
class TableRow:
    """A data row. `cells` and `values` are keyed by case-folded column name."""

    line_number: int  # The one-based index, if `unit` is "item".
    cells: dict[str, str]  # The stripped text, which includes markers such as "N/A".
    values: Mapping[str, Any]  # With the types of the file's format, such as a JSON array or a float.
    unit: str = "line"
    header: tuple[str, ...] = ()  # The column names in their own letter case.
    is_typed: bool = True  # False if the format has only text, as CSV does.

    @classmethod
    def from_values(cls, line_number: int, values: Mapping[str, Any], unit: str = "line") -> TableRow:
        """Return the row with the typed `values`, which are keyed by raw column name."""
        header = _format_header(tuple(values))
        values = dict(zip(map(str.casefold, header), values.values(), strict=True))
        cells = {column: format_cell(value) for column, value in values.items()}
        return cls(line_number, cells, values, unit, header)

    @property
    def position(self) -> str:
        """The row's position for an error message, such as "line 3"."""
        return f"{self.unit} {self.line_number}"

    def get_cell(self, *names: str) -> str:
        """Return the text in the first of the columns `names` that the row has, or ""."""
        columns = find_columns(tuple(self.cells), names)
        return self.cells[columns[0]] if columns else ""


class Table(list[TableRow]):
    """The data rows of a table."""

    title = ""  # The text above a workbook's header row.
    skipped_columns: Sequence[str] = ()  # Those of bytes or float vectors, which are not loaded.


@lru_cache(1024)
def _format_header(raw_names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(format_cell, raw_names))


@lru_cache(4096)
def normalise_column_name(column: str) -> str:
    """Return the lookup key of `column`, which is equal for `File Name`, `file_name` and `fileName`."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", column.casefold()).strip("#*:`")


@lru_cache(1024)
def find_columns(header: tuple[str, ...], names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the columns of `header` that match any of `names`, in the order of `names`."""
    keys = dict.fromkeys(map(normalise_column_name, names))
    return tuple(column for key in keys for column in header if normalise_column_name(column) == key)


def has_columns(header: Iterable[str], required_columns: RequiredColumns) -> bool:
    """Return whether `header` has one name from each of `required_columns`."""
    keys = set(map(normalise_column_name, header))
    return all(not keys.isdisjoint(map(normalise_column_name, names)) for names in required_columns)


def format_cell(value: object) -> str:
    """Return `value` as stripped text. None and NaN give "", and a whole number has no decimal point."""
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    return "" if value is None else str(value).strip().strip("\ufeff\u200b")


def is_missing(value: object) -> bool:
    """Return whether `value` is None, NaN, blank, or a marker such as "N/A" or "null"."""
    text = format_cell(value)
    return text.casefold() in _MISSING_VALUES and text not in _PROPER_NAMES


def is_missing_label(value: object, classes: ClassList) -> bool:
    """Return whether `value` is missing, and is not a name in `classes`, which "none" or "nan" can be."""
    if not is_missing(value):
        return False
    name = classes.find_label_or_group(text := format_cell(value))
    return name is None or (text == "NaN" and name != text)


def build_rows(
    header: Sequence[str],
    raw_rows: Iterable[RawRow],
    path: Path | str,
    required_columns: RequiredColumns,
    *,
    is_typed: bool = True,
) -> Iterator[TableRow]:
    """Yield `raw_rows` keyed by `header`, except repeated headers. Raise if a column name is ambiguous."""
    raw_header, header = tuple(header), [column.casefold() for column in header]
    duplicate_indices = {
        name: [index for index, column in enumerate(header) if column == name]
        for name, count in Counter(header).items()
        if name and count > 1
    }
    required_names = tuple(name for names in required_columns for name in names)
    ambiguous_names = list(find_columns(tuple(duplicate_indices), required_names))
    for line_number, raw_values in raw_rows:
        values = [*raw_values[: len(header)], *[""] * (len(header) - len(raw_values))]
        cells = list(map(format_cell, values))
        if not any(cells) or all(cell.casefold() == name for cell, name in zip(cells, header, strict=True)):
            continue
        for name, indices in duplicate_indices.items():
            if len({cells[index] for index in indices}) > 1:
                ambiguous_names.append(name)
        if ambiguous_names:
            raise FoodcurateError(f"{path} has two columns named {ambiguous_names[0]!r}. Keep one.")
        cells_by_column = dict(zip(header, cells, strict=True))
        values_by_column = cells_by_column if values == cells else dict(zip(header, values, strict=True))
        yield TableRow(line_number, cells_by_column, values_by_column, header=raw_header, is_typed=is_typed)


def collect_rows(rows: Iterable[TableRow], path: Path | str, max_rows: int) -> Table:
    """Return `rows` as a table. Raise as soon as there are more than `max_rows`."""
    table = Table()
    for row in rows:
        table.append(row)
        validate_row_count(len(table), path, max_rows)
    return table


def validate_row_count(row_count: int, path: Path | str, max_rows: int) -> None:
    """Raise a `FoodcurateError` that names `path` if `row_count` exceeds `max_rows`."""
    if row_count > max_rows:
        raise FoodcurateError(
            f"{path} is over the limit of {max_rows:,} rows. Shorten it, or split it into smaller files."
        )
