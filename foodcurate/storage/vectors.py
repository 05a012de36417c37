"""One flat float16 file per model, in which row n is the vector of the photo with index n.

A row of zeros is missing. A trained model's file is sparse: its rows are filled in any order.
"""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.errors import translate_disk_errors
from foodcurate.storage import pipeline_state
from foodcurate.storage.workspace import Workspace

type VectorArray = NDArray[np.float16]
LAYOUT_MODEL_NAME = "layouts"  # The `model_name` of the file of layout descriptors.
_BYTES_PER_VALUE = np.dtype(np.float16).itemsize


@dataclass(frozen=True)
class RowSubset:
    """A lazy `vectors[row_indices]`, which copies only the rows that are indexed."""

    vectors: NDArray[Any]
    row_indices: NDArray[Any]

    def __len__(self) -> int:
        return len(self.row_indices)

    def __getitem__(self, index: Any) -> NDArray[Any]:
        return np.asarray(self.vectors[self.row_indices[index]])


class VectorFile:
    """The vectors of one model. Rows are valid once the catalog counts them, so an append is atomic."""

    def __init__(self, workspace: Workspace, model_name: str) -> None:
        self.workspace, self.model_name = workspace, model_name
        self.directory = workspace.project_directory / "embeddings" / quote(model_name, safe="")
        self.path = self.directory / "photos.f16"
        self.derived_directory = self.directory / "derived"  # Deleted whenever an existing row changes.

    def read_shape(self) -> tuple[int, int]:
        """Return the number of valid rows and their dimension."""
        with self.workspace.read() as catalog:
            committed_count, dimension = pipeline_state.get_vector_shape_entry(self.model_name).load(catalog)
        if not dimension or not self.path.exists():
            return 0, dimension
        return min(committed_count, self.path.stat().st_size // (dimension * _BYTES_PER_VALUE)), dimension

    def read_vectors(self) -> VectorArray:
        """Return the valid rows as a read-only memory map."""
        shape = self.read_shape()
        if not shape[0]:
            return np.empty(shape, np.float16)
        return np.memmap(self.path, np.float16, "r", shape=shape)

    def read_rows(self, photo_indices: NDArray[Any]) -> tuple[NDArray[np.bool_], VectorArray]:
        """Return which of `photo_indices` have a stored vector, and those vectors."""
        vectors = self.read_vectors()
        is_stored = photo_indices < len(vectors)
        rows = np.asarray(vectors[photo_indices[is_stored]])
        is_stored[is_stored.copy()] = is_non_zero = rows.view(np.uint16).any(axis=1)
        return is_stored, rows[is_non_zero]

    def find_stored_rows(self, row_count: int) -> NDArray[np.bool_]:
        """Return whether each of the first `row_count` rows has a stored vector."""
        is_stored = np.asarray(self.read_vectors()[:row_count].view(np.uint16).any(axis=1))
        return np.pad(is_stored, (0, row_count - len(is_stored)))

    def erase_vectors(self, photo_indices: Sequence[int]) -> None:
        """Zero the rows of `photo_indices`, as for unreadable photos, and any that a killed append left."""
        row_count, dimension = self.read_shape()
        row_bytes = dimension * _BYTES_PER_VALUE
        self._delete_derived_files()
        with self.path.open("r+b") as file:
            file_size = file.seek(0, os.SEEK_END)  # Windows cannot truncate a file that the app has mapped.
            file.write(bytes(file_size - file.seek(row_count * row_bytes)))
            for photo_index in photo_indices:
                if photo_index < row_count:
                    file.seek(photo_index * row_bytes)
                    file.write(bytes(row_bytes))
            file.flush()
            os.fsync(file.fileno())

    def write_vectors(self, start_index: int, vectors: NDArray[Any]) -> None:
        """Store `vectors` from row `start_index` on. Only one process may write at a time."""
        self._write_blocks({start_index: vectors})

    def write_rows(self, photo_indices: NDArray[Any], vectors: NDArray[Any]) -> None:
        """Store `vectors` in the rows `photo_indices`, of which there is at least one, in any order."""
        self._write_blocks(dict(zip(photo_indices.tolist(), vectors[:, None], strict=True)))

    def _write_blocks(self, blocks: dict[int, NDArray[Any]]) -> None:
        """Store each matrix in `blocks` from the row that its key gives."""
        self.workspace.check_project_exists()
        row_count, dimension = self.read_shape()[0], next(iter(blocks.values())).shape[1]
        if min(blocks) < row_count:
            self._delete_derived_files()
        with translate_disk_errors(self.path):
            self.directory.mkdir(parents=True, exist_ok=True)
            self.path.touch()
            with self.path.open("r+b") as file:
                for start_index, vectors in blocks.items():
                    file.seek(start_index * dimension * _BYTES_PER_VALUE)
                    file.write(vectors.astype(np.float16).tobytes())
                file.flush()
                os.fsync(file.fileno())
        shape = max(max(blocks) + len(blocks[max(blocks)]), row_count), dimension
        with self.workspace.write() as catalog:
            pipeline_state.get_vector_shape_entry(self.model_name).save(catalog, shape)

    def _delete_derived_files(self) -> None:
        if self.derived_directory.exists():
            shutil.rmtree(self.derived_directory)


def list_vector_files(workspace: Workspace) -> list[VectorFile]:
    """Return the vector file of every model that has one in `workspace`."""
    paths = sorted(workspace.project_directory.glob("embeddings/*/photos.f16"))
    return [VectorFile(workspace, unquote(path.parent.name)) for path in paths]
