"""The one filter and the one schema, on a catalog whose photos have no files."""

import json
from datetime import UTC, date, datetime, timedelta, timezone

import pyarrow
import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.core.annotations import Annotation
from foodcurate.core.photo_filter import PhotoFilter
from foodcurate.storage import import_changes, labels, photos
from foodcurate.storage.listing import load_photo_table
from foodcurate.storage.photo_inserts import Blob, NewPhoto, Origin, insert_photos
from foodcurate.storage.runs import record_run
from foodcurate.workflows.imports import undo_import
from tests.storage.support import compute_id
from tests.support import SMALL_EMBEDDER

HOSTILE_NAME = "a/b~\"'); DROP TABLE photos; --{x}"
COLUMNS_BY_NAME = {
    "a": {
        "Restaurant": "Saravana",
        "weight": 120,
        "visit": date(2026, 3, 1),
        "eaten": datetime(2026, 3, 1, 12, tzinfo=timezone(timedelta(hours=2))),
        "spicy": True,
        "tags": ["hot", "veg"],
        "state": "Kerala",
        HOSTILE_NAME: "' OR 1=1 --",
    },
    "b": {"restaurant": "007", "weight": 250.5, "visit": date(2026, 4, 1), "spicy": False, "tags": []},
    "c": {"Restaurant": None},
    "d": {},
}


def add_photos(workspace, columns_by_name, source="import", licence="unknown"):
    """Insert a photo for each item of `columns_by_name` in one run. Only "c" is held out."""
    new_photos = [
        NewPhoto(
            Blob(compute_id(name), "JPEG", 200, 200, 1000),
            Origin(source, name, licence=licence, user_columns=columns),
            "test" if name == "c" else "train",
        )
        for name, columns in columns_by_name.items()
    ]
    split_settings = workspace.load_config().splits
    with (
        record_run(workspace, "import", {}) as run,
        workspace.write() as catalog,
        import_changes.record_changes(catalog, run.id, map(compute_id, columns_by_name)),
    ):
        insert_photos(catalog, new_photos, split_settings)


def create_project(directory):
    project = Project.init(directory, ["donut", "pizza"], embedder=SMALL_EMBEDDER)
    add_photos(project.workspace, COLUMNS_BY_NAME)
    add_photos(project.workspace, {"e": {}}, "urls", "CC0-1.0")
    with project.workspace.write() as catalog:
        labels.append_annotations(catalog, [Annotation(compute_id("a"), "pizza")], "1", "asha", "csv")
        catalog.execute(
            "INSERT INTO suggestions (photo, suggestion, confidence, runners_up) "
            "SELECT serial, 'donut', 0.9, [] FROM photos"
        )
        catalog.execute(
            "UPDATE origins SET added_at = if(source = 'urls', '2026-06-02 10:00', '2026-06-01')::TIMESTAMP"
        )
    return project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return create_project(tmp_path_factory.mktemp("filters"))


@pytest.mark.parametrize(
    ("filters", "expected_names"),
    [
        ({"classes": "Pizza", "annotator": "asha", "label_kinds": "person"}, "a"),
        ({"split": "held out", "labelled": False, "state": "active"}, "c"),
        ({"dish": "donut"}, "bde"),
        ({"where": "confidence>0.5"}, "abde"),
        ({"suggestion": "donut", "held_out_suggestions": True}, "abcde"),
        ({"sources": "urls", "licences": "open", "runs": 2, "since": "2026-06-02"}, "e"),
        ({"until": date(2026, 6, 1)}, "abcd"),
        ({"until": "2026-06-02T11:00+02:00"}, "abcd"),
        ({"where": ["restaurant=Saravana", "restaurant=007"]}, "ab"),
        ({"where": {"Restaurant": None}}, "cde"),
        ({"where": "restaurant!=007"}, "acde"),
        ({"where": ["weight>120", "weight<=1000", "spicy=false"]}, "b"),
        ({"where": ["visit<2026-03-02", "eaten=2026-03-01", "tags=veg", "imported_state=Kerala"]}, "a"),
        ({"where": {HOSTILE_NAME: "' OR 1=1 --"}}, "a"),
        ({"clusters": []}, ""),
    ],
)
def test_filter_list_and_table_select_expected_photos(project, filters, expected_names):
    rows = project.list(**filters)
    keywords = dict(filters)
    held_out_suggestions = keywords.pop("held_out_suggestions", False)
    table = load_photo_table(
        project.workspace, PhotoFilter(**keywords), held_out_suggestions=held_out_suggestions
    )
    assert "".join(row["origins"][0] for row in rows) == expected_names
    assert table["id"].to_pylist() == [row["id"] for row in rows]


@pytest.mark.parametrize(
    ("filters", "expected_message"),
    [
        ({"restaurant": "A"}, "no filter 'restaurant'"),
        ({"where": "wieght>1"}, "no column 'wieght'.*weight"),
        ({"where": "weight>heavy"}, "type float"),
        ({"where": "weight"}, "not a condition"),
        ({"since": "May"}, "2027-01-31"),
        ({"split": "all"}, "no split 'all'"),
        ({"classes": "piza"}, "pizza"),
        ({"sources": "flickr"}, "import, urls"),
    ],
)
def test_filter_invalid_value_names_cause(project, filters, expected_message):
    with pytest.raises(FoodcurateError, match=expected_message):
        project.list(**filters)


def test_load_photo_table_has_row_fields_and_typed_columns(project):
    table, row = load_photo_table(project.workspace, PhotoFilter()), project.list()[0]
    table_row = table.to_pylist()[0]
    assert json.loads(json.dumps(row)) == row
    assert {name for name in row if row[name] != table_row[name]} == {"added_at", "visit", "eaten"}
    assert (row["run"], row["source"], row["added_at"]) == (1, "import", "2026-06-01T00:00:00Z")
    assert (row["state"], row["imported_state"], row["tags"]) == ("active", "Kerala", ["hot", "veg"])
    assert table_row["eaten"] == datetime(2026, 3, 1, 10, tzinfo=UTC)
    assert table_row["path"] == str(project.workspace.get_original_path(row["id"]))
    assert [table.schema.field(name).type for name in ("Restaurant", "weight", "visit", "spicy")] == [
        pyarrow.string(),
        pyarrow.float64(),
        pyarrow.date32(),
        pyarrow.bool_(),
    ]


def test_user_columns_repeated_import_merges_and_undo_restores(tmp_path):
    project = create_project(tmp_path)
    original_rows = project.list()
    add_photos(project.workspace, {"a": {"weight": "heavy", "spicy": None}, "d": {"table": 4}})
    first_row, *_, fourth_row, _ = project.list()
    assert [first_row[name] for name in ("weight", "spicy", "Restaurant", "run")] == [
        "heavy",
        None,
        "Saravana",
        1,
    ]
    assert fourth_row["table"] == 4
    undo_import(project.workspace)
    assert project.list() == original_rows


def test_load_column_values_canonical_photo_inherits_from_duplicate(tmp_path):
    project = create_project(tmp_path)
    with project.workspace.write() as catalog:
        catalog.execute("UPDATE photos SET duplicate_of = if(serial = 0, 3, 4) WHERE serial < 2")
        assert photos.load_column_values(catalog, "restaurant", [4, 3, 2, 0]) == [
            "007",
            "Saravana",
            None,
            "Saravana",
        ]
