"""Parsing of the formats that store named, typed values: JSON, JSON Lines and Parquet."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables.rows import (
    RequiredColumns,
    Table,
    TableRow,
    collect_rows,
    has_columns,
    validate_row_count,
)

MAX_FLOAT_LIST_LENGTH = 32  # A longer list is taken for an embedding, and a shorter one may be a box.
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
JSON_SUFFIXES = (".json", *JSON_LINES_SUFFIXES)
_SEPARATOR = re.compile(r"(?:[\s,\ufeff]+|(?:#|//|```).*)*+")  # Around top-level values.
_JSON_START = re.compile(rf'{_SEPARATOR.pattern}(\[\s*[\[{{"]|\{{\s*")')


def is_json(text: str, path: Path | str) -> bool:
    """Return whether `text` is JSON or JSON Lines, according to its start or to the suffix of `path`."""
    return str(path).lower().endswith(JSON_SUFFIXES) or bool(_JSON_START.match(text))


def iterate_json_values(text: str, path: Path | str) -> Iterator[tuple[int, Any]]:
    """Yield the line number and value of each top-level JSON value in `text`."""

    def build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = dict(pairs)
        if len(result) < len(pairs) and (keys := [key for key, value in pairs if result[key] != value]):
            raise ValueError(f"the key {keys[0]!r} has two values")
        return result

    decoder, line_number, start, end = json.JSONDecoder(object_pairs_hook=build_object), 1, 0, 0
    while (match := _SEPARATOR.match(text, end)) and match.end() < len(text):
        line_number += text.count("\n", start, match.end())
        start = match.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise FoodcurateError(
                f"{path}, line {line_number}, is not valid JSON ({error}). Correct it."
            ) from error
        yield line_number, value


def parse_json_table(
    text: str, path: Path | str, required_columns: RequiredColumns, max_rows: int
) -> Table | None:
    """Return the objects in the JSON or JSON Lines `text`, or None if they lack `required_columns`."""
    items, unit = [], "line"
    for item in iterate_json_values(text, path):
        items.append(item)
        validate_row_count(len(items), path, max_rows)
    # An array is accepted under a JSON Lines suffix too, but a single object there is one record.
    is_json_lines = str(path).lower().endswith(JSON_LINES_SUFFIXES)
    if len(items) == 1 and (not is_json_lines or (isinstance(items[0][1], list) and items[0][1])):
        items, unit = list(enumerate(_extract_records(items[0][1], required_columns), 1)), "item"
        if items and not any(isinstance(record, dict) for _, record in items):
            return None
    for number, record in items:
        if not isinstance(record, dict):
            raise FoodcurateError(f"{path}, {unit} {number}, is not an object with named fields. Correct it.")
    rows = (TableRow.from_values(number, record, unit) for number, record in items if record)
    table = collect_rows(rows, path, max_rows)
    columns = {column for row in table for column in row.cells}
    return table if not table or has_columns(columns, required_columns) else None


def parse_parquet(
    source: Path | bytes, path: Path | str, required_columns: RequiredColumns, max_rows: int
) -> Table | None:
    """Return the rows of the Parquet file `source`, or None if it lacks `required_columns`."""
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(
            pyarrow.BufferReader(source) if isinstance(source, bytes) else source
        ) as file:
            if not has_columns(_list_readable_columns(file.schema_arrow), required_columns):
                return None
            validate_row_count(file.metadata.num_rows, path, max_rows)
            return read_arrow_batches(file.schema_arrow, lambda columns: file.iter_batches(columns=columns))
    except (OSError, ValueError, OverflowError, pyarrow.ArrowException) as error:
        raise FoodcurateError(f"Cannot read {path} as Parquet ({error}). Write it again.") from error


def read_arrow_batches(schema: Any, read_batches: Callable[[list[str]], Iterable[Any]]) -> Table:
    """Return the rows of the record batches that `read_batches` returns for some columns of `schema`."""
    readable_columns = _list_readable_columns(schema)
    columns = [
        field.name
        for field in schema
        if field.name in readable_columns or _is_short_float_list(field, read_batches)
    ]
    records = (record for batch in read_batches(columns) for record in batch.to_pylist())
    table = Table(TableRow.from_values(*item, "item") for item in enumerate(records, 1))
    table.skipped_columns = [name for name in schema.names if name not in columns]
    return table


def _list_readable_columns(schema: Any) -> list[str]:
    """Return the names in `schema`, except those with bytes or float lists, which may be huge."""
    return [field.name for field in schema if not re.search("binary|list<.*(float|double)", str(field.type))]


def _is_short_float_list(field: Any, read_batches: Callable[[list[str]], Iterable[Any]]) -> bool:
    """Return whether `field` holds float lists whose first values are within `MAX_FLOAT_LIST_LENGTH`."""
    import pyarrow.compute

    if not re.fullmatch(r"\w*list<\w+: (halffloat|float|double)( not null)?>(\[\d+\])?", str(field.type)):
        return False
    max_lengths = (
        pyarrow.compute.max(pyarrow.compute.list_value_length(batch[0])).as_py()
        for batch in read_batches([field.name])
    )
    return bool(next(filter(None, max_lengths), 0) <= MAX_FLOAT_LIST_LENGTH)


def _extract_records(document: Any, required_columns: RequiredColumns) -> list[Any]:
    """Return the records of `document`: an array, an object of columns, a wrapped array or one record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if not has_columns(document, required_columns):
        arrays = [value for value in document.values() if isinstance(value, list) and value]
        return arrays[0] if len(arrays) == 1 else [document]
    # pandas writes each column as an object that is keyed by the row index.
    columns = [dict(enumerate(value)) if isinstance(value, list) else value for value in document.values()]
    if columns and all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        records = [
            dict(zip(document, (column[key] for column in columns), strict=True)) for key in columns[0]
        ]
        # A single array of objects is a wrapper, even if its key is also a column name.
        is_wrapper = len(columns) == 1 and any(isinstance(value, dict) for value in columns[0].values())
        return list(columns[0].values()) if is_wrapper else records
    return [document]
