"""The columns that an export has beyond the standard ones: the user's own, and each label's parents."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.photo_schema import PARENTS_FIELD, RESERVED_EXPORT_NAMES
from foodcurate.core.tables import write_csv
from foodcurate.core.user_columns import (
    LIST_SUFFIX,
    RENAMED_COLUMN_PREFIX,
    STRING,
    TEMPORAL_TYPES,
    ColumnTypes,
    decode_value,
    rename_reserved_columns,
)
from foodcurate.export.dataset import URL_FIELD, ExportedPhoto, ExportRow
from foodcurate.export.options import ExportOptions
from foodcurate.export.redaction import redact_value
from foodcurate.export.versions import DatasetVersion
from foodcurate.storage.snapshots import COLUMN_TYPES_KEY

ALL_COLUMNS = "*"


def add_columns(
    photos: Sequence[ExportedPhoto],
    version: DatasetVersion,
    options: ExportOptions,
    classes: ClassList,
    *,
    has_urls: bool,
) -> tuple[list[ExportedPhoto], ColumnTypes]:
    """Return `photos` with the values of the columns that `options` selects, and those columns' types."""
    stored_types = _load_column_types(version)
    names = rename_reserved_columns(stored_types, (*RESERVED_EXPORT_NAMES, *[URL_FIELD] * has_urls))
    names = _exclude_columns(names, options.excluded_columns)
    if not any(name in photo.columns for photo in photos for name in names):
        names = {}
    column_types = {new_name: stored_types[name] for name, new_name in names.items()}
    parents = _list_parents(version.header.facts.groups, classes)

    def select_values(photo: ExportedPhoto) -> dict[str, Any]:
        values = {new_name: redact_value(photo.columns.get(name)) for name, new_name in names.items()}
        return {PARENTS_FIELD: parents.get(photo.label, []), **values} if options.parents else values

    if options.parents:
        column_types = {PARENTS_FIELD: STRING + LIST_SUFFIX} | column_types
    if not (column_types or stored_types):
        return list(photos), {}
    return [photo._replace(columns=select_values(photo)) for photo in photos], column_types


def decode_row(row: ExportRow, column_types: Mapping[str, str]) -> ExportRow:
    """Return `row` with date and time objects in the columns that have such a type in `column_types`."""
    return row | {
        name: decode_value(row[name], type_name)
        for name, type_name in column_types.items()
        if type_name in TEMPORAL_TYPES
    }


def write_typed_csv(path: Path, column_types: Mapping[str, str], rows: Iterable[ExportRow]) -> None:
    """Write the columns `column_types` of `rows` to `path`. Only text is escaped, and a list is JSON."""
    list_names = [name for name, type_name in column_types.items() if type_name.endswith(LIST_SUFFIX)]

    def list_cells(json_row: ExportRow) -> list[object]:
        row = decode_row(json_row, column_types)
        row |= {
            name: json.dumps(row[name], ensure_ascii=False) for name in list_names if row[name] is not None
        }
        return [row[name] for name in column_types]

    write_csv(path, list(column_types), map(list_cells, rows))


def _load_column_types(version: DatasetVersion) -> ColumnTypes:
    """Return the types of the user's columns in `version`. Every line that has a value has them all."""
    rows = (json.loads(line) for line in version.lines if COLUMN_TYPES_KEY in line)
    return next((row[COLUMN_TYPES_KEY] for row in rows if COLUMN_TYPES_KEY in row), {})


def _exclude_columns(names: Mapping[str, str], raw_names: Sequence[str]) -> dict[str, str]:
    """Return `names`, which maps row names to exported names, without those that `raw_names` denote."""
    if ALL_COLUMNS in raw_names:
        return {}
    keys_by_name = {
        name: {spelling.casefold() for spelling in (name, new_name, name.removeprefix(RENAMED_COLUMN_PREFIX))}
        for name, new_name in names.items()
    }
    for raw_name in raw_names:
        # A misspelt name must not publish the column that it was meant to withhold.
        if not any(raw_name.casefold() in keys for keys in keys_by_name.values()):
            raise FoodcurateError(
                f"Nothing was exported, since {raw_name!r} is not one of the labelled photos' own columns: "
                f"{', '.join(names) or 'they have none'}. Correct --exclude-column."
            )
    excluded_keys = {raw_name.casefold() for raw_name in raw_names}
    return {
        name: new_name for name, new_name in names.items() if excluded_keys.isdisjoint(keys_by_name[name])
    }


def _list_parents(groups: Mapping[str, Sequence[str]], classes: ClassList) -> dict[str | None, list[str]]:
    """Return the groups above each class, nearest first. `classes` orders groups with the same members."""
    parents: dict[str | None, list[str]] = {}
    for group in sorted(groups, key=lambda name: (len(groups[name]), -len(classes.get_ancestors(name)))):
        for class_name in groups[group]:
            parents.setdefault(class_name, []).append(group)
    return parents
