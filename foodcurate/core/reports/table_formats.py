"""Formatting of report tables as CSV, Markdown or LaTeX, with the cells escaped."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass

from foodcurate.core.escaping import FORMULA_CELL, MARKDOWN_CELL_MARKUP, escape_markdown, write_escaped_csv

LATEX_PAGE_ROWS = 40
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After the \\ that ends a row, these would be parsed as its arguments.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


@dataclass(frozen=True)
class ReportTable:
    """Formatted cells. The first `text_column_count` columns hold text, the others non-negative numbers."""

    header: list[str]
    rows: list[list[str]]
    text_column_count: int = 1


def format_csv(table: ReportTable) -> str:
    """Return `table` as CSV. Only formulas are escaped, so that a spreadsheet reads numbers as numbers."""
    write_escaped_csv(buffer := io.StringIO(), table.header, table.rows, FORMULA_CELL)
    return buffer.getvalue()


def format_markdown(table: ReportTable) -> str:
    """Return `table` as a Markdown table, with the numeric columns right-aligned."""
    header, *rows = (
        [escape_markdown(cell, MARKDOWN_CELL_MARKUP) for cell in row] for row in [table.header, *table.rows]
    )
    alignments = ["---" if index < table.text_column_count else "--:" for index in range(len(header))]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, alignments, *rows])


def format_latex(table: ReportTable) -> str:
    """Return `table` as a booktabs tabular, or as a longtable if it exceeds `LATEX_PAGE_ROWS` rows."""
    header, *rows = (" & ".join(map(_escape_latex, row)) + r" \\" for row in [table.header, *table.rows])
    is_multipage = len(rows) > LATEX_PAGE_ROWS
    environment = "longtable" if is_multipage else "tabular"
    alignments = ("l" * table.text_column_count).ljust(len(table.header), "r")
    lines = [
        rf"% Needs \usepackage{{booktabs{',longtable' if is_multipage else ''}}}",
        rf"\begin{{{environment}}}{{{alignments}}}",
        r"\toprule",
        header,
        r"\midrule\endhead" if is_multipage else r"\midrule",
        *rows,
        r"\bottomrule",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _escape_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(_LATEX_ESCAPES))  # "--" would be typeset as a dash.


TABLE_FORMATTERS: dict[str, Callable[[ReportTable], str]] = {  # By file suffix.
    "csv": format_csv,
    "md": format_markdown,
    "tex": format_latex,
}
