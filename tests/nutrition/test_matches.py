import subprocess
import sys

import pytest

from foodcurate import FoodcurateError
from foodcurate.core.annotations import Annotation
from foodcurate.labelling.annotations import record_annotations
from foodcurate.labelling.class_edits import apply_edit, build_add_edit, build_merge_edit, build_rename_edit
from foodcurate.nutrition.lookup import get_nutrients_by_class


def get_matched_foods(project):
    return {
        name: nutrients["food"] or "recipes"
        for name, nutrients in get_nutrients_by_class(project.workspace).items()
    }


def write_class_entries(project, toml_entries):
    project.workspace.config_path.write_text(f"[classes]\n{toml_entries}\n", encoding="utf-8")


def test_nutrition_imported_table_proposes_only_exact_names(project, fndds_paths):
    project.import_nutrition(*fndds_paths)
    apple_pie_match = {project.workspace.load_config().class_list.find_label("apple pie"): "Pie, apple"}
    assert get_matched_foods(project) == {"dosa": "Dosa, plain", "naan": "Bread, naan"} | apple_pie_match
    (row,) = project.nutrition("Butter-Chicken")
    assert (row["nutrition"], row["match"], row["servings"]) == (None, None, [])
    assert [candidate["food"] for candidate in row["candidates"]] == ["Butter, NFS"]


def test_nutrition_tied_foods_proposes_none(project, write_table):
    project.import_nutrition(write_table("food,kcal\nDosa,100\nDosas,300\nIdli podi,500\n"), per="1 plate")
    assert get_matched_foods(project) == {}


@pytest.mark.slow
def test_nutrition_several_sources_follows_priority(project, fndds_paths, write_table, add_recipe):
    def get_calories():
        return get_nutrients_by_class(project.workspace).get("dosa", {}).get("calories")

    add_recipe("page", "Dosa", calories="111")
    assert get_calories() == 111
    project.import_nutrition(*fndds_paths)
    assert get_calories() == 160
    project.import_nutrition(write_table("food,serving,kcal\nDosa,1 dosa,222\n"), fndds_paths[0])
    assert get_calories() == 222
    project.import_nutrition(write_table("food,serving,kcal\nDosa,1 dosa,333\n"))
    for food, expected in [
        ("recipes", 111),
        ("dosa, WITH filling", 180),
        (11, 160),
        ("none", None),
        ("auto", 333),
    ]:
        (row,) = project.match_foods({"dosa": food})
        assert (get_calories(), row["match"]) == (expected, "proposed" if food == "auto" else "chosen")
    project.remove_nutrition("mine.csv")
    assert get_calories() == 160


@pytest.mark.slow
def test_remove_nutrition_matched_table_keeps_match_for_reimport(project, fndds_paths, add_recipe):
    add_recipe("page", "Dosa", calories="111")
    project.import_nutrition(*fndds_paths)
    project.match_foods({"dosa": "12"})
    project.remove_nutrition("FNDDS")
    assert get_matched_foods(project) == {}
    assert "no table has now" in project.nutrition("dosa")[0]["note"]
    project.import_nutrition(*fndds_paths)
    assert get_matched_foods(project)["dosa"] == "Dosa, with filling"


@pytest.mark.slow
def test_match_foods_renamed_or_merged_class_inherits_match(project, fndds_paths):
    project.import_nutrition(*fndds_paths)
    project.match_foods({"dosa": "12", "idli": "13", "garlic": "15"})
    write_class_entries(project, 'thosai = { aliases = ["dosa"] }\nidli = { aliases = ["garlic"] }')
    assert get_matched_foods(project) == {"thosai": "Dosa, with filling", "idli": "Bread, naan"}
    project.match_foods({"thosai": "auto"})
    assert get_matched_foods(project)["thosai"] == "Dosa, plain"


@pytest.mark.slow
def test_match_foods_chosen_match_follows_class_and_not_name(project, fndds_paths):
    project.import_nutrition(*fndds_paths)
    project.match_foods({"idli": "13"})
    apply_edit(project.workspace, build_rename_edit("idli", "iddli"))
    apply_edit(project.workspace, build_add_edit("idli"))
    matched_foods = get_matched_foods(project)
    assert (matched_foods["iddli"], matched_foods.get("idli")) == ("Bread, naan", None)


