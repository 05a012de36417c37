import pytest

from foodcurate import FoodcurateError
from foodcurate.nutrition.amounts import parse_kcal, parse_nutrient_grams, parse_serving_grams
from foodcurate.nutrition.servings import Portion, Serving


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("250", 250), ("186Kcal", 186), ("331 cal", 331), ("Calories: 250", 250), ("590 kcal energie", 590),
        ("1,250 calories", 1250), ("1.250 kcal", 1250), ("1\u202f250 kcal", 1250), ("1.250,5 kcal", 1250.5),
        ("250,5 kcal", 250.5), ("97.375 kcal", 97.375), ("900.59256", 900.59256),
        ("1046 kJ", 250), ("1.046 kJ", 250), ("10,460 kJ", 2500), ("kJ: 1046", 250),
        ("\uff12\uff15\uff10kcal", 250),
        ("1046 kJ / 251 kcal", 251), ("251 kcal (1046 kJ)", 251), ("kJ 1046 kcal 251", 251),
        ("200-300 kcal", 250), ("200 \u2013 300", 250), ("200 to 300 calories", 250),
        ("250 kcal per 100 g", 250), ("250/100g", 250), ("Per 1 serving: 250 kcal", 250),
        ("", None), ("n/a", None), ("-250 kcal", None), ("12 g", None), ("2 for 500", None),
    ],
)  # fmt: skip
def test_parse_kcal_free_text_returns_energy(text, expected):
    assert parse_kcal(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("9.3g", 9.3), ("12,5 g", 12.5), ("1.250 g", 1.25), (".5 g", 0.5), ("1½ g", 1.5), ("0 g", 0),
        ("1,500 mg", 1.5), ("<1 g", 0.5), ("4-6 grams", 5), ("5g fat (2g saturated fat)", 5),
        ("10% (7 g)", 7), ("17 g eiwit", 17), ("g", None), ("-3 g", None),
    ],
)  # fmt: skip
def test_parse_nutrient_grams_free_text_returns_grams(text, expected):
    assert parse_nutrient_grams(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 bowl (240 g)", 240),
        ("4 oz (113g)", 113),
        ("2 oz", 56.699),
        ("28.350 g", 28.35),
        ("1 grinder", None),
    ],
)
def test_parse_serving_grams_serving_name_returns_weight(text, expected):
    assert parse_serving_grams(text) == pytest.approx(expected)


SERVING_NAMES = ("1 medium", "1 large", "1 extra large", "2 pieces", "1/2 cup", "100 g")
SERVINGS = [Serving(name, None, {}) for name in SERVING_NAMES]


@pytest.mark.parametrize(
    ("raw_value", "expected_name", "expected_count"),
    [
        (2, "1 medium", 2), ("0,5", "1 medium", 0.5), ("1 1/2", "1 medium", 1.5),
        ("2x", "1 medium", 2), ("150g", "100 g", 1.5), ("0.2 kg", "100 g", 2), ("1,200 g", "100 g", 12),
        ("large", "1 large", 1), ("2 Large", "1 large", 2), ("2 extra", "1 extra large", 2),
        ("3 pieces", "2 pieces", 1.5), ("2 pieces", "2 pieces", 1), ("3 x 2 pieces", "2 pieces", 3),
        ("1 cup", "1/2 cup", 2), ("2 servings", "1 medium", 2),
    ],
)  # fmt: skip
def test_portion_parse_valid_value_selects_serving_and_count(raw_value, expected_name, expected_count):
    serving, count = Portion.parse(raw_value).select_serving(SERVINGS)
    assert (serving.name, count) == (expected_name, pytest.approx(expected_count))


@pytest.mark.parametrize("raw_value", [0, -1, float("nan"), "0", "-2", "", "1e9", "1/0", "1-2", "5000", "?"])
def test_portion_parse_invalid_value_raises(raw_value):
    with pytest.raises(FoodcurateError, match="portion"):
        Portion.parse(raw_value)
