"""Corrections that are made in an export's tables."""

import json

import pytest

from foodcurate.core.classes import ClassList
from foodcurate.ingestion.dataset_detection import open_records

CLASS_NAMES = ["dosa", "idli", "null"]
COLUMNS = ("id", "file_name", "split", "label", "label_index", "label_method", "sha256")
EXPORTED_ROWS = [
    dict(
        zip(
            COLUMNS,
            (stem, f"images/{stem}.jpg", "train", CLASS_NAMES[index], index, "accepted", stem),
            strict=True,
        )
    )
    for stem, index in (("a", 0), ("b", 2))
]


def write_export(directory, format_name):
    """Write an export of `EXPORTED_ROWS` with empty photo files, and with the tables of every format."""
    (directory / "images").mkdir()
    for row in EXPORTED_ROWS:
        (directory / row["file_name"]).touch()
    manifest = {"generator": "foodcurate", "format": format_name, "classes": CLASS_NAMES}
    (directory / "export.json").write_text(json.dumps(manifest))
    (directory / "metadata.jsonl").write_text("\n".join(map(json.dumps, EXPORTED_ROWS)))
    lines = [COLUMNS, *(row.values() for row in EXPORTED_ROWS)]
    (directory / "labels.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    (directory / "tasks.json").write_text(
        json.dumps([{"data": row, "annotations": []} for row in EXPORTED_ROWS])
    )


@pytest.mark.parametrize(
    ("format_name", "table_name", "old_text", "new_text", "import_name", "expected_labels", "expected_split"),
    [
        ("csv", "labels.csv", "train,dosa", "test,idli", "", [("idli", "csv", False)], "test"),
        ("csv", "labels.csv", "dosa", "idli", "labels.csv", [("idli", "csv", False)], "train"),
        ("csv", "labels.csv", "dosa", "", "", [], "train"),
        ("csv", "metadata.jsonl", "dosa", "idli", "", [("idli", "csv", False)], "train"),
        (
            "label-studio",
            "tasks.json",
            "[]",
            '[{"result": [{"value": {"choices": ["idli"]}}]}]',
            "",
            [("idli", "csv", False)],
            "train",
        ),
    ],
)
def test_open_records_edited_table_overrides_only_edited_row(
    tmp_path, format_name, table_name, old_text, new_text, import_name, expected_labels, expected_split
):
    write_export(tmp_path, format_name)
    (tmp_path / table_name).write_text((tmp_path / table_name).read_text().replace(old_text, new_text, 1))
    with open_records(tmp_path / import_name, ClassList({"dosa": (), "idli": ()})) as records:
        actual = [
            ([(label.name, label.method, label.is_restored) for label in record.labels], record.split)
            for record in records
        ]
    assert actual == [(expected_labels, expected_split), ([("null", "accepted", True)], "train")]
