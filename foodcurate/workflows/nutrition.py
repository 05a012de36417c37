"""Nutrition queries and food matches for a project's classes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from foodcurate.nutrition import matches
from foodcurate.nutrition.lookup import NutritionLookup
from foodcurate.nutrition.totals import MealItem, compute_total
from foodcurate.storage.workspace import Workspace


def list_class_nutrition(workspace: Workspace, class_names: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Return the matched food, nutrients and servings of each of `class_names`, or of every class."""
    return matches.list_class_matches(NutritionLookup(workspace), class_names)


def compute_nutrition_total(workspace: Workspace, items: Iterable[MealItem]) -> dict[str, Any]:
    """Return the summed nutrients of `items`: prediction rows, or (class name, serving, count) tuples."""
    return compute_total(NutritionLookup(workspace), items)


def search_foods(workspace: Workspace, query: str, limit: int = 20) -> list[dict[str, Any]]:
    """Return up to `limit` imported foods whose names are closest to `query`."""
    return matches.search_foods(NutritionLookup(workspace), query, limit)


def match_foods(workspace: Workspace, foods_by_class: Mapping[str, str | int]) -> list[dict[str, Any]]:
    """Save every match in `foods_by_class` or none, and return the updated rows of those classes."""
    requested_matches = [(class_name, str(food)) for class_name, food in foods_by_class.items()]
    class_names = matches.save_matches(workspace, requested_matches)
    return list_class_nutrition(workspace, class_names) if class_names else []
