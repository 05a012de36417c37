"""Reading of a class list in any format: a table, JSON, YAML or plain text."""

import re
from collections.abc import Sequence
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables import TableRow, is_missing, read_list_text, read_table
from foodcurate.core.tables.records import JSON_SUFFIXES, is_json
from foodcurate.core.tables.rows import find_columns
from foodcurate.ingestion.class_documents import (
    ALIAS_COLUMNS,
    NAME_COLUMNS,
    ClassDefinition,
    parse_json_classes,
    parse_yaml_classes,
    split_aliases,
)
from foodcurate.ingestion.class_lines import parse_class_lines

MAX_CLASS_FILE_BYTES = 5_000_000
MAX_CLASS_FILE_LINES = 200_000
YAML_SUFFIXES = (".yaml", ".yml")
_NAMES_LIKE_NULLS = ("nan", "none", "None")  # In a class list, these are names and not missing values.
_YAML_START = re.compile(r"(\s*#.*\n)*+\s*(---\n|\[\s*[\D\s]|\{|\w+:\s*(\n\s*(- |\d+:)|\[))")
_NUMBER_OR_FILE_NAME = re.compile(r"(?i)[-\d.]*|.*\.(jpe?g|png|webp)")
_NON_FOOD_LINE = re.compile(r"(?im)^no[nt]?[ _-]?food$")


def validate_class_file_size(path: Path) -> None:
    """Raise a `FoodcurateError` if the file `path` exceeds `MAX_CLASS_FILE_BYTES`, without reading it."""
    if path.stat().st_size > MAX_CLASS_FILE_BYTES:
        raise FoodcurateError(
            f"{path} is over the limit of {MAX_CLASS_FILE_BYTES // 10**6} MB for a class list. "
            "Keep one line for each class."
        )


def read_class_file(path: Path) -> list[ClassDefinition]:
    """Return the name and aliases of each class in the file `path`. A name may occur several times."""
    definitions = []
    for name, aliases in _parse_class_file(path):
        if _is_missing_name(name):
            raise FoodcurateError(f"{path} has the missing value {name!r} as a name. Name it, or delete it.")
        spellings = [name, *(alias for alias in aliases if not is_missing(alias))]
        name, *aliases = (spelling.replace("\xa0", " ") for spelling in spellings)
        definitions.append((name, aliases))
    return definitions


def _parse_class_file(path: Path) -> list[ClassDefinition]:
    text, suffix = read_list_text(path, 10 * MAX_CLASS_FILE_BYTES), path.suffix.lower()
    if text is not None:
        if text.count("\n") > MAX_CLASS_FILE_LINES:
            raise FoodcurateError(
                f"{path} is over the limit of {MAX_CLASS_FILE_LINES:,} lines for a class list. "
                "Keep one line for each class."
            )
        if suffix in JSON_SUFFIXES or (suffix not in YAML_SUFFIXES and is_json(text, path)):
            return parse_json_classes(text, path)
        if suffix in YAML_SUFFIXES or _YAML_START.match(text):
            return parse_yaml_classes(text, path)
    # In the list "food, non-food", the first line is a class and not a header.
    if not _NON_FOOD_LINE.search(text or ""):
        rows = read_table(path, NAME_COLUMNS, max_rows=MAX_CLASS_FILE_LINES)
        if rows is not None:
            _validate_header_position(rows, text or "", path)
            return _parse_class_table(rows, path)
    if text is None:
        raise FoodcurateError(f"{path} has no column of names. Name it name.")
    return [(name, []) for name in parse_class_lines(text, path)]


def _validate_header_position(rows: Sequence[TableRow], text: str, path: Path) -> None:
    """Raise if the header of a single column directly follows a line that may be a class name."""
    if rows and len(columns := list(filter(None, rows[0].cells))) == 1:
        lines = [line.strip(' \t",;|').casefold() for line in text.split("\n", rows[0].line_number)[:-1]]
        title_lines = lines[: lines.index(columns[0])] if columns[0] in lines else []
        if title_lines and title_lines[-1] and not title_lines[-1].startswith(("#", "sep=", "```")):
            raise FoodcurateError(
                f"{path} has the heading {columns[0]!r} among its names. Move it to the top."
            )


def _parse_class_table(rows: Sequence[TableRow], path: Path) -> list[ClassDefinition]:
    rows = [row for row in rows if not next(iter(row.cells.values())).startswith("# ")]
    if not rows:
        return []
    name_column, definitions = _choose_name_column(rows, path), []
    for row in rows:
        if _is_missing_name(name := row.cells[name_column]):
            raise FoodcurateError(f"{path}, {row.position}, has no name. Add one, or delete the line.")
        raw_aliases = row.get_cell(*ALIAS_COLUMNS)
        definitions.append((name, split_aliases(raw_aliases)))
    if len(rows[0].cells) == 1 and all(re.match(r"[-*•] |\d+[.)] ", name) for name, _ in definitions):
        return [(name.split(maxsplit=1)[1], []) for name, _ in definitions]
    return definitions


def _choose_name_column(rows: Sequence[TableRow], path: Path) -> str:
    """Return the first of `NAME_COLUMNS` in `rows` that holds neither indices nor file names."""
    header = tuple(rows[0].cells)
    columns = find_columns(header, NAME_COLUMNS)
    for column in columns:
        cells = (cell for row in rows if not is_missing(cell := row.cells[column]))
        if len(header) == 1 or not all(map(_NUMBER_OR_FILE_NAME.fullmatch, cells)):
            return column
    raise FoodcurateError(
        f"{path} has no class names in its column {columns[0]!r}. Give the column of names the header: name"
    )


def _is_missing_name(name: str) -> bool:
    return is_missing(name) and name not in _NAMES_LIKE_NULLS
