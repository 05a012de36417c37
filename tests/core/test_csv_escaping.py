"""Escaping the CSV cells that a spreadsheet would convert to a formula, number or date."""

import csv

from foodcurate.core.tables import unescape_csv_cell, write_csv


def test_write_csv_control_characters_become_spaces_and_hide_no_formula(tmp_path):
    write_csv(tmp_path / "a.csv", ["text"], [["a\0b\x1b[2J\x9b\nc"], ["\x01=1+1"]])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == ["a b [2J \nc", "' =1+1"]


def test_write_csv_text_that_spreadsheets_convert_is_escaped_reversibly(tmp_path):
    unsafe_texts = ["=1+1", " +cmd", "-2", "@sum", "\tx", "1/2", "007", "1e5", "TRUE", "'=quoted"]
    safe_texts = ["7 layers", "'tis"]
    write_csv(tmp_path / "a.csv", ["text"], [[text] for text in unsafe_texts + safe_texts])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        cells = [row["text"] for row in csv.DictReader(file)]
    assert cells == ["'" + text for text in unsafe_texts] + safe_texts
    assert list(map(unescape_csv_cell, cells)) == unsafe_texts + safe_texts