@pytest.mark.slow
def test_merge_classes_target_keeps_own_figures(project, fndds_paths, add_recipe):
    project.import_nutrition(*fndds_paths)
    project.match_foods({"garlic": "15"})
    add_recipe("own", "Idli", calories="100")
    add_recipe("titled", "Garlic", calories="500")
    record_annotations(
        project.workspace,
        [Annotation(photo_id, "naan") for photo_id in add_recipe("labelled", "Supper", calories="900")],
        method="csv",
    )
    for source_name in ("garlic", "naan"):
        apply_edit(project.workspace, build_merge_edit(source_name, "idli"))
    assert get_nutrients_by_class(project.workspace)["idli"]["calories"] == 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("class_names", "food_names", "expected"),
    [
        (["bò", "bơ"], ["Bò"], {"bò": "Bò"}),
        (["bơ"], ["Bò"], {}),
        (["bò", "bơ"], ["Bo"], {}),
        (["bò", "bơ"], ["Bơ", "Bò"], {"bò": "Bò", "bơ": "Bơ"}),
        (["bo"], ["Bơ", "Bò"], {}),
        (["crème brûlée", "pho"], ["Creme brulee", "Phở"], {"crème brûlée": "Creme brulee", "pho": "Phở"}),
    ],
)
def test_nutrition_accents_distinguish_dishes(project, write_table, class_names, food_names, expected):
    write_class_entries(project, "\n".join(f'"{name}" = {{}}' for name in class_names))
    project.import_nutrition(
        write_table("food,grams,calories\n" + "".join(f"{name},100,250\n" for name in food_names))
    )
    assert get_matched_foods(project) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("invalid_match", "message"),
    [
        ({"dossa": "11"}, r"no class 'dossa' \(nearest: dosa"),
        ({"junk": "11"}, "no class 'junk'"),
        ({"idli": "filling"}, r"nearest are: Dosa, with filling \(12\)"),
    ],
)
def test_match_foods_one_invalid_match_changes_nothing(project, fndds_paths, invalid_match, message):
    project.import_nutrition(*fndds_paths)
    with pytest.raises(FoodcurateError, match=message):
        project.match_foods({"dosa": "12"} | invalid_match)
    assert get_matched_foods(project)["dosa"] == "Dosa, plain"


def test_search_foods_term_prefix_or_code_returns_ranked_ids(project, fndds_paths):
    with pytest.raises(FoodcurateError, match="--import"):
        project.search_foods("dosa")
    project.import_nutrition(*fndds_paths)
    for query, expected_ids in {
        "dosas": ["11", "12"],
        "bread": ["13", "14"],
        "fill": ["12"],
        "16": ["16"],
    }.items():
        assert [food["food_id"] for food in project.search_foods(query, 2)] == expected_ids
    assert project.search_foods("jalebi") == project.search_foods(" with ") == []


def test_nutrition_total_mixed_items_sums_available_nutrients(project, fndds_paths, add_recipe):
    project.import_nutrition(*fndds_paths)
    add_recipe("page", "Idli", calories="100", proteinContent="4 g")
    items = [
        ("dosa", "1 small", 2),
        ("dosa", "100 g", 1.5),
        ("idli", None, 0.5),
        ("junk",),
        ("apple", None, 1),
    ]
    total = project.nutrition_total(items)
    assert [item and item["calories"] for item in total.pop("items")] == [160, 300, 50, None, None]
    assert total == {
        "calories": 510, "protein_g": 15.8, "fat_g": None, "carbohydrate_g": None,
        "counted": 3, "left_out": 2,
    }  # fmt: skip
    assert project.nutrition_total([])["calories"] is None
    with pytest.raises(FoodcurateError, match="weight of a serving of idli is not known"):
        project.nutrition_total([("idli", "100 g", 1)])


def test_lookup_import_loads_no_heavy_library():
    script = "import sys, foodcurate.nutrition.lookup; print({'torch', 'openpyxl', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
