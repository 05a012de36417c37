"""Built-in names of dishes and of non-food objects, used as zero-shot distractor classes."""

from pathlib import Path

from foodcurate.core.classes import normalise_name
from foodcurate.core.presets import load_presets


def load_dish_names() -> list[str]:
    """Return the names in dishes.txt and in every preset's class list, sorted."""
    preset_names = {normalise_name(name) for config in load_presets().values() for name in config.classes}
    return sorted(preset_names | set(_read_lines("dishes.txt")))


def load_non_food_names() -> list[str]:
    """Return noun phrases for subjects that are not food, such as "a dog"."""
    return _read_lines("not_food.txt")


def _read_lines(file_name: str) -> list[str]:
    return (Path(__file__).parent / file_name).read_text(encoding="utf-8").splitlines()
