"""Listing the members of a zip or tar archive as unpacking would lay them out, without extracting them."""

import lzma
import posixpath
import stat
import tarfile
import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from compression import zstd
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from foodcurate.core.errors import FoodcurateError

type PathParts = tuple[str, ...]
type StreamOpener = Callable[[], IO[bytes] | None]

MAX_ARCHIVE_FILES = 2_000_000
MAX_COMPRESSION_RATIO = 100  # Photos barely compress, so a higher ratio indicates a decompression bomb.
SMALL_ARCHIVE_BYTES = 200_000_000  # An archive that expands to at most this may have any ratio.
MAX_LINK_DEPTH = 8
MAX_LINK_BYTES = 4096
MAX_TAR_PADDING_BYTES = 64 * 2**20
ZIP_UTF8_FLAG = 0x800
ARCHIVE_SUFFIXES = (
    ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tbz", ".tar.xz", ".txz", ".tar.lzma",
    ".tar.zst", ".tzst",
)  # fmt: skip
ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    EOFError,
    OSError,
    RuntimeError,
)


@dataclass(frozen=True)
class ArchiveMember:
    """A file or link in an archive."""

    parts: PathParts
    byte_count: int
    open_stream: StreamOpener
    link_target: PathParts | None = None  # Relative to the archive's root.
    has_legacy_name: bool = False  # Its name is not UTF-8.


def get_archive_stem(file_name: str) -> str | None:
    """Return `file_name` without its archive suffix, or None if it has none."""
    suffixes = (suffix for suffix in ARCHIVE_SUFFIXES if file_name.lower().endswith(suffix))
    return next((file_name[: -len(suffix)] for suffix in suffixes), None)


@contextmanager
def open_archive(path: Path) -> Iterator[list[ArchiveMember]]:
    """Yield the files in the archive `path`. A member keeps `link_target` only if that is not in it."""
    with ExitStack() as stack:
        try:
            if path.suffix.lower() == ".zip":
                raw_members = _iterate_zip_members(stack.enter_context(zipfile.ZipFile(path)))
            else:
                raw_members = iterate_tar_members(stack.enter_context(tarfile.open(path)))
            # Unpacking overwrites a member with a later one of the same name.
            members_by_path = {
                member.parts: member
                for member in _enforce_limits(raw_members, path)
                if member.link_target != member.parts  # GNU tar stores a repeated file as a link to itself.
            }
        except (*ARCHIVE_ERRORS, UnicodeError) as error:
            raise FoodcurateError(
                f"{path} is damaged or not an archive ({error}). "
                "Fetch it again, or unpack what is readable and import that directory."
            ) from error
        sorted_paths = sorted(members_by_path)
        resolved_members = (
            resolved_member
            for member in members_by_path.values()
            for resolved_member in _resolve_link(member, members_by_path, sorted_paths)
        )
        yield list(_enforce_limits(resolved_members, path))


def iterate_tar_members(archive: tarfile.TarFile) -> Iterator[ArchiveMember]:
    """Yield the files and links in `archive`. Raise `tarfile.ReadError` if they end before it does."""
    last_name = ""
    for info in archive:
        last_name, parts = info.name, _split_path(info.name)
        if info.isfile() or info.islnk() or info.issym():
            base_directory = parts[:-1] if info.issym() else ()
            link_target = None if info.isfile() else _join_link_target(base_directory, info.linkname)
            yield ArchiveMember(parts, info.size, partial(archive.extractfile, info), link_target)
    # `tarfile` takes an invalid or truncated header for the end of the archive (python/cpython#120740).
    archive.fileobj.seek(archive.offset)
    padding = archive.fileobj.read(MAX_TAR_PADDING_BYTES)
    if len(padding) < tarfile.BLOCKSIZE or padding.strip(b"\0"):
        raise tarfile.ReadError(f"the header after {last_name!r} is invalid or missing")


def _iterate_zip_members(archive: zipfile.ZipFile) -> Iterator[ArchiveMember]:
    for info in archive.infolist():
        if info.filename.endswith(("/", "\\")):
            continue
        name, has_legacy_name = info.filename, False
        # macOS and Linux write UTF-8 without the flag. The names differ if a Unicode Path field is present.
        if not info.flag_bits & ZIP_UTF8_FLAG and _split_path(name) == _split_path(info.orig_filename):
            try:
                name = name.encode("cp437").decode()
            except UnicodeError:
                has_legacy_name = True
        parts, link_target = _split_path(name), None
        if stat.S_ISLNK(info.external_attr >> 16):
            with archive.open(info) as stream:
                raw_target = stream.read(MAX_LINK_BYTES).decode(errors="replace")
            link_target = _join_link_target(parts[:-1], raw_target)
        yield ArchiveMember(parts, info.file_size, partial(archive.open, info), link_target, has_legacy_name)


def _enforce_limits(members: Iterator[ArchiveMember], path: Path) -> Iterator[ArchiveMember]:
    remaining_bytes = max(SMALL_ARCHIVE_BYTES, MAX_COMPRESSION_RATIO * path.stat().st_size)
    for member_count, member in enumerate(members, 1):
        remaining_bytes -= member.byte_count
        if remaining_bytes < 0 or member_count > MAX_ARCHIVE_FILES:
            raise FoodcurateError(
                f"{path} unpacks to over {MAX_COMPRESSION_RATIO} times its size or "
                f"{MAX_ARCHIVE_FILES:,} files. If you trust it, unpack it and import the folder."
            )
        yield member


def _resolve_link(
    member: ArchiveMember,
    members_by_path: Mapping[PathParts, ArchiveMember],
    sorted_paths: Sequence[PathParts],
    depth: int = 0,
) -> Iterator[ArchiveMember]:
    """Yield the file or the directory's files that `member` links to, under its own path; else `member`."""
    target = member.link_target
    if target is None or target == member.parts or depth == MAX_LINK_DEPTH:
        yield member
        return
    if member.parts[: len(target)] == target:  # A link to an ancestor directory is a loop.
        return
    index = first_index = bisect_left(sorted_paths, target)
    while index < len(sorted_paths) and (parts := sorted_paths[index])[: len(target)] == target:
        for resolved in _resolve_link(members_by_path[parts], members_by_path, sorted_paths, depth + 1):
            yield replace(resolved, parts=member.parts + resolved.parts[len(target) :])
        index += 1
    if index == first_index:
        yield member


def _split_path(name: str) -> PathParts:
    return PurePosixPath(name.replace("\\", "/")).parts


def _join_link_target(base_directory: PathParts, raw_target: str) -> PathParts:
    return _split_path(posixpath.normpath(posixpath.join(".", *base_directory, raw_target)))
