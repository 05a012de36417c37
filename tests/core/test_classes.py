import pytest

from foodcurate import FoodcurateError
from foodcurate.core.classes import ClassList

CLASSES = ClassList(
    {"butter_naan": [], "paratha": ["parantha"], "aloo paratha": [], "डोसा": [], "crème brûlée": []}
)


@pytest.mark.parametrize("raw_name", ["Butter Naan", "butter-naan", " BUTTER_NAAN ", "butter\u00a0naan"])
def test_find_label_spelling_variant_returns_class(raw_name):
    assert CLASSES.find_label(raw_name) == "butter_naan"


def test_find_label_alias_or_reserved_label_returns_canonical_name():
    labels = [CLASSES.find_label(name) for name in ("Parantha", "None of these", "not food", "naan")]
    assert labels == ["paratha", "other_food", "junk", None]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Easy Aloo Parathas!", {"aloo paratha"}),
        ("/recipes/butter-naan-and-paratha/", {"butter_naan", "paratha"}),
        ("मसाला डोसा रेसिपी", {"डोसा"}),
        ("Creme brulee", {"crème brûlée"}),
        ("Parathaland", set()),
    ],
)
def test_find_mentioned_classes_title_matches_whole_words(title, expected):
    assert CLASSES.find_mentioned_classes(title) == expected


@pytest.mark.parametrize(
    ("names", "title", "expected"),
    [
        (["bò", "bơ"], "Sinh tố bơ", {"bơ"}),
        (["bò", "bơ"], "BO\u0300 kho", {"bò"}),
        (["bò", "bơ"], "/bo-kho/", set()),
        (["bò"], "Sinh tố bơ", set()),
        (["bò"], "/bo-kho/", {"bò"}),
        (["mè"], "Nước me", set()),
        (["me", "mè"], "me", {"me"}),
        (["pho"], "Phở bò", {"pho"}),
        (["bánh", "bánh bò"], "Bánh bơ", {"bánh"}),
    ],
)
def test_find_mentioned_classes_accents_distinguish_dishes(names, title, expected):
    assert ClassList(dict.fromkeys(names, ())).find_mentioned_classes(title) == expected


@pytest.mark.parametrize(
    ("aliases", "message"),
    [
        ({"a": ["x"], "b": ["X"]}, "names both"),
        ({"Junk": []}, "every project has"),
        ({"a\nb": []}, "one line"),
    ],
)
def test_class_list_ambiguous_or_invalid_name_raises(aliases, message):
    with pytest.raises(FoodcurateError, match=message):
        ClassList(aliases)
