"""Reading of a nutrition table's rows."""

import re
from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.classes import normalise_name, split_words
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables import TableRow, read_table
from foodcurate.core.tables.rows import find_columns

MAX_ROWS = 100_000
NAME_COLUMNS = (
    "main food description", "dish", "dish name", "food", "food name", "name", "class", "label", "item",
    "food item", "recipe", "recipe name", "description",
)  # fmt: skip
_UNIT_CELL = re.compile(r"(?i)[(\[]?(kcal|kj|m?g|oz)(\s*(/|per)\s*100\s*g)?[)\]]?")


@dataclass(frozen=True)
class Sheet:
    """The data rows of a table."""

    rows: list[TableRow]
    title: str = ""  # The text above a workbook's header row.


def read_sheet(path: Path) -> Sheet:
    """Return the rows of `path` below the header with a food name column, keyed by `normalise_name`."""
    table = read_table(path, NAME_COLUMNS, max_rows=MAX_ROWS)
    if table is None:
        raise FoodcurateError(
            f"{path} has no column that names the foods. Give it a header such as "
            "food,serving,calories,protein,fat,carbohydrate."
        )
    if not table:
        raise FoodcurateError(f"{path} has a header, but no foods under it.")
    columns = dict.fromkeys(column for row in table for column in row.cells)  # JSON objects may omit keys.
    keys_by_column = {column: normalise_name(column) for column in columns}
    if len(table) > 1 and _is_units_row(table[0]):
        for column, unit in table.pop(0).cells.items():
            if _UNIT_CELL.fullmatch(unit) and not set(split_words(unit)) <= set(split_words(column)):
                keys_by_column[column] = normalise_name(f"{column} {unit}")
    rows = []
    for row in table:
        cells = {key: _format_amount(row, column) for column, key in keys_by_column.items()}
        rows.append(TableRow(row.line_number, cells, cells, row.unit))
    return Sheet(rows, table.title)


def find_name_column(row: TableRow) -> str:
    """Return the key of the food name column of `row`, which is the first match in `NAME_COLUMNS`."""
    return find_columns(tuple(row.cells), NAME_COLUMNS)[0]


def _is_units_row(row: TableRow) -> bool:
    """Return whether `row` has units, such as "kJ", and no amount, so that it continues the header."""
    if not re.fullmatch(r"(?i)\W*(units?|text)?\W*", row.get_cell(*NAME_COLUMNS)):
        return False
    other_cells = [cell for cell in row.cells.values() if not _UNIT_CELL.fullmatch(cell)]
    return len(other_cells) < len(row.cells) and not re.search(r"\d", "".join(other_cells))


def _format_amount(row: TableRow, column: str) -> str:
    if isinstance(value := row.values.get(column), float):
        # With four decimals, the point in 1.234 cannot be parsed as a thousands separator.
        return f"{value:.4f}".removesuffix(".0000")
    return row.cells.get(column, "")
