"""Escaping in the CSV, Markdown and LaTeX table formats."""

import csv
import html
import io
import re

from markdown_it import MarkdownIt

from foodcurate.core.reports.table_formats import ReportTable, format_csv, format_latex, format_markdown

CLASS_NAMES = [
    "=1+1",
    "-2",
    "@a",
    "mac & cheese",
    "a|b",
    "<b>x</b>",
    "*a* `b` ~~c~~",
    "[a](b)",
    r"\x_{%#$^}",
    '5" pie, दाल',
]
TABLE = ReportTable(["Class", "Photos"], [[name, "1"] for name in CLASS_NAMES])


def test_format_csv_with_formula_cells_prefixes_apostrophe():
    _, *rows = csv.reader(io.StringIO(format_csv(TABLE).encode().decode("utf-8-sig")))
    assert [row[0] for row in rows] == ["'=1+1", "'-2", "'@a", *CLASS_NAMES[3:]]


def test_format_markdown_with_special_characters_renders_them_literally():
    rendered_html = MarkdownIt().enable(["table", "strikethrough"]).render(format_markdown(TABLE))
    assert [html.unescape(cell) for cell in re.findall("<td>([^<]*)</td>", rendered_html)] == CLASS_NAMES


def test_format_latex_with_special_characters_escapes_them():
    lines = format_latex(TABLE).splitlines()
    assert lines[1] == r"\begin{tabular}{lr}"
    assert lines[8] == r"mac \& cheese & 1 \\"
    assert lines[12] == r"{[}a{]}(b) & 1 \\"
    assert lines[13] == r"\textbackslash{}x\_\{\%\#\$\textasciicircum{}\} & 1 \\"


def test_format_latex_with_many_rows_uses_longtable():
    assert r"\begin{longtable}{lr}" in format_latex(ReportTable(TABLE.header, TABLE.rows * 5))
