"""Escaping of untrusted text for CSV and Markdown."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

# Cells that a spreadsheet would evaluate as a formula.
FORMULA_CELL = re.compile(r"\s*[=+\-@]")
# Cells that it would evaluate, or convert to a number, date or boolean, with any apostrophes before them.
NON_TEXT_CELL = re.compile(
    r"'*(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]|[(\d.$][\d.,:/%$e() +-]{0,20}$|(true|false)$)",
    re.IGNORECASE,
)
# What YAML 1.2 cannot hold or treats as a line break, except for tab, line feed and carriage return.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")

_INLINE_MARKUP = r"[\\`*\[\]<>|&~$]"
# In prose: also headings, images, and underscores that are not inside a word.
MARKDOWN_PROSE_MARKUP = re.compile(rf"{_INLINE_MARKUP}|[#!]|(?<![^\W_])_|_(?![^\W_])")
# In a table cell: also every underscore, and whatever would become an automatic link.
MARKDOWN_CELL_MARKUP = re.compile(rf"{_INLINE_MARKUP}|[_@]|:(?=//)|(?<=www)\.", re.IGNORECASE)


def replace_control_characters(text: str) -> str:
    """Return `text` with a space for each control character other than a tab or a newline."""
    return text if text.isprintable() else _CONTROL_CHARACTER.sub(" ", text)


def write_escaped_csv(
    file: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]], escape_pattern: re.Pattern[str]
) -> None:
    """Write CSV to `file`, with an apostrophe before each string that matches `escape_pattern`.

    The apostrophe makes a spreadsheet treat the cell as text. Control characters become spaces. Values of
    other types are never escaped.
    """
    # Spreadsheets need the byte order mark to detect UTF-8. The utf-8-sig codec would run for every row.
    file.write("\ufeff")
    writer, needs_escape = csv.writer(file), escape_pattern.match

    def escape_cell(raw_cell: str) -> str:
        cell = replace_control_characters(raw_cell)
        return "'" + cell if needs_escape(cell) else cell

    writer.writerow(map(escape_cell, header))
    writer.writerows([escape_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def escape_markdown(text: str, markup_pattern: re.Pattern[str]) -> str:
    """Return `text` with a backslash before each match of `markup_pattern`, and no control characters."""
    return markup_pattern.sub(r"\\\g<0>", replace_control_characters(text))
