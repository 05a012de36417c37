"""Parsing of energy values and weights from free text."""

import re
import unicodedata
from statistics import fmean

MACRONUTRIENTS = ("protein_g", "fat_g", "carbohydrate_g")
NUTRIENTS = ("calories", *MACRONUTRIENTS)
# Keyed by nutrient. None means unknown, never zero. A plain alias, because pydantic reads it at run time.
NutrientAmounts = dict[str, float | None]

KJ_PER_KCAL = 4.184
MAX_KCAL_PER_GRAM = 9.1  # Pure fat, with a margin for rounding.
MAX_TEXT_LENGTH = 200
GRAMS_PER_UNIT = {
    **dict.fromkeys(("g", "gm", "gms", "gr", "gram", "grams", "gramm", "gramme", "grammes", "г"), 1.0),  # noqa: RUF001
    **dict.fromkeys(("oz", "ounce", "ounces"), 28.3495),
    **dict.fromkeys(("lb", "lbs"), 453.592),
    "mg": 0.001,
    "kg": 1000.0,
}
_KCAL_UNITS = "kcal|kilocal|cal|kalor|ккал"
_KJ_UNITS = "kj|kilojoule|кдж"

_DECIMAL_PATTERN = r"(?:\d{1,3}(?:[ ']\d{3})+(?!\d)|\d+)(?:[.,]\d+)*|[.,]\d+"
NUMBER_PATTERN = rf"(?:(?:\d+ )?\d+/[1-9]\d?(?!\d)|{_DECIMAL_PATTERN})"
_RANGE_PATTERN = rf"(?P<low>{NUMBER_PATTERN})(?: ?(?:-|~|to) ?(?P<high>{NUMBER_PATTERN}))?"
_QUANTITY = re.compile(rf"(?P<sign>< ?|less than |(?<![\w ])-)?{_RANGE_PATTERN} ?(?P<unit>[^\W\d]+|%)?")
PER_100_G = re.compile(r"(?<![\d.,])100[ _]?(?:g|gr|gm|grams?|gramm)\b", re.IGNORECASE)
_PER_100_G_PHRASE = re.compile(rf"(?:per|pro|pour|por|par|je|/) ?{PER_100_G.pattern}")
_ASCII_PUNCTUATION = {0x2044: "/", 0x2010: "-", 0x2013: "-", 0x2014: "-", 0x2212: "-", 0x2019: "'"}


def normalise_text(text: str) -> str:
    """Return `text` case-folded, with ASCII spaces, hyphens and fractions."""
    text = re.sub("(?=[¼-¾⅐-⅞])", " ", text[:MAX_TEXT_LENGTH])  # Otherwise "1½" would become "11/2".
    text = unicodedata.normalize("NFKC", text).casefold().translate(_ASCII_PUNCTUATION)
    return " ".join(text.split())


def parse_number(text: str, *, prefer_thousands: bool = False) -> float | None:
    """Return the value of `text`, a match of `NUMBER_PATTERN`, or None if it is malformed.

    "1,250" and "1.250" are ambiguous: they are 1250 with `prefer_thousands`, and otherwise 1.25.
    """
    if fraction_match := re.fullmatch(r"(?:(\d+) )?(\d+)/(\d+)", text):
        integer_part, numerator, denominator = fraction_match.groups()
        return int(integer_part or 0) + int(numerator) / int(denominator)
    digits = re.sub("[ ']", "", text)
    if grouped_match := re.fullmatch(r"([1-9]\d?([.,])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", digits):
        integer_part, separator, decimals = grouped_match.groups()
        if prefer_thousands or decimals:
            return float(f"{integer_part.replace(separator, '')}.{decimals or 0}")
    return float(digits.replace(",", ".")) if re.fullmatch(r"\d*[.,]?\d+", digits) else None


def parse_kcal(text: str) -> float | None:
    """Return the kcal in `text`, such as "250", "1.046 kJ / 250 kcal", "Calories: 250" or "200-300 kcal"."""
    text = _PER_100_G_PHRASE.sub("", normalise_text(text))
    # In "kJ 1046 kcal 250", each unit precedes its number.
    if unit_first_match := re.match(rf"({_KJ_UNITS})\W*\d.*?(?:{_KCAL_UNITS})\w*\W*(\d.*)", text):
        return parse_kcal(unit_first_match[2])
    quantities = [
        (value, unit)
        for value, unit in _extract_quantities(text, prefer_thousands=True)
        if unit not in (*GRAMS_PER_UNIT, "%")
    ]
    for unit_pattern, divisor in ((_KCAL_UNITS, 1), (_KJ_UNITS, KJ_PER_KCAL)):
        for value, unit in quantities:
            if re.match(unit_pattern, unit):
                return value / divisor
    if len(quantities) != 1:
        return None
    return quantities[0][0] / (KJ_PER_KCAL if re.search(_KJ_UNITS, text) else 1)


def parse_nutrient_grams(text: str) -> float | None:
    """Return the grams of a nutrient in `text`, such as "12,5", "500 mg" or "5g fat (2g saturated)"."""
    for value, unit in _extract_quantities(_PER_100_G_PHRASE.sub("", normalise_text(text))):
        if unit != "%" and not re.match(f"{_KCAL_UNITS}|{_KJ_UNITS}", unit):
            return value * GRAMS_PER_UNIT.get(unit, 1)
    return None


def parse_serving_grams(serving_name: str) -> float | None:
    """Return the weight in `serving_name`, such as "1 bowl (240 g)". Grams are preferred to other units."""
    weights = [
        (GRAMS_PER_UNIT[unit] != 1, value * GRAMS_PER_UNIT[unit])
        for value, unit in _extract_quantities(normalise_text(serving_name), prefer_thousands_of_grams=True)
        if unit in GRAMS_PER_UNIT and value
    ]
    return min(weights, key=lambda weight: weight[0])[1] if weights else None


def _extract_quantities(
    text: str, *, prefer_thousands: bool = False, prefer_thousands_of_grams: bool = False
) -> list[tuple[float, str]]:
    """Return each non-negative (value, unit) in `text`. A range gives its midpoint; "< 1" means 0 to 1."""
    quantities = []
    for match in _QUANTITY.finditer(text):
        unit = match["unit"] or ""
        may_be_thousands = (
            prefer_thousands or unit == "mg" or (prefer_thousands_of_grams and GRAMS_PER_UNIT.get(unit) == 1)
        )
        # No serving has 28,350 kcal or grams, so in a number that long the separator is a decimal mark.
        max_length = MAX_TEXT_LENGTH if unit == "mg" or re.match(_KJ_UNITS, unit) else len("1,250")
        bounds = [
            parse_number(raw_bound, prefer_thousands=may_be_thousands and len(raw_bound) <= max_length)
            for raw_bound in match.group("low", "high")
            if raw_bound
        ]
        valid_bounds = [bound for bound in bounds if bound is not None]
        if len(valid_bounds) == len(bounds) and match["sign"] != "-":
            quantities.append((fmean([*valid_bounds, 0] if match["sign"] else valid_bounds), unit))
    return quantities
