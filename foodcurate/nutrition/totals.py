"""Nutrient totals over the items of a meal or a day."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from foodcurate.core.classes import RESERVED_LABELS
from foodcurate.core.errors import FoodcurateError
from foodcurate.nutrition.amounts import NUTRIENTS
from foodcurate.nutrition.lookup import NutritionLookup
from foodcurate.nutrition.servings import Portion, round_nutrient

type MealItem = Mapping[str, Any] | Sequence[Any]  # A row of `predict`, or (class, serving, count).


def compute_total(lookup: NutritionLookup, items: Iterable[MealItem]) -> dict[str, Any]:
    """Return the sum of the rounded nutrients of `items`, without the items that have no nutrition data.

    A nutrient's total is None if any counted item lacks it.
    """
    item_nutrients = [
        item["nutrition"] if isinstance(item, Mapping) else _get_item_nutrients(lookup, *item)
        for item in items
    ]
    counted_items = [nutrients for nutrients in item_nutrients if nutrients]
    amounts_by_nutrient = {nutrient: [item[nutrient] for item in counted_items] for nutrient in NUTRIENTS}
    return {
        **{
            nutrient: round_nutrient(nutrient, sum(amounts)) if amounts and None not in amounts else None
            for nutrient, amounts in amounts_by_nutrient.items()
        },
        "counted": len(counted_items),
        "left_out": len(item_nutrients) - len(counted_items),
        "items": item_nutrients,
    }


def _get_item_nutrients(
    lookup: NutritionLookup, raw_name: str | None, serving_name: str | None = None, count: float = 1
) -> dict[str, Any] | None:
    portion = Portion(count, serving_name or None)
    if raw_name is None or lookup.classes.find_label(raw_name) in RESERVED_LABELS:
        return None
    nutrition = lookup.get_class_nutrition(lookup.resolve_class_name(raw_name))
    nutrients = nutrition.get_nutrients(portion)
    if nutrition.servings and not nutrients:
        raise FoodcurateError(nutrition.describe_missing_data(portion))
    return nutrients
