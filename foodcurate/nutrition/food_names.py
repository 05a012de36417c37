"""Parsing of inverted table names, such as "Pie, apple" or "Bread, naan", into common food names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from foodcurate.core.classes import extract_accented_tokens, extract_match_tokens, strip_accents

type Terms = tuple[str, ...]

# The distance of a name variant from the name in the table.
VERBATIM, REORDERED, CATEGORY_DROPPED = range(3)

_CANONICAL_SPELLINGS = {
    "doughnut": "donut", "omelette": "omelet", "yoghurt": "yogurt", "chilli": "chili", "chappatti": "chapati",
    "veg": "vegetable",
}  # fmt: skip
# Qualifiers that do not change which food is meant, the most general first. NFS: not further specified.
_NEUTRAL_QUALIFIERS = ("nfs", "ns as to", "plain", "raw", "fresh", "regular", "cooked")
# A table name starts with a category, which a common name may keep ("Pork, chop") or drop ("Bread, naan").
_PREFIX_CATEGORIES = {"beef", "pork", "chicken", "lamb", "crab", "egg", "potato"}
_OPTIONAL_CATEGORIES = {"bread", "soup", "fish", "cheese", "potato", "beef", "pork"}
# FNDDS names that the rules parse incorrectly. Its "Hot dog" is the sausage alone.
_NAME_OVERRIDES = {
    "Hot dog, NFS": "frankfurter",
    "Hot dog sandwich, NFS, on white bun": "hot dog",
    "Pizza, cheese, from restaurant or fast food, NS as to type of crust": "pizza",
    "Macaroni or noodles with cheese": "macaroni and cheese",
    "Cereal, cooked, NFS": "hot cereal",
    "Egg omelet or scrambled egg, NS as to fat": "omelet",
    "Fried onion rings": "onion rings",
    "Sambar, vegetable stew": "sambar",
    "Ladoo, round ball": "ladoo",
    "Bibimbap, Korean": "bibimbap",
}


def extract_terms(text: str) -> Terms:
    """Return the stemmed words of `text`, so that "tomatoes" and "cherries" equal their singulars."""
    stems = (
        re.sub(r"(?<=\w\w)ie$", "y", re.sub(r"(?<=\w\w[oh])e$", "", token))
        for token in extract_match_tokens(text)
    )
    return tuple(_CANONICAL_SPELLINGS.get(stem, stem) for stem in stems)


def has_accents(text: str) -> bool:
    """Return whether a word of `text` has a Latin accent."""
    return bool(_find_accented_tokens(text))


def has_same_accents(class_name: str, food_name: str) -> bool:
    """Return whether the words of `class_name` have the same accents in `food_name`, which may have more."""
    class_tokens = set(extract_match_tokens(class_name))
    food_tokens = {
        token for token in _find_accented_tokens(food_name) if strip_accents(token) in class_tokens
    }
    return _find_accented_tokens(class_name) == food_tokens


def _find_accented_tokens(text: str) -> set[str]:
    return {token for token in extract_accented_tokens(text) if token != strip_accents(token)}


@dataclass(frozen=True)
class FoodName:
    """A table's name for a food, split at its commas and brackets."""

    segments: list[Terms]  # Without the neutral qualifiers.
    specificity: int  # Greater for more, or less general, neutral qualifiers.

    @classmethod
    def parse(cls, raw_name: str) -> FoodName:
        """Split `raw_name` into segments of stemmed terms."""
        name = re.sub(r"(?i)^plain (.+)", r"\1, plain", _NAME_OVERRIDES.get(raw_name, raw_name))
        head, *raw_qualifiers = re.split("[,()]", name.lstrip(",() "))
        segments, specificity = [extract_terms(head)], 0
        for raw_qualifier in raw_qualifiers:
            qualifier = re.sub("^(ns as to) .*", r"\1", raw_qualifier.strip().casefold())
            if qualifier in _NEUTRAL_QUALIFIERS:
                specificity += 1 + _NEUTRAL_QUALIFIERS.index(qualifier)
            elif terms := extract_terms(qualifier):
                segments.append(terms)
        return cls(segments, specificity)

    def generate_variants(self) -> Iterator[tuple[int, Terms]]:
        """Yield (distance, terms) for each common name of the food.

        Word order is significant: chocolate milk is not milk chocolate.
        """
        if len(self.segments) == 1:
            yield VERBATIM, self.segments[0]
        if len(self.segments) > 3:
            return
        for head, *qualifiers in product(*map(_split_alternatives, self.segments)):
            qualifier_terms = tuple(term for qualifier in reversed(qualifiers) for term in qualifier)
            yield REORDERED, qualifier_terms + head  # "Pie, apple"
            if not qualifiers and "with" in head:  # "Biryani with chicken"
                yield REORDERED, head[head.index("with") + 1 :] + head[: head.index("with")]
            if len(qualifiers) == 1 and " ".join(head) in _PREFIX_CATEGORIES:
                yield REORDERED, head + qualifier_terms
            if qualifiers and " ".join(head) in _OPTIONAL_CATEGORIES:
                yield CATEGORY_DROPPED, qualifier_terms


def _split_alternatives(segment: Terms) -> list[Terms]:
    """Return both names of a `segment` such as "Cake or cupcake", or else `segment` itself."""
    return [segment[:1], segment[2:]] if segment[1:2] == ("or",) and len(segment) == 3 else [segment]
