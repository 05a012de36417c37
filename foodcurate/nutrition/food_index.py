"""An inverted index of the imported foods, for exact name matching and ranked search."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from foodcurate.core.classes import ClassList
from foodcurate.nutrition.food_names import (
    CATEGORY_DROPPED,
    FoodName,
    Terms,
    extract_terms,
    has_accents,
    has_same_accents,
)
from foodcurate.nutrition.store import Food, NutritionStore

MAX_QUERY_LENGTH = 200
_STOP_WORDS = {"and", "with", "or", "of", "the", "on", "in"}


@dataclass(frozen=True)
class IndexedFood:
    """A food with its parsed name and the table that it came from."""

    id: str
    source: str
    food: Food
    name: FoodName
    is_fndds: bool
    table_age: int  # 0 for the most recently imported table.

    @property
    def precedence(self) -> tuple[bool, int]:
        """A sort key that puts a user's table before FNDDS, and a newer table before an older one."""
        return self.is_fndds, self.table_age


type _RankedFood = tuple[tuple[float, ...], IndexedFood]  # A lower sort key is a better match.


class FoodIndex:
    """The foods in `store` that have nutrients, indexed by name variant and by term."""

    def __init__(self, store: NutritionStore) -> None:
        self._foods_by_variant: dict[str, list[tuple[int, IndexedFood]]] = defaultdict(list)
        self._foods_by_term: dict[str, list[IndexedFood]] = defaultdict(list)
        for table_age, table in enumerate(reversed(store.tables.values())):
            for food_id, food in table.foods.items():
                if not food.stated:
                    continue
                name = FoodName.parse(food.name)
                entry = IndexedFood(food_id, table.source, food, name, not table.is_own, table_age)
                food_code = "" if table.is_own else food_id
                for term in {*extract_terms(f"{food.name} {food.also} {food_code}"), *name.segments[0]}:
                    self._foods_by_term[term].append(entry)
                for distance, variant in name.generate_variants():
                    self._foods_by_variant["".join(variant)].append((distance, entry))

    def find_exact_match(self, class_name: str, classes: ClassList) -> IndexedFood | None:
        """Return the best food with the name or an alias of `class_name`, or None for no food or a tie.

        Accents must agree, unless one of the two names has none and only one of `classes` fits.
        """
        ranked_foods = []
        for spelling_index, spelling in enumerate(classes.get_spellings(class_name)):
            for distance, entry in self._find_by_name(extract_terms(spelling)):
                is_inexact = not has_same_accents(spelling, entry.food.name)
                if is_inexact and (
                    (has_accents(spelling) and has_accents(entry.food.name))
                    or classes.is_ambiguous_without_accents(spelling)
                ):
                    continue
                rank = (entry.precedence, spelling_index, is_inexact, distance, entry.name.specificity)
                ranked_foods.append((rank, entry))
        best_rank = min((rank for rank, _ in ranked_foods), default=None)
        best_foods = {entry.id: entry for rank, entry in ranked_foods if rank == best_rank}
        return next(iter(best_foods.values())) if len(best_foods) == 1 else None

    def find_similar_foods(self, spellings: Sequence[str], limit: int) -> list[IndexedFood]:
        """Return up to `limit` foods with half the terms of the first of `spellings`, or all of another's."""
        ranked_foods = [
            ranked_food
            for spelling_index, terms in enumerate(map(extract_terms, spellings))
            for ranked_food in self._rank_foods(terms, 1 if spelling_index else 0.5, match_prefixes=False)
        ]
        return _select_top_foods(ranked_foods, limit)

    def search_foods(self, query: str, limit: int) -> list[IndexedFood]:
        """Return up to `limit` foods with any term of `query`. An unindexed term matches as a prefix."""
        query_terms = extract_terms(query[:MAX_QUERY_LENGTH])
        return _select_top_foods(self._rank_foods(query_terms, 0, match_prefixes=True), limit)

    def _find_by_name(self, terms: Terms) -> list[tuple[int, IndexedFood]]:
        return [
            (distance, entry)
            for distance, entry in (self._foods_by_variant.get("".join(terms), ()) if terms else ())
            if distance < CATEGORY_DROPPED or self._is_category_implied(terms, entry)
        ]

    def _is_category_implied(self, terms: Terms, entry: IndexedFood) -> bool:
        """Return whether `terms` identify `entry` without its category.

        Naan is "Bread, naan". Garlic is not "Bread, garlic", because it occurs in other categories too.
        Only FNDDS is complete enough for absence from the other categories to be evidence.
        """
        category = entry.name.segments[0]
        return entry.is_fndds and (
            (category == ("fish",) and len(entry.name.segments) > 2)
            or all(
                other_entry.name.segments[0] == category
                for other_entry in self._foods_by_term.get(terms[-1], ())
                if other_entry.source == entry.source and _has_leading_terms(other_entry.name, terms)
            )
        )

    def _rank_foods(
        self, query_terms: Terms, min_term_fraction: float, *, match_prefixes: bool
    ) -> list[_RankedFood]:
        """Rank the foods that are named by `query_terms`, or contain `min_term_fraction` of them."""
        search_terms = [term for term in dict.fromkeys(query_terms) if term not in _STOP_WORDS]
        exact_matches = {entry.id: entry for _, entry in self._find_by_name(query_terms)}
        candidates, inverse_frequencies = dict(exact_matches), defaultdict[str, list[float]](list)
        for search_term in search_terms:
            index_terms = [search_term]
            if match_prefixes and len(search_term) > 2 and search_term not in self._foods_by_term:
                index_terms = [term for term in self._foods_by_term if term.startswith(search_term)]
            hits = {entry.id: entry for term in index_terms for entry in self._foods_by_term.get(term, ())}
            candidates |= hits
            for food_id in hits:
                inverse_frequencies[food_id].append(1 / len(hits))
        ranked_foods: list[_RankedFood] = []
        for food_id, entry in candidates.items():
            is_exact_match = food_id in exact_matches
            term_fraction = 1 if is_exact_match else len(inverse_frequencies[food_id]) / len(search_terms)
            if term_fraction >= min_term_fraction:
                sort_key = (
                    not is_exact_match,
                    -term_fraction,
                    -sum(inverse_frequencies[food_id]),
                    not set(entry.name.segments[0]) <= set(query_terms),
                    *entry.precedence,
                    sum(map(len, entry.name.segments)),
                    entry.name.specificity,
                )
                ranked_foods.append((sort_key, entry))
        return ranked_foods


@lru_cache(maxsize=2)
def get_food_index(store: NutritionStore) -> FoodIndex:
    """Return the cached index of `store`."""
    return FoodIndex(store)


def _has_leading_terms(name: FoodName, terms: Terms) -> bool:
    """Return whether `terms` are one of the first two segments of `name`, or a prefix of the first."""
    return terms in name.segments[:2] or name.segments[0][: len(terms)] == terms


def _select_top_foods(ranked_foods: list[_RankedFood], limit: int) -> list[IndexedFood]:
    unique_foods = {entry.id: entry for _, entry in sorted(ranked_foods, key=lambda pair: pair[0])}
    return list(unique_foods.values())[:limit]
