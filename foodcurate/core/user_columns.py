"""The user's own columns: their types, their JSON form, and their names beside the built-in fields."""

import json
import math
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

RENAMED_COLUMN_PREFIX = "imported_"
# The type names are stored. A list type is an element type followed by `LIST_SUFFIX`.
BOOLEAN, INTEGER, FLOAT, STRING = "boolean", "integer", "float", "string"
DATE, DATETIME, UTC_DATETIME = "date", "datetime", "utc datetime"
LIST_SUFFIX = "[]"
TEMPORAL_TYPES = (DATE, DATETIME, UTC_DATETIME)

type ColumnTypes = dict[str, str]  # The type name of each column name.


def encode_value(value: object) -> tuple[Any, str | None]:
    """Return `value` in its JSON form, and its type name. A null, NaN or an empty list has no type.

    A value of a type that has no name, such as a mapping, becomes a string.
    """
    match value:
        case None | bytes():
            return None, None
        case str():
            return value, STRING
        case bool():
            return value, BOOLEAN
        case int() if abs(value) < 2**63:
            return value, INTEGER
        case float() | Decimal():
            return (float(value), FLOAT) if math.isfinite(value) else (None, None)
        case datetime() if value.tzinfo:
            return value.astimezone(UTC).replace(tzinfo=None).isoformat() + "Z", UTC_DATETIME
        case date():
            return value.isoformat(), DATETIME if isinstance(value, datetime) else DATE
        case list() | tuple():
            items = list(map(encode_value, value))
            item_types = {item_type for _, item_type in items if item_type}
            if item_types <= {INTEGER, FLOAT} or item_types == {STRING}:
                list_type = unify_types(item_types) + LIST_SUFFIX if item_types else None
                return [item for item, _ in items], list_type
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(value, default=str, ensure_ascii=False), STRING
    return str(value), STRING


def decode_value(json_value: Any, type_name: str) -> Any:
    """Return the value of type `type_name` that `encode_value` encoded as `json_value`."""
    if json_value is None or type_name not in TEMPORAL_TYPES:
        return json_value
    return (date if type_name == DATE else datetime).fromisoformat(json_value)


def unify_types(type_names: Iterable[str | None]) -> str:
    """Return the narrowest type that holds the values of all `type_names`."""
    distinct_types = {type_name for type_name in type_names if type_name}
    if len(distinct_types) == 1:
        return distinct_types.pop()
    for narrow_type, wide_type in (
        (INTEGER, FLOAT),
        (DATE, DATETIME),
        (INTEGER + LIST_SUFFIX, FLOAT + LIST_SUFFIX),
    ):
        if distinct_types == {narrow_type, wide_type}:
            return wide_type
    return STRING


def rename_reserved_columns(names: Collection[str], reserved_names: Iterable[str]) -> dict[str, str]:
    """Map each of `names` to itself, or to a unique prefixed name if it is one of `reserved_names`."""
    reserved_keys = {name.casefold() for name in reserved_names}
    used_keys, new_names = reserved_keys | {name.casefold() for name in names}, {}
    for name in names:
        new_name = name
        if name.casefold() in reserved_keys:
            while new_name.casefold() in used_keys:
                new_name = RENAMED_COLUMN_PREFIX + new_name
            used_keys.add(new_name.casefold())
        new_names[name] = new_name
    return new_names
