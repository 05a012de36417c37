"""A directory of token arrays of bounded size, with a file for each photo."""

import math
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.files import open_atomic_file

MAX_CACHE_BYTES = 2 * 10**9
_HEADER_BYTES = 128  # Of a .npy file.


class TokenStore:
    """Holds float16 arrays of `shape`, (token count, dimension), for `capacity` photos in `directory`."""

    def __init__(self, directory: Path, shape: tuple[int, ...]) -> None:
        self._directory, self._file_bytes = directory, _HEADER_BYTES + 2 * math.prod(shape)
        self.capacity = MAX_CACHE_BYTES // self._file_bytes

    def __contains__(self, photo_id: str) -> bool:
        try:
            return self._get_path(photo_id).stat().st_size == self._file_bytes
        except FileNotFoundError:
            return False

    def read_tokens(self, photo_id: str) -> NDArray[np.float16]:
        """Return the tokens of `photo_id`, which must be stored."""
        tokens: NDArray[np.float16] = np.load(self._get_path(photo_id))
        return tokens

    def write_tokens(self, photo_id: str, tokens: NDArray[np.floating]) -> None:
        """Store the `tokens` of `photo_id`. The caller must have checked that there is room."""
        with open_atomic_file(self._get_path(photo_id)) as file:
            np.save(file, tokens.astype(np.float16))

    def count_free_slots(self) -> int:
        """Return how many more photos fit."""
        return self.capacity - len(list_stored_ids(self._directory))

    def reserve_slots(self, photo_ids: Collection[str]) -> None:
        """Delete other photos' tokens, as few as let all of `photo_ids` fit."""
        other_ids = sorted(list_stored_ids(self._directory).difference(photo_ids))
        for photo_id in other_ids[max(0, self.capacity - len(photo_ids)) :]:
            with suppress(FileNotFoundError):  # Each rank of a distributed run does this.
                self._get_path(photo_id).unlink()

    def _get_path(self, photo_id: str) -> Path:
        return self._directory / f"{photo_id}.npy"


def list_stored_ids(directory: Path) -> set[str]:
    """Return the ids of the photos that have tokens in `directory`."""
    return {path.stem for path in directory.glob("*.npy")}
