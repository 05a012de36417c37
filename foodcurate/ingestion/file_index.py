"""An index of the files in an import, and of what its readers need to know of the project."""

import io
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import PurePosixPath
from typing import IO

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import BadPhotoError, FoodcurateError
from foodcurate.core.tables import MAX_TEXT_BYTES, decode_text, validate_text_size
from foodcurate.ingestion.archives import ARCHIVE_ERRORS, PathParts
from foodcurate.ingestion.entries import FileEntry


class FileIndex:
    """The files of one import. `list_entries` and `load_existing_ids` are called lazily, at most once.

    `root_names` are the names of the directory or archive that holds the files: two, if it is a link.
    """

    def __init__(
        self,
        list_entries: Callable[[], list[FileEntry]],
        load_existing_ids: Callable[[], Collection[str]],
        exit_stack: ExitStack,
        classes: ClassList,
        root_names: Sequence[str],
    ) -> None:
        self.classes = classes
        self.root_names = root_names
        self._list_entries = list_entries
        self._load_existing_ids = load_existing_ids
        self._stream_stack = exit_stack.enter_context(ExitStack())
        self._current_stream: tuple[FileEntry, IO[bytes]] | None = None

    @cached_property
    def entries(self) -> list[FileEntry]:
        return self._list_entries()

    @cached_property
    def existing_ids(self) -> Collection[str]:
        """The ids of the photos already in the project, whose files need not be present."""
        return self._load_existing_ids()

    @cached_property
    def has_legacy_names(self) -> bool:
        return any(entry.has_legacy_name for entry in self.entries)

    def find_by_name(self, *file_names: str) -> list[FileEntry]:
        """Return the entries, in any directory, whose base name is one of `file_names`."""
        return [entry for entry in self.entries if entry.parts[-1] in file_names]

    def find_by_path(self, parts: PathParts) -> FileEntry | None:
        """Return the entry at `parts`, ignoring letter case unless there is an exact match."""
        matches = self.entries_by_path.get(normalise_parts(parts), [])
        return next((entry for entry in matches if entry.parts == parts), matches[0] if matches else None)

    def read_bytes(self, entry: FileEntry) -> bytes:
        """Return the content of `entry`, which must not exceed `MAX_TEXT_BYTES`."""
        with translate_read_errors(entry):
            data = self.open_stream(entry).read(MAX_TEXT_BYTES + 1)
        validate_text_size(len(data), entry.location)
        return data

    def read_text(self, entry: FileEntry) -> str:
        """Return `read_bytes(entry)` decoded."""
        return decode_text(self.read_bytes(entry), entry.location)

    def read_export_text(self, entry: FileEntry) -> str:
        """Return the decoded content of `entry`, an export's table, which grows with the number of photos."""
        with translate_read_errors(entry):
            return decode_text(self.open_stream(entry).read(), entry.location)

    def open_stream(self, entry: FileEntry, offset: int = 0) -> IO[bytes]:
        """Return a stream of `entry` positioned at `offset`, and close that of the previous entry.

        The stream is reused, since reopening a member of a compressed archive decompresses it again.
        """
        if not self._current_stream or self._current_stream[0] is not entry:
            self._stream_stack.close()
            stream = self._stream_stack.enter_context(entry.open_stream() or io.BytesIO())
            self._current_stream = entry, stream
        _, stream = self._current_stream
        stream.seek(offset)
        return stream

    @cached_property
    def entries_by_path(self) -> dict[PathParts, list[FileEntry]]:
        entries_by_path = defaultdict(list)
        for entry in self.entries:
            entries_by_path[normalise_parts(entry.parts)].append(entry)
        return entries_by_path

    @cached_property
    def entries_by_path_suffix(self) -> dict[PathParts, list[FileEntry]]:
        """The entries by every trailing run of their path components, with and without the extension."""
        entries_by_suffix: dict[PathParts, list[FileEntry]] = defaultdict(list)
        for (*directory_names, file_name), entries in self.entries_by_path.items():
            for base_name in {file_name, PurePosixPath(file_name).stem}:
                for start in range(len(directory_names) + 1):
                    entries_by_suffix[(*directory_names[start:], base_name)] += entries
        return entries_by_suffix


def build_missing_entry(name: str, cause: str) -> FileEntry:
    """Return a placeholder entry called `name`, whose `read_bytes` raises `BadPhotoError(cause)`."""

    def raise_bad_photo_error() -> bytes:
        raise BadPhotoError(cause)

    return FileEntry((name,), name, raise_bad_photo_error)


@contextmanager
def translate_read_errors(entry: FileEntry) -> Iterator[None]:
    """Re-raise I/O and decoding errors as a `FoodcurateError` that names `entry`."""
    try:
        yield
    except (*ARCHIVE_ERRORS, ValueError) as error:
        raise FoodcurateError(f"Cannot read {entry.location}: {error}. Fetch or write it again.") from error


def normalise_parts(parts: Iterable[str]) -> PathParts:
    """Return `parts` as a lookup key, which ignores letter case and Unicode normalisation."""
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in parts)
