"""`nutrition.json`: the imported tables and the user's matches. The dataclass fields are its keys."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import write_atomic
from foodcurate.nutrition.servings import HUNDRED_GRAMS, Serving
from foodcurate.storage.workspace import Workspace

NUTRITION_FILE_NAME = "nutrition.json"


@dataclass
class Food:
    """One food of an imported table."""

    name: str
    stated: list[Serving] = field(default_factory=list)  # The servings whose nutrients the table states.
    portions: dict[str, float] = field(default_factory=dict)  # Grams by serving name, the default first.
    also: str = ""  # Additional search terms.

    def list_servings(self) -> list[Serving]:
        """Return the stated servings and those that can be derived by weight, the default first."""
        reference_serving = next((serving for serving in self.stated if serving.grams), None)
        if not reference_serving:
            return self.stated
        derived_servings = [
            reference_serving.scale_to_weight(name, grams) for name, grams in self.portions.items()
        ]
        servings_by_name: dict[str, Serving] = {}
        for serving in (
            *derived_servings,
            *self.stated,
            reference_serving.scale_to_weight(HUNDRED_GRAMS, 100),
        ):
            servings_by_name.setdefault(serving.name, serving)
        return list(servings_by_name.values())


@dataclass
class FoodTable:
    """An imported nutrition table."""

    source: str  # The name that results cite.
    is_own: bool  # True for a user's table, False for FNDDS.
    foods: dict[str, Food] = field(default_factory=dict)  # By id, which is unique across tables.


@dataclass(eq=False)  # Hashed by identity, so that a search index can be cached for it.
class NutritionStore:
    """The contents of nutrition.json."""

    format: Literal[1] = 1
    matches: dict[str, str] = field(default_factory=dict)  # Food id by class name, as format 1 stored them.
    tables: dict[str, FoodTable] = field(default_factory=dict)  # By name, oldest first.
    class_matches: dict[int, str] = field(default_factory=dict)  # Food id by class id.

    def find_food(self, food_id: str) -> tuple[str, Food] | None:
        """Return the source and the food with `food_id`, or None if no table has its nutrients."""
        for table in self.tables.values():
            if (food := table.foods.get(food_id)) and food.stated:
                return table.source, food
        return None


_ADAPTER = TypeAdapter(NutritionStore)


def load_store(workspace: Workspace) -> NutritionStore:
    """Return the store of `workspace`. It is cached and shared, so modify it only in `edit_store`."""
    path = workspace.project_directory / NUTRITION_FILE_NAME
    return _parse_store_cached(path, _read_store_bytes(path))


@contextmanager
def edit_store(workspace: Workspace) -> Iterator[NutritionStore]:
    """Yield a mutable copy of the store of `workspace` under a lock, and save it if the block succeeds."""
    path = workspace.project_directory / NUTRITION_FILE_NAME
    with workspace.acquire_lock("nutrition edit", quiet=True):
        store = _parse_store(path, _read_store_bytes(path))
        yield store
        write_atomic(path, _ADAPTER.dump_json(store))


def _read_store_bytes(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b"{}"


def _parse_store(path: Path, data: bytes) -> NutritionStore:
    try:
        return _ADAPTER.validate_json(data)
    except ValidationError as error:
        raise FoodcurateError(
            f"{path} is damaged, or from a newer foodcurate ({error.errors()[0]['msg']}). "
            "Restore it from a backup, or delete it and import the tables again."
        ) from error


_parse_store_cached = lru_cache(maxsize=2)(_parse_store)
