"""Matching the paths in a label table to the files of an import."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from urllib.parse import unquote

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.splits import parse_split_name
from foodcurate.ingestion.archives import PathParts
from foodcurate.ingestion.directory_layout import GENERIC_DIRECTORY_NAMES, infer_split
from foodcurate.ingestion.entries import LEGACY_NAME_ADVICE, FileEntry
from foodcurate.ingestion.file_index import FileIndex, build_missing_entry, normalise_parts

_ABSOLUTE_PATH = re.compile(r"[a-z][a-z0-9+]*:|[/\\~]", re.IGNORECASE)
# Label Studio adds a prefix to an uploaded file's name. Roboflow turns a.png into a_png.rf.HASH.jpg.
_UPLOADED_NAME = re.compile(
    r"(?!(?:19|20)\d\d[01]\d[0-3]\d)[0-9a-f]{8}-(.+)\.\w+"  # A date is no such prefix.
    r"|(.+?)(?:_(?:jpe?g|png|webp|bmp))?\.rf\.\w{20,32}\.\w+"
)


@dataclass(frozen=True)
class PathReference:
    """A file as one table row names it. `location` identifies the row in error messages."""

    raw_path: str
    location: str
    split: str | None = None  # Chooses between files of one name in different split directories.

    @cached_property
    def parts(self) -> PathParts:
        path = unquote(re.split("[?#]", self.raw_path)[0]) if self.kind == "url" else self.raw_path
        return tuple(part for part in path.replace("\\", "/").split("/") if part not in ("", "."))

    @cached_property
    def kind(self) -> str:
        if "://" in self.raw_path:
            return "url"
        return "absolute" if _ABSOLUTE_PATH.match(self.raw_path) else "relative"


@dataclass(frozen=True)
class _Match:
    entries: list[FileEntry]
    is_verified: bool = True  # No directory in the row's path contradicts the file's.


class PathMatcher:
    """Finds the files that a table in `base_directory` names.

    A path may omit leading directories or the extension, be a URL or a path on another machine, or have the
    name that an annotation tool gave the file on upload.
    """

    def __init__(self, file_index: FileIndex, base_directory: PathParts = ()) -> None:
        self._file_index = file_index
        self._base_directory = base_directory
        self._base_key = normalise_parts(base_directory)

    def has_match(self, raw_path: str) -> bool:
        """Return whether `raw_path` fits any file."""
        return bool(self._find_match(PathReference(raw_path, "")).entries)

    def resolve_references(self, references: Sequence[PathReference]) -> list[FileEntry]:
        """Return the file of each of `references`, which are one table's rows, or a missing entry."""
        matches = list(map(self._find_match, references))
        # If some paths lead to this directory, then those of the same kind that lead elsewhere do not.
        verified_kinds = {
            reference.kind
            for reference, match in zip(references, matches, strict=True)
            if match.entries and match.is_verified and len(reference.parts) > 1
        }
        first_references: dict[tuple[FileEntry, str], PathReference] = {}
        entries = []
        for reference, match in zip(references, matches, strict=True):
            if not match.entries or (not match.is_verified and reference.kind in verified_kinds):
                entries.append(self._build_missing_entry(reference))
                continue
            entry = _require_single_entry(reference, match.entries)
            first_reference = first_references.setdefault((entry, reference.kind), reference)
            if _name_different_files(first_reference.parts, reference.parts):
                raise FoodcurateError(
                    f"{reference.location} and an earlier row name different files called "
                    f"{entry.parts[-1]!r}, and only {entry.location} is here. "
                    "Give each one's path from the table's directory."
                )
            entries.append(entry)
        return entries

    def _find_match(self, reference: PathReference) -> _Match:
        if not (path_key := normalise_parts(reference.parts)):
            return _Match([])
        exact_entry = self._file_index.find_by_path((*self._base_directory, *reference.parts))
        if exact_entry and exact_entry.parts[len(self._base_directory) :] == reference.parts:
            return _Match([exact_entry])
        if entries := self._file_index.entries_by_path.get((*self._base_key, *path_key)):
            return _Match(entries)
        if path_key[-1:] not in self._file_index.entries_by_path_suffix:
            path_key = (*path_key[:-1], self._find_renamed_file(path_key[-1]) or path_key[-1])
        return self._match_longest_suffix(reference, path_key)

    def _match_longest_suffix(self, reference: PathReference, path_key: PathParts) -> _Match:
        """Return the files that share the most trailing components with `path_key`, unless they differ."""
        for start in range(len(path_key)):
            if entries := self._find_by_suffix(path_key[start:], reference.split):
                break
        if start == 0 or not entries:
            return _Match(entries)
        shared_count, named_directory = len(path_key) - start, path_key[start - 1]
        is_relative = reference.kind == "relative"
        if is_relative or len(entries) > 1:
            whole_length = len(self._base_key) + shared_count
            whole_entries = [entry for entry in entries if len(entry.parts) == whole_length]
            entries = whole_entries if is_relative else whole_entries or entries
        if len(entries) != 1:
            return _Match(entries, is_verified=False)
        actual_path = (self._file_index.root_names, *((part,) for part in entries[0].parts))
        actual_names = normalise_parts(actual_path[-shared_count - 1])
        if named_directory in actual_names:
            return _Match(entries)
        # A base name alone, such as 1.jpg, does not identify a file in a directory of another name.
        is_unrelated = is_relative and shared_count == 1 and named_directory not in GENERIC_DIRECTORY_NAMES
        if is_unrelated or any(self._are_siblings(named_directory, name) for name in actual_names):
            return _Match([])
        return _Match(entries, is_verified=False)

    def _find_by_suffix(self, suffix_key: PathParts, split: str | None) -> list[FileEntry]:
        entries = [
            entry
            for entry in self._file_index.entries_by_path_suffix.get(suffix_key, [])
            if normalise_parts(entry.parts[: len(self._base_key)]) == self._base_key
        ]
        entries = [entry for entry in entries if entry.has_photo_suffix] or entries
        if split and len(entries) > 1:
            return [entry for entry in entries if infer_split(entry.parts[:-1]) == split] or entries
        return entries

    def _are_siblings(self, first_name: str, second_name: str) -> bool:
        """Return whether two directory names are alternatives: batch1 and batch2, two splits or classes."""
        for parse_name in (parse_split_name, self._file_index.classes.find_label):
            if (first := parse_name(first_name)) and (second := parse_name(second_name)):
                return first != second
        return re.sub(r"\d+", "0", first_name) == re.sub(r"\d+", "0", second_name)

    def _find_renamed_file(self, file_name: str) -> str | None:
        """Return the one file name that `file_name` had before an upload, or was given by one, if any."""
        if original_stem := _parse_original_stem(file_name):
            stem, is_uploaded = original_stem, False
        else:
            stem, is_uploaded = PurePosixPath(file_name).stem, True
        names = {name for key in _sanitise_stem(stem) for name in self._names_by_stem[key, is_uploaded]}
        return names.pop() if len(names) == 1 else None

    @cached_property
    def _names_by_stem(self) -> dict[tuple[str, bool], set[str]]:
        """The photos' file names, by sanitised original stem and by whether an upload renamed them."""
        names_by_stem: dict[tuple[str, bool], set[str]] = defaultdict(set)
        for (*_, file_name), entries in self._file_index.entries_by_path.items():
            if entries[0].has_photo_suffix:
                original_stem = _parse_original_stem(file_name)
                for key in _sanitise_stem(original_stem or PurePosixPath(file_name).stem):
                    names_by_stem[key, bool(original_stem)].add(file_name)
        return names_by_stem

    def _build_missing_entry(self, reference: PathReference) -> FileEntry:
        cause = f"{reference.location} names it, but there is no such file here"
        if namesakes := self._file_index.entries_by_path_suffix.get(normalise_parts(reference.parts[-1:])):
            cause += f". If it means {namesakes[0].location}, correct its directory"
        elif self._file_index.has_legacy_names and not reference.raw_path.isascii():
            cause += f". {LEGACY_NAME_ADVICE}"
        return build_missing_entry(reference.raw_path, cause)


def _require_single_entry(reference: PathReference, entries: Sequence[FileEntry]) -> FileEntry:
    if len(entries) > 1:
        raise FoodcurateError(
            f"{reference.location} names {reference.raw_path!r}, which may be {entries[0].location} or "
            f"{entries[1].location}. Give its folder and extension too."
        )
    return entries[0]


def _name_different_files(first_parts: PathParts, second_parts: PathParts) -> bool:
    """Return whether two paths that matched one file differ in a directory or in their upload's name."""
    first_key, second_key = normalise_parts(first_parts), normalise_parts(second_parts)
    if first_key[-1] != second_key[-1] and all(map(_parse_original_stem, (first_key[-1], second_key[-1]))):
        return True
    return any(first != second for first, second in zip(first_key[-2::-1], second_key[-2::-1], strict=False))


def _parse_original_stem(file_name: str) -> str | None:
    match = _UPLOADED_NAME.fullmatch(file_name)
    return (match[1] or match[2]) if match else None


def _sanitise_stem(stem: str) -> set[str]:
    """Return `stem` as Django's `get_valid_filename` writes it, and with a hyphen for any punctuation."""
    return {re.sub(r"[^-\w.]", "", stem.replace(" ", "_")), re.sub(r"\W+", "-", stem)}
