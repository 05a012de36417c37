"""The user's own columns, which each origin stores as a JSON object of values and one of type names."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from foodcurate.core.photo_schema import RESERVED_FIELD_NAMES
from foodcurate.core.user_columns import encode_value, rename_reserved_columns, unify_types
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.derived_state import invalidate_derived_state, record_override


class UserColumn(NamedTuple):
    """A column of the project. Its type holds the values of every import."""

    stored_name: str
    type_name: str


def load_user_columns(catalog: Catalog) -> dict[str, UserColumn]:
    """Return the project's own columns in order of arrival, by the name that they have in rows."""
    types_by_name = defaultdict(set)
    for types_json in catalog.fetch_column(
        "SELECT user_column_types FROM origins WHERE user_column_types IS NOT NULL "
        "GROUP BY user_column_types ORDER BY min(rowid)"
    ):
        for name, type_name in json.loads(types_json).items():
            types_by_name[name].add(type_name)
    return {
        row_name: UserColumn(name, unify_types(types_by_name[name]))
        for name, row_name in rename_reserved_columns(types_by_name, RESERVED_FIELD_NAMES).items()
    }


def load_column_spellings(catalog: Catalog) -> dict[str, str]:
    """Return the stored name of each of the project's own columns, by case-folded name."""
    return {name.casefold(): name for name, _ in load_user_columns(catalog).values()}


def encode_user_columns(values: Mapping[str, object], spellings: dict[str, str]) -> dict[str, Any]:
    """Return the catalog's `user_columns` and `user_column_types` for `values`, which are by column name.

    `spellings` has the stored name for each case-folded name, and gains the new ones.
    """
    json_values, type_names = {}, {}
    for raw_name, value in values.items():
        name = spellings.setdefault(raw_name.casefold(), raw_name)
        json_values[name], type_name = encode_value(value)
        type_names[name] = type_name or ""  # A null would delete the key when it is merged.
    return {"user_columns": json_values or None, "user_column_types": type_names or None}


def update_staged_origins(catalog: Catalog) -> None:
    """Merge the columns and group keys in the table `staged` into the origins that are already stored."""
    _merge_into_origins(
        catalog, "stored.location = staged.location AND stored.page IS NOT DISTINCT FROM staged.page"
    )


def update_photo_columns(
    catalog: Catalog, updates: Sequence[tuple[str, Mapping[str, object], str | None]]
) -> None:
    """Merge each (photo id, values by column, group key) of `updates` into all origins of that photo."""
    spellings = load_column_spellings(catalog)
    rows = [
        {"id": photo_id, "position": position, "group_key": group_key}
        | encode_user_columns(values, spellings)
        for position, (photo_id, values, group_key) in enumerate(updates)
    ]
    catalog.create_staging_table(
        rows,
        id="VARCHAR",
        position="INTEGER",
        group_key="VARCHAR",
        user_columns="JSON",
        user_column_types="JSON",
    )
    _merge_into_origins(catalog, "true")


def _merge_into_origins(catalog: Catalog, condition: str) -> None:
    catalog.execute(f"""
        CREATE OR REPLACE TEMP TABLE updates AS
        SELECT DISTINCT ON (stored.rowid) stored.rowid AS row_id, staged.user_columns,
            staged.user_column_types, staged.group_key,
            staged.group_key <> coalesce(stored.group_key, '') AS is_regrouped
        FROM staged JOIN photos USING (id) JOIN origins stored ON photo = serial AND {condition}
        ORDER BY stored.rowid, position;

        UPDATE origins SET
            user_columns = json_merge_patch(origins.user_columns, updates.user_columns),
            user_column_types = json_merge_patch(origins.user_column_types, updates.user_column_types)
        FROM updates WHERE origins.rowid = row_id AND updates.user_columns IS NOT NULL
    """)
    if catalog.fetch_value(
        "UPDATE origins SET group_key = updates.group_key FROM updates "
        "WHERE origins.rowid = row_id AND is_regrouped"
    ):
        invalidate_derived_state(catalog)
        record_override(catalog)
