import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.nutrition.lookup import get_nutrients_by_class
from tests.support import SHARED_DATA, SMALL_EMBEDDER, require_shared_data

pytestmark = pytest.mark.slow


def list_servings(project, class_name="dosa"):
    keys = ("serving", "grams", "calories", "protein_g", "fat_g", "carbohydrate_g")
    return [tuple(serving[key] for key in keys) for serving in project.nutrition(class_name)[0]["servings"]]


def test_import_nutrition_fndds_workbooks_join_in_any_order(project, fndds_paths):
    values_path, portions_path = fndds_paths
    (partial_import,) = project.import_nutrition(portions_path)
    assert (partial_import.foods, partial_import.lacks, get_nutrients_by_class(project.workspace)) == (
        0,
        "FNDDS Nutrient Values",
        {},
    )
    (complete_import,) = project.import_nutrition(values_path)
    assert (complete_import.source, complete_import.foods, complete_import.lacks) == (
        "USDA FNDDS 2021-2023",
        7,
        None,
    )
    assert list_servings(project) == [
        ("1 medium", 80, 160, 4.8, 3.2, 32),
        ("1 small", 40, 80, 2.4, 1.6, 16),
        ("1 large", 150.5, 301, 9, 6, 60.2),
        ("100 g", 100, 200, 6, 4, 40),
    ]
    assert list_servings(project, "naan")[0][:3] == ("1 typical portion", 90, 270)
    assert list_servings(project, "apple pie")[0][:3] == ("100 g", 100, 250)


def test_import_nutrition_fndds_synonyms_are_searchable_and_other_edition_raises(
    project, fndds_paths, write_workbook
):
    header = ["Food code", "Main food description", "Additional food description"]
    project.import_nutrition(
        *fndds_paths, write_workbook("more.xlsx", header, [12, "Dosa, with filling", "masala dosa"])
    )
    assert [food["food_id"] for food in project.search_foods("masala")] == ["12"]
    with pytest.raises(FoodcurateError, match="edition of 2019-2020"):
        project.import_nutrition(write_workbook("old.xlsx", ["2019-2020"], header, [12, "Dosa", "x"]))


@pytest.mark.parametrize(
    ("text", "per"),
    [
        ("food,serving,calories,protein,fat,carbs\nDosa,100 g,250,6.5,4,40\n", None),
        (
            "\ufeffMy foods\n\nDish;Energy (kJ);Protein (g);Total Fat;Carbohydrates\nDOSA;1.046;6,5;4;40\n",
            "100g",
        ),
        ("name\tkcal_100g\tprotein_100g\tfat_100g\tcarbs_100g\ndosa\t2.5E+02\t6.5 g\t4000 mg\t40\n", None),
        ("Food Name,kJ/100 g,Calories per 100 g,Protein,Fat,Carbs\nDosa (plain),999,250,6.5,4,40\n", None),
        (
            "item,serving size,unit,kcal,protein,fat,carbs\nPlain dosa,100,g,250,6.5,4,40\nTotal,,,250,,,\n",
            None,
        ),
    ],
)
def test_import_nutrition_table_layout_variants_give_same_serving(project, write_table, text, per):
    project.import_nutrition(write_table(text), per=per)
    assert list_servings(project) == [("100 g", 100, 250, 6.5, 4, 40)]


def test_import_nutrition_several_servings_keeps_missing_nutrients_unknown(
    project, write_table, write_workbook
):
    header, small_row = ["food", "serving", "grams", "calories", "fat"], ["Dosa", "1 small", 40, 90, 1.125]
    project.import_nutrition(
        write_workbook("mine.xlsx", header, small_row, ["Dosa", "plate", None, 400, "n/a"])
    )
    assert list_servings(project) == [
        ("1 small", 40, 90, None, 1.1, None),
        ("1 plate", None, 400, None, None, None),
        ("100 g", 100, 225, None, 2.8, None),
    ]
    project.import_nutrition(write_table("food,serving,grams,kcal per 100 g\nIdli,1 idli,40,130\n"))
    assert [serving[:3] for serving in list_servings(project, "idli")] == [
        ("1 idli", 40, 52),
        ("100 g", 100, 130),
    ]


