"""Translates a `PhotoFilter` to the conditions of a `PhotoQuery`."""

import re
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, date, datetime
from typing import Any

from foodcurate.core.classes import ClassList, normalise_name
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.licence_filter import resolve_licence_filter
from foodcurate.core.photo_filter import (
    HELD_OUT,
    Condition,
    PhotoFilter,
    list_values,
    parse_conditions,
    split_comma_separated,
)
from foodcurate.core.splits import SPLITS, TEST, VAL, parse_split_name
from foodcurate.core.user_columns import (
    BOOLEAN,
    DATE,
    DATETIME,
    FLOAT,
    INTEGER,
    LIST_SUFFIX,
    STRING,
    TEMPORAL_TYPES,
)
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.import_history import LABELLING_METHODS, MACHINE_METHODS
from foodcurate.storage.photo_query import PhotoQuery, get_sql_type
from foodcurate.storage.runs import load_run_tree

STATES = ("active", "duplicate", "rejected")
METHODS_BY_LABEL_KIND: dict[str, set[str]] = {
    "person": {method for method in LABELLING_METHODS if method not in MACHINE_METHODS},
    "machine": MACHINE_METHODS,
    **{method: {method} for method in LABELLING_METHODS},
}
_NUMBER_OR_DATE = re.compile(r"-?\.?\d[\d.:TZ +-]*")


def apply_filter(query: PhotoQuery, photo_filter: PhotoFilter, classes: ClassList) -> None:
    """Add the conditions of `photo_filter` to `query`. Raise if it names something that does not exist."""
    class_names = split_comma_separated(photo_filter.classes, classes.find_label_or_group)
    for column, values in (
        ("label", _resolve_labels(class_names, classes)),
        ("suggestion", _resolve_labels(list(filter(None, [photo_filter.suggestion])), classes)),
        ("split", _resolve_splits(split_comma_separated(photo_filter.split))),
        ("state", _validate_choices("state", split_comma_separated(photo_filter.state), STATES)),
        ("label_method", resolve_label_kinds(split_comma_separated(photo_filter.label_kinds))),
        ("annotator", list(filter(None, [photo_filter.annotator]))),
    ):
        if values:
            expression = query.get_expression(column)
            query.conditions.append(f"list_contains({query.bind_value(sorted(values))}, {expression})")
    if photo_filter.dish:
        placeholder = query.bind_value(_resolve_labels([photo_filter.dish], classes))
        suggestion = query.get_expression("suggestion")
        query.conditions.append(f"list_contains({placeholder}, coalesce(p.label, {suggestion}))")
    if photo_filter.labelled is not None:
        query.conditions.append(f"p.label IS {'NOT ' if photo_filter.labelled else ''}NULL")
    _apply_origin_filter(query, photo_filter)
    run_ids = (
        None if photo_filter.runs is None else _expand_runs(query.catalog, list_values(photo_filter.runs))
    )
    conditions = [
        Condition(column, operator, list_values(value))
        for column, operator, value in (
            ("cluster", "=", photo_filter.clusters),
            ("run", "=", run_ids),
            ("added_at", ">=", photo_filter.since or None),
            ("added_at", "<=", photo_filter.until or None),
        )
        if value is not None
    ]
    query.conditions += [
        _compile_condition(query, condition)
        for condition in (*conditions, *parse_conditions(photo_filter.where))
    ]


def resolve_label_kinds(label_kinds: Sequence[str]) -> set[str]:
    """Return the labelling methods that `label_kinds` denote."""
    kinds = _validate_choices("label kind", list(map(normalise_name, label_kinds)), METHODS_BY_LABEL_KIND)
    return {method for kind in kinds for method in METHODS_BY_LABEL_KIND[kind]}


def _validate_choices(noun: str, values: list[str], choices: Collection[str]) -> list[str]:
    if unknown_values := [value for value in values if value not in choices]:
        raise FoodcurateError(f"There is no {noun} {unknown_values[0]!r}. Choose from: {', '.join(choices)}.")
    return values


def _resolve_labels(raw_names: Sequence[str], classes: ClassList) -> list[str]:
    """Return the labels that `raw_names` denote, with each group expanded to the classes under it."""
    if unknown_names := [name for name in raw_names if not classes.find_label_or_group(name)]:
        raise FoodcurateError(f"These are not classes: {classes.describe_unknown_names(unknown_names)}.")
    names = filter(None, map(classes.find_label_or_group, raw_names))
    return [label for name in names for label in (name, *classes.groups.get(name, ()))]


def _resolve_splits(raw_names: Sequence[str]) -> list[str]:
    names = [
        name if normalise_name(name) == HELD_OUT else parse_split_name(name) or name for name in raw_names
    ]
    names = _validate_choices("split", list(map(normalise_name, names)), (*SPLITS, HELD_OUT))
    return [split for name in names for split in ((VAL, TEST) if name == HELD_OUT else (name,))]


