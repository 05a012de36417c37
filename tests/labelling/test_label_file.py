"""Tests of labelling from CSV files."""

import pytest

from foodcurate import FoodcurateError

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "template",
    [
        "id,label\n{id},sushi\n",
        "\ufeffID;Label\r\n\r\n{upper_id};Sushi\r\n;\r\n",
        "My labels\n\nlabel\tnote\tid\nSUSHI\ta, b; c\t{id}",
        'id, label\n"{short_id}", "sushi"\nunanswered,\n',
    ],
)
def test_label_file_any_csv_dialect_is_recorded(labelled_project, tmp_path, template):
    photo_id = labelled_project.list()[0]["id"]
    text = template.format(id=photo_id, upper_id=photo_id.upper(), short_id=photo_id[:12])
    (path := tmp_path / "labels.csv").write_bytes(text.encode())
    assert labelled_project.label(path) == 1
    assert labelled_project.list()[0]["label"] == "sushi"


@pytest.mark.parametrize(
    ("invalid_row", "expected_message"),
    [
        ("{other_id},pizaa", r"'pizaa' \(nearest: pizza"),
        ("abc,pizza", "the id 'abc'"),
        ("{id},pizza", "line 3, labels"),
        (",pizza", "line 3, has the label 'pizza' but no id"),
        ("{other_id},pizza,sushi", "more cells"),
        ('{other_id},"pizza\n', "quote"),
    ],
)
def test_label_file_one_invalid_row_saves_nothing(labelled_project, tmp_path, invalid_row, expected_message):
    original_rows = labelled_project.list()
    template = "id,label\n{id},sushi\n" + invalid_row
    path = tmp_path / "labels.csv"
    path.write_text(template.format(id=original_rows[0]["id"], other_id=original_rows[1]["id"]))
    with pytest.raises(FoodcurateError, match=expected_message):
        labelled_project.label(path)
    assert labelled_project.list() == original_rows
