"""The WebDataset format: numbered tar shards, with KEY.jpg, KEY.cls and KEY.json for each photo."""

import io
import json
import tarfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from foodcurate.core.user_columns import STRING, TEMPORAL_TYPES
from foodcurate.export.dataset import ExportDataset, ExportFormat, ExportRow
from foodcurate.export.shards import ShardSample, write_shards


def write_webdataset(dataset: ExportDataset, output_directory: Path) -> list[ExportRow]:
    """Write the tar shards of each split to `output_directory`, and return the rows."""
    sparse_columns = [
        name
        for name, type_name in dataset.column_types.items()
        if type_name not in (STRING, *TEMPORAL_TYPES)
        and any(photo.columns[name] in (None, []) for photo in dataset.photos)
    ]
    write_shard = partial(_write_tar_shard, json_columns=["origins", *sparse_columns])
    return write_shards(dataset, output_directory, _format_shard_name, write_shard)


def _format_shard_name(split: str, shard_index: int) -> str:
    return f"{split}/{shard_index:05}.tar"


def _write_tar_shard(path: Path, samples: Iterator[ShardSample], json_columns: Sequence[str]) -> None:
    """Write `samples` to the shard `path`, with the values of `json_columns` as JSON text."""
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as shard:
        for row, jpeg_bytes in samples:
            # `datasets` infers types from the first few samples, so no field may be null or vary in shape.
            fields = {key: "" if value is None else value for key, value in row.items()}
            metadata_json = json.dumps(fields | {name: json.dumps(row[name]) for name in json_columns})
            for suffix, data in (
                ("jpg", jpeg_bytes),
                ("cls", b"%d" % row["label_index"]),
                ("json", metadata_json.encode()),
            ):
                member = tarfile.TarInfo(f"{Path(row['file_name']).stem}.{suffix}")
                member.size = len(data)
                shard.addfile(member, io.BytesIO(data))


FORMAT = ExportFormat(
    write_webdataset,
    """\
```python
from glob import glob

from webdataset import WebDataset

train = WebDataset(sorted(glob("train/*.tar")), shardshuffle=100).decode("pil").to_tuple("jpg", "cls")
```""",
    hub_file_glob="{split}/*.tar",
)
