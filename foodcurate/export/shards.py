"""Partitioning photos into shards, for the formats that store many photos in each file."""

from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from foodcurate.export.dataset import ExportDataset, ExportRow
from foodcurate.export.photos import format_file_name, read_photos

SHARD_BYTES = 500_000_000


class ShardSample(NamedTuple):
    """One photo to write to a shard."""

    row: ExportRow  # Its "shard" is the shard's path, and its "file_name" the photo's name in the shard.
    jpeg_bytes: bytes


def write_shards(
    dataset: ExportDataset,
    output_directory: Path,
    format_shard_name: Callable[[str, int], str],
    write_shard: Callable[[Path, Iterator[ShardSample]], None],
) -> list[ExportRow]:
    """Call `write_shard` for about every `SHARD_BYTES` of each split, and return the rows of all photos.

    `format_shard_name` takes the split and the shard index. Photos are ordered by id, which shuffles classes.
    """
    rows: list[ExportRow] = []

    def generate_samples() -> Iterator[ShardSample]:
        for split, photos in dataset.photos_by_split.items():
            byte_count = 0
            contents = read_photos(dataset, photos, f"Exporting {split}")
            for photo, (jpeg_bytes, digest) in zip(photos, contents, strict=True):
                shard_name = format_shard_name(split, byte_count // SHARD_BYTES)
                rows.append(dataset.build_row(photo, format_file_name(photo), digest) | {"shard": shard_name})
                byte_count += len(jpeg_bytes)
                yield ShardSample(rows[-1], jpeg_bytes)

    for shard_name, samples in groupby(generate_samples(), lambda sample: sample.row["shard"]):
        shard_path = output_directory / shard_name
        shard_path.parent.mkdir(exist_ok=True)
        write_shard(shard_path, samples)
    return rows
