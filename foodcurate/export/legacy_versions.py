"""Adopting the label indices and splits of the versions that format 1 stored, which its catalog lacks."""

from foodcurate.export.label_indices import list_class_names
from foodcurate.export.options import ExportOptions
from foodcurate.export.selection import select_photos
from foodcurate.export.versions import list_version_numbers, load_version, load_version_header
from foodcurate.storage import export_indices, splits
from foodcurate.storage.workspace import Workspace


def adopt_legacy_versions(workspace: Workspace) -> None:
    """Store the label indices of the latest format 1 version, and the split in which each photo was last.

    It does nothing once a class has an index, since both are stored in one transaction.
    """
    if not (version_numbers := list_version_numbers(workspace)):
        return
    with workspace.read() as catalog:
        if export_indices.load_indexed_classes(catalog):
            return
    splits_by_id: dict[str, str] = {}
    latest_version = None
    for number in version_numbers:
        if load_version_header(workspace, number).is_format_1:
            latest_version = load_version(workspace, number, quiet=True)
            splits_by_id |= {row["id"]: row["split"] for row in latest_version.iterate_rows()}
    if latest_version is None:
        return
    photos, _ = select_photos(latest_version, ExportOptions(), include_unlabelled=False)
    with workspace.write() as catalog:
        export_indices.adopt_format_1_indices(catalog, list_class_names(latest_version.header, photos))
        splits.record_exported_splits(catalog, splits_by_id)
