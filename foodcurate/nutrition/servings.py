"""Servings with their nutrients, and the portions that users request."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from foodcurate.core.classes import extract_match_tokens
from foodcurate.core.errors import FoodcurateError
from foodcurate.nutrition.amounts import (
    GRAMS_PER_UNIT,
    NUMBER_PATTERN,
    NUTRIENTS,
    NutrientAmounts,
    normalise_text,
    parse_number,
)

HUNDRED_GRAMS, ONE_SERVING = "100 g", "1 serving"
MAX_SERVING_COUNT = 1_000


@dataclass(frozen=True)
class Serving:
    """A named quantity of a food, with its nutrients. The field names are keys in nutrition.json."""

    name: str
    grams: float | None
    amounts: NutrientAmounts
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)  # Minimum and maximum over recipes.
    pages: tuple[str, ...] = ()  # The URL of each of those recipes.

    def scale_to_weight(self, name: str, grams: float) -> Serving:
        """Return a serving of the same food that is called `name` and weighs `grams`."""
        assert self.grams
        return Serving(name, grams, self._scale_amounts(grams / self.grams))

    def compute_nutrients(self, count: float) -> dict[str, Any]:
        """Return the rounded nutrients, their ranges and the weight of `count` of this serving."""
        amounts = self._scale_amounts(count)
        ranges = {
            nutrient: [round_nutrient(nutrient, bound * count) for bound in bounds]
            for nutrient, bounds in self.ranges.items()
        }
        return {
            **{nutrient: round_nutrient(nutrient, amounts.get(nutrient)) for nutrient in NUTRIENTS},
            "range": ranges or None,
            "serving": self.name,
            "count": round(count, 4),
            "grams": round(self.grams * count, 1) if self.grams else None,
        }

    def _scale_amounts(self, factor: float) -> NutrientAmounts:
        return {
            nutrient: None if amount is None else amount * factor for nutrient, amount in self.amounts.items()
        }


def round_nutrient(nutrient: str, amount: float | None) -> float | None:
    """Round `amount` for display: to an integer if `nutrient` is calories, and otherwise to one decimal."""
    return None if amount is None else round(amount, None if nutrient == "calories" else 1)


@dataclass(frozen=True)
class Portion:
    """A requested number of servings."""

    count: float = 1
    serving_name: str | None = None  # A whole or partial name. None selects the default serving.

    def __post_init__(self) -> None:
        if not (isinstance(self.count, int | float) and 0 < self.count <= MAX_SERVING_COUNT):
            raise FoodcurateError(
                f"portion must be more than 0 and at most {MAX_SERVING_COUNT:,} servings, got {self.count!r}."
            )

    @classmethod
    def parse(cls, value: str | float) -> Portion:
        """Return the portion that `value` describes, such as 2, "1/2", "150 g", "2 large" or "2 x 1 cup"."""
        if not isinstance(value, str):
            return cls(value)
        match = re.fullmatch(rf"({NUMBER_PATTERN})? ?(?:[x\u00d7*](?![^\W\d]))? ?(.*)", normalise_text(value))
        assert match
        raw_count, unit = match.groups()
        count = parse_number(raw_count, prefer_thousands=GRAMS_PER_UNIT.get(unit) == 1) if raw_count else 1
        if count is None or not (raw_count or unit[:1].isalpha()) or re.match(r"[-/.,]|e\d", unit):
            raise FoodcurateError(
                f"{value!r} is not a valid portion. Give servings (2, 0.5), a weight (150g), "
                'or a serving that `foodcurate nutrition DISH` lists ("2 large").'
            )
        if raw_count and unit in GRAMS_PER_UNIT:
            return cls(count * GRAMS_PER_UNIT[unit] / 100, HUNDRED_GRAMS)
        return cls(count, None if extract_match_tokens(unit) in ((), ("serving",), ("portion",)) else unit)

    def select_serving(self, servings: Sequence[Serving]) -> tuple[Serving, float] | None:
        """Return the one of `servings` that this portion names and its multiplier, or None.

        An exact name wins. A partial name must match exactly one serving.
        """
        if self.serving_name is None:
            return servings[0], self.count
        tokens = extract_match_tokens(normalise_text(self.serving_name))
        for serving in servings:
            if (
                serving.name == self.serving_name
                or extract_match_tokens(normalise_text(serving.name)) == tokens
            ):
                return serving, self.count
        partial_matches = []
        for serving in servings:
            # "3 pieces" is 1.5 times the serving "2 pieces".
            match = re.fullmatch(rf"({NUMBER_PATTERN}) ?(.+)", normalise_text(serving.name))
            if match and (units_per_serving := parse_number(match[1])):
                if extract_match_tokens(match[2]) == tokens:
                    return serving, self.count / units_per_serving
                if tokens and set(tokens) <= set(extract_match_tokens(re.split("[(,]", match[2])[0])):
                    partial_matches.append((serving, self.count / units_per_serving))
        return partial_matches[0] if len(partial_matches) == 1 else None
