"""The one filter of photos, which `list`, Explore, `export` and the Python API share."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date
from typing import Any, NamedTuple

from foodcurate.core.errors import FoodcurateError

HELD_OUT = "held out"
_CONDITION = re.compile(r"(.+?)(!=|<=|>=|==|=|<|>)(.*)", re.DOTALL)

type Names = str | Sequence[str]


@dataclass(frozen=True)
class PhotoFilter:
    """Conditions that a photo must all meet. Where one takes several values, any of them matches.

    - `classes`: the label is one of these classes, or is nested under one.
    - `split`: "train", "val", "test" or "held out".
    - `state`: "active", "duplicate" or "rejected".
    - `labelled`: whether it has a label.
    - `label_kinds`: "person", "machine", or a `label_method`.
    - `annotator`: who gave the label.
    - `suggestion`: the suggested label.
    - `dish`: the label, or the suggestion if there is no label.
    - `clusters`: cluster numbers.
    - `sources`, `licences`: it has an origin with one of these sources and one of these licences.
    - `runs`: the id of the run that added it.
    - `since`, `until`: the first and last date or time of its arrival, in UTC unless it has an offset.
    - `where`: conditions on any field or own column, such as "weight>=200" or {"restaurant": ["A", "B"]}.
    """

    classes: Names = ()
    split: Names | None = None
    state: Names | None = None
    labelled: bool | None = None
    label_kinds: Names = ()
    annotator: str | None = None
    suggestion: str | None = None
    dish: str | None = None
    clusters: int | Sequence[int] | None = None
    sources: Names | None = None
    licences: Names = ()
    runs: int | Sequence[int] | None = None
    since: str | date | None = None
    until: str | date | None = None
    where: Names | Mapping[str, Any] | None = None

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> PhotoFilter:
        """Return the filter with the fields in `keywords`. Raise `FoodcurateError` for an unknown name."""
        field_names = [field.name for field in fields(cls)]
        if unknown_names := [name for name in keywords if name not in field_names]:
            raise FoodcurateError(
                f"There is no filter {unknown_names[0]!r}. Choose from: {', '.join(field_names)}. "
                f'For a column, pass where="{unknown_names[0]}=VALUE".'
            )
        return cls(**{name: _convert_array(value) for name, value in keywords.items()})

    def to_keywords(self) -> dict[str, Any]:
        """Return the fields that are set, by name."""
        return {name: value for name, value in vars(self).items() if value not in (None, "", (), [], {})}


class Condition(NamedTuple):
    """A comparison of a column with `values`. "=" needs any value to match, and other operators all."""

    column: str
    operator: str
    values: list[Any]  # None or "" stands for a missing value.


def parse_conditions(where: Names | Mapping[str, Any] | None) -> list[Condition]:
    """Return the conditions in `where`, with one for each combination of column and operator."""
    if isinstance(where, Mapping):
        return [Condition(str(column), "=", list_values(value)) for column, value in where.items()]
    values_by_comparison = defaultdict(list)
    for text in list_values(where or ()):
        if not (match := _CONDITION.fullmatch(str(text))):
            raise FoodcurateError(
                f"{text!r} is not a condition. Write a column, one of = != < <= > >=, and a value, "
                "such as weight>=200."
            )
        values_by_comparison[match[1].strip(), match[2].replace("==", "=")].append(match[3].strip())
    return [Condition(*comparison, values) for comparison, values in values_by_comparison.items()]


def list_values(values: Any) -> list[Any]:
    """Return the collection or array `values` as a list. A scalar becomes a list of one item."""
    values = _convert_array(values)
    return list(values) if isinstance(values, list | tuple | set | frozenset | range) else [values]


def split_comma_separated(
    values: Names | None, is_whole_name: Callable[[str], object] = lambda _: False
) -> list[str]:
    """Return `values` split at commas and stripped. A value for which `is_whole_name` holds is not split."""
    return [
        item.strip()
        for text in map(str, list_values(() if values is None else values))
        for item in ([text] if is_whole_name(text) else text.split(","))
        if item.strip()
    ]


def _convert_array(value: Any) -> Any:
    """Return a NumPy, pandas, Arrow or Polars `value` as a Python list or scalar, and any other unchanged."""
    for method_name in ("tolist", "to_pylist", "to_list"):
        if hasattr(value, method_name):
            return getattr(value, method_name)()
    return value
