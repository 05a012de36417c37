"""Builds SQL over the fields of `core.photo_schema` and the user's columns, with only the joins it needs."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.photo_schema import ATTRIBUTION_FIELDS, TABLE_FIELDS
from foodcurate.core.user_columns import (
    BOOLEAN,
    DATE,
    DATETIME,
    FLOAT,
    INTEGER,
    LIST_SUFFIX,
    STRING,
    TEMPORAL_TYPES,
    UTC_DATETIME,
    ColumnTypes,
)
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.user_columns import UserColumn, load_user_columns

NOT_FORGOTTEN_CONDITION = "p.junk_reason IS DISTINCT FROM 'forgotten'"
_SQL_TYPES = {BOOLEAN: "BOOLEAN", INTEGER: "BIGINT", FLOAT: "DOUBLE", STRING: "VARCHAR", DATE: "DATE"} | {
    DATETIME: "TIMESTAMP",
    UTC_DATETIME: "TIMESTAMP",
}
# The expression and the join of each field that is not a column of `current_photos`.
_DERIVED_FIELDS = {
    "origins": ("locations.origins", "locations"),
    "duplicate_of": ("canonical.id", "canonical"),
    "suggestion": ("suggestions.suggestion", "suggestions"),
    "confidence": ("round(suggestions.confidence::DOUBLE, 4)", "suggestions"),
    "label_method": ("p.method", None),
    "run": ("first_runs.run", "first_runs"),
    **{name: (f"first_origins.{name}", "first_origins") for name in ("source", *ATTRIBUTION_FIELDS)},
    "added_at": ("date_trunc('second', first_origins.added_at)", "first_origins"),
}
_JOINS = {
    "canonical": "LEFT JOIN photos canonical ON canonical.serial = p.duplicate_of",
    # A suggestion would bias the label of a held-out photo.
    "suggestions": """LEFT JOIN suggestions
        ON suggestions.photo = if({show_held_out} OR p.split = 'train' OR p.label IS NOT NULL, p.serial, NULL)
    """,
    "locations": """LEFT JOIN (
        SELECT photo, list_sort(list_distinct(list(location))) AS origins
        FROM origins WHERE {scope} GROUP BY photo
    ) locations ON locations.photo = p.serial""",
    "first_origins": """LEFT JOIN (
        FROM origins WHERE rowid IN (
            SELECT arg_min(rowid, epoch_us(added_at)::HUGEINT * 4294967296 + rowid)
            FROM origins WHERE {scope} GROUP BY photo
        )
    ) first_origins ON first_origins.photo = p.serial""",
    # An origin that a later import updated belongs to that import, which saved the earlier row.
    "first_runs": """LEFT JOIN (
        SELECT photo, nullif(min(coalesce(run, 0)), 0) AS run FROM (
            SELECT photo, run FROM origins
            UNION ALL SELECT photo, (origin->>'run')::INTEGER FROM replaced_origins
        ) WHERE {scope} GROUP BY photo
    ) first_runs ON first_runs.photo = p.serial""",
}


def get_sql_type(type_name: str) -> str:
    """Return the DuckDB type for `type_name`, which is a type of `core.user_columns`."""
    element_type = type_name.removesuffix(LIST_SUFFIX)
    return _SQL_TYPES[element_type] + ("" if element_type == type_name else "[]")


class PhotoQuery:
    """One query over `current_photos p`. Values and column names from the user are bound, never inlined.

    With `is_staged`, it covers only the photo indices in the table `staged`. An unlabelled held-out photo
    has a suggestion only with `held_out_suggestions`, in conditions too.
    """

    def __init__(self, catalog: Catalog, *, held_out_suggestions: bool = False, is_staged: bool = False):
        self.catalog = catalog
        self.parameters: list[object] = []
        self.conditions = [NOT_FORGOTTEN_CONDITION]
        self._held_out_suggestions, self._is_staged = held_out_suggestions, is_staged
        self._scope = "photo IN (SELECT serial FROM staged)" if is_staged else "true"
        self._join_names: set[str | None] = set()
        self._used_columns: dict[str, int] = {}  # The one-based index of each user's column in the query.

    @cached_property
    def user_columns(self) -> dict[str, UserColumn]:
        return load_user_columns(self.catalog)

    @cached_property
    def column_types(self) -> ColumnTypes:
        """The type of every built-in field and user's column."""
        return TABLE_FIELDS | {name: column.type_name for name, column in self.user_columns.items()}

    def resolve_column_name(self, raw_name: str) -> str:
        """Return the field or user's column that `raw_name` denotes in any letter case, or raise."""
        names = [name for name in self.column_types if name != "path"]
        for name in names:
            if name.casefold() == raw_name.casefold():
                return name
        raise FoodcurateError(f"There is no column {raw_name!r}. Choose from: {', '.join(names)}.")

    def bind_value(self, value: object) -> str:
        """Return the placeholder of a new parameter with `value`."""
        self.parameters.append(value)
        return f"${len(self.parameters)}"

    def get_expression(self, name: str, *, as_json: bool = False) -> str:
        """Return the SQL expression of the field or user's column `name`. `as_json` keeps times as text."""
        if name in TABLE_FIELDS:
            expression, join_name = _DERIVED_FIELDS.get(name, (f"p.{name}", None))
            self._join_names.add(join_name)
            is_formatted = as_json and TABLE_FIELDS[name] == UTC_DATETIME
            return f"strftime({expression}, '%Y-%m-%dT%H:%M:%SZ')" if is_formatted else expression
        text = f"user_values.value_{self._used_columns.setdefault(name, len(self._used_columns) + 1)}"
        type_name = self.user_columns[name].type_name
        if as_json and type_name in TEMPORAL_TYPES:
            return text
        # An empty list has no type, so it can be in a column of any type.
        return f"TRY_CAST({text}{'::JSON' * type_name.endswith(LIST_SUFFIX)} AS {get_sql_type(type_name)})"

    def execute_query(self, expressions: Iterable[str], order: str = "p.serial") -> Any:
        """Select `expressions` for the photos that meet `conditions`, and return the result to fetch from."""
        selection = ", ".join(f"{expression} AS c{index}" for index, expression in enumerate(expressions))
        joins = [
            join.format(scope=self._scope, show_held_out=bool(self._held_out_suggestions))
            for name, join in _JOINS.items()
            if name in self._join_names
        ]
        if self._used_columns:
            joins.append(self._build_user_values_join())
        sql = f"""
            SELECT {selection} FROM current_photos p
            {"JOIN staged ON staged.serial = p.serial" if self._is_staged else ""} {" ".join(joins)}
            WHERE {" AND ".join(f"({condition})" for condition in self.conditions)} ORDER BY {order}
        """
        return self.catalog.connection.sql(sql, params=self.parameters)

    def _build_user_values_join(self) -> str:
        """Return the join with each photo's latest value of the used columns, or else its duplicates'."""
        stored_names = (self.user_columns[name].stored_name for name in self._used_columns)
        json_pointers = ["/" + name.replace("~", "~0").replace("/", "~1") for name in stored_names]
        values = (
            f"arg_max(cells[{index}], priority) AS value_{index}" for index in self._used_columns.values()
        )
        return f"""LEFT JOIN (
            SELECT photo, {", ".join(values)} FROM (
                SELECT photo, priority,
                    json_extract_string(user_columns, {self.bind_value(json_pointers)}::VARCHAR[]) AS cells
                FROM (
                    SELECT photo, rowid + 4294967296 AS priority, user_columns FROM origins
                    UNION ALL SELECT duplicate_of, origins.rowid, user_columns
                    FROM origins JOIN photos ON serial = photo WHERE duplicate_of IS NOT NULL
                ) WHERE user_columns IS NOT NULL AND {self._scope}
            ) GROUP BY photo
        ) user_values ON user_values.photo = p.serial"""
