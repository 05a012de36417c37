import hashlib

import openpyxl
import pytest

from foodcurate import Project
from foodcurate.core.config import SplitSettings
from foodcurate.storage.photo_inserts import Blob, NewPhoto, Origin, insert_photos
from tests.support import SMALL_EMBEDDER

# Fictitious values in the layout of the FNDDS workbooks.
FOODS = {
    11: ("Dosa, plain", 200, 6, 40, 4),
    12: ("Dosa, with filling", 180, 5, 30, 4),
    13: ("Bread, naan", 300, 10, 50, 7),
    14: ("Bread, garlic", 350, 8, 40, 17),
    15: ("Sauce, garlic", 600, 1, 3, 65),
    16: ("Pie, apple", 250, 2, 35, 12),
    17: ("Butter, NFS", 740, 1, 0, 82),
}
PORTIONS = [
    (11, "1 small", 40),
    (11, "1 medium", 80),
    (11, "1 large", 150.5),
    (11, "Quantity not specified", 80),
    (13, "1 piece", 44),
    (13, "Quantity not specified", 90),
    (16, "1 cubic inch", 12),
    (16, "Quantity not specified", 0),
]


@pytest.fixture
def project(tmp_path):
    classes = "dosa,idli,naan,garlic,apple,apple pie,butter chicken"
    return Project.init(tmp_path / "project", classes, embedder=SMALL_EMBEDDER)


@pytest.fixture
def write_workbook(tmp_path):
    """A function that writes rows to an Excel workbook, and returns its path."""

    def write_rows(name, *rows):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.create_sheet("Variable Descriptions").append(["Variable", "Description"])
        workbook.save(tmp_path / name)
        return tmp_path / name

    return write_rows


@pytest.fixture
def fndds_paths(write_workbook):
    """The paths of the nutrient workbook and of the portion workbook."""
    title = ["FNDDS\n2021-2023 Food and Nutrient Database"]
    key_columns = ["Food code", "Main food description"]
    nutrient_columns = ["Energy (kcal)", "Protein (g)", "Carbohydrate (g)", "Total Fat (g)"]
    return (
        write_workbook(
            "values.xlsx",
            title,
            key_columns + nutrient_columns,
            *([code, *food] for code, food in FOODS.items()),
        ),
        write_workbook(
            "portions.xlsx",
            title,
            [*key_columns, "Portion description", "Portion weight\n(g)"],
            *([code, FOODS[code][0], *portion] for code, *portion in PORTIONS),
        ),
    )


@pytest.fixture
def write_table(tmp_path):
    """A function that writes text to a CSV file, and returns its path."""

    def write_text(text, name="mine.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write_text


@pytest.fixture
def add_recipe(project):
    """A function that inserts a recipe as a crawl does, and returns the ids of its photos."""

    def insert_recipe(page, title, photo_count=1, **nutrition):
        new_photos = [
            NewPhoto(
                Blob(hashlib.sha256(f"{page}{title}{index}".encode()).hexdigest(), "JPEG", 99, 99, 99),
                Origin("recipes", f"{page}/{index}", page, caption=title, details={"nutrition": nutrition}),
            )
            for index in range(photo_count)
        ]
        with project.workspace.write() as catalog:
            insert_photos(catalog, new_photos, SplitSettings())
        return [photo.blob.id for photo in new_photos]

    return insert_recipe
