"""Formats nutrients and predictions as text, for the CLI and the app."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from foodcurate.core.formatting import format_count

if TYPE_CHECKING:
    from foodcurate.nutrition.importing import ImportedTable

type Nutrients = Mapping[str, Any]

PORTION_NOTE = "The portion is your choice: it is not measured from the photo."
_MACRONUTRIENT_NAMES = {"protein_g": "protein", "fat_g": "fat", "carbohydrate_g": "carbohydrate"}


def format_nutrient(nutrients: Nutrients, nutrient_key: str) -> str | None:
    """Return the value of `nutrient_key` in `nutrients`, as "250 kcal (200 to 300)", or None if unknown."""
    if nutrients[nutrient_key] is None:
        return None
    minimum, maximum = (nutrients.get("range") or {}).get(nutrient_key, (0, 0))
    range_text = f" ({_format_number(minimum)} to {_format_number(maximum)})" if minimum != maximum else ""
    unit = "g" if nutrient_key in _MACRONUTRIENT_NAMES else "kcal"
    return f"{_format_number(nutrients[nutrient_key])} {unit}{range_text}"


def format_nutrients(nutrients: Nutrients) -> str:
    """Return the calories and macronutrients of `nutrients`, separated by commas."""
    macronutrients = (
        f"{name} {format_nutrient(nutrients, key) or 'unknown'}" for key, name in _MACRONUTRIENT_NAMES.items()
    )
    return ", ".join([format_nutrient(nutrients, "calories") or "calories unknown", *macronutrients])


def format_portion(nutrients: Nutrients) -> str:
    """Return the portion that `nutrients` applies to, as "2 x 1 medium (160 g)"."""
    serving_name, serving_count, grams = nutrients["serving"], nutrients["count"], nutrients["grams"]
    weight_text = f"{_format_number(grams)} g" if grams else ""
    if serving_name.removesuffix(" g").isdecimal() and weight_text:
        return weight_text
    serving_text = serving_name if serving_count == 1 else f"{serving_count:.3g} \u00d7 {serving_name}"
    if weight_text and weight_text.replace(" ", "") not in serving_text.replace(" ", ""):
        return f"{serving_text} ({weight_text})"
    return str(serving_text)


def format_nutrition_source(nutrients: Nutrients) -> str:
    """Return the source of `nutrients`, followed by the name of the food if it has one."""
    return f"{nutrients['source']}: {nutrients['food']}" if nutrients["food"] else str(nutrients["source"])


def format_nutrition_total(total: Nutrients) -> str:
    """Return the summed nutrients of `total`, with how many photos it includes and omits."""
    if not total["counted"]:
        return "There is no total, since no photo has figures."
    summary = f"Total of {format_count(total['counted'], 'photo')}: {format_nutrients(total)}."
    if total["left_out"]:
        summary += f" Left out: {format_count(total['left_out'], 'photo')} with no figures."
    return summary


def format_prediction(row: Mapping[str, Any]) -> str:
    """Return the top classes and the nutrition of one prediction `row`, in a few lines."""
    if row["verdict"] != "dish":
        lines = [f"{row['path']}: {row['note']}"]
        if row["top"] and row["verdict"] != "not_food":
            lines.append(f"Nearest: {', '.join(candidate['label'] for candidate in row['top'])}")
        return "\n  ".join(lines)
    top_class, *other_classes = (
        f"{candidate['label']} {candidate['confidence']:.0%}" for candidate in row["top"]
    )
    lines = [f"{row['path']}: {top_class}" + (f" (then {', '.join(other_classes)})" if other_classes else "")]
    if nutrients := row["nutrition"]:
        lines.append(format_nutrients(nutrients))
        lines.append(f"For {format_portion(nutrients)}. Source: {format_nutrition_source(nutrients)}")
    if row["note"]:
        lines.append(row["note"])
    return "\n  ".join(lines)


def format_nutrition_import_summary(tables: Sequence[ImportedTable]) -> str:
    """Return a line for each of `tables`, with its food count and any workbook that it still needs."""
    return "\n".join(
        f"{table.source} has figures for {format_count(table.foods, 'food')}."
        + (f' Import its "{table.lacks}" workbook too.' if table.lacks else "")
        for table in tables
    )


def _format_number(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")
