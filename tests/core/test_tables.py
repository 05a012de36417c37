"""The table reader: formats, quoting, missing values and limits."""

import io
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables import is_missing, is_missing_label, parse_table

RECORDS = [{"File Name": "a.jpg", "Label": 1.0}, {"File Name": "b.jpg", "Label": None}]


def build_workbook(**rows_by_sheet):
    workbook = openpyxl.Workbook()
    for name, rows in rows_by_sheet.items():
        worksheet = workbook.create_sheet(name)
        for row in rows:
            worksheet.append(row)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def build_parquet(records):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file := io.BytesIO())
    return file.getvalue()


def parse_cells(content, file_name="a.csv", **options):
    data = content if isinstance(content, bytes) else content.encode()
    rows = parse_table(data, file_name, ["file_name"], ["label"], **options)
    return [(row.get_cell("file_name"), row.get_cell("label")) for row in rows]


CONTENTS = {
    "commas.csv": "file_name,label\na.jpg,1\nb.jpg,",
    "semicolons.csv": '\ufeffsep=;\r\nTitle;\r\n;\r\nFileName;LABEL\r\n"a.jpg" ; 1\r\nb.jpg\r\n',
    "concatenated.tsv": "file-name\tlabel\na.jpg\t1\n\ufefffile-name\tlabel\nb.jpg\t\n",
    "markdown.txt": "```\n| file name | label |\n|---|:---:|\n| a.jpg | 1 |\n| b.jpg | |\n```",
    "array.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"count": 2, "rows": RECORDS}),
    "columns.json": '{"file_name": {"0": "a.jpg", "1": "b.jpg"}, "label": {"0": 1, "1": NaN}}',
    "lines.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "lines.txt": "\n".join(map(json.dumps, RECORDS)),
    "table.parquet": build_parquet(RECORDS),
    "workbook.xlsx": build_workbook(
        labels=[["Title"], [], ["File Name", "Label"], ["a.jpg", 1.0], ["b.jpg"]]
    ),
}


@pytest.mark.parametrize("file_name", CONTENTS)
def test_parse_table_each_format_returns_same_cells_up_to_row_limit(file_name):
    assert parse_cells(CONTENTS[file_name], file_name, max_rows=2) == [("a.jpg", "1"), ("b.jpg", "")]
    with pytest.raises(FoodcurateError, match="over the limit of 1 rows"):
        parse_cells(CONTENTS[file_name], file_name, max_rows=1)


@pytest.mark.parametrize(
    "rows",
    [
        '1.jpg,dosa,"Best',
        '1.jpg,dosa,"Best\n2.jpg,dosa,Soft\n',
        '1.jpg,dosa,"Best\n2.jpg,dosa,A 12" dosa\n3.jpg,dosa,Hot\n',
        '1.jpg,dosa,"Best\n2.jpg,dosa,Size 12"\n3.jpg,dosa,Hot\n',
        '1.jpg,dosa,"Best\n2.jpg,dosa,"Soft"\n',
        '1.jpg,"dosa,"Soft"\n',
        '1.jpg,dosa,"Best\n' + "2.jpg,dosa,Soft\n" * 10_000,
    ],
    ids=range(7),
)
def test_parse_table_unclosed_quote_raises_with_its_line(rows):
    with pytest.raises(FoodcurateError, match="line 3, opens a quote that never closes"):
        parse_cells("file_name,label,caption\n0.jpg,dosa,Crisp\n" + rows)


def test_parse_table_valid_quotes_and_line_breaks_are_kept():
    text = 'id,caption\n1,"Crisp\nhot, fresh"\n2,A 12" dosa\n3,"The ""best""" \n'
    rows = parse_table(text.encode(), "a.csv", ["id"])
    expected_rows = [(2, "Crisp\nhot, fresh"), (4, 'A 12" dosa'), (5, 'The "best"')]
    assert [(row.line_number, row.cells["caption"]) for row in rows] == expected_rows


MALFORMED_CONTENTS = {
    "windows.csv": ("file_name,label\na,crème".encode("cp1252"), "not UTF-8.*Save it as UTF-8"),
    "unicode.csv": ("file_name,label".encode("utf-16-le"), "not UTF-8.*Save it as UTF-8"),
    "columns.csv": ("file_name,label,split,Split\na,dosa,train,test", "two columns named 'split'"),
    "keys.json": ('[{"file_name": "a", "label": "dosa", "label": "idli"}]', "'label' has two values"),
    "truncated.jsonl": ('{"file_name": "a"}\n\n{"label": ', "line 3, is not valid JSON"),
    "legacy.xls": ("", "Save it as .xlsx or CSV"),
    "sheets.xlsx": (
        build_workbook(train=[["file_name", "label"], ["a", 1]], test=[["label", "file_name"], [1, "b"]]),
        "sheets 'train' and 'test'",
    ),
}


@pytest.mark.parametrize("file_name", MALFORMED_CONTENTS)
def test_parse_table_malformed_content_raises_with_cause(file_name):
    content, expected_message = MALFORMED_CONTENTS[file_name]
    with pytest.raises(FoodcurateError, match=expected_message):
        parse_cells(content, file_name)


def test_is_missing_null_markers_are_missing_and_names_are_not():
    markers = [None, float("nan"), " ", "NA", "n/a", "#N/A", "NaN", "NULL", "None", "<NA>", "\\N", "-"]
    assert list(filter(is_missing, [*markers, 0, "Nan", "naan", "none of these"])) == markers


def test_is_missing_label_marker_that_names_class_is_not_missing():
    classes = ClassList({"Nan": [], "None": []})
    values = ["Nan", "nan", "None", "NaN", "null", None]
    assert [value for value in values if is_missing_label(value, classes)] == ["NaN", "null", None]
