"""Reading the tables that Python callers pass: pandas and Polars data frames, and Arrow tables."""

import os
from pathlib import Path
from typing import Any

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables.records import read_arrow_batches
from foodcurate.core.tables.rows import Table

FRAME_NAME = "the table"  # In error messages.

type DataFrame = Any  # Anything with the Arrow C stream interface. Neither pandas nor Polars is required.


def is_data_frame(value: object) -> bool:
    """Return whether `value` is a pandas or Polars data frame, or an Arrow table."""
    return hasattr(value, "__arrow_c_stream__")


def convert_to_arrow(frame: DataFrame) -> Any:
    """Return `frame` as an Arrow table. A named pandas index becomes a column, and a `Path` a string."""
    import pyarrow

    if not is_data_frame(frame):
        raise FoodcurateError(f"Expected a DataFrame or an Arrow table, got {type(frame).__name__}.")
    try:
        if hasattr(frame, "dtypes") and hasattr(frame, "iloc") and frame.ndim == 2:
            frame = frame.reset_index(drop=not all(frame.index.names)).rename(columns=str)
            for name in frame.columns[frame.dtypes == "object"]:
                frame[name] = frame[name].map(_convert_path)
        table = pyarrow.table(frame)
    except (pyarrow.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise FoodcurateError(
            f"Cannot convert {FRAME_NAME} to Arrow: {error}. Give each column a unique name and values of "
            "one type, with photos as file paths."
        ) from error
    if len({name.casefold() for name in table.column_names}) < table.num_columns:
        raise FoodcurateError(f"Two columns of {FRAME_NAME} have the same name. Keep one.")
    return table


def read_frame(frame: DataFrame) -> Table:
    """Return the rows of `frame`, as `read_table` returns those of a Parquet file."""
    table = convert_to_arrow(frame)
    return read_arrow_batches(table.schema, lambda columns: table.select(columns).to_batches())


def read_table_argument(source: str | os.PathLike[str] | DataFrame) -> Path | Table:
    """Return `source` as a path, or as rows if it is a data frame."""
    return Path(source) if isinstance(source, str | os.PathLike) else read_frame(source)


def _convert_path(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value
