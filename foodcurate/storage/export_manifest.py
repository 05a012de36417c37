"""export.json, which identifies a directory as an export and detects later changes to its files."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from foodcurate.core.errors import FoodcurateError

MANIFEST_NAME = "export.json"
METADATA_NAME = "metadata.jsonl"
CROISSANT_NAME = "croissant.json"
CONTACT_SHEET_NAME = "contact_sheet.jpg"
URL_LIST_FORMAT, URL_LIST_NAME = "urls", "urls.parquet"
PHOTO_STEM_LENGTH = 20  # An exported photo's file name is this many characters of its id.
GENERATOR = "foodcurate"
OS_METADATA_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
LARGE_FILE_SUFFIXES = (".jpg", ".tar", ".parquet")


def write_manifest(directory: Path, fields: Mapping[str, object]) -> None:
    """Write a manifest with `fields` and the fingerprint of `directory` into `directory`."""
    manifest = {"generator": GENERATOR, **fields, "files": compute_directory_fingerprint(directory)}
    (directory / MANIFEST_NAME).write_bytes(
        json.dumps(manifest, indent=2, ensure_ascii=False, default=str).encode()
    )


def parse_manifest(data: bytes) -> dict[str, Any]:
    """Return the manifest in `data`, or an empty dict if foodcurate did not write it."""
    try:
        manifest = dict(json.loads(data))
    except ValueError, TypeError, RecursionError:
        return {}
    return manifest if manifest.get("generator") == GENERATOR else {}


def read_manifest(directory: Path) -> dict[str, Any]:
    """Return the manifest of `directory`, or an empty dict if it is not an export."""
    path = directory / MANIFEST_NAME
    return parse_manifest(path.read_bytes()) if path.is_file() else {}


def read_metadata(directory: Path) -> list[dict[str, Any]]:
    """Return the metadata row of each photo in the export at `directory`."""
    path = directory / METADATA_NAME
    try:
        return [json.loads(line) for line in path.read_bytes().splitlines()]
    except (OSError, ValueError) as error:
        raise FoodcurateError(f"Cannot read {path}: {error}. Write that export again.") from error


def compute_directory_fingerprint(directory: Path) -> str:
    """Return a digest of `directory`'s file names, sizes of photos and shards, and other files' content."""
    prefix_length, lines = len(str(directory)) + 1, []
    for file in _scan_files(str(directory)):
        if (relative_path := file.path[prefix_length:].replace(os.sep, "/")) == MANIFEST_NAME:
            continue
        if relative_path.endswith(LARGE_FILE_SUFFIXES) or not file.is_file(follow_symlinks=False):
            lines.append(f"{relative_path} {file.stat(follow_symlinks=False).st_size}")
        else:
            lines.append(f"{relative_path} {compute_file_sha256(Path(file.path))}")
    return hashlib.sha256("\n".join(sorted(lines)).encode(errors="replace")).hexdigest()


def compute_file_sha256(path: Path) -> str:
    """Return the SHA-256 hex digest of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _scan_files(directory: str) -> Iterator[os.DirEntry[str]]:
    for entry in list(os.scandir(directory)):
        if entry.is_dir(follow_symlinks=False):
            yield from _scan_files(entry.path)
        elif entry.name not in OS_METADATA_FILES:
            yield entry
