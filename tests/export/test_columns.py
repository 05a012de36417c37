"""The user's own columns, parent classes and negatives in exports."""

import csv
import json
import tarfile
from datetime import UTC, date, datetime

import pyarrow.parquet
import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.export.erasure import erase_photos_from_exports
from foodcurate.export.exporter import export_dataset
from foodcurate.export.versions import erase_photos_from_versions, load_version
from foodcurate.storage import overrides
from foodcurate.storage.photo_inserts import Origin
from foodcurate.workflows.summaries.datasets import format_export_summary
from tests.export.support import (
    add_labelled_photos,
    export_without_curation,
    read_directory_contents,
    read_export_rows,
    read_label_indices_by_class,
)

pytestmark = pytest.mark.slow

COLUMNS = {
    "=note": "=1+1",
    "grams": -20,
    "visit": date(2026, 3, 1),
    "eaten": datetime(2026, 3, 1, 12, tzinfo=UTC),
    "tags": ["hot"],
    "origin": "Udupi",
}
EXPORTED_NAMES = ["=note", "grams", "visit", "eaten", "tags", "imported_origin"]


def add_photo_with_columns(project, columns=COLUMNS):
    origin = Origin("import", "meal.jpg", user_columns=columns)
    return add_labelled_photos(project, [("dosa", "train")], origin=origin)[0]


@pytest.mark.parametrize("format_name", ["folders", "parquet"])
def test_export_own_columns_round_trip_with_types(small_project, tmp_path, output_directory, format_name):
    add_photo_with_columns(small_project)
    result = export_without_curation(small_project, output_directory, format_name)
    assert result.columns == EXPORTED_NAMES
    assert ", ".join(EXPORTED_NAMES) in format_export_summary(result)
    second_project = Project.init(tmp_path / "second", output_directory)
    second_project.import_photos(output_directory)
    assert COLUMNS in second_project.to_arrow().select(list(COLUMNS)).to_pylist()


def test_export_own_columns_each_table_keeps_types_and_text(small_project, tmp_path):
    photo_id = add_photo_with_columns(small_project)
    for format_name in ("csv", "imagefolder", "webdataset"):
        export_without_curation(small_project, tmp_path / format_name, format_name)
    with (tmp_path / "csv" / "labels.csv").open(encoding="utf-8-sig") as file:
        row = next(row for row in csv.DictReader(file) if row["id"] == photo_id)
    assert [row[name] for name in ("'=note", "grams", "visit", "tags")] == [
        "'=1+1",
        "-20",
        "2026-03-01",
        '["hot"]',
    ]
    table = pyarrow.parquet.read_table(tmp_path / "imagefolder" / "train" / "metadata.parquet")
    assert (
        dict(zip(EXPORTED_NAMES, COLUMNS.values(), strict=True)) in table.select(EXPORTED_NAMES).to_pylist()
    )
    with tarfile.open(tmp_path / "webdataset" / "train" / "00000.tar") as shard:
        assert json.load(shard.extractfile(f"{photo_id[:20]}.json"))["visit"] == "2026-03-01"


def test_export_excluded_column_and_url_secret_are_in_no_file(small_project, output_directory):
    add_photo_with_columns(small_project, {"patient": "SECRET", "link": "https://a.example/?key=SECRET"})
    with pytest.raises(FoodcurateError, match=r"'pateint'.*patient, link"):
        export_without_curation(small_project, output_directory, excluded_columns=["pateint"])
    result = export_without_curation(small_project, output_directory, "csv", excluded_columns=["Patient"])
    assert result.columns == ["link"]
    assert not any(b"SECRET" in data for data in read_directory_contents(output_directory).values())
    assert export_without_curation(small_project, output_directory, excluded_columns=["*"]).columns == []


def test_export_filter_selects_by_column_and_erasure_keeps_columns(small_project):
    workspace, directory = small_project.workspace, small_project.root / "heavy"
    photo_ids = [add_photo_with_columns(small_project, {"grams": grams}) for grams in (100, 200, 300)]
    result = export_without_curation(small_project, directory, "csv", filters={"where": "grams>=200"})
    assert result.left_out == {"by filter": 5}
    erase_photos_from_versions(workspace, photo_ids[2:])
    erase_photos_from_exports(workspace, photo_ids[2:])
    assert [row["grams"] for row in read_export_rows(directory)] == [200]


def test_export_version_changes_only_with_columns_of_labelled_photos(small_project, tmp_path):
    assert export_without_curation(small_project, tmp_path / "a").version == 1
    first_lines = load_version(small_project.workspace, 1).lines
    add_labelled_photos(
        small_project, [("junk", "train")], origin=Origin("import", "x", user_columns=COLUMNS)
    )
    result = export_without_curation(small_project, tmp_path / "b")
    assert (result.version, result.columns) == (1, [])
    add_photo_with_columns(small_project)
    assert export_without_curation(small_project, tmp_path / "c").version == 2
    assert set(first_lines) < set(load_version(small_project.workspace, 2).lines)


def test_export_negatives_follow_classes_and_omit_withdrawn_junk(small_project, tmp_path):
    workspace = small_project.workspace
    add_labelled_photos(small_project, [("other_food", "train"), ("junk", "val"), ("junk", "train")])
    with workspace.write() as catalog:
        overrides.withdraw_photos(catalog, [6])
    result = export_without_curation(small_project, tmp_path / "a", "numbered-folders", negatives=True)
    assert (result.classes, result.negatives) == (3, {"other_food": 1, "junk": 1})
    expected_indices = {"dosa": 0, "idli": 1, "vada": 2, "other_food": 3, "junk": 4}
    assert read_label_indices_by_class(tmp_path / "a") == expected_indices
    assert len(list((tmp_path / "a" / "val" / "4_junk").iterdir())) == 1
    assert export_dataset(workspace, tmp_path / "b", version=result.version).negatives == {}
    assert Project.init(tmp_path / "second", tmp_path / "a").import_photos(tmp_path / "a").labels == 6


def test_export_parents_lists_nearest_first(tmp_path, output_directory):
    project = Project.init(tmp_path / "project", ["breakfast", "dosa", "masala dosa", "vada"])
    project.edit_class("dosa", parent="breakfast")
    project.edit_class("masala dosa", parent="dosa")
    add_labelled_photos(project, [("masala dosa", "train"), ("vada", "train")])
    export_without_curation(project, output_directory, "parquet", parents=True)
    parents = {row["label"]: row["parents"] for row in read_export_rows(output_directory)}
    assert parents == {"masala dosa": ["dosa", "breakfast"], "vada": []}
