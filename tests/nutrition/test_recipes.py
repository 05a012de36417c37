import json
import tarfile

import pytest
from scrapy.http import HtmlResponse

from foodcurate.core.classes import ClassList
from foodcurate.nutrition.lookup import get_nutrients_by_class
from foodcurate.nutrition.recipe_titles import infer_recipe_class
from foodcurate.nutrition.recipes import parse_nutrition_information
from foodcurate.storage.recipes import CrawledRecipe
from foodcurate_crawlers.parsing.recipes import extract_recipes
from tests.support import SHARED_DATA, require_shared_data

CLASSES = ClassList({"dosa": ["thosai"], "idli": [], "apple": [], "pizza": [], "fish and chips": []})


@pytest.mark.slow
def test_recipe_nutrients_duplicate_recipes_count_once_in_median_and_range(project, add_recipe):
    add_recipe("a", "Dosa", photo_count=5, calories="100 kcal", proteinContent="3 g")
    add_recipe("a?print", "Dosa", calories="100 kcal", proteinContent="3 g")
    add_recipe("b", "Masala Dosa Recipe", calories="1.255 kJ", proteinContent="6,5 g")
    add_recipe("c", "Rava dosa", calories="200")
    add_recipe("d", "Dosa batter", calories="900")
    (dosa,) = get_nutrients_by_class(project.workspace).values()
    assert json.loads(json.dumps(dosa)) == {
        "calories": 200,
        "protein_g": 4.8,
        "fat_g": None,
        "carbohydrate_g": None,
        "range": {"calories": [100, 300], "protein_g": [3, 6.5]},
        "serving": "1 serving",
        "count": 1,
        "grams": None,
        "source": "median of 3 crawled recipes",
        "food": None,
        "match": "proposed",
        "recipes": ["a", "b", "c"],
    }


@pytest.mark.slow
def test_recipe_nutrients_per_100_g_are_separate_from_servings(project, add_recipe):
    add_recipe("a", "Idli", calories="130 kcal", servingSize="100g")
    add_recipe("b", "Idli", calories="150 kcal/100 g")
    add_recipe("c", "Idli", calories="340 kcal", servingSize="1 plate (200 g)")
    add_recipe("d", "Idli", calories="300 kcal", servingSize="1 g")
    (row,) = project.nutrition("idli")
    assert [(serving["serving"], serving["calories"], serving["recipes"]) for serving in row["servings"]] == [
        ("1 serving", 320, ["c", "d"]),
        ("100 g", 150, ["a", "b", "c"]),
    ]


@pytest.mark.slow
def test_recipe_nutrients_labelled_photos_determine_class(project, add_recipe):
    (breakfast_id,) = add_recipe("a", "Sunday breakfast", calories="120")
    (mistitled_id,) = add_recipe("b", "Dosa", calories="500")
    assert list(get_nutrients_by_class(project.workspace)) == ["dosa"]
    project.label({breakfast_id: "idli", mistitled_id: "other_food"})
    assert {
        name: nutrients["calories"] for name, nutrients in get_nutrients_by_class(project.workspace).items()
    } == {"idli": 120}


@pytest.mark.parametrize(
    "properties",
    [
        {"proteinContent": "5 g"},
        {"calories": "0 kcal"},
        {"calories": "3515 kcal"},
        {"calories": "900", "servingSize": "whole recipe"},
        {"calories": "187", "proteinContent": "15", "fatContent": "36", "carbohydrateContent": "88"},
        {"calories": "1046", "proteinContent": "10", "fatContent": "10", "carbohydrateContent": "30"},
    ],
)
def test_parse_nutrition_information_implausible_values_returns_nothing(properties):
    assert parse_nutrition_information(properties, "page") == []


def test_parse_nutrition_information_all_zero_macronutrients_are_unknown():
    properties = {
        "calories": "250",
        "proteinContent": "0 g",
        "fatContent": "0 g",
        "carbohydrateContent": "0 g",
    }
    assert list(parse_nutrition_information(properties, "page")[0].amounts.values()) == [
        250,
        None,
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("title", "labels", "suggestions", "expected"),
    [
        ("Easy Thosai Recipe | How to make it", [], ["idli"], "dosa"),
        ("Masala dosa with chutney", [], [], "dosa"),
        ("Fish and Chips", [], [], "fish and chips"),
        ("Pizza Margherita", [], ["pizza"], "pizza"),
        ("Pizza Margherita", ["pizza", "junk"], ["other_food"], "pizza"),
        ("Apple crumble", [], [], None),
        ("Toffee apple", [], ["other_food"], None),
        ("Sambar for idli", [], ["idli"], None),
        ("Sambar for idli", ["idli"], [], None),
        ("Pizza dough", ["pizza"], [], None),
        ("Idli and dosa", [], ["dosa"], None),
        ("Dosa", ["idli"], [], None),
        ("Breakfast", ["idli", "dosa"], [], None),
        ("Breakfast", [], ["dosa"], None),
    ],
)
def test_infer_recipe_class_title_labels_and_suggestions_must_agree(title, labels, suggestions, expected):
    assert infer_recipe_class(CrawledRecipe("page", title, {}, labels, suggestions), CLASSES) == expected


@require_shared_data("recipe_pages.tar.xz")
def test_parse_nutrition_information_real_pages_returns_calories():
    expected = {
        "ah.nl": 590,
        "en.petitchef.com": 186,
        "matprat.no": 657,
        "recept.se": None,
        "taste.com.au": None,
    }
    calories_by_site = {}
    with tarfile.open(SHARED_DATA / "recipe_pages.tar.xz") as archive:
        for member in archive:
            if (site := member.name.rpartition("/")[2].removesuffix(".html")) in expected:
                page = HtmlResponse(
                    f"https://{site}/", body=archive.extractfile(member).read(), encoding="utf-8"
                )
                servings = parse_nutrition_information(extract_recipes(page)[0].details["nutrition"], site)
                calories_by_site[site] = servings[0].amounts["calories"] if servings else None
    assert calories_by_site == expected
