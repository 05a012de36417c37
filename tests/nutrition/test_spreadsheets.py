"""Reading of nutrition tables: typed values, omitted keys and a row of units."""

import pytest

from foodcurate.nutrition.columns import ColumnMapping
from foodcurate.nutrition.spreadsheets import read_sheet


@pytest.mark.parametrize(
    ("file_name", "text"),
    [
        ("a.csv", "food,energy,protein (g)\n,kJ,g\nidli,209.2,N/A\ndosa,418.4,1.25\n"),
        ("a.json", '[{"food": "idli", "kcal": 50}, {"food": "dosa", "kcal": 100.0, "protein": 1.250}]'),
    ],
)
def test_read_sheet_units_row_or_json_gives_kcal_and_grams(tmp_path, file_name, text):
    (path := tmp_path / file_name).write_text(text)
    rows = read_sheet(path).rows
    amounts = list(map(ColumnMapping.detect(path, rows[0]).parse_nutrients, rows))
    assert [amount["calories"] for amount in amounts] == pytest.approx([50, 100], abs=0.1)
    assert [amount["protein_g"] for amount in amounts] == [None, 1.25]