def _expand_runs(catalog: Catalog, raw_ids: Sequence[object]) -> list[int]:
    """Return the runs `raw_ids` and those that they started, such as the crawls of one `run`."""
    run_ids = [_parse_value(raw_id, "run", INTEGER) for raw_id in raw_ids]
    existing_ids = catalog.fetch_column("SELECT id FROM runs")
    if unknown_ids := [run_id for run_id in run_ids if run_id not in existing_ids]:
        raise FoodcurateError(f"There is no run {unknown_ids[0]}. `foodcurate history` lists them.")
    return [tree_id for run_id in run_ids for tree_id in load_run_tree(catalog, run_id)]


def _apply_origin_filter(query: PhotoQuery, photo_filter: PhotoFilter) -> None:
    def load_distinct_values(column: str) -> list[str]:
        return query.catalog.fetch_column(f"SELECT DISTINCT {column} FROM origins ORDER BY 1")

    allowed_values = {}
    if sources := [name.casefold() for name in split_comma_separated(photo_filter.sources)]:
        allowed_values["source"] = _validate_choices("source", sources, load_distinct_values("source"))
    if licences := split_comma_separated(photo_filter.licences):
        allowed_values["licence"] = list(
            resolve_licence_filter(licences, set(load_distinct_values("licence")))
        )
    if allowed_values:
        condition = " AND ".join(
            f"list_contains({query.bind_value(values)}::VARCHAR[], {column})"
            for column, values in allowed_values.items()
        )
        query.conditions.append(f"p.serial IN (SELECT photo FROM origins WHERE {condition})")


def _compile_condition(query: PhotoQuery, condition: Condition) -> str:
    """Return the SQL of `condition`. On a list column, "=" tests for an element."""
    name, operator = query.resolve_column_name(condition.column), condition.operator
    expression, column_type = query.get_expression(name), query.column_types[name]
    type_name = column_type.removesuffix(LIST_SUFFIX)
    raw_values = [value for value in condition.values if value not in (None, "")]
    has_null = len(raw_values) < len(condition.values)
    values = [_parse_value(value, name, type_name) for value in raw_values]
    if type_name == INTEGER and any(isinstance(value, float) for value in values):
        type_name = FLOAT
    if type_name in TEMPORAL_TYPES and not any(isinstance(value, datetime) for value in values):
        expression, type_name = f"{expression}::DATE", DATE  # A date stands for the whole day.
    elif type_name in TEMPORAL_TYPES:
        type_name = DATETIME
    array = f"{query.bind_value(values)}::{get_sql_type(type_name)}[]"
    is_list = column_type.endswith(LIST_SUFFIX)
    if operator in ("=", "!="):
        test = (
            f"list_has_any({expression}, {array})" if is_list else f"{expression} IN (SELECT unnest({array}))"
        )
        match = f"if({expression} IS NULL, {has_null}, {test})"
        return match if operator == "=" else f"NOT {match}"
    if is_list or has_null:
        raise FoodcurateError(
            f"{name}{operator} needs a value, and a column that is not a list. Use = or !=."
        )
    if type_name == STRING and any(_NUMBER_OR_DATE.fullmatch(value) for value in values):
        raise FoodcurateError(
            f"{name} is a text column, in which 90 sorts after 200, so {operator} cannot compare it with a "
            "number or date. Import it with only numbers such as 1200.5, or dates such as 2027-01-31."
        )
    return f"{expression} {operator} list_{'max' if '>' in operator else 'min'}({array})"


def _parse_value(value: object, column: str, type_name: str) -> Any:
    """Return `value`, or its text, as a value that can be compared with a column of `type_name`."""
    parsers: dict[str, Callable[[str], Any]] = {
        STRING: lambda text: text.encode(errors="replace").decode(),
        BOOLEAN: lambda text: {"true": True, "false": False}[text.casefold()],
        INTEGER: lambda text: int(text) if text.lstrip("-").isdecimal() and len(text) < 19 else float(text),
        FLOAT: float,
    }
    try:
        return parsers.get(type_name, _parse_date_or_time)(str(value))
    except (KeyError, ValueError, OverflowError) as error:
        example = " Write it like 2027-01-31 or 2027-01-31T18:00." if type_name in TEMPORAL_TYPES else ""
        raise FoodcurateError(
            f"{column} has the type {type_name}, which {value!r} is not.{example}"
        ) from error


def _parse_date_or_time(text: str) -> date:
    """Return the ISO date or time in `text`. A time with an offset is converted to UTC without one."""
    if len(text) <= len("YYYY-MM-DD"):
        return date.fromisoformat(text)
    value = datetime.fromisoformat(text)
    return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
