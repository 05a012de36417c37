"""Atomic import and removal of nutrition tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.classes import normalise_name
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.progress import log_message
from foodcurate.core.tables import TableRow
from foodcurate.nutrition.amounts import GRAMS_PER_UNIT, NUMBER_PATTERN, normalise_text, parse_serving_grams
from foodcurate.nutrition.columns import SERVING_FIELD, WEIGHT_FIELD, ColumnMapping
from foodcurate.nutrition.fndds import FNDDS_SOURCE, is_fndds_sheet, merge_fndds_sheet
from foodcurate.nutrition.servings import HUNDRED_GRAMS, ONE_SERVING, Serving
from foodcurate.nutrition.spreadsheets import find_name_column, read_sheet
from foodcurate.nutrition.store import Food, FoodTable, edit_store
from foodcurate.storage.workspace import Workspace

TABLE_SUFFIXES = (".xlsx", ".csv", ".tsv")
MAX_FOOD_NAME_LENGTH = 300


@dataclass(frozen=True)
class ImportedTable:
    """The summary of one imported table."""

    source: str
    foods: int  # The number of foods with nutrients.
    lacks: str | None  # The FNDDS workbook that has not been imported yet.


def import_tables(workspace: Workspace, paths: Sequence[Path], per: str | None) -> list[ImportedTable]:
    """Import all the tables in `paths`, or none if one is invalid, and return their summaries.

    `per` is the serving of rows that name none. A user's table replaces one with the same file name.
    """
    sheets = {file: read_sheet(file) for path in paths for file in _list_table_files(path)}
    table_names = {
        file: FNDDS_SOURCE if is_fndds_sheet(sheet) else _get_source_name(file)
        for file, sheet in sheets.items()
    }
    user_table_names = [name for name in table_names.values() if name != FNDDS_SOURCE]
    if duplicate_names := [name for name in user_table_names if user_table_names.count(name) > 1]:
        raise FoodcurateError(f"Two of these tables are named {duplicate_names[0]}. Rename one.")
    with edit_store(workspace) as store:
        for file, name in table_names.items():
            if name == FNDDS_SOURCE:
                merge_fndds_sheet(store, file, sheets[file])
            else:
                store.tables.pop(name, None)  # So that the replacement becomes the newest table.
                store.tables[name] = _parse_user_table(file, sheets[file].rows, per)
    return [_summarise_table(store.tables[name]) for name in dict.fromkeys(table_names.values())]


def remove_table(workspace: Workspace, source: str) -> None:
    """Remove the imported table named `source`. The matches to its foods remain in the store."""
    with edit_store(workspace) as store:
        is_fndds = source not in store.tables and re.fullmatch(r"(usda )?fndds[ \d]*", normalise_name(source))
        if store.tables.pop(FNDDS_SOURCE if is_fndds else source, None) is None:
            raise FoodcurateError(
                f"No table named {source!r} is imported. There are: {', '.join(store.tables) or 'none'}."
            )


def _list_table_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Excel creates a ~$ lock file beside each open workbook.
    files = [
        file
        for file in sorted(path.iterdir())
        if file.suffix.lower() in TABLE_SUFFIXES and not file.name.startswith((".", "~$"))
    ]
    if not files:
        raise FoodcurateError(f"{path} contains no table. Give an .xlsx or CSV file.")
    return files


def _get_source_name(file: Path) -> str:
    return file.name.encode(errors="replace").decode()


def _summarise_table(table: FoodTable) -> ImportedTable:
    food_count = sum(bool(food.stated) for food in table.foods.values())
    if table.is_own or (food_count and any(food.portions for food in table.foods.values())):
        return ImportedTable(table.source, food_count, None)
    missing_workbook = "Portions and Weights" if food_count else "FNDDS Nutrient Values"
    return ImportedTable(table.source, food_count, missing_workbook)


def _parse_user_table(path: Path, rows: list[TableRow], default_serving: str | None) -> FoodTable:
    """Return the table of foods in `rows`. A food may have several rows, one for each serving."""
    table = FoodTable(_get_source_name(path), is_own=True)
    columns, name_column = ColumnMapping.detect(path, rows[0]), find_name_column(rows[0])
    is_per_100_g = columns.is_per_100_g or (
        _normalise_serving_name(default_serving or "") == HUNDRED_GRAMS and not columns.is_per_serving
    )
    skipped_lines = []
    for row in rows:
        name, amounts = " ".join(row.cells[name_column].split()), columns.parse_nutrients(row)
        if normalise_name(name).rstrip(":") in ("total", "totals", "grand total"):
            continue
        if amounts["calories"] is None:
            skipped_lines.append(row.line_number)
            continue
        if not name or len(name) > MAX_FOOD_NAME_LENGTH:
            raise columns.build_row_error(
                row, f"needs a food's name of 1 to {MAX_FOOD_NAME_LENGTH} characters"
            )
        food = table.foods.setdefault(f"{table.source}:{normalise_name(name)}", Food(name))
        serving_name, grams = _parse_serving(columns, row, default_serving)
        if is_per_100_g:
            if serving_name and grams:
                food.portions[serving_name] = grams
            serving_name, grams = HUNDRED_GRAMS, 100
        if not serving_name:
            raise columns.build_row_error(
                row, 'has no serving size. Fill in a serving column, or add --per 100g or --per "1 plate"'
            )
        columns.validate_nutrient_density(row, amounts, grams)
        serving = Serving(serving_name, grams, amounts)
        if serving not in food.stated:
            if any(stated_serving.name == serving_name for stated_serving in food.stated):
                raise columns.build_row_error(
                    row, f"gives {serving_name} of {name} again, with different values. Keep one row"
                )
            food.stated.append(serving)
    if not table.foods:
        raise FoodcurateError(f"{path} has no row with calories. Fill in its calories column.")
    if skipped_lines:
        log_message(
            f"{path}: rows with no calories are left out "
            f"({len(skipped_lines):,}, the first on line {skipped_lines[0]})."
        )
    return table


def _parse_serving(
    columns: ColumnMapping, row: TableRow, default_serving: str | None
) -> tuple[str | None, float | None]:
    """Return the name and the weight in grams of the serving in `row`. Each is None if it is not given."""
    raw_name, grams = columns.read_cell(row, SERVING_FIELD), columns.parse_amount(row, WEIGHT_FIELD)
    if re.fullmatch(NUMBER_PATTERN, raw_name):
        if unit := row.cells.get("unit") or row.cells.get("serving unit"):
            raw_name = f"{raw_name} {unit}"
        elif raw_name != "1":
            raise columns.build_row_error(
                row, f"has the serving {raw_name!r} with no unit. Write {raw_name} g or {raw_name} pieces"
            )
    if not raw_name and (grams or (columns.is_per_serving and not default_serving)):
        raw_name = ONE_SERVING
    name = _normalise_serving_name(raw_name or default_serving or "")
    return name or None, grams or parse_serving_grams(name)


def _normalise_serving_name(raw_name: str) -> str:
    """Return `raw_name` in standard form: "per 100g" becomes "100 g", and "plate" becomes "1 plate"."""
    name = re.sub(r"(?i)^per\s*", "", raw_name) if re.match(r"(?i)per[\s\d]", raw_name) else raw_name.strip()
    match = re.fullmatch(rf"({NUMBER_PATTERN}) ?([a-z]+)", normalise_text(name))
    if match and GRAMS_PER_UNIT.get(match[2]) == 1:
        return f"{match[1]} g"
    return ONE_SERVING if name == "1" else f"1 {name}" if name.isascii() and name.isalpha() else name
