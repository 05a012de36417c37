"""Nutrients from crawled recipes: the median and the range over the recipes of each class."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from foodcurate.core.classes import ClassList, extract_match_tokens
from foodcurate.nutrition.amounts import (
    MACRONUTRIENTS,
    MAX_KCAL_PER_GRAM,
    NUTRIENTS,
    PER_100_G,
    NutrientAmounts,
    parse_kcal,
    parse_nutrient_grams,
    parse_serving_grams,
)
from foodcurate.nutrition.recipe_titles import infer_recipe_class
from foodcurate.nutrition.servings import HUNDRED_GRAMS, ONE_SERVING, Serving
from foodcurate.storage.recipes import CrawledRecipe

_SCHEMA_PROPERTIES = {
    "calories": ("calories",),
    "protein_g": ("proteinContent", "protein"),
    "fat_g": ("fatContent", "fat"),
    "carbohydrate_g": ("carbohydrateContent", "carbs"),
}
_KCAL_PER_GRAM = {"protein_g": 4, "fat_g": 9, "carbohydrate_g": 4}
# A lower value is a placeholder, and a higher one is for the whole recipe instead of one serving.
MIN_KCAL, MAX_KCAL = 5, 2_000
# The stated energy divided by that of the macronutrients. Kilojoules mislabelled as kcal give 4.2.
MIN_ENERGY_RATIO, MAX_ENERGY_RATIO = 0.4, 3.5
_WHOLE_RECIPE = re.compile(r"^\W*(per |1 )?((whole|entire|full|total) )?(recipe|batch)\W*$", re.IGNORECASE)


def aggregate_recipe_servings(
    recipes: Sequence[CrawledRecipe], classes: ClassList
) -> dict[str, list[Serving]]:
    """Return, for each of `classes`, the median nutrients per serving and per 100 g that `recipes` state."""
    servings_by_class: dict[str, dict[object, list[Serving]]] = defaultdict(dict)
    for recipe in recipes:
        class_name = infer_recipe_class(recipe, classes)
        if class_name and (servings := parse_nutrition_information(recipe.nutrition, recipe.page)):
            # Print views, tracking links and reposts duplicate a recipe under other URLs.
            recipe_key = (extract_match_tokens(recipe.title), *servings[0].amounts.values())
            servings_by_class[class_name].setdefault(recipe_key, servings)
    median_servings = {}
    for class_name, servings_by_recipe in servings_by_class.items():
        class_servings = [serving for servings in servings_by_recipe.values() for serving in servings]
        median_servings[class_name] = [
            _compute_median_serving(servings)
            for serving_name in (ONE_SERVING, HUNDRED_GRAMS)
            if (servings := [serving for serving in class_servings if serving.name == serving_name])
        ]
    return median_servings


def parse_nutrition_information(properties: Mapping[str, Any], page_url: str) -> list[Serving]:
    """Return one serving and 100 g, as far as the schema.org NutritionInformation `properties` state them.

    The result is empty if the values are implausible for a serving. Each serving cites `page_url`.
    """
    raw_values = {
        nutrient: next((str(properties[name]) for name in names if name in properties), "")
        for nutrient, names in _SCHEMA_PROPERTIES.items()
    }
    amounts: NutrientAmounts = {
        nutrient: parse_kcal(raw_value) if nutrient == "calories" else parse_nutrient_grams(raw_value)
        for nutrient, raw_value in raw_values.items()
    }
    if not any(amounts[nutrient] for nutrient in MACRONUTRIENTS):
        amounts |= dict.fromkeys(MACRONUTRIENTS)  # All zeros are the defaults of an empty form.
    serving_size, kcal = str(properties.get("servingSize", "")), amounts["calories"]
    if kcal is None or not _is_plausible_energy(kcal, amounts) or _WHOLE_RECIPE.match(serving_size):
        return []
    # "1 bowl (100 g)" is a serving that weighs 100 g, not a value per 100 g.
    is_per_100_g = PER_100_G.search(raw_values["calories"]) or (
        PER_100_G.search(serving_size) and not re.search(r"\d", PER_100_G.sub("", serving_size))
    )
    grams = 100 if is_per_100_g else parse_serving_grams(serving_size)
    servings = [] if is_per_100_g else [Serving(ONE_SERVING, None, amounts, pages=(page_url,))]
    if grams and kcal <= grams * MAX_KCAL_PER_GRAM:  # One recipe plugin writes "1 g" for one serving.
        amounts_per_100_g = Serving(serving_size, grams, amounts).scale_to_weight(HUNDRED_GRAMS, 100).amounts
        servings.append(Serving(HUNDRED_GRAMS, 100, amounts_per_100_g, pages=(page_url,)))
    return servings


def _is_plausible_energy(kcal: float, amounts: NutrientAmounts) -> bool:
    implied_kcal = sum((amounts[nutrient] or 0) * factor for nutrient, factor in _KCAL_PER_GRAM.items())
    has_all_nutrients = None not in amounts.values()
    return max(MIN_KCAL, MIN_ENERGY_RATIO * implied_kcal) <= kcal <= MAX_KCAL and not (
        has_all_nutrients and kcal > MAX_ENERGY_RATIO * implied_kcal
    )


def _compute_median_serving(servings: Sequence[Serving]) -> Serving:
    samples = {
        nutrient: [amount for serving in servings if (amount := serving.amounts[nutrient]) is not None]
        for nutrient in NUTRIENTS
    }
    return Serving(
        servings[0].name,
        servings[0].grams,
        {nutrient: median(amounts) if amounts else None for nutrient, amounts in samples.items()},
        {nutrient: (min(amounts), max(amounts)) for nutrient, amounts in samples.items() if amounts},
        tuple(page_url for serving in servings for page_url in serving.pages),
    )
