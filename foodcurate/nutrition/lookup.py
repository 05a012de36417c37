"""Resolution of each class's nutrition: the user's match, else a food with its name, else its recipes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from foodcurate.core.classes import MAX_CLASSES, ClassList, normalise_name
from foodcurate.core.errors import FoodcurateError
from foodcurate.nutrition.food_index import get_food_index
from foodcurate.nutrition.food_names import extract_terms
from foodcurate.nutrition.recipes import aggregate_recipe_servings
from foodcurate.nutrition.servings import HUNDRED_GRAMS, Portion, Serving
from foodcurate.nutrition.store import Food, load_store
from foodcurate.storage import class_registry
from foodcurate.storage.recipes import load_recipes_with_nutrition
from foodcurate.storage.workspace import Workspace

RECIPES_ID, NONE_ID, AUTO_ID = "recipes", "none", "auto"  # Keywords that are accepted in place of a food id.
CHOSEN, PROPOSED = "chosen", "proposed"


@dataclass(frozen=True)
class ClassNutrition:
    """The servings of one class, with their provenance."""

    class_name: str
    match_type: str | None = None  # CHOSEN or PROPOSED.
    food_id: str | None = None  # An imported food's id, RECIPES_ID or NONE_ID.
    food_name: str | None = None
    table_source: str | None = None
    servings: list[Serving] = field(default_factory=list)  # The default first.
    missing_reason: str | None = None  # Why `servings` is empty.

    def get_nutrients(self, portion: Portion | None = None) -> dict[str, Any] | None:
        """Return the nutrients of `portion` (by default one serving), or None if no serving matches it."""
        selection = (portion or Portion()).select_serving(self.servings) if self.servings else None
        return self.get_serving_nutrients(*selection) if selection else None

    def get_serving_nutrients(self, serving: Serving, count: float = 1) -> dict[str, Any]:
        """Return the nutrients of `count` times `serving`, with their provenance."""
        page_urls = list(serving.pages)
        source = self.table_source or (
            f"median of {len(page_urls)} crawled recipes" if len(page_urls) > 1 else "1 crawled recipe"
        )
        return serving.compute_nutrients(count) | {
            "source": source,
            "food": self.food_name,
            "match": self.match_type,
            "recipes": page_urls,
        }

    def describe_missing_data(self, portion: Portion) -> str:
        """Return the reason why `get_nutrients` returns None for `portion`."""
        if self.missing_reason:
            return self.missing_reason
        serving_names = "; ".join(serving.name for serving in self.servings)
        if portion.serving_name == HUNDRED_GRAMS:
            return (
                f"The weight of a serving of {self.class_name} is not known. Count servings: {serving_names}."
            )
        return (
            f"{portion.serving_name!r} does not name one serving of {self.class_name}. "
            f"Choose from: {serving_names}."
        )


class NutritionLookup:
    """A snapshot of the classes and the nutrition store of `workspace`, for queries by class."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.store = load_store(workspace)
        self.food_index = get_food_index(self.store)
        with workspace.read() as catalog:
            self.classes = workspace.load_config().class_list
            records = class_registry.load_class_records(catalog)
            format_1_ids = class_registry.resolve_format_1_names(catalog, self.store.matches)
        self.class_ids = {record.name: record.id for record in records if record.is_listed}
        self.chosen_food_ids = self._resolve_format_1_matches(format_1_ids) | self.store.class_matches
        merged_names = [record.name for record in records if record.merged_into]
        self.dishes = _separate_merged_classes(self.classes, merged_names)

    @cached_property
    def recipe_servings(self) -> dict[str, list[Serving]]:
        """The median servings of each class that has crawled recipes with nutrition data."""
        with self._workspace.read() as catalog:
            recipes = load_recipes_with_nutrition(catalog)
        return aggregate_recipe_servings(recipes, self.dishes)

    def resolve_class_name(self, raw_name: str) -> str:
        """Return the class that `raw_name` names. Raise `FoodcurateError` if there is none."""
        class_name = self.classes.find_label(raw_name)
        if class_name is None or class_name not in self.classes.names:
            description = self.classes.describe_unknown_names([raw_name])
            raise FoodcurateError(f"This project has no class {description}.")
        return class_name

    def get_class_nutrition(self, class_name: str) -> ClassNutrition:
        """Return the servings of `class_name` from the source with the highest priority."""
        chosen_id = self.chosen_food_ids.get(self.class_ids.get(class_name, 0))
        if chosen_id:
            match_type, food_id = CHOSEN, chosen_id
        else:
            exact_match = self.food_index.find_exact_match(class_name, self.dishes)
            match_type, food_id = PROPOSED, exact_match.id if exact_match else RECIPES_ID
        if food_id == NONE_ID:
            reason = f"{class_name} is set to have no figures."
        elif source_and_food := self.store.find_food(food_id):
            source, food = source_and_food
            servings = _order_servings_for_class(class_name, food)
            return ClassNutrition(class_name, match_type, food_id, food.name, source, servings)
        elif food_id != RECIPES_ID:
            reason = f"{class_name} is matched to {food_id!r}, which no table has now."
        elif class_name in self.recipe_servings:
            return ClassNutrition(class_name, match_type, food_id, servings=self.recipe_servings[class_name])
        elif chosen_id:
            reason = f"No crawled recipe of {class_name} states its nutrition."
        else:
            reason = f"No crawled recipe or imported food gives figures for {class_name}."
            return ClassNutrition(class_name, missing_reason=reason)
        return ClassNutrition(class_name, match_type, food_id, missing_reason=reason)

    def _resolve_format_1_matches(self, ids_by_name: dict[str, int]) -> dict[int, str]:
        """Return `store.matches` by class id. A match under a class's name outranks one under its alias."""
        matches = sorted(self.store.matches.items(), key=lambda match: match[0] in self.classes.aliases)
        return {
            class_id: food_id
            for name, food_id in matches
            if (class_id := ids_by_name.get(name) or self.class_ids.get(self.classes.find_label(name) or ""))
        }


def get_nutrients_by_class(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """Return the nutrients of the default serving of each class in `workspace` that has one, in order."""
    lookup = NutritionLookup(workspace)
    return {
        class_name: nutrients
        for class_name in lookup.classes.names
        if (nutrients := lookup.get_class_nutrition(class_name).get_nutrients())
    }


def _separate_merged_classes(classes: ClassList, merged_names: list[str]) -> ClassList:
    """Return the leaves of `classes`, and `merged_names` as classes again, so each has its own figures."""
    class_keys = set(map(normalise_name, classes.names))
    names_by_key = {key: name for name in merged_names if (key := normalise_name(name)) not in class_keys}
    if not names_by_key:
        return classes
    aliases_by_name = {
        name: [alias for alias in aliases if normalise_name(alias) not in names_by_key]
        for name, aliases in classes.aliases.items()
    }
    separate_names = list(names_by_key.values())[: MAX_CLASSES - len(class_keys)]
    return ClassList({**aliases_by_name, **dict.fromkeys(separate_names, ())})


def _order_servings_for_class(class_name: str, food: Food) -> list[Serving]:
    """Return the servings of `food`. If it combines two foods, one that names `class_name` comes first.

    The default serving of "Cake or cupcake" is a slice, which is wrong for the class cupcake.
    """
    servings, class_term = food.list_servings(), "".join(extract_terms(class_name))
    class_serving = next((serving for serving in servings if class_term in extract_terms(serving.name)), None)
    if " or " not in food.name or not class_serving:
        return servings
    return [class_serving, *(serving for serving in servings if serving is not class_serving)]
