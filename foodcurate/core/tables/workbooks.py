"""Parsing of Excel workbooks."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables.rows import (
    HEADER_SEARCH_ROWS,
    RawRow,
    RequiredColumns,
    Table,
    build_rows,
    collect_rows,
    format_cell,
    has_columns,
)

MAX_COLUMNS = 500


@contextmanager
def open_worksheets(data: bytes, path: Path | str, max_bytes: int) -> Iterator[list[Any]]:
    """Yield the visible worksheets of the workbook `data`, which must unpack to at most `max_bytes`."""
    import openpyxl

    try:
        with io.BytesIO(data) as file, warnings.catch_warnings(action="ignore"):
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > max_bytes:
                raise FoodcurateError(f"{path} unpacks to over the limit of {max_bytes / 10**6:g} MB.")
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            yield [worksheet for worksheet in workbook.worksheets if worksheet.sheet_state == "visible"]
    except FoodcurateError, MemoryError:
        raise
    except Exception as error:  # The ZIP and XML layers each raise their own exception types.
        raise FoodcurateError(f"{path} is not a valid Excel workbook. Download or save it again.") from error


def iterate_worksheet(worksheet: Any) -> Iterator[RawRow]:
    """Yield the row number and values of each row of `worksheet`."""
    worksheet.reset_dimensions()  # Some programs write wrong dimensions, which truncate the rows.
    for line_number, values in enumerate(worksheet.iter_rows(values_only=True), 1):
        yield line_number, values[:MAX_COLUMNS]


def parse_worksheets(
    worksheets: list[Any], path: Path | str, required_columns: RequiredColumns, max_rows: int
) -> Table | None:
    """Return the table in the first of `worksheets` whose header has `required_columns`, or None."""
    candidates = []
    for worksheet in worksheets:
        leading_rows = [
            list(map(format_cell, values))
            for _, values in islice(iterate_worksheet(worksheet), HEADER_SEARCH_ROWS)
        ]
        if headers := [cells for cells in leading_rows if has_columns(cells, required_columns)]:
            header = max(headers, key=_count_filled_cells)
            candidates.append((worksheet, header, leading_rows[: leading_rows.index(header)]))
    if not candidates:
        return None
    # A header with one cell may be the heading of a cover sheet, so any wider header takes precedence.
    worksheet, header, title_rows = min(candidates, key=lambda item: _count_filled_cells(item[1]) == 1)
    sheet_names = [sheet.title for sheet, cells, _ in candidates if {"", *cells} == {"", *header}]
    if len(sheet_names) > 1:
        raise FoodcurateError(
            f"{path} has the same columns on the sheets {sheet_names[0]!r} and {sheet_names[1]!r}. "
            "Merge them into one sheet, or save each as its own file."
        )
    raw_rows = islice(iterate_worksheet(worksheet), len(title_rows) + 1, None)
    table = collect_rows(build_rows(header, raw_rows, path, required_columns), path, max_rows)
    table.title = " ".join(cell for cells in title_rows for cell in cells if cell)
    return table


def _count_filled_cells(cells: list[str]) -> int:
    return sum(map(bool, cells))
