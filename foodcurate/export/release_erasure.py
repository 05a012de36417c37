"""Erasing forgotten photos from the pictures and notes of releases. `erasure` rewrites their datasets."""

import shutil
from collections.abc import Collection
from pathlib import Path

from foodcurate.core.files import PARTIAL_DIRECTORY_GLOB
from foodcurate.export.export_registry import get_releases_directory
from foodcurate.export.release_changes import erase_photos_from_changes
from foodcurate.storage import forgotten, releases
from foodcurate.storage.workspace import Workspace


def remove_abandoned_releases(workspace: Workspace) -> None:
    """Delete the hidden directories that killed releases left. Hold the "release" lock."""
    for pattern in (PARTIAL_DIRECTORY_GLOB, ".*.foodcurate-old"):
        for directory in get_releases_directory(workspace).glob(pattern):
            shutil.rmtree(directory)


def erase_photos_from_releases(workspace: Workspace, photo_ids: Collection[str]) -> None:
    """Remove `photo_ids` and blocked sites from every directory in releases/, except from its dataset."""
    with workspace.acquire_lock("release"):
        remove_abandoned_releases(workspace)
        with workspace.read() as catalog:
            blocklist = forgotten.load_blocklist(catalog)
            erased_counts = releases.count_erased_photos(catalog)
        for directory in filter(Path.is_dir, get_releases_directory(workspace).glob("*")):
            erase_photos_from_changes(directory, photo_ids, blocklist, erased_counts.get(directory.name, 0))
