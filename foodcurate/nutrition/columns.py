"""Detection of a nutrition table's columns, and parsing of their cells."""

import re
from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.classes import split_words
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables import TableRow, is_missing
from foodcurate.nutrition.amounts import (
    GRAMS_PER_UNIT,
    MACRONUTRIENTS,
    MAX_KCAL_PER_GRAM,
    NUMBER_PATTERN,
    NUTRIENTS,
    PER_100_G,
    NutrientAmounts,
    normalise_text,
    parse_kcal,
    parse_nutrient_grams,
    parse_serving_grams,
)

SERVING_FIELD, WEIGHT_FIELD = "serving", "grams"
MAX_AMOUNT = 20_000
MAX_GRAMS_IN_10_KCAL = 5
_HEADER_PATTERNS = {
    "calories": r"(energy|calories?|cals?|kcals?|kilocalories|kj|kilojoules)( (kcal|cal|calories|kj))?",
    "protein_g": r"proteins?( m?g)?",
    "fat_g": r"(fats?|lipids?( fat)?)( m?g)?",
    "carbohydrate_g": r"(carbs?|carbohydrates?( by difference)?)( m?g)?",
    WEIGHT_FIELD: r"((serving|portion)( size| weight)? (g|oz)|((serving|portion) )?weight( g| oz)?|g)",
    SERVING_FIELD: r"(serving|portion)( size| description| name)?|measure|per|basis",
}
_PER_SERVING = re.compile(r"(\bper|/) ?(serving|portion)\b")
_NUMERIC_CELL = re.compile(
    rf"(?:[<~\u2248] ?)?(?:{NUMBER_PATTERN})(?: ?(?:-|to) ?(?:{NUMBER_PATTERN}))? ?(?P<unit>[a-z]*)"
)


