"""The registry of a project's exports: which directories it may replace, and which contain a photo."""

import json
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import write_atomic
from foodcurate.core.parallel import map_in_threads
from foodcurate.export.versions import get_versions_directory
from foodcurate.storage.export_manifest import (
    CONTACT_SHEET_NAME,
    CROISSANT_NAME,
    MANIFEST_NAME,
    METADATA_NAME,
    OS_METADATA_FILES,
    compute_directory_fingerprint,
    compute_file_sha256,
    read_manifest,
    read_metadata,
)
from foodcurate.storage.workspace import Workspace

_PHOTO_ID = re.compile(r"\b[0-9a-f]{64}\b")


def get_releases_directory(workspace: Workspace) -> Path:
    """Return the directory that holds the releases of `workspace`."""
    return workspace.project_directory / "releases"


def load_export_registry(workspace: Workspace) -> list[dict[str, Any]]:
    """Return the "path", fingerprint ("files") and any "sha256" of each export that `workspace` wrote."""
    registry_path = _get_registry_path(workspace)
    try:
        return list(json.loads(registry_path.read_bytes()))
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise FoodcurateError(
            f"{registry_path} is damaged ({error}). Put it back from a backup, or delete it."
        ) from error


def register_export(workspace: Workspace, staging_directory: Path, output_directory: Path) -> None:
    """Record the export in `staging_directory`, which is about to become `output_directory`.

    An `output_directory` in the project is stored as relative, so both can be moved.
    """
    # The files whose content neither the fingerprint nor the export's own metadata covers.
    file_digests = {
        path.relative_to(staging_directory).as_posix(): compute_file_sha256(path)
        for pattern in (MANIFEST_NAME, CONTACT_SHEET_NAME, "*/metadata.parquet")
        for path in sorted(staging_directory.glob(pattern))
    }
    fingerprint = read_manifest(staging_directory)["files"]
    path = output_directory
    if path.is_relative_to(workspace.project_directory):
        path = path.relative_to(workspace.project_directory)
    entry = {"path": path.as_posix(), "files": fingerprint, "sha256": file_digests}
    if entry not in (entries := load_export_registry(workspace)):
        write_atomic(_get_registry_path(workspace), json.dumps([*entries, entry], indent=1).encode())


def relocate_export(workspace: Workspace, old_directory: Path, new_directory: Path) -> None:
    """Register the export at `old_directory` under `new_directory` instead. Both are in the project."""
    old_path, new_path = (
        directory.relative_to(workspace.project_directory).as_posix()
        for directory in (old_directory, new_directory)
    )
    with workspace.acquire_lock("export"):
        entries = [
            entry | {"path": new_path} if entry["path"] == old_path else entry
            for entry in load_export_registry(workspace)
        ]
        write_atomic(_get_registry_path(workspace), json.dumps(entries, indent=1).encode())


def validate_replaceable(workspace: Workspace, output_directory: Path, *, read_photos: bool = True) -> None:
    """Raise unless `output_directory` is absent, empty, or an unmodified export of this project.

    Without `read_photos`, photos and shards are compared only by size.
    """
    if output_directory == Path.cwd() or os.path.ismount(output_directory):
        raise FoodcurateError(
            "An export cannot replace the current folder or a mounted one. "
            f"Name a new folder, such as {output_directory / 'dataset'}."
        )
    if not output_directory.exists() or _is_empty_directory(output_directory):
        return
    modified_error = FoodcurateError(
        f"{output_directory} holds files that foodcurate did not write, or that have changed since. "
        "Name a new or empty folder."
    )
    fingerprint = read_manifest(output_directory).get("files")
    if not fingerprint or fingerprint != compute_directory_fingerprint(output_directory):
        raise modified_error
    if not (entries := [entry for entry in load_export_registry(workspace) if entry["files"] == fingerprint]):
        raise FoodcurateError(
            f"{output_directory} is another project's export. Delete it, or name a new folder."
        )
    if not any(_match_digests(output_directory, entry.get("sha256", {})) for entry in entries):
        raise modified_error
    if read_photos and not _match_digests(output_directory, _load_photo_digests(output_directory)):
        raise modified_error


def is_unmodified_export(workspace: Workspace, directory: Path) -> bool:
    """Return whether an export of `workspace` may replace `directory`."""
    try:
        validate_replaceable(workspace, directory)
    except FoodcurateError:
        return False
    return True


def list_export_directories(workspace: Workspace) -> list[Path]:
    """Return the directories in exports/ and the registered ones, which may since have been deleted."""
    directories = {workspace.project_directory / entry["path"] for entry in load_export_registry(workspace)}
    return sorted(directories.union(workspace.project_directory.glob("exports/[!.]*")))


def find_exports_containing(workspace: Workspace, photo_ids: Collection[str]) -> list[Path]:
    """Return the exports with any of `photo_ids`, among those in exports/ or at their registered paths."""
    requested_ids, matches = set(photo_ids), []
    for directory in list_export_directories(workspace):
        with suppress(OSError):  # The export was moved or deleted.
            # The text is searched, not parsed, since the user may have edited it.
            metadata_text = (directory / METADATA_NAME).read_text("utf-8", "replace")
            if requested_ids.intersection(_PHOTO_ID.findall(metadata_text)):
                matches.append(directory)
    return matches


def _load_photo_digests(directory: Path) -> dict[str, str]:
    """Return the SHA-256 that the export at `directory` states for each photo file and shard, by path."""
    distribution = json.loads((directory / CROISSANT_NAME).read_bytes())["distribution"]
    digests = {file["contentUrl"]: file["sha256"] for file in distribution if "sha256" in file}
    return digests | {
        row["file_name"]: row["sha256"] for row in read_metadata(directory) if "shard" not in row
    }


def _match_digests(directory: Path, digests: Mapping[str, str]) -> bool:
    """Return whether each file in `digests`, by its path in `directory`, exists and has that SHA-256."""
    try:
        actual_digests = map_in_threads(compute_file_sha256, (directory / path for path in digests))
        return list(actual_digests) == list(digests.values())
    except FileNotFoundError:
        return False


def _is_empty_directory(path: Path) -> bool:
    return path.is_dir() and all(child.name in OS_METADATA_FILES for child in path.iterdir())


def _get_registry_path(workspace: Workspace) -> Path:
    return get_versions_directory(workspace) / "written.json"
