"""Telling the user's own columns from those that foodcurate reads itself."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from foodcurate.core.photo_schema import (
    ATTRIBUTION_FIELDS,
    RESERVED_EXPORT_NAMES,
    RESERVED_FIELD_NAMES,
    ROW_FIELDS,
)
from foodcurate.core.tables import normalise_column_name
from foodcurate.core.tables.typed_values import clean_column_name
from foodcurate.core.user_columns import RENAMED_COLUMN_PREFIX

_STANDARD_COLUMNS = ("split", "subset", "label_method", "license", *ATTRIBUTION_FIELDS)
# What Label Studio adds to the columns of a task, in its CSV export.
_LABEL_STUDIO_COLUMNS = ("annotation_id", "annotator", "choice", "created_at", "updated_at", "lead_time")


def select_user_columns(
    values: Mapping[str, Any], used_columns: Sequence[str | None], *, is_exported: bool = False
) -> dict[str, Any]:
    """Return `values` without `used_columns` and the standard ones, such as the split and the licence.

    If the row `is_exported`, or is a row of `list`, the fields that foodcurate wrote are left out too.
    """
    names = _select_column_names(tuple(values), tuple(used_columns), is_exported)
    return {name: values[raw_name] for raw_name, name in names}


@lru_cache(256)
def _select_column_names(
    header: tuple[str, ...], used_columns: tuple[str | None, ...], is_exported: bool
) -> list[tuple[str, str]]:
    """Return the raw name and the name to store of each of the user's columns in `header`."""
    excluded_names = [*filter(None, used_columns), *_STANDARD_COLUMNS]
    if is_exported:
        excluded_names += [*RESERVED_EXPORT_NAMES, *(_LABEL_STUDIO_COLUMNS if "lead_time" in header else ())]
    elif set(ROW_FIELDS) <= set(header):
        excluded_names += RESERVED_FIELD_NAMES
    excluded_keys = set(map(normalise_column_name, excluded_names))
    names = [
        (name, clean_column_name(name)) for name in header if normalise_column_name(name) not in excluded_keys
    ]
    kept_names = {name for _, name in names}
    return [
        (raw_name, name if (original_name := _restore_name(name)) in kept_names else original_name)
        for raw_name, name in names
        if name
    ]


def _restore_name(name: str) -> str:
    """Return the name that the column `name` had before foodcurate renamed it in a row or an export."""
    original_name = name.removeprefix(RENAMED_COLUMN_PREFIX)
    return (
        original_name if original_name.casefold() in (*RESERVED_FIELD_NAMES, *RESERVED_EXPORT_NAMES) else name
    )
