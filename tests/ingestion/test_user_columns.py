"""The user's own columns and groups, from files and from data frames."""

from collections import Counter, defaultdict
from datetime import date, datetime

import pandas
import polars
import pyarrow
import pytest
from PIL import Image

from foodcurate import FoodcurateError
from foodcurate.core.config import SplitSettings
from foodcurate.core.splits import assign_group_splits
from foodcurate.core.tables import parse_table
from foodcurate.core.tables.typed_values import extract_typed_values


def write_images(directory, count):
    """Write `count` different small images to `directory`, and return their paths."""
    directory.mkdir()
    paths = [directory / f"{index}.png" for index in range(count)]
    for index, path in enumerate(paths):
        Image.new("RGB", (8, 8), (index, 0, 0)).save(path)
    return paths


def collect_splits_by_value(project, column):
    splits_by_value = defaultdict(set)
    for row in project.list():
        splits_by_value[row[column]].add(row["split"])
    return splits_by_value


@pytest.mark.parametrize(
    ("cells", "expected_values"),
    [
        ("1|-20|N/A|", [1, -20, None, None]),
        ("1|2.5|1e-05", [1.0, 2.5, 1e-05]),
        ("007|12", ["007", "12"]),
        ("+4912345|12", ["+4912345", "12"]),
        ("12345678901234567890|1", ["12345678901234567890", "1"]),
        ("TRUE|false", [True, False]),
        ("2026-03-01|", [date(2026, 3, 1), None]),
        ("2026-03-01|2026-03-01 12:30", [datetime(2026, 3, 1), datetime(2026, 3, 1, 12, 30)]),
        ("2026-13-45|01/02/2026", ["2026-13-45", "01/02/2026"]),
        ("None|NA|'=1+1|'12", ["None", "NA", "=1+1", "12"]),
    ],
)
def test_extract_typed_values_csv_column_gets_one_type(cells, expected_values):
    text = "file,Weight (g)\n" + "".join(f"a.jpg,{cell}\n" for cell in cells.split("|"))
    values = [row["Weight (g)"] for row in extract_typed_values(parse_table(text, "a.csv", ["file"]))]
    assert values == expected_values
    assert list(map(type, values)) == list(map(type, expected_values))


def test_extract_typed_values_json_text_stays_text():
    table = parse_table(
        '[{"file": "a", "Code": "12", "n": 1}, {"file": "b", "n": "N/A"}]', "a.json", ["file"]
    )
    assert extract_typed_values(table) == [{"file": "a", "Code": "12", "n": 1}, {"file": "b", "n": None}]


def test_assign_group_splits_approaches_fractions_and_keeps_each_class_in_train():
    label_counts = {f"group {index}": Counter({"dosa": 5 + index % 20}) for index in range(60)}
    label_counts |= {f"only {index}": Counter({f"rare {index}": 3}) for index in range(10)}
    splits = assign_group_splits(label_counts, SplitSettings())
    sizes = Counter(split for key, split in splits.items() for _ in label_counts[key].elements())
    assert [sizes[split] / sizes.total() for split in ("val", "test")] == pytest.approx([0.1, 0.1], abs=0.01)
    assert {split for key, split in splits.items() if key.startswith("only")} == {"train"}
    three_groups = {key: Counter({"dosa": 10}) for key in "abc"}
    assert set(assign_group_splits(three_groups, SplitSettings()).values()) == {"train", "val", "test"}


@pytest.mark.slow
def test_import_group_by_keeps_columns_and_groups_across_imports(empty_project, tmp_path):
    paths = write_images(tmp_path / "photos", 31)
    lines = [f"{path.name},pizza,R{index % 10},{index},Goa\n" for index, path in enumerate(paths)]
    header, table_path = "file_name,label,Restaurant,weight,state\n", tmp_path / "photos" / "meals.csv"
    table_path.write_text(header + "".join(lines[:20]))
    with pytest.raises(FoodcurateError, match="Restaurant, weight"):
        empty_project.import_photos(table_path, group_by="cafe")
    empty_project.import_photos(table_path)
    result = empty_project.import_photos(table_path, group_by="restaurant")
    assert (result.columns, result.groups) == (["Restaurant", "weight", "imported_state"], 10)
    first_splits = collect_splits_by_value(empty_project, "Restaurant")
    assert sorted(map(tuple, first_splits.values())) == [("test",), *[("train",)] * 8, ("val",)]

    table_path.write_text(header.lower() + "".join(lines[21:30]) + "30.png,pizza,,30,Goa\n")
    assert empty_project.import_photos(table_path, group_by="Restaurant").ungrouped == 1
    splits = collect_splits_by_value(empty_project, "Restaurant")
    assert {key: value for key, value in splits.items() if key} == first_splits
    assert [row["weight"] for row in empty_project.list(where="weight>28")] == [29, 30]


