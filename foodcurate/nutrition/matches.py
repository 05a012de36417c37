"""Listing and editing of the matches between classes and foods."""

from collections.abc import Sequence
from typing import Any

from foodcurate.core.classes import normalise_name
from foodcurate.core.errors import FoodcurateError
from foodcurate.nutrition.food_index import IndexedFood
from foodcurate.nutrition.lookup import AUTO_ID, NONE_ID, RECIPES_ID, ClassNutrition, NutritionLookup
from foodcurate.nutrition.store import edit_store
from foodcurate.storage.workspace import Workspace

MAX_CANDIDATES = 5


def list_class_matches(lookup: NutritionLookup, class_names: Sequence[str]) -> list[dict[str, Any]]:
    """Return the match, servings and alternative foods of each of `class_names`, or of every class."""
    resolved_names = [lookup.resolve_class_name(raw_name) for raw_name in class_names]
    return [_build_class_row(lookup, class_name) for class_name in resolved_names or lookup.classes.names]


def search_foods(lookup: NutritionLookup, query: str, limit: int) -> list[dict[str, Any]]:
    """Return up to `limit` imported foods that match `query`, the best first."""
    if not lookup.store.tables:
        raise FoodcurateError("No table is imported yet. Run `foodcurate nutrition --import FILE`.")
    return [_build_food_row(entry) for entry in lookup.food_index.search_foods(query, limit)]


def save_matches(workspace: Workspace, requested_matches: Sequence[tuple[str, str]]) -> list[str]:
    """Save the (class, food) pairs in `requested_matches` atomically, and return their class names."""
    with edit_store(workspace) as store:
        lookup = NutritionLookup(workspace)
        food_ids = {
            lookup.resolve_class_name(raw_class): _resolve_food_id(lookup, raw_food.strip())
            for raw_class, raw_food in requested_matches
        }
        matches = lookup.chosen_food_ids | {
            lookup.class_ids[name]: food_id for name, food_id in food_ids.items()
        }
        store.class_matches = {
            class_id: food_id for class_id, food_id in matches.items() if food_id != AUTO_ID
        }
        store.matches = {}
    return list(food_ids)


def _resolve_food_id(lookup: NutritionLookup, raw_food: str) -> str:
    """Return the id for `raw_food`, which is an id, a food's full name, "recipes", "none" or "auto"."""
    name_key = normalise_name(raw_food)
    if name_key in (RECIPES_ID, NONE_ID, AUTO_ID):
        return name_key
    if lookup.store.find_food(raw_food):
        return raw_food
    matching_ids = [
        food_id
        for table in lookup.store.tables.values()
        for food_id, food in table.foods.items()
        if food.stated and normalise_name(food.name) == name_key
    ]
    if len(matching_ids) == 1:
        return matching_ids[0]
    if matching_ids:
        raise FoodcurateError(
            f"Several foods are named {raw_food!r}. Give one of their ids: {'; '.join(matching_ids)}."
        )
    similar_foods = "; ".join(
        f"{entry.food.name} ({entry.id})"
        for entry in lookup.food_index.search_foods(raw_food, MAX_CANDIDATES)
    )
    remedy = (
        f"The nearest are: {similar_foods}."
        if similar_foods
        else f"Import a table with it, or give {RECIPES_ID}, {NONE_ID} or {AUTO_ID}."
    )
    raise FoodcurateError(f"No imported food has the name or id {raw_food!r}. {remedy}")


def _build_class_row(lookup: NutritionLookup, class_name: str) -> dict[str, Any]:
    nutrition = lookup.get_class_nutrition(class_name)
    spellings = lookup.classes.get_spellings(class_name)
    # One more than is shown, because the current match may be among them.
    candidates = list(
        map(_build_food_row, lookup.food_index.find_similar_foods(spellings, MAX_CANDIDATES + 1))
    )
    if class_name in lookup.recipe_servings:
        servings = lookup.recipe_servings[class_name]
        candidates.insert(
            0, _build_candidate_row(ClassNutrition(class_name, None, RECIPES_ID, servings=servings))
        )
    return {
        "dish": class_name,
        "match": nutrition.match_type,
        "food_id": nutrition.food_id,
        "food": nutrition.food_name,
        "nutrition": nutrition.get_nutrients(),
        "servings": [nutrition.get_serving_nutrients(serving) for serving in nutrition.servings],
        "note": nutrition.missing_reason,
        "candidates": [row for row in candidates if row["food_id"] != nutrition.food_id][:MAX_CANDIDATES],
    }


def _build_food_row(entry: IndexedFood) -> dict[str, Any]:
    return _build_candidate_row(
        ClassNutrition("", None, entry.id, entry.food.name, entry.source, entry.food.list_servings())
    )


def _build_candidate_row(nutrition: ClassNutrition) -> dict[str, Any]:
    return {
        "food_id": nutrition.food_id,
        "food": nutrition.food_name or "Crawled recipes",
        "nutrition": nutrition.get_nutrients(),
    }
