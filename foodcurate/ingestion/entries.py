"""Listing the files in a directory or archive. Archives are read in memory, never extracted to disk."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from foodcurate.core.errors import BadPhotoError, FoodcurateError
from foodcurate.core.images import IMAGE_SUFFIXES, MAX_IMAGE_BYTES, read_image_bytes, validate_image_file_size
from foodcurate.ingestion.archives import (
    ARCHIVE_ERRORS,
    ArchiveMember,
    PathParts,
    StreamOpener,
    get_archive_stem,
    open_archive,
)
from foodcurate.storage.workspace import CONFIG_NAME, RESERVED_NAMES

LEGACY_NAME_ADVICE = (
    "Some file names are not UTF-8, but in a legacy encoding such as a Windows code page. Unpack the archive "
    "with that encoding (`python -m zipfile --metadata-encoding cp949 -e FILE.zip DIRECTORY` for Korean), or "
    "on the computer that made it, and import the directory"
)
SYSTEM_FILE_NAMES = {
    "__macosx",
    "thumbs.db",
    "desktop.ini",
    "@eadir",
    "lost+found",
    "$recycle.bin",
    "system volume information",
}


class UnreadFileError(BadPhotoError):
    """A file that may be an intact photo could not be read, so the import is incomplete."""


@dataclass(frozen=True)
class FileEntry:
    """A file on disk, in an archive or in a shard."""

    parts: PathParts  # Its path relative to the imported directory or archive.
    location: str
    read_bytes: Callable[[], bytes]  # Raises BadPhotoError. Call it from one thread, in listing order.
    open_stream: StreamOpener = lambda: None  # For shards, which are too large to read whole.
    has_legacy_name: bool = False  # Its path in an archive is not UTF-8.

    @property
    def has_photo_suffix(self) -> bool:
        return PurePosixPath(self.parts[-1]).suffix.lower() in IMAGE_SUFFIXES


@contextmanager
def open_entries(path: Path) -> Iterator[list[FileEntry]]:
    """Yield an entry for each visible file in `path`: a directory, a zip or tar archive, or a single file."""
    if not path.exists():
        raise FoodcurateError(f"{path} does not exist. Name a folder, a photo, or a zip or tar archive.")
    if path.is_dir():
        yield [build_file_entry(file, file.relative_to(path).parts) for file in iterate_visible_files(path)]
    elif get_archive_stem(path.name) is not None:
        with open_archive(path) as members:
            yield [_build_member_entry(path, member) for member in _select_visible_members(members)]
    else:
        yield [build_file_entry(path, (path.name,))]


def iterate_visible_files(directory: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the visible files under `directory`, sorted by name, skipping foodcurate projects.

    Symbolic links are followed, unless they lead back to one of the resolved `ancestors`.
    """
    try:
        children = sorted(os.scandir(directory), key=lambda child: child.name)
    except OSError as error:
        raise FoodcurateError(
            f"Cannot list {directory}: {error.strerror}. Allow reading it, or move it away."
        ) from error
    ancestors |= {directory.resolve()}
    reserved_names = RESERVED_NAMES if (directory / CONFIG_NAME).exists() else ()
    for child in children:
        path = Path(child.path)
        if _is_hidden(child.name) or child.name in reserved_names:
            continue
        if not child.is_dir():
            yield path
        elif path.resolve() not in ancestors and not (path / CONFIG_NAME).exists():
            yield from iterate_visible_files(path, ancestors)


def build_file_entry(path: Path, parts: PathParts) -> FileEntry:
    """Return the entry of the file `path`, whose path in the import is `parts`."""
    return FileEntry(parts, str(path), partial(read_image_bytes, path), lambda: path.open("rb"))


def _is_hidden(name: str) -> bool:
    return (name.startswith(".") and name != "..") or name.lower() in SYSTEM_FILE_NAMES


def _select_visible_members(members: Sequence[ArchiveMember]) -> Iterator[ArchiveMember]:
    """Yield the `members` that `iterate_visible_files` would yield from the unpacked archive."""
    project_directories = {member.parts[:-1] for member in members if member.parts[-1:] == (CONFIG_NAME,)}
    for member in members:
        if not (parts := member.parts) or any(map(_is_hidden, parts)):
            continue
        is_reserved = () in project_directories and parts[0] in RESERVED_NAMES
        if not is_reserved and not any(
            parts[:depth] in project_directories for depth in range(1, len(parts))
        ):
            yield member


def _build_member_entry(archive_path: Path, member: ArchiveMember) -> FileEntry:
    relative_path = "/".join(member.parts)
    # `tarfile` decodes the bytes that are not UTF-8 as surrogates.
    has_surrogates = not relative_path.isascii() and any(
        "\udc80" <= char <= "\udcff" for char in relative_path
    )
    return FileEntry(
        member.parts,
        f"{archive_path}/{relative_path}",
        partial(_read_member, member),
        member.open_stream if member.link_target is None else lambda: None,
        member.has_legacy_name or has_surrogates,
    )


def _read_member(member: ArchiveMember) -> bytes:
    if member.link_target is not None:
        raise UnreadFileError(f"it links to {'/'.join(member.link_target)}, which is not in the archive")
    validate_image_file_size(member.byte_count)
    try:
        stream = member.open_stream()
        return stream.read(MAX_IMAGE_BYTES + 1) if stream else b""
    except ARCHIVE_ERRORS as error:
        raise UnreadFileError(f"it cannot be unpacked ({error})") from error