@pytest.mark.slow
@pytest.mark.parametrize("create_frame", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_import_and_label_data_frame_keep_types(empty_project, tmp_path, create_frame):
    paths = write_images(tmp_path / "photos", 2)
    columns = {"code": ["007", None], "grams": [1.5, None], "visit": [datetime(2026, 3, 1, 12), None]}
    frame = create_frame({"path": list(map(str, paths)), "label": ["pizza", None], **columns})
    result = empty_project.import_photos(frame)
    assert (result.photos, result.labels, result.columns) == (2, 1, list(columns))
    table = empty_project.to_arrow()
    assert table.select(list(columns)).to_pydict() == columns

    photo_ids = table["id"].to_pylist()
    assert empty_project.label(create_frame({"id": photo_ids, "label": [None, "sushi"]})) == 1
    assert empty_project.import_photos(create_frame({"id": photo_ids, "stars": [4, 5]})).known == 2
    rows = empty_project.list()
    assert [(row["label"], row["stars"], len(row["origins"])) for row in rows] == [
        ("pizza", 4, 1),
        ("sushi", 5, 1),
    ]
    with pytest.raises(FoodcurateError, match="columns id and label"):
        empty_project.label(create_frame({"id": photo_ids, "prediction": ["pizza", "sushi"]}))


@pytest.mark.slow
def test_import_own_table_with_new_column_adds_only_that_column(empty_project, tmp_path):
    paths = write_images(tmp_path / "photos", 2)
    labels = pandas.DataFrame({"file": [path.name for path in paths], "label": "pizza", "state": "Goa"})
    empty_project.import_photos(tmp_path / "photos", labels=labels)
    rows, frame = empty_project.list(), empty_project.to_arrow().to_pandas().set_index("id")
    empty_project.import_photos(frame.assign(grams=[10, 20]))
    assert empty_project.list() == [row | {"grams": grams} for row, grams in zip(rows, (10, 20), strict=True)]
    empty_project.undo_import()
    assert empty_project.list() == rows
    assert empty_project.import_photos(pandas.DataFrame({"path": paths})).known == 2
    with pytest.raises(FoodcurateError, match="Expected a DataFrame"):
        empty_project.import_photos([str(paths[0])])


@pytest.mark.slow
@pytest.mark.parametrize("create_frame", [pandas.DataFrame, polars.DataFrame])
def test_import_data_frame_keeps_short_float_lists_but_not_embeddings(empty_project, tmp_path, create_frame):
    paths, boxes = write_images(tmp_path / "photos", 2), [None, [0.1, 0.2, 0.5, 0.5]]
    frame = create_frame({"path": list(map(str, paths)), "box": boxes, "embedding": [None, [0.5] * 33]})
    assert empty_project.import_photos(frame).columns == ["box"]
    assert empty_project.to_arrow()["box"].to_pylist() == boxes


@pytest.mark.slow
def test_import_group_by_ignores_case_spacing_and_unicode_form(empty_project, tmp_path):
    names = ["Caf\u00e9 Madras", "Cafe\u0301 Madras", "CAF\u00c9\u00a0 madras", "Murugan"]
    frame = pandas.DataFrame({"path": write_images(tmp_path / "photos", 4), "restaurant": names})
    assert empty_project.import_photos(frame, group_by="restaurant").groups == 2


@pytest.mark.slow
def test_list_text_column_compared_with_number_or_date_raises(empty_project, tmp_path):
    frame = pandas.DataFrame({"path": write_images(tmp_path / "photos", 2), "grams": ["90", "about 250"]})
    empty_project.import_photos(frame)
    for condition in ("grams>=200", "grams<2026-04-01"):
        with pytest.raises(FoodcurateError, match="grams is a text column"):
            empty_project.list(where=condition)
    assert [len(empty_project.list(where=condition)) for condition in ("grams=90", "grams>=a")] == [1, 1]
