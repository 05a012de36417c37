"""Parsing of CSV and its dialects, which are delimited by commas, semicolons, tabs or pipes."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables.rows import (
    HEADER_SEARCH_ROWS,
    RawRow,
    RequiredColumns,
    TableRow,
    build_rows,
    format_cell,
    has_columns,
)

DELIMITERS = ",;\t|"
HEADER_SEARCH_CHARACTERS = 100_000
_MARKDOWN_RULE = re.compile(r"[\s|:]*---[\s|:-]*")
_URL_SCHEMES = ("http://", "https://")
_MAX_URL_COLUMNS = 10
# The rest of a URL after a comma: a path, a query or a CDN parameter such as q_90.
_URL_TAIL = re.compile(r"\S*([/=]\S*|\.[a-z]{3,4})|[a-z]{1,2}_\w+")
_IDENTIFIER = re.compile(r'[^\s"]*(\d|\w[./]\w)[^\s"]*')  # A file name, URL, id or number.


def parse_delimited(
    text: str, path: Path | str, required_columns: RequiredColumns
) -> Iterator[TableRow] | None:
    """Return the rows of `text` below the header with `required_columns`, or None if there is none."""
    candidates = [
        (-sum(map(bool, cells)), line_number, delimiter, cells)
        for delimiter in DELIMITERS
        for line_number, cells in _split_leading_rows(text, delimiter)
        if has_columns(cells, required_columns)
    ]
    if not candidates:
        return None
    # The candidate with the most named columns wins, then the earliest. It determines the delimiter.
    _, header_line_number, delimiter, header = min(
        candidates, key=lambda candidate: (*candidate[:2], -len(candidate[3]))
    )

    def iterate_data_rows() -> Iterator[RawRow]:
        for line_number, cells in split_rows(text, delimiter, path, header_line_number):
            if len(cells) > len(header):
                cells = _join_url_cells(cells, len(cells) - len(header), delimiter)
            if any(cells[len(header) :]):
                raise FoodcurateError(
                    f"{path}, line {line_number}, has more cells than the header. "
                    f"Quote any text with {delimiter!r} in it."
                )
            yield line_number, cells

    return build_rows(header, islice(iterate_data_rows(), 1, None), path, required_columns, is_typed=False)


def split_rows(
    text: str, delimiter: str, path: Path | str, first_line_number: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and stripped cells of each row of `text`, starting at `first_line_number`.

    Blank rows, code fences and Markdown rules are skipped. An unclosed quote is an error.
    """
    record_lines: list[str] = []

    def iterate_lines() -> Iterator[str]:
        # The final empty match makes a quote that is open at the end of `text` span two lines.
        for match in islice(re.finditer(".*\n|.+|$", text), first_line_number - 1, None):
            record_lines.append(match[0])
            yield match[0]

    line_number = first_line_number
    try:
        for row in csv.reader(iterate_lines(), delimiter=delimiter, skipinitialspace=True):
            if len(record_lines) > 1 or any('"' in cell for cell in row):
                _validate_quotes(record_lines, delimiter, len(row))
            cells = list(map(format_cell, row))
            if any(cells) and not (cells[0].startswith("```") or _MARKDOWN_RULE.fullmatch(record_lines[0])):
                yield line_number, cells
            line_number += len(record_lines)
            record_lines.clear()
    except csv.Error as error:
        if '"' in record_lines[0]:
            problem = 'opens a quote that never closes. Close it, and write a quote inside quotes as ""'
        else:
            problem = f"has a cell of over {csv.field_size_limit():,} characters. Shorten it"
        raise FoodcurateError(f"{path}, line {line_number}, {problem}.") from error


def _join_url_cells(cells: list[str], surplus_count: int, delimiter: str) -> list[str]:
    """Return `cells` with `surplus_count` of them joined to the URL before them, if they continue it."""
    starts = [index for index, cell in enumerate(cells[:-surplus_count]) if cell.startswith(_URL_SCHEMES)]
    for start in starts[:_MAX_URL_COLUMNS] if delimiter != "\t" else ():
        end = start + surplus_count + 1
        tail = delimiter.join(cells[start + 1 : end])
        if "://" not in tail and " " not in tail and _URL_TAIL.fullmatch(cells[end - 1][:2_000]):
            return [*cells[:start], delimiter.join(cells[start:end]), *cells[end:]]
    return cells


def _split_leading_rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Return the rows that may be the header. Quotes are not validated, since `delimiter` may be wrong."""
    lines = text[:HEADER_SEARCH_CHARACTERS].split("\n")
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows, line_number = [], 1
    with suppress(csv.Error):
        for row in reader:
            if any(cells := list(map(format_cell, row))):
                rows.append((line_number, cells))
            if len(rows) == HEADER_SEARCH_ROWS:
                break
            line_number = reader.line_num + 1
    return rows


def _validate_quotes(record_lines: Sequence[str], delimiter: str, cell_count: int) -> None:
    """Raise `csv.Error` if the record in `record_lines` has a quote that is unclosed, or that merges rows."""
    unpadded_lines = [re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line) for line in record_lines]
    next(csv.reader(unpadded_lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    # A later stray quote, as in 12", closes the cell validly. Each merged line is then a complete row.
    rows = [line.strip("\n").split(delimiter) for line in record_lines if line.strip()]
    if len(rows) > 1 and all(len(row) >= cell_count for row in rows):
        for cells in zip(*rows, strict=False):
            if all(len(cell) < 2_000 and _IDENTIFIER.fullmatch(cell.strip()) for cell in cells):
                raise csv.Error("a quoted cell contains complete rows")
