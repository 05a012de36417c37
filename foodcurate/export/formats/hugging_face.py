"""Hugging Face's imagefolder and Parquet formats, in which `label` is a ClassLabel."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

from foodcurate.core.photo_schema import EXPORT_FIELDS, build_arrow_schema
from foodcurate.core.splits import VAL
from foodcurate.core.user_columns import INTEGER, STRING
from foodcurate.export.columns import decode_row
from foodcurate.export.dataset import ExportDataset, ExportFormat, ExportRow
from foodcurate.export.photos import write_photo_files
from foodcurate.export.shards import ShardSample, write_shards

ROWS_PER_GROUP = 100  # The Hub's viewer reads a whole row group to show one row.


def get_hub_split_name(split: str) -> str:
    """Return the name that the Hugging Face Hub uses for `split`."""
    return "validation" if split == VAL else split


def write_image_folder(dataset: ExportDataset, output_directory: Path) -> list[ExportRow]:
    """Write a directory of photos and a metadata.parquet for each split, and return the rows.

    There are no class directories, since `datasets` would parse a class such as "test kitchen" as a split.
    The metadata is Parquet, since types inferred from JSON differ between splits if one has no captions.
    """
    import pyarrow.parquet

    rows = write_photo_files(dataset, output_directory, lambda photo: get_hub_split_name(photo.split))
    schema = _build_schema(dataset, {"file_name": pyarrow.string()}, {})
    for split in dataset.photos_by_split:
        split_rows = [
            _convert_row(dataset, row) | {"file_name": row["file_name"].partition("/")[2]}
            for row in rows
            if row["split"] == split
        ]
        metadata_path = output_directory / get_hub_split_name(split) / "metadata.parquet"
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(split_rows, schema), metadata_path)
    return rows


def write_parquet(dataset: ExportDataset, output_directory: Path) -> list[ExportRow]:
    """Write Parquet shards with embedded photos to data/ under `output_directory`, and return the rows."""
    import pyarrow.parquet

    image_type = pyarrow.struct({"bytes": pyarrow.binary(), "path": pyarrow.string()})
    schema = _build_schema(dataset, {"image": image_type}, {"image": {"_type": "Image"}})

    def write_shard(path: Path, samples: Iterator[ShardSample]) -> None:
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for row_group in batched(
                map(partial(_convert_sample, dataset), samples), ROWS_PER_GROUP, strict=False
            ):
                writer.write_table(pyarrow.Table.from_pylist(list(row_group), schema))

    return write_shards(dataset, output_directory, _format_shard_name, write_shard)


def _format_shard_name(split: str, shard_index: int) -> str:
    return f"data/{get_hub_split_name(split)}-{shard_index:05}.parquet"


def _convert_sample(dataset: ExportDataset, sample: ShardSample) -> dict[str, Any]:
    return _convert_row(dataset, sample.row) | {
        "image": {"bytes": sample.jpeg_bytes, "path": sample.row["file_name"]}
    }


def _convert_row(dataset: ExportDataset, row: ExportRow) -> dict[str, Any]:
    """Return `row` in the Hub's schema, where "label" is the index and "origins" is JSON text."""
    return decode_row(row, dataset.column_types) | {
        "label": row["label_index"],
        "label_name": row["label"],
        "origins": json.dumps(row["origins"]),
    }


def _build_schema(
    dataset: ExportDataset, leading_columns: Mapping[str, Any], features: Mapping[str, Any]
) -> Any:
    """Return the Arrow schema, with `features` and the class names in its Hugging Face metadata."""
    import pyarrow

    column_types = {"label": INTEGER, "label_name": STRING} | {
        column: type_name
        for column, type_name in EXPORT_FIELDS.items()
        if column not in ("file_name", "label", "label_index")
    }
    fields = build_arrow_schema({**column_types, **dataset.column_types, "origins": STRING})
    label_feature = {"names": dataset.class_names, "_type": "ClassLabel"}
    return pyarrow.schema(
        [*leading_columns.items(), *fields],
        metadata={"huggingface": json.dumps({"info": {"features": {**features, "label": label_feature}}})},
    )


_USAGE_MARKDOWN = """\
```python
from datasets import load_dataset

dataset = load_dataset("path/to/this/folder")
```"""

IMAGE_FOLDER_FORMAT = ExportFormat(write_image_folder, _USAGE_MARKDOWN, hub_file_glob="{hub_split}/**")
PARQUET_FORMAT = ExportFormat(write_parquet, _USAGE_MARKDOWN, hub_file_glob="data/{hub_split}-*.parquet")
