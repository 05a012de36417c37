"""Parsing of class lists in plain text, which have one name on each line."""

import re
from collections.abc import Sequence
from pathlib import Path

from foodcurate.core.classes import MAX_CLASSES
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables.delimited import split_rows
from foodcurate.ingestion.class_documents import ALIAS_COLUMNS

_LIST_MARKER = re.compile(r"([-*+•–·]\s+(\[[ xX]\]\s+)?|•|\d+[.)]\s+)")  # noqa: RUF001
_LEADING_INDEX = re.compile(r"[(\[]?(?P<index>\d{1,9})(\s*[.):\]=-]\s*|\s+)(?P<name>\D.*|(?<=\s)\d.*)")
_TRAILING_INDEX = re.compile(r"(?P<name>.*[^\s:=])[\s:=]+(?P<index>\d{1,9})")
_INDEX_CELL = re.compile(r"(?m)^( *\d{1,9}) *,(?=[^,\n]+,*$)")
# A heading, a key with a value, markup, a WordNet id, or only punctuation.
_NOT_A_NAME = re.compile(r":$|: |=|^[\[{<]|[{\[]$|^n\d{8}\b|^\*\*|^[!-/:-@_~]+$")
_TITLE_WORDS = re.compile(r"(?i)\b(list|classes|dishes|labels|categories|menu|export(ed)?|report)\b")
_REMEDY = "Write one name a line and nothing else, or start with the header: name,aliases"


def parse_class_lines(text: str, path: Path | str) -> list[str]:
    """Return the names in `text`, without comments, bullets and numbering. Raise if a line is ambiguous."""
    text = re.sub(r"(?m)^[ \t]*(#|//|```).*$|[ \t]# .*$", "", text)
    text = re.sub("[;\t|]", ",", text)
    # A class may have an index cell, and several spellings that are merged later.
    if len(set(text.replace("\n", ",").split(","))) > 4 * MAX_CLASSES:
        raise FoodcurateError(f"{path} is over the limit of {MAX_CLASSES:,} classes. Shorten it.")
    if len(_INDEX_CELL.findall(text)) > 1:
        text = _INDEX_CELL.sub(r"\1. ", text)
    rows = [(number, list(filter(None, cells))) for number, cells in split_rows(text, ",", path)]
    for line_number, cells in rows:
        if cells[0].casefold() in ALIAS_COLUMNS:
            raise FoodcurateError(
                f"{path}, line {line_number}, has no column of names. Write the header: name,aliases"
            )
        if len(cells) > 1 and len(rows) > 1:
            raise FoodcurateError(
                f"{path}, line {line_number}, has several cells, but no header says which is the class. "
                + _REMEDY
            )
    lines = [(line_number, cell) for line_number, cells in rows for cell in cells]
    if len(lines) > 2 and _TITLE_WORDS.search(lines[0][1]) and lines[1][0] > lines[0][0] + 1:
        raise _build_line_error(path, lines[0], "which may be a title")
    names = []
    for line_number, line in _strip_markers(lines, path):
        if _NOT_A_NAME.search(line):
            raise _build_line_error(path, (line_number, line), "which is not a class name")
        names.append(re.sub(r"^['\"“](.+)['\"”]$", r"\1", line))
    return names


def _strip_markers(lines: Sequence[tuple[int, str]], path: Path | str) -> list[tuple[int, str]]:
    """Return `lines` without bullets or numbering. Lines with consecutive indices are sorted by index."""
    for pattern in (_LEADING_INDEX, _TRAILING_INDEX):
        matches = [(number, match) for number, line in lines if (match := pattern.fullmatch(line[:200]))]
        matches.sort(key=lambda item: int(item[1]["index"]))
        indices = [int(match["index"]) for _, match in matches]
        is_consecutive = indices in (list(range(len(lines))), list(range(1, len(lines) + 1)))
        # In "thali 1" and "thali 2", the numbers are part of the names.
        has_unique_names = len({match["name"] for _, match in matches}) == len(lines)
        if len(lines) > 1 and is_consecutive and (has_unique_names or pattern is _LEADING_INDEX):
            return [(number, match["name"]) for number, match in matches]
    markers = [_LIST_MARKER.match(line) for _, line in lines]
    unmarked_lines = [line for line, marker in zip(lines, markers, strict=True) if not marker]
    if unmarked_lines and len(unmarked_lines) < len(lines):
        raise _build_line_error(path, unmarked_lines[0], "which may be a heading, as it has no list marker")
    numbered_lines = [line for line in unmarked_lines if _LEADING_INDEX.fullmatch(line[1])]
    if len(numbered_lines) > max(1, len(lines) / 2):
        raise _build_line_error(path, numbered_lines[0], "whose number may be an index or part of the name")
    return [
        (number, line[marker.end() :] if marker else line)
        for (number, line), marker in zip(lines, markers, strict=True)
    ]


def _build_line_error(path: Path | str, line: tuple[int, str], problem: str) -> FoodcurateError:
    return FoodcurateError(f"{path}, line {line[0]}, has {line[1][:80]!r}, {problem}. {_REMEDY}")
