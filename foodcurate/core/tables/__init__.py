"""The reader of text files and of every table (CSV, JSON, JSON Lines, Parquet, .xlsx), and the CSV writer."""

import io
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.escaping import NON_TEXT_CELL, write_escaped_csv
from foodcurate.core.tables.delimited import parse_delimited
from foodcurate.core.tables.records import JSON_SUFFIXES, is_json, parse_json_table, parse_parquet
from foodcurate.core.tables.rows import Table, collect_rows, format_cell
from foodcurate.core.tables.rows import TableRow as TableRow
from foodcurate.core.tables.rows import is_missing as is_missing
from foodcurate.core.tables.rows import is_missing_label as is_missing_label
from foodcurate.core.tables.rows import normalise_column_name as normalise_column_name
from foodcurate.core.tables.workbooks import iterate_worksheet, open_worksheets, parse_worksheets

MAX_TEXT_BYTES = 200_000_000
MAX_TABLE_ROWS = 10_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
UNSUPPORTED_SUFFIXES = (".xls", ".ods", ".numbers")
TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, ".parquet", *WORKBOOK_SUFFIXES)
_ZIP_SIGNATURE, _PARQUET_SIGNATURE = b"PK\x03\x04", b"PAR1\x15"


def read_text(path: Path) -> str:
    """Return the contents of the UTF-8 file `path`. Raise `FoodcurateError` if it cannot be read."""
    return decode_text(_read_bytes(path), path)


def validate_text_size(byte_count: int, path: Path | str) -> None:
    """Raise a `FoodcurateError` that names `path` if `byte_count` exceeds `MAX_TEXT_BYTES`."""
    if byte_count > MAX_TEXT_BYTES:
        raise FoodcurateError(
            f"{path} is over the limit of {MAX_TEXT_BYTES // 10**6} MB. Split it into smaller files."
        )


def decode_text(data: bytes, path: Path | str) -> str:
    """Decode `data` as UTF-8, with universal newlines and an optional byte order mark. Errors name `path`."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
        if "\0" in text:
            raise UnicodeError
    except UnicodeError as error:
        raise FoodcurateError(
            f"{path} is not UTF-8 text: it has another encoding, such as UTF-16 or Windows-1252, or is "
            'binary. Save it as UTF-8 (in a spreadsheet, "CSV UTF-8").'
        ) from error
    return text


def read_table(
    path: Path, *required_columns: Collection[str], max_rows: int = MAX_TABLE_ROWS
) -> Table | None:
    """Read the file `path` and return its rows as `parse_table` does."""
    if _get_suffix(path) == ".parquet":  # It is read by column, so its size is not limited.
        return parse_parquet(path, path, required_columns, max_rows)
    return parse_table(_read_bytes(path), path, *required_columns, max_rows=max_rows)


def parse_table(
    content: bytes | str, path: Path | str, *required_columns: Collection[str], max_rows: int = MAX_TABLE_ROWS
) -> Table | None:
    """Return the rows of `content`, or None if no header has one name from each of `required_columns`.

    The format follows from the start of `content` and the suffix of `path`. Column names are matched by
    `normalise_column_name`, and title lines may precede the header. More than `max_rows` rows is an error.
    """
    if isinstance(content, bytes):
        if content.startswith(_PARQUET_SIGNATURE) or _get_suffix(path) == ".parquet":
            return parse_parquet(content, path, required_columns, max_rows)
        if _is_workbook(content, path):
            with open_worksheets(content, path, MAX_TEXT_BYTES) as worksheets:
                return parse_worksheets(worksheets, path, required_columns, max_rows)
        content = decode_text(content, path)
    if is_json(content, path):
        return parse_json_table(content, path, required_columns, max_rows)
    rows = parse_delimited(content, path, required_columns)
    return None if rows is None else collect_rows(rows, path, max_rows)


def read_list_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str | None:
    """Return the text of `path`, a list that may have no header, or None if it is a Parquet file.

    A workbook must unpack to at most `max_bytes`. It gives a line for each row, with tabs between the cells.
    """
    if _get_suffix(path) == ".parquet" or (data := _read_bytes(path)).startswith(_PARQUET_SIGNATURE):
        return None
    if not _is_workbook(data, path):
        return decode_text(data, path)
    with open_worksheets(data, path, max_bytes) as worksheets:
        return "\n".join(
            "\t".join(filter(None, map(format_cell, values)))
            for worksheet in worksheets
            for _, values in iterate_worksheet(worksheet)
        )


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write `header` and `rows` to `path`, escaped so that every string stays text in a spreadsheet."""
    with path.open("w", encoding="utf-8", newline="") as file:
        write_escaped_csv(file, header, rows, NON_TEXT_CELL)


def unescape_csv_cell(cell: str) -> str:
    """Return `cell` without the apostrophe that `write_csv` may have added."""
    return cell[1:] if cell.startswith("'") and NON_TEXT_CELL.match(cell) else cell


def _read_bytes(path: Path) -> bytes:
    try:
        validate_text_size(path.stat().st_size, path)
        return path.read_bytes()
    except OSError as error:
        raise FoodcurateError(f"Cannot read {path}: {error.strerror}.") from error


def _get_suffix(path: Path | str) -> str:
    return Path(path).suffix.lower()


def _is_workbook(data: bytes, path: Path | str) -> bool:
    """Return whether `data` is an .xlsx workbook. Raise if `path` has another spreadsheet format."""
    if (suffix := _get_suffix(path)) in UNSUPPORTED_SUFFIXES:
        raise FoodcurateError(f"{path} has the unsupported format {suffix}. Save it as .xlsx or CSV.")
    return suffix in WORKBOOK_SUFFIXES or data.startswith(_ZIP_SIGNATURE)
