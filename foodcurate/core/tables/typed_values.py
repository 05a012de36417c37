"""The typed values of a table's columns. Those of a CSV file are inferred from each whole column."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from foodcurate.core.escaping import replace_control_characters
from foodcurate.core.tables import unescape_csv_cell
from foodcurate.core.tables.rows import TableRow, is_missing

# A number with a leading zero or plus sign, or with more digits than its type holds, is a code.
_PARSERS: list[tuple[re.Pattern[str], Callable[[str], Any]]] = [
    (re.compile(r"-?(0|[1-9]\d{0,17})", re.ASCII), int),
    (re.compile(r"-?((0|[1-9]\d{0,14})(\.\d+)?|\.\d+|\d(\.\d+)?[eE][+-]\d{1,2})", re.ASCII), float),
    (re.compile("true|false", re.IGNORECASE), lambda text: text.lower() == "true"),
    (re.compile(r"\d{4}-\d\d-\d\d"), date.fromisoformat),
    (re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.]+(Z|[+-][\d:]+)?)?"), datetime.fromisoformat),
]


def extract_typed_values(rows: Sequence[TableRow]) -> list[dict[str, Any]]:
    """Return the values of each of `rows`, by column name as the table spells it. A blank cell is None."""
    raw_names: dict[str, str] = {}
    for header in dict.fromkeys(row.header for row in rows):
        for raw_name in header:
            raw_names.setdefault(raw_name.casefold(), raw_name)
    typed_rows: list[dict[str, Any]] = [{} for _ in rows]
    for key, raw_name in raw_names.items():
        if not (name := clean_column_name(unescape_csv_cell(raw_name))):
            continue
        indices = [index for index, row in enumerate(rows) if key in row.values]
        values = [rows[index].values[key] for index in indices]
        values = _clear_missing_markers(values) if rows[0].is_typed else _parse_texts(values)
        for index, value in zip(indices, values, strict=True):
            typed_rows[index][name] = value
    return typed_rows


def clean_column_name(raw_name: str) -> str:
    """Return `raw_name` on one line, with no control characters."""
    return " ".join(replace_control_characters(raw_name).split())


def _parse_texts(texts: Sequence[str]) -> list[Any]:
    """Return `texts` in the first type that they all have, apart from markers such as "N/A"."""
    present_texts = [text for text in set(texts) if not is_missing(text)]
    for pattern, parse_text in _PARSERS if present_texts else ():
        if all(map(pattern.fullmatch, present_texts)):
            with suppress(ValueError):  # Such as the date 2026-13-45.
                return list(map({text: parse_text(text) for text in present_texts}.get, texts))
    return [unescape_csv_cell(text) or None for text in texts]


def _clear_missing_markers(values: Sequence[Any]) -> list[Any]:
    """Return `values` with None for each marker such as "N/A", unless they are a column of text."""
    texts = {value for value in values if isinstance(value, str)}
    if all(map(is_missing, texts)) and not all(isinstance(value, str | None) for value in values):
        return [None if isinstance(value, str) else value for value in values]
    return list(values)
