"""The `Project` methods that import, match and sum nutrition data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foodcurate.api.base import ProjectBase, resolve_path, validate_result_count

if TYPE_CHECKING:
    from foodcurate.nutrition.importing import ImportedTable
    from foodcurate.nutrition.totals import MealItem


class NutritionMixin(ProjectBase):
    """Nutrition tables, and the match from each class to a food."""

    def nutrition(self, *dishes: str) -> list[dict[str, Any]]:
        """Return the matched food, nutrients and servings of each class in `dishes`, or of every class."""
        from foodcurate.workflows.nutrition import list_class_nutrition

        return list_class_nutrition(self.workspace, dishes)

    def nutrition_total(self, items: Iterable[MealItem]) -> dict[str, Any]:
        """Return the summed nutrients of `items`: rows of `predict`, or (class name, serving, count) tuples.

        A serving of None is the default serving.
        """
        from foodcurate.workflows.nutrition import compute_nutrition_total

        return compute_nutrition_total(self.workspace, items)

    def import_nutrition(self, *paths: str | Path, per: str | None = None) -> list[ImportedTable]:
        """Import the FNDDS workbooks or custom tables at `paths`, and return each table's food count.

        `per` is the serving of a table that names none.
        """
        from foodcurate.nutrition.importing import import_tables

        return import_tables(self.workspace, [resolve_path(path) for path in paths], per)

    def remove_nutrition(self, source: str) -> None:
        """Remove the imported table `source`. Matches to its foods apply again if it is re-imported."""
        from foodcurate.nutrition.importing import remove_table

        remove_table(self.workspace, source)

    def search_foods(self, query: str, n: int = 20) -> list[dict[str, Any]]:
        """Return up to `n` imported foods whose names are closest to `query`."""
        from foodcurate.workflows.nutrition import search_foods

        validate_result_count(n)
        return search_foods(self.workspace, query, n)

    def match_foods(self, matches: Mapping[str, str | int]) -> list[dict[str, Any]]:
        """Save `matches`, and return the updated `nutrition` rows of their classes.

        `matches` maps a class name to a food's id or full name, or to "recipes", "none" or "auto".
        """
        from foodcurate.workflows.nutrition import match_foods

        return match_foods(self.workspace, matches)
