"""Reading the photos embedded in Parquet files and WebDataset tar shards."""

import json
import tarfile
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import count
from typing import Any

from foodcurate.core.errors import BadPhotoError
from foodcurate.core.images import validate_image_file_size
from foodcurate.ingestion.entries import FileEntry
from foodcurate.ingestion.file_index import FileIndex, translate_read_errors
from foodcurate.ingestion.rows import MetadataRow
from foodcurate.ingestion.table_columns import LABEL_COLUMNS


def list_tar_entries(file_index: FileIndex, shard: FileEntry) -> list[FileEntry]:
    """Return an entry for each file in the uncompressed tar archive `shard`."""

    def read_member(member: tarfile.TarInfo) -> bytes:
        validate_image_file_size(member.size)
        with translate_read_errors(shard):
            return file_index.open_stream(shard, member.offset_data).read(member.size)

    with (
        translate_read_errors(shard),
        tarfile.open(fileobj=file_index.open_stream(shard), mode="r:") as archive,
    ):
        return [
            _build_nested_entry(shard, member.name, partial(read_member, member))
            for member in archive
            if member.isfile()
        ]


class ParquetShard:
    """A Parquet file of photo metadata. `image_column` names the column of photos, if it has one."""

    def __init__(self, file_index: FileIndex, entry: FileEntry) -> None:
        import pyarrow.parquet

        self.file_index = file_index
        self.entry = entry
        with translate_read_errors(entry):
            self.file = pyarrow.parquet.ParquetFile(file_index.open_stream(entry))
        schema = self.file.schema_arrow
        binary_columns = [
            field.name
            for field in schema
            if pyarrow.types.is_struct(field.type) and "bytes" in field.type.names
        ]
        self.image_column = next(iter(binary_columns), None)
        self._metadata_columns = [column for column in schema.names if column not in binary_columns]

    def read_class_names(self) -> list[str]:
        """Return the names of the Hugging Face ClassLabel column, or an empty list if there is none."""
        with translate_read_errors(self.entry):
            metadata = json.loads((self.file.schema_arrow.metadata or {}).get(b"huggingface", b"{}"))
        features = metadata.get("info", {}).get("features", {})
        return next((features[column].get("names", []) for column in LABEL_COLUMNS if column in features), [])

    def read_rows(self) -> list[MetadataRow]:
        """Return all rows, without their image columns."""
        with translate_read_errors(self.entry):
            rows = self.file.read(self._metadata_columns).to_pylist()
        return [
            MetadataRow(cells, f"{self.entry.location}, row {row_number},")
            for row_number, cells in enumerate(rows, 1)
        ]

    def iterate_photo_entries(self) -> Iterator[FileEntry]:
        """Yield an entry for the photo of each row. Its bytes are read on demand."""
        row_numbers = count(1)
        for group_index in range(self.file.num_row_groups):
            for row_index in range(self.file.metadata.row_group(group_index).num_rows):
                read_photo = partial(self._read_photo, group_index, row_index)
                yield _build_nested_entry(self.entry, f"row {next(row_numbers)}", read_photo)

    def _read_photo(self, group_index: int, row_index: int) -> bytes:
        image = _read_image_column(self, group_index)[row_index].as_py() or {}
        if not (data := image.get("bytes")):
            raise BadPhotoError("its row holds no image")
        return bytes(data)


@lru_cache(1)
def _read_image_column(shard: ParquetShard, group_index: int) -> Any:
    import pyarrow.parquet

    with translate_read_errors(shard.entry):
        stream = shard.file_index.open_stream(shard.entry)
        file = pyarrow.parquet.ParquetFile(stream, metadata=shard.file.metadata)
        return file.read_row_group(group_index, [shard.image_column])[shard.image_column]


def _build_nested_entry(shard: FileEntry, name: str, read_bytes: Callable[[], bytes]) -> FileEntry:
    return FileEntry((*shard.parts, name), f"{shard.location}/{name}", read_bytes)