@dataclass(frozen=True)
class ColumnMapping:
    """The column of each field of the table at `path`, and the reference quantity that its header states."""

    path: Path
    columns_by_field: dict[str, str]
    is_per_100_g: bool
    is_per_serving: bool

    @classmethod
    def detect(cls, path: Path, row: TableRow) -> ColumnMapping:
        """Map fields to the columns of `row`. Of several for one field, per 100 g is preferred, then kcal."""
        candidate_columns: dict[str, list[str]] = {}
        for column in row.cells:
            for field, pattern in _HEADER_PATTERNS.items():
                if re.fullmatch(pattern, _normalise_header(column)):
                    candidate_columns.setdefault(field, []).append(column)
        if "calories" not in candidate_columns:
            raise FoodcurateError(f"{path} has no column of calories. Name one calories, kcal or kJ.")
        columns_by_field = {
            field: min(columns, key=lambda column: (not PER_100_G.search(column), _is_kj_column(column)))
            for field, columns in candidate_columns.items()
        }
        headers = [columns_by_field[nutrient] for nutrient in NUTRIENTS if nutrient in columns_by_field]
        per_100_g_flags = [bool(PER_100_G.search(header)) for header in headers]
        is_per_serving = any(_PER_SERVING.search(header) for header in headers)
        if any(per_100_g_flags) and (is_per_serving or not per_100_g_flags[0]):
            raise FoodcurateError(
                f"{path} gives some nutrients per 100 g and not others ({', '.join(headers)}). "
                "Give all four for the same amount."
            )
        return cls(path, columns_by_field, any(per_100_g_flags), is_per_serving)

    def read_cell(self, row: TableRow, field: str) -> str:
        """Return the text of `field` in `row`, or "" if the column or the value is missing."""
        cell = " ".join(row.cells.get(self.columns_by_field.get(field, "\0"), "").split())
        if re.fullmatch(r"\d(\.\d+)?e[-+]?\d\d?", cell, re.IGNORECASE):  # Scientific notation: 1.68E+02.
            return f"{float(cell):.4f}"
        return "" if is_missing(cell) or normalise_text(cell) == "unknown" else cell

    def parse_nutrients(self, row: TableRow) -> NutrientAmounts:
        """Return the nutrients in `row`. The macronutrients decide whether "1.250" kcal is 1250 or 1.25."""
        amounts = {nutrient: self.parse_amount(row, nutrient) for nutrient in NUTRIENTS}
        cell = self.read_cell(row, "calories")
        if re.fullmatch(r"[1-9]\.\d{3}", cell) and not _is_kj_column(self.columns_by_field["calories"]):
            stated_grams = [grams for nutrient in MACRONUTRIENTS if (grams := amounts[nutrient]) is not None]
            if sum(stated_grams) < MAX_GRAMS_IN_10_KCAL:
                if len(stated_grams) < len(MACRONUTRIENTS):
                    raise self.build_row_error(
                        row,
                        f"has {cell} kcal, which is ambiguous. Write {cell.replace('.', '')} or {cell[:3]}",
                    )
                amounts["calories"] = float(cell)
        return amounts

    def parse_amount(self, row: TableRow, field: str) -> float | None:
        """Return the value of `field` in `row` in kcal or grams, or None if the cell is empty."""
        if not (cell := self.read_cell(row, field)):
            return None
        normalised_cell = normalise_text(cell)
        if normalised_cell in ("tr", "trace"):
            return 0.0
        column, match, amount = self.columns_by_field[field], _NUMERIC_CELL.fullmatch(normalised_cell), None
        if match and field == "calories":
            is_energy_unit = re.fullmatch("|k?cals?|calories|kj", match["unit"])
            unit = match["unit"] or ("kj" if _is_kj_column(column) else "kcal")
            amount = parse_kcal(f"{normalised_cell.removesuffix(unit)} {unit}") if is_energy_unit else None
        elif match and match["unit"] in ("", *GRAMS_PER_UNIT):
            quantity = f"{cell} {'' if match['unit'] else _find_weight_unit(column)}"
            serving_grams = parse_serving_grams(quantity) if field == WEIGHT_FIELD else None
            amount = serving_grams or parse_nutrient_grams(quantity)
        if amount is None or amount > MAX_AMOUNT:
            raise self.build_row_error(
                row, f"has {cell[:40]!r} for {column}. Write a number from 0 to {MAX_AMOUNT:,}"
            )
        return amount

    def validate_nutrient_density(self, row: TableRow, amounts: NutrientAmounts, grams: float | None) -> None:
        """Raise an error for `row` if `amounts` are physically impossible in `grams` of food."""
        kcal = amounts["calories"] or 0
        macronutrient_grams = sum(amounts[nutrient] or 0 for nutrient in MACRONUTRIENTS)
        if grams and (kcal > grams * MAX_KCAL_PER_GRAM + 1 or macronutrient_grams > grams * 1.1 + 1):
            raise self.build_row_error(
                row, f"has more calories or nutrients than {grams:g} g of food can contain. Check its units"
            )

    def build_row_error(self, row: TableRow, problem: str) -> FoodcurateError:
        """Return an error that reports `problem` with the path and the line number of `row`."""
        return FoodcurateError(f"{self.path}, {row.position}, {problem}. Nothing was imported.")


def _normalise_header(column: str) -> str:
    """Return the nutrient and unit in `column`: "Total Fat (grams) per 100 g" becomes "fat g"."""
    words = [
        word
        for word in split_words(_PER_SERVING.sub("", PER_100_G.sub("", column)))
        if word not in ("total", "in", "content") and (word != "per" or column == word)
    ]
    return " ".join("g" if GRAMS_PER_UNIT.get(word) == 1 else word for word in words)


def _find_weight_unit(column: str) -> str:
    return next((word for word in _normalise_header(column).split() if word in GRAMS_PER_UNIT), "g")


def _is_kj_column(column: str) -> bool:
    return bool(re.search("kj|kilojoule", column))
