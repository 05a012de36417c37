"""Choosing which of a table's columns names the file, and which holds the label."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.images import IMAGE_SUFFIXES
from foodcurate.core.tables import is_missing, normalise_column_name
from foodcurate.core.tables.rows import format_cell

type Cells = Mapping[str, Any]  # By normalised column name.

# In order of preference. Matching ignores letter case, spaces, hyphens and underscores.
FILE_NAME_COLUMNS = (
    "file_name", "file", "file_path", "path", "image_path", "img_path", "image_file", "image_name",
    "img_name", "image", "img", "photo",
)  # fmt: skip
FILE_ID_COLUMNS = ("image_id", "img_id", "photo_id", "id")
EXPLICIT_LABEL_COLUMNS = ("label_name", "class_name", "label", "labels", "class")
LABEL_COLUMNS = (*EXPLICIT_LABEL_COLUMNS, "category_name", "category", "dish_name", "dish", "choice")
SAMPLE_ROW_COUNT = 200
_FILE_COLUMN_HINT = re.compile(r"(file|image|img|photo|picture|pic)?(name|stem)?(?<=.)")
_LABEL_INDEX = re.compile(r"(-?\d{1,8})(\.0)?")


def parse_label_index(text: str) -> int | None:
    """Return the integer in `text`, which pandas may have written as a float, or None."""
    return int(match[1]) if (match := _LABEL_INDEX.fullmatch(text)) else None


def choose_file_column(rows: Sequence[Cells], has_match: Callable[[str], bool], location: str) -> str | None:
    """Return the column of `rows` that names the files, or None. `has_match` tests whether a file exists.

    A column of file names outranks one of ids, which may be mere row numbers.
    """
    samples = _sample_columns(rows)
    name_columns, id_columns = (
        _filter_present_columns(columns, samples) for columns in (FILE_NAME_COLUMNS, FILE_ID_COLUMNS)
    )
    photo_columns = [
        column
        for column in dict.fromkeys((*name_columns, *id_columns, *samples))
        if 2 * sum(map(_has_photo_suffix, samples[column])) > len(samples[column])
    ]
    local_columns = [column for column in photo_columns if "://" not in samples[column][0]]
    # Names without an extension, under a header such as "picture_name", and on files that exist.
    name_columns += [
        column
        for column, texts in samples.items()
        if _FILE_COLUMN_HINT.fullmatch(column)
        and column not in (*name_columns, *photo_columns)
        and 2 * sum(map(has_match, set(texts))) > len(texts)
    ]
    if local_columns:
        id_columns = [column for column in id_columns if column != "id" or column in local_columns]
    candidates = list(dict.fromkeys((*photo_columns, *name_columns, *id_columns)))
    if len(candidates) < 2:
        return next(iter(candidates), None)
    matching_columns = [column for column in candidates if any(map(has_match, samples[column]))]
    if matching_columns and photo_columns and not local_columns:  # A URL's base name can match by chance.
        return max(matching_columns, key=lambda column: sum(map(has_match, samples[column])))
    other_columns = [column for column in matching_columns if column in local_columns]
    if len(other_columns) > 1 and other_columns[0] not in (*name_columns, *id_columns):
        first_names, second_names = (
            [PurePosixPath(path.replace("\\", "/")).name for path in samples[column]]
            for column in other_columns[:2]
        )
        if first_names != second_names:
            raise FoodcurateError(
                f"{location} names files in both {other_columns[0]!r} and {other_columns[1]!r}. "
                "Rename the column that the labels belong to file_name."
            )
    return (matching_columns or candidates)[0]


def choose_label_column(rows: Sequence[Cells], classes: ClassList, *, has_class_names: bool) -> str | None:
    """Return the column of `rows` that holds the labels, or None.

    Names outrank numbers, unless those are class names or the dataset `has_class_names` for them.
    """
    samples = _sample_columns(rows)
    columns = _filter_present_columns(LABEL_COLUMNS, samples)

    def has_class_name_values(column: str) -> bool:
        return any(map(classes.find_label, samples[column]))

    def is_usable(column: str) -> bool:
        is_numeric = all(parse_label_index(text) is not None for text in samples[column])
        return bool(samples[column]) and (not is_numeric or has_class_names or has_class_name_values(column))

    usable_columns = list(filter(is_usable, columns))
    if explicit_columns := _filter_present_columns(EXPLICIT_LABEL_COLUMNS, usable_columns):
        return explicit_columns[0]
    # Beside a numeric label, a column of any name may hold its name.
    has_numeric_column = any(samples[column] for column in columns if column not in usable_columns)
    other_columns = [
        column
        for column, texts in samples.items()
        if has_numeric_column and is_usable(column) and all(map(classes.find_label, texts))
    ]
    return next(
        iter([*filter(has_class_name_values, usable_columns), *other_columns, *usable_columns, *columns]),
        None,
    )


def has_class_name_column(rows: Sequence[Cells], classes: ClassList) -> bool:
    """Return whether most values of some column of `rows` are names of `classes`."""
    return any(
        2 * sum(bool(classes.find_label(text)) for text in texts) > len(texts)
        for texts in _sample_columns(rows).values()
    )


def _filter_present_columns(columns: Sequence[str], present_columns: Collection[str]) -> list[str]:
    return [key for key in map(normalise_column_name, columns) if key in present_columns]


def _sample_columns(rows: Sequence[Cells]) -> dict[str, list[str]]:
    """Return up to about `SAMPLE_ROW_COUNT` evenly spaced values of each column, except missing ones."""
    samples = {}
    for column in dict.fromkeys(column for cells in rows for column in cells):
        values = [value for cells in rows if (value := cells.get(column)) not in (None, "")]
        step = max(1, len(values) // SAMPLE_ROW_COUNT)
        samples[column] = [format_cell(value) for value in values[::step] if not is_missing(value)]
    return samples


def _has_photo_suffix(text: str) -> bool:
    path = text.partition("?")[0] if "://" in text else text
    return PurePosixPath(path).suffix.lower() in IMAGE_SUFFIXES
