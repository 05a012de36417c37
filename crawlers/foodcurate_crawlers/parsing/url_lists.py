"""Parsing of lists of image URLs: a table, a JSON array of URLs, or one URL per line."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.photo_schema import PARENTS_FIELD
from foodcurate.core.splits import parse_split_name
from foodcurate.core.tables import (
    TableRow,
    is_missing,
    is_missing_label,
    normalise_column_name,
    read_list_text,
    read_table,
    unescape_csv_cell,
)
from foodcurate.core.tables.records import is_json, iterate_json_values
from foodcurate.core.tables.rows import find_columns, format_cell, has_columns, validate_row_count
from foodcurate.core.tables.typed_values import extract_typed_values
from foodcurate.ingestion.table_columns import FILE_NAME_COLUMNS, choose_label_column
from foodcurate.ingestion.user_columns import select_user_columns
from foodcurate.storage.filter_conditions import METHODS_BY_LABEL_KIND
from foodcurate_crawlers.urls import normalise_url

MAX_ROWS = 1_000_000
# In order of preference.
URL_COLUMNS = (
    *(f"{noun}_{suffix}" for noun in ("image", "photo", "img", "picture") for suffix in ("url", "link")),
    *("image", "photo", "url", "urls", "link", "src", "source_url"),
    *FILE_NAME_COLUMNS,
)
SPLIT_COLUMNS = ("split", "subset")
COLUMNS_BY_FIELD = {
    "caption": ("caption", "text", "title", "dish", "name", "description"),
    "licence": ("licence", "license"),
    "author": ("author", "creator", "photographer"),
}
_EXPORTED_COLUMNS = ("label_index", PARENTS_FIELD)  # An export derives them from the label.
_DECORATED_URL = re.compile(r"""(?:[-*•]\s+|\d+[.)]\s+)?["'<]?(.+?)["'>]?[,;]{0,50}""")
# A tab, text before the URL, or words after its file extension. "a.jpg,q_90" and "a b.jpg" are single URLs.
_SECOND_CELL = re.compile(
    r"(?i)\t|[,;|\s]\W?https?://|\.(jpe?g|png|webp|avif|gif)\W?(\s|[,;|]+(?![a-z]{1,2}_|\S*[/=]))"
)


@dataclass(frozen=True, slots=True)
class UrlListRow:
    """One image URL with its metadata. A missing text value is an empty string."""

    row_number: int  # The line number in a text file, or the one-based index in a JSON array or Parquet file.
    url: str
    label: str = ""
    split: str | None = None
    caption: str = ""
    licence: str = ""
    author: str = ""
    page: str | None = None
    sha256: str | None = None
    is_machine_label: bool = False
    columns: Mapping[str, object] = field(default_factory=dict)  # The user's own, with typed values.


def read_url_list(
    path: Path,
    display_name: str,
    classes: ClassList,
    on_skipped_column: Callable[[str], None] = lambda _: None,
) -> list[UrlListRow]:
    """Return the rows of the list at `path`. Error messages refer to it as `display_name`.

    `on_skipped_column` is called with the name of each column of bytes or embeddings, which is not read.
    """
    try:
        return _read_rows(path, classes, on_skipped_column)
    except FoodcurateError as error:
        raise FoodcurateError(str(error).replace(str(path), display_name)) from error


def _read_rows(path: Path, classes: ClassList, on_skipped_column: Callable[[str], None]) -> list[UrlListRow]:
    text = read_list_text(path)
    is_plain_text = text is not None and not is_json(text, path)
    if is_plain_text:
        first_line = next(_iterate_lines(text or ""), (0, ""))[1]
        if has_columns(
            [first_line.strip('",;')], [URL_COLUMNS]
        ):  # With one column, commas are not delimiters.
            return _parse_url_lines(text or "", path, classes)
    if (rows := read_table(path, URL_COLUMNS, max_rows=MAX_ROWS)) is not None:
        for name in rows.skipped_columns:
            on_skipped_column(name)
        return list(_parse_table(rows, path, classes))
    if is_plain_text:
        return _parse_url_lines(text or "", path, classes)
    for _, document in iterate_json_values(text or "", path):
        if isinstance(document, list) and all(isinstance(item, str | None) for item in document):
            validate_row_count(len(document), path, MAX_ROWS)
            return [UrlListRow(number, format_cell(url)) for number, url in enumerate(document, 1)]
    raise FoodcurateError(f"{path} has no column of image URLs. Name it url.")


def _iterate_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the number and stripped text of each line that is not blank or a comment."""
    for line_number, match in enumerate(re.finditer(".*\n|.+", text), 1):
        if (line := format_cell(match[0])) and not line.startswith(("#", "// ", "```")):
            yield line_number, line


def _parse_url_lines(text: str, path: Path, classes: ClassList) -> list[UrlListRow]:
    """Return a row for each line of `text`. Raise if most lines with a URL have other cells too."""
    rows: list[UrlListRow] = []
    for line_number, line in _iterate_lines(text):
        url = match[1] if (match := _DECORATED_URL.fullmatch(line)) else line
        if "://" in url or not has_columns([url], [URL_COLUMNS]):
            rows.append(UrlListRow(line_number, url))
            validate_row_count(len(rows), path, MAX_ROWS)
    url_rows = [row for row in rows if "://" in row.url]
    multi_cell_rows = [row for row in url_rows if _has_second_cell(row.url, classes)]
    if 2 * len(multi_cell_rows) > len(url_rows):
        raise FoodcurateError(
            f"{path}, line {multi_cell_rows[0].row_number}, has several cells, but no header says which is "
            "the image. Write one URL a line, or start with a header such as: url,label,caption,licence"
        )
    return rows


def _has_second_cell(line: str, classes: ClassList) -> bool:
    _, *tails = re.split(r"[,;| ]+", line, maxsplit=1)
    return bool(_SECOND_CELL.search(line) or any(map(classes.find_label, tails)))


def _parse_table(rows: Sequence[TableRow], path: Path, classes: ClassList) -> Iterator[UrlListRow]:
    header = tuple(dict.fromkeys(column for row in rows for column in row.cells))
    label_column = _find_label_column(rows, header, classes)
    url_columns, split_columns = find_columns(header, URL_COLUMNS), find_columns(header, SPLIT_COLUMNS)
    columns_by_field = {name: find_columns(header, names) for name, names in COLUMNS_BY_FIELD.items()}
    used_columns = (label_column, "sha256", *(_EXPORTED_COLUMNS if "label_method" in header else ()))
    for row, typed_values in zip(rows, extract_typed_values(rows), strict=True):
        # A file name in `image` falls back to `url`. An empty `image_url` does not, as `url` may be the page.
        url_cells = ((column, row.cells[column]) for column in url_columns if column in row.cells)
        url_column, url = next(
            (item for item in url_cells if "://" in item[1] or is_missing(item[1])), ("", "")
        )
        raw_split = _get_text(row, split_columns)
        if (split := parse_split_name(raw_split) if raw_split else None) is None and raw_split:
            raise FoodcurateError(
                f"{path}, {row.position}, has the split {raw_split!r}. Write train, val or test, or nothing."
            )
        label = _parse_label(row, label_column, path, classes) if label_column else ""
        caption, licence, author = (_get_text(row, columns) for columns in columns_by_field.values())
        method = _get_text(row, find_columns(header, ("label_method",))).casefold()
        columns = select_user_columns(typed_values, (url_column, *used_columns))
        raw_page = _get_text(row, find_columns(header, ("page",)))
        if not (page := normalise_url(raw_page)) and raw_page:  # Such as the page number of a menu.
            columns["page"] = raw_page
        yield UrlListRow(
            row.line_number,
            url,
            label,
            split,
            caption,
            licence,
            author,
            page=page,
            sha256=_parse_hash(row, path),
            is_machine_label=bool(method) and method not in METHODS_BY_LABEL_KIND["person"],
            columns=columns,
        )


def _parse_hash(row: TableRow, path: Path) -> str | None:
    if is_missing(text := row.get_cell("sha256").lower()):
        return None
    if not re.fullmatch("[0-9a-f]{64}", text):
        raise FoodcurateError(
            f"{path}, {row.position}, has a sha256 that is not 64 hexadecimal digits. Correct it."
        )
    return text


def _find_label_column(rows: Sequence[TableRow], header: tuple[str, ...], classes: ClassList) -> str | None:
    """Return the column that an import would take labels from. A `dish` column of free text is a caption."""
    cells = [{normalise_column_name(column): cell for column, cell in row.cells.items()} for row in rows]
    if (key := choose_label_column(cells, classes, has_class_names=False)) is None:
        return None
    if key == "dish":
        texts = {row_cells.get(key, "") for row_cells in cells}
        if not all(is_missing(text) or classes.find_label(text) for text in texts):
            return None
    return find_columns(header, (key,))[0]


def _parse_label(row: TableRow, column: str, path: Path, classes: ClassList) -> str:
    value = row.values.get(column)
    values = value if isinstance(value, list) else [value]
    labels = [unescape_csv_cell(format_cell(item)) for item in values if not is_missing_label(item, classes)]
    if len(labels) > 1:
        raise FoodcurateError(f"{path}, {row.position}, has {len(labels)} labels. Keep one.")
    return labels[0] if labels else ""


def _get_text(row: TableRow, columns: Sequence[str]) -> str:
    """Return the first cell of `row` in `columns` that is not missing, with plain spaces, or ""."""
    cells = (row.cells.get(column, "") for column in columns)
    return next((unescape_csv_cell(cell).replace("\xa0", " ") for cell in cells if not is_missing(cell)), "")
