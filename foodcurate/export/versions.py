"""Numbered versions of the dataset. Each is a stored snapshot from which an export can be reproduced."""

import gzip
import json
import zlib
from collections import deque
from collections.abc import Collection, Iterator, Set
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import write_atomic
from foodcurate.core.progress import log_message
from foodcurate.storage.forgotten import load_blocklist
from foodcurate.storage.source_checks import load_opted_out_ids
from foodcurate.storage.workspace import Workspace

OPTED_OUT_REASON = "that opted out"
_get_group_ids = itemgetter("id", "leader")


@dataclass(frozen=True)
class VersionMetadata:
    """A version's project-level metadata. The names and order of the fields are part of its digest."""

    description: str
    classes: dict[str, dict[str, Any]]  # The aliases and description of each class.
    groups: dict[str, list[str]]  # The classes under each group.
    nutrition: dict[str, Any]
    agreement: dict[str, Any]


@dataclass(frozen=True)
class VersionHeader:
    """The first line of a version file. The field names are stored."""

    number: int
    date: str
    facts: VersionMetadata
    rows: int  # The row count when the version was created.
    digest: str  # Of `facts` and the labelled photos.
    suggestions_digest: str | None  # Of the rows, if they include suggestions.
    # By label index. Format 1 stored neither.
    class_ids: list[int] | None = None
    class_names: list[str] | None = None
    erased_count: int = 0  # The photos that `forget` has erased from it, not counting their duplicates.

    @property
    def is_format_1(self) -> bool:
        return self.class_ids is None


@dataclass(frozen=True)
class DatasetVersion:
    """A snapshot of the dataset."""

    header: VersionHeader
    lines: list[str]  # One JSON object for each photo, as `load_snapshot_lines` returns them.
    # By reason, the photos that `lines` lacks. It is not stored, so a loaded version has none.
    omitted_counts: dict[str, int] = field(default_factory=dict)

    def iterate_rows(self) -> Iterator[dict[str, Any]]:
        """Return an iterator over the parsed `lines`."""
        return map(from_json, self.lines)


def get_versions_directory(workspace: Workspace) -> Path:
    """Return the directory that holds the version files of `workspace`."""
    return workspace.project_directory / "exports" / ".versions"


def list_version_numbers(workspace: Workspace) -> list[int]:
    """Return the numbers of the stored versions, in ascending order."""
    paths = get_versions_directory(workspace).glob("[0-9]*.jsonl.gz")
    return sorted(int(path.name.split(".")[0]) for path in paths)


def write_version(workspace: Workspace, version: DatasetVersion) -> None:
    """Write the file of `version`."""
    text = "\n".join([json.dumps(asdict(version.header)), *version.lines])
    path = _get_version_path(workspace, version.header.number)
    write_atomic(path, gzip.compress(text.encode(), compresslevel=1))


def load_version_header(workspace: Workspace, number: int) -> VersionHeader:
    """Return the header of the stored version `number`."""
    return _parse_header(next(_read_lines(_get_version_path(workspace, number))))


def load_version(workspace: Workspace, number: int, *, quiet: bool = False) -> DatasetVersion:
    """Return the stored version `number`. Unless `quiet`, log how many of its photos have been erased."""
    if number not in (version_numbers := list_version_numbers(workspace)):
        remedy = (
            f"The latest is {version_numbers[-1]}."
            if version_numbers
            else "`foodcurate export OUT` makes the first."
        )
        raise FoodcurateError(f"This project has no version {number}. {remedy}")
    header_line, *lines = _read_lines(_get_version_path(workspace, number))
    header = _parse_header(header_line)
    # Formats 1 and 2 did not store the count.
    header = replace(header, erased_count=header.erased_count or header.rows - len(lines))
    if header.erased_count and not quiet:
        log_message(
            f"Version {number} has lost {header.erased_count:,} of its photos to `foodcurate forget`."
        )
    return DatasetVersion(header, lines)


def load_version_for_export(workspace: Workspace, number: int) -> DatasetVersion:
    """Return the stored version `number`, without the photos that have opted out since."""
    version = load_version(workspace, number)
    with workspace.read() as catalog:
        opted_out_ids = load_opted_out_ids(catalog)
    if not opted_out_ids:
        return version
    lines, omitted_count = _remove_photos(version.lines, opted_out_ids)
    return DatasetVersion(version.header, lines, {OPTED_OUT_REASON: omitted_count} if omitted_count else {})


def verify_version(workspace: Workspace, number: int) -> None:
    """Raise if the file of version `number` is corrupt. Reading it to the end verifies gzip's checksum."""
    deque(_read_lines(_get_version_path(workspace, number)), maxlen=0)


def erase_photos_from_versions(workspace: Workspace, photo_ids: Collection[str]) -> list[int]:
    """Remove `photo_ids` and blocklisted URLs from every version. Return the numbers of those changed.

    The duplicates of an erased canonical photo are removed too, or they would be exported instead of it.
    """
    erased_ids, changed_numbers = set(photo_ids), []
    with workspace.read() as catalog:
        blocklist = load_blocklist(catalog)
    with workspace.acquire_lock("export"):
        for number in list_version_numbers(workspace):
            version = load_version(workspace, number, quiet=True)
            header, original_facts = version.header, deepcopy(version.header.facts)
            remaining_lines, erased_count = _remove_photos(version.lines, erased_ids)
            for nutrients in header.facts.nutrition.values():
                nutrients["recipes"] = [url for url in nutrients["recipes"] if not blocklist.has_url(url)]
            if erased_count or header.facts != original_facts:
                # Clearing the digest ensures a new version if the same photos are ever added again.
                header = replace(header, digest="", erased_count=header.erased_count + erased_count)
                write_version(workspace, DatasetVersion(header, remaining_lines))
                changed_numbers.append(number)
    return changed_numbers


def _remove_photos(lines: list[str], photo_ids: Set[str]) -> tuple[list[str], int]:
    """Return `lines` without `photo_ids` and their duplicates, and the number of groups that lost a line."""
    remaining_lines, canonical_ids = [], set()
    for line in lines:
        photo_id, canonical_id = _get_group_ids(from_json(line))
        if photo_id in photo_ids or canonical_id in photo_ids:
            canonical_ids.add(canonical_id)
        else:
            remaining_lines.append(line)
    return remaining_lines, len(canonical_ids)


def _get_version_path(workspace: Workspace, number: int) -> Path:
    return get_versions_directory(workspace) / f"{number:04d}.jsonl.gz"


def _parse_header(line: str) -> VersionHeader:
    fields = json.loads(line)
    return VersionHeader(**fields | {"facts": VersionMetadata(**fields["facts"])})


def _read_lines(path: Path) -> Iterator[str]:
    try:
        with gzip.open(path, "rt", encoding="utf-8", newline="\n") as file:
            yield from (line.removesuffix("\n") for line in file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FoodcurateError(
            f"{path} is damaged ({error}). Put it back from a backup, or delete it."
        ) from error