def test_import_nutrition_ambiguous_separator_resolved_by_macronutrients(project, write_table):
    text = "food,kcal,protein,fat,carbs\nDosa,1.250,30,50,170\nIdli,2.125,0,0,0.5\n"
    project.import_nutrition(write_table(text), per="1 plate")
    assert [list_servings(project, class_name)[0][2] for class_name in ("dosa", "idli")] == [1250, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "no column that names the foods"),
        ("food,serving,protein\nDosa,1,2\n", "no column of calories"),
        ("food,calories\n", "no foods under it"),
        ("food,calories\nDosa,200\n", "line 2, has no serving size.*--per 100g"),
        ("food,serving,calories\nDosa,150,200\n", "line 2, has the serving '150'"),
        ("food,serving,calories\nDosa,1,200\nIdli,1,-5\n", "line 3, has '-5' for calories"),
        ("food,serving,calories\nDosa,1,lots\n", "line 2, has 'lots'"),
        ("food,serving,calories\nDosa,1,1.250\n", "is ambiguous. Write 1250 or 1.2"),
        ("food,serving,calories\nDosa,100 g,1046\n", "than 100 g of food can contain"),
        ("food,serving,calories\nDosa,1,200\ndosa,1,300\n", "line 3, gives 1 serving of dosa again"),
        ("food,serving,calories\n,1,200\n", "line 2, needs a food's name"),
        ("food,kcal per serving,fat per 100 g\nDosa,200,4\n", "some nutrients per 100 g and not others"),
    ],
)
def test_import_nutrition_invalid_table_raises_and_imports_nothing(
    project, write_table, fndds_paths, text, message
):
    with pytest.raises(FoodcurateError, match=message):
        project.import_nutrition(*fndds_paths, write_table(text))
    assert get_nutrients_by_class(project.workspace) == {}


@pytest.mark.parametrize(
    ("name", "message"), [("cut.xlsx", "not a valid Excel workbook"), ("old.xls", r"Save it as \.xlsx")]
)
def test_import_nutrition_unreadable_workbook_raises(project, write_table, name, message):
    with pytest.raises(FoodcurateError, match=message):
        project.import_nutrition(write_table("PK", name))


def test_import_nutrition_corrupt_store_raises_and_preserves_file(project, fndds_paths):
    (project.root / "nutrition.json").write_text("{")
    with pytest.raises(FoodcurateError, match=r"nutrition\.json is damaged"):
        project.import_nutrition(*fndds_paths)
    assert (project.root / "nutrition.json").read_text() == "{"


@require_shared_data("nutrition")
def test_import_nutrition_published_fndds_matches_expected_foods(tmp_path):
    expected_foods = {
        "dosa": "Dosa, plain",
        "chicken biryani": "Biryani with chicken",
        "paratha": "Bread, paratha",
        "french fries": "Potato, french fries, NFS",
        "hot dog": "Hot dog sandwich, NFS, on white bun",
        "donuts": "Doughnut, NFS",
        "tomato": "Tomatoes, raw",
        "cup cakes": "Cake or cupcake, NFS",
    } | dict.fromkeys(["butter chicken", "dal makhani", "jalebi", "zucchini", "ginger", "milk chocolate"])
    project = Project.init(tmp_path / "project", list(expected_foods), embedder=SMALL_EMBEDDER)
    (imported,) = project.import_nutrition(SHARED_DATA / "nutrition")
    assert imported.foods == 5431
    assert [row["food"] for row in project.nutrition()] == list(expected_foods.values())
    assert project.nutrition_total([("dosa", "100 g", 1)])["calories"] == 210
    assert list_servings(project, "cup cakes")[0][:2] == ("1 cupcake, any size", 90)
