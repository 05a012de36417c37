"""Import of USDA's Food and Nutrient Database for Dietary Studies from its three "At A Glance" workbooks."""

import re
from collections import defaultdict
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables import TableRow
from foodcurate.nutrition.amounts import parse_serving_grams
from foodcurate.nutrition.columns import ColumnMapping
from foodcurate.nutrition.servings import HUNDRED_GRAMS, Serving
from foodcurate.nutrition.spreadsheets import Sheet
from foodcurate.nutrition.store import Food, FoodTable, NutritionStore

FNDDS_SOURCE = "USDA FNDDS"
TYPICAL_PORTION = "1 typical portion"
_CODE_COLUMN = "food code"
_NAME_COLUMN = "main food description"
_PORTION_COLUMN = "portion description"
_WEIGHT_COLUMN = "portion weight (g)"
_SYNONYMS_COLUMN = "additional food description"
_UNSPECIFIED_PORTION = "Quantity not specified"  # The weight that the survey assumes if none is reported.


def is_fndds_sheet(sheet: Sheet) -> bool:
    """Return whether `sheet` has the columns of an FNDDS workbook."""
    return {_CODE_COLUMN, _NAME_COLUMN} <= sheet.rows[0].cells.keys()


def merge_fndds_sheet(store: NutritionStore, path: Path, sheet: Sheet) -> None:
    """Join `sheet`, read from `path`, to the FNDDS table in `store` by food code, in any import order."""
    rows = [row for row in sheet.rows if row.cells[_CODE_COLUMN].isdecimal() and row.cells[_NAME_COLUMN]]
    if not rows:
        raise FoodcurateError(f"{path} has no row with a food code. Import the workbook as it is published.")
    table = store.tables.setdefault(FNDDS_SOURCE, FoodTable(FNDDS_SOURCE, is_own=False))
    if edition := re.search(r"\b20\d\d-20\d\d\b", sheet.title):
        if table.source not in (FNDDS_SOURCE, f"{FNDDS_SOURCE} {edition[0]}"):
            raise FoodcurateError(
                f"{path} is the edition of {edition[0]}, which cannot be merged with {table.source}. "
                "Import one edition; `foodcurate nutrition --remove fndds` removes the current one."
            )
        table.source = f"{FNDDS_SOURCE} {edition[0]}"
    foods = [table.foods.setdefault(row.cells[_CODE_COLUMN], Food(row.cells[_NAME_COLUMN])) for row in rows]
    if _PORTION_COLUMN in rows[0].cells and _WEIGHT_COLUMN in rows[0].cells:
        _merge_portions(table, rows)
    elif _SYNONYMS_COLUMN in rows[0].cells:
        for food, row in zip(foods, rows, strict=True):
            food.also = row.cells[_SYNONYMS_COLUMN]
    else:
        columns = ColumnMapping.detect(path, rows[0])
        for food, row in zip(foods, rows, strict=True):
            amounts = columns.parse_nutrients(row)
            columns.validate_nutrient_density(row, amounts, 100)
            food.name = row.cells[_NAME_COLUMN]
            food.stated = [] if amounts["calories"] is None else [Serving(HUNDRED_GRAMS, 100, amounts)]


def _merge_portions(table: FoodTable, rows: list[TableRow]) -> None:
    portions_by_code: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows:
        if grams := parse_serving_grams(f"{row.cells[_WEIGHT_COLUMN]} g"):
            portions_by_code[row.cells[_CODE_COLUMN]][row.cells[_PORTION_COLUMN]] = grams
    for code, portions in portions_by_code.items():
        if default_grams := portions.pop(_UNSPECIFIED_PORTION, None):
            name = next((name for name, grams in portions.items() if grams == default_grams), TYPICAL_PORTION)
            table.foods[code].portions = {name: default_grams} | portions
        else:  # The first listed portion is a poor default: it may be a cubic inch.
            table.foods[code].portions = {HUNDRED_GRAMS: 100.0} | portions
