import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from typer.testing import CliRunner

from foodcurate import FoodcurateError, Project
from foodcurate.cli.main import app
from foodcurate.inference.embedding_dataset import EmbeddingDataset
from foodcurate.workflows import prediction
from tests.support import SHARED_DATA, edit_config, generate_jpeg, get_true_label, require_shared_data

pytestmark = pytest.mark.slow

NUTRITION_CSV = (
    "food,serving,grams,kcal,protein,fat,carbs\nPizza,1 slice,100,270,11,10,33\nDonut,1 ring,,250,4,14,27\n"
)


@pytest.fixture
def project(tmp_path, write_table):
    project = Project.init(tmp_path / "project", "donut,pizza,sushi")
    project.import_nutrition(write_table(NUTRITION_CSV))
    return project


@pytest.fixture
def get_photo_paths(tmp_path):
    for name in ("pizza", "donut", "sushi", "hamburger"):
        (tmp_path / f"{name}.jpg").write_bytes(generate_jpeg(name, 1))
    Image.new("RGB", (300, 300), "white").save(tmp_path / "blank.jpg")
    page = Image.new("RGB", (480, 400), "white")
    text = "Minutes of the annual meeting\n" * 11
    ImageDraw.Draw(page).text((20, 20), text, "black", ImageFont.load_default(26))
    page.save(tmp_path / "text.jpg")
    return lambda *names: [tmp_path / f"{name}.jpg" for name in names]


def invoke_cli(project, *arguments):
    return CliRunner().invoke(app, ["-p", str(project.root), *map(str, arguments)], catch_exceptions=False)


def test_predict_mixed_photos_gives_nutrients_only_for_matched_classes(project, get_photo_paths):
    rows = project.predict(*get_photo_paths("pizza", "sushi", "hamburger", "text", "blank"))
    assert [
        (row["verdict"], row["label"], row["nutrition"] and row["nutrition"]["calories"]) for row in rows
    ] == [
        ("dish", "pizza", 270),
        ("dish", "sushi", None),
        ("other_food", "other_food", None),
        ("not_food", "junk", None),
        ("not_food", "junk", None),
    ]
    assert [bool(row["note"]) for row in rows] == [False, True, True, True, True]
    assert all(
        {prediction["label"] for prediction in row["top"]} == {"donut", "pizza", "sushi"} for row in rows
    )


def test_predict_portions_scale_nutrients(project, get_photo_paths):
    paths = get_photo_paths("pizza", "donut")
    assert [row["nutrition"]["calories"] for row in project.predict(*paths, portion=["3 slices", 0.5])] == [
        810,
        125,
    ]
    pizza, donut = project.predict(*paths, portion="150 g")
    assert (pizza["nutrition"]["calories"], donut["nutrition"]) == (405, None)
    assert "weight of a serving of donut is not known" in donut["note"]
    with pytest.raises(FoodcurateError, match="one for each photo"):
        project.predict(*paths, portion=[1, 2, 3])


def test_predict_command_several_photos_prints_total(project, get_photo_paths):
    arguments = ["predict", *get_photo_paths("pizza", "donut", "text"), "--portion", "2"]
    expected_total = (
        "Total of 2 photos: 1,040 kcal, protein 30 g, fat 48 g, carbohydrate 120 g. Left out: 1 photo"
    )
    text, json_result = invoke_cli(project, *arguments).stdout, invoke_cli(project, *arguments, "--json")
    for expected in (
        expected_total,
        "not measured from the photo",
        "(200 g). Source: mine.csv: Pizza",
        "not look like food",
    ):
        assert expected in text
    assert [json.loads(line)["label"] for line in json_result.stdout.splitlines()] == [
        "pizza",
        "donut",
        "junk",
    ]
    assert expected_total in json_result.stderr


def test_predict_unchanged_project_does_not_refit(project, get_photo_paths, monkeypatch):
    project.predict(*get_photo_paths("pizza"))
    project.match_foods({"pizza": "donut"})
    with monkeypatch.context() as patch:
        patch.delattr(EmbeddingDataset, "fit_suggester")
        assert project.predict(*get_photo_paths("pizza"))[0]["nutrition"]["calories"] == 250
    edit_config(project, "[classes]\n", "[classes]\nhamburger = {}\n")
    assert project.predict(*get_photo_paths("hamburger"))[0]["label"] == "hamburger"


def test_nutrition_command_each_option_prints_result(project, fndds_paths):
    text = invoke_cli(project, "nutrition", "--import", *fndds_paths, "--match", "sushi=Dosa, plain").stdout
    assert "USDA FNDDS 2021-2023 has figures for 7 foods." in text
    assert "1 medium (80 g)  USDA FNDDS 2021-2023: Dosa, plain (chosen)" in text
    assert "  1 small (40 g): 80 kcal, protein 2.4 g" in invoke_cli(project, "nutrition", "sushi").stdout
    assert "Bread, naan" in invoke_cli(project, "nutrition", "--search", "naan").stdout
    lines = invoke_cli(project, "nutrition", "--remove", "mine.csv", "--json").stdout.splitlines()
    assert [json.loads(line)["food_id"] for line in lines] == [None, None, "11"]
    assert "2 of 3 have no figures" in invoke_cli(project, "nutrition").stdout


@require_shared_data("not_food")
@require_shared_data("food101_three")
def test_predict_real_photos_separates_dishes_from_non_food(project, tmp_path):
    pizza = sorted((SHARED_DATA / "food101_three" / "test" / "pizza").iterdir())[0]
    Image.open(pizza).filter(ImageFilter.GaussianBlur(6)).save(tmp_path / "blurred.jpg")
    non_food_paths = sorted((SHARED_DATA / "not_food").iterdir())[::30]
    rows = project.predict(pizza, tmp_path / "blurred.jpg", *non_food_paths)
    assert [row["verdict"] for row in rows] == ["dish", "dish", *["not_food"] * len(non_food_paths)]


def test_predict_only_known_classes_labelled_rejects_unknown_dish(curated_project, get_photo_paths):
    curated_project.label({row["id"]: get_true_label(row) for row in curated_project.list()})
    *known_rows, unknown_row = curated_project.predict(
        *get_photo_paths("pizza", "donut", "sushi", "hamburger")
    )
    assert [row["label"] for row in known_rows] == ["pizza", "donut", "sushi"]
    assert (unknown_row["label"], unknown_row["confidence"] > 0.5) == ("other_food", True)


def test_predict_collect_adds_each_uncertain_food_photo_once(project, get_photo_paths, monkeypatch):
    pizza, donut, blank = get_photo_paths("pizza", "donut", "blank")
    assert not project.predict(pizza, collect=True)[0]["collected"]
    monkeypatch.setattr(prediction, "MAX_COLLECTED_CONFIDENCE", 1.1)
    rows = project.predict(pizza, np.asarray(Image.open(donut)), blank, pizza, collect=True)
    assert [(row["label"], row["collected"]) for row in rows] == [
        ("pizza", True),
        ("donut", True),
        ("junk", False),
        ("pizza", False),
    ]
    assert [(row["split"], row["label"]) for row in project.list()] == [("train", None)] * 2
    assert [run["command"] for run in project.list_runs()] == ["predict"]
