"""Rewriting the exports inside a project's directory without the photos that `forget` has erased."""

import shutil
from collections.abc import Collection, Iterable
from operator import itemgetter
from pathlib import Path
from typing import Any

from foodcurate.core.errors import FoodcurateError
from foodcurate.export.dataset import URL_FIELD, ExportDataset, ExportedPhoto, ExportRow
from foodcurate.export.export_registry import find_exports_containing, is_unmodified_export, register_export
from foodcurate.export.options import ExportOptions
from foodcurate.export.redaction import redact_origin
from foodcurate.export.staging import remove_abandoned_staging, stage_export
from foodcurate.export.versions import load_version
from foodcurate.export.writer import load_exported_files, write_export_files
from foodcurate.storage.export_manifest import read_manifest, read_metadata
from foodcurate.storage.forgotten import load_forgotten_ids
from foodcurate.storage.workspace import Workspace


def erase_photos_from_exports(workspace: Workspace, photo_ids: Collection[str]) -> list[Path]:
    """Rewrite the project's own exports without `photo_ids`, and return their directories.

    These are the numbered exports, and the unmodified ones elsewhere in the project directory. One that has
    no photo left is deleted, as is a numbered one that cannot be rewritten.
    """
    with workspace.read() as catalog:
        erased_ids = load_forgotten_ids(catalog).union(photo_ids)
    changed_directories = []
    with workspace.acquire_lock("export"):
        remove_abandoned_staging(workspace)
        for directory in find_exports_containing(workspace, photo_ids):
            is_numbered = (
                directory.name.isdecimal() and directory.parent == workspace.project_directory / "exports"
            )
            is_in_project = directory.resolve().is_relative_to(workspace.project_directory)
            if directory.is_symlink() or not (
                is_numbered or (is_in_project and is_unmodified_export(workspace, directory))
            ):
                continue
            try:
                _rewrite_export(workspace, directory, erased_ids, is_numbered=is_numbered)
            except FoodcurateError, KeyError, TypeError, ValueError:  # Its metadata or a photo is damaged.
                if not is_numbered:
                    continue
                shutil.rmtree(directory)
            changed_directories.append(directory)
    return changed_directories


def _rewrite_export(
    workspace: Workspace, directory: Path, erased_ids: Collection[str], *, is_numbered: bool
) -> None:
    """Write `directory` again from its own metadata, so that its other photos and indices do not change."""
    manifest = read_manifest(directory)
    rows = [row for row in read_metadata(directory) if row["id"] not in erased_ids]
    if not rows:
        shutil.rmtree(directory)
        return
    version = load_version(workspace, manifest["version"], quiet=True)
    version_rows = {row["id"]: row for row in version.iterate_rows()}
    column_types = manifest.get("columns", {})
    dataset = ExportDataset(
        workspace,
        version.header,
        ExportOptions(**manifest["options"]),
        [_parse_exported_photo(row, version_rows.get(row["id"], {}), column_types) for row in rows],
        omitted_counts=manifest.get("left_out", {}),
        class_names=manifest["classes"],
        class_directories=manifest["folders"],
        previous_files=load_exported_files(directory) if is_numbered else None,
        column_types=column_types,
    )
    with stage_export(workspace, directory) as staging_directory:
        write_export_files(dataset, manifest["format"], staging_directory)
        register_export(workspace, staging_directory, directory)


def _parse_exported_photo(
    row: ExportRow, version_row: dict[str, Any], column_names: Iterable[str]
) -> ExportedPhoto:
    """Return the photo of the metadata `row`, with the suggestion that only `version_row` has."""
    raw_origins = row["origins"]
    credit = (row["origin"], row["page"], row["source"], row["licence"])
    origin_index = list(map(itemgetter("location", "page", "source", "licence"), raw_origins)).index(credit)
    origins = list(map(redact_origin, raw_origins))  # Format 1 redacted less.
    return ExportedPhoto(
        row["id"],
        row["split"],
        row["label"],
        row["label_method"],
        version_row.get("suggestion"),
        version_row.get("confidence"),
        (row["width"], row["height"]),
        row["resized"],
        origins[origin_index],
        origins,
        {name: row[name] for name in column_names},
        row.get(URL_FIELD),
    )
