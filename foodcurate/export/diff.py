"""The implementation of `foodcurate diff`: the changes between two versions, releases or exports."""

from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from foodcurate.core.display import Displayable
from foodcurate.core.errors import FoodcurateError
from foodcurate.export.export_registry import get_releases_directory, load_export_registry
from foodcurate.export.options import ExportOptions
from foodcurate.export.selection import select_photos
from foodcurate.export.versions import VersionHeader, list_version_numbers, load_version, load_version_header
from foodcurate.storage import class_registry, releases
from foodcurate.storage.export_manifest import read_manifest, read_metadata
from foodcurate.storage.snapshots import find_canonical_ids
from foodcurate.storage.workspace import Workspace

type VersionReference = int | str | Path  # A version number, a release name, or an export directory.
COMPARED_LABELS = ExportOptions(label_kinds=("person", "scripted"))  # Of a version that is given by number.


class Assignment(NamedTuple):
    """The label and split of a photo in one version."""

    label: str
    split: str


@dataclass(frozen=True)
class PhotoChange:
    """The `old` and `new` value of one attribute of the photo `id`."""

    id: str
    old: str | None
    new: str | None


@dataclass(frozen=True)
class DatasetDiff(Displayable):
    """The changes from the version named `old` to `new`. The field names are keys of `--json`."""

    old: str
    new: str
    # In these three, the values are labels.
    added: list[PhotoChange]
    relabelled: list[PhotoChange]
    removed: list[PhotoChange]
    moved: list[PhotoChange]  # The values are splits.
    replaced: list[PhotoChange]  # The values are the ids of a photo and of the duplicate that superseded it.
    classes: dict[str, dict[str, int]]  # For each class, its old and new size and the count of each change.
    # By name, the photos that either version has lost to `forget`. They are in none of the other fields.
    erased: dict[str, int] = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True)
class LabelledPhotos:
    """The contents of a version, a release or an export, under the current class names."""

    name: str
    assignments: dict[str, Assignment]  # By photo id.
    erased_count: int


def resolve_version_pair(
    workspace: Workspace, old_version: VersionReference | None, new_version: VersionReference | None
) -> tuple[VersionReference, VersionReference]:
    """Return `old_version` and `new_version`, which default to the last two versions."""
    version_numbers = list_version_numbers(workspace)
    if len(version_numbers) < [old_version, new_version].count(None):
        raise FoodcurateError(
            "There are not yet two versions to compare. Each `export` or `retrain` after a change makes one."
        )
    if old_version is None:
        old_version = version_numbers[-2 if new_version is None else -1]
    if new_version is None:
        new_version = version_numbers[-1]
    return old_version, new_version


def diff_versions(
    workspace: Workspace, old_version: VersionReference | None, new_version: VersionReference | None
) -> DatasetDiff:
    """Return the changes from `old_version` to `new_version`, by default between the last two versions."""
    references = resolve_version_pair(workspace, old_version, new_version)
    return diff_photos(workspace, *(load_labelled_photos(workspace, reference) for reference in references))


def diff_photos(workspace: Workspace, old: LabelledPhotos, new: LabelledPhotos) -> DatasetDiff:
    """Return the changes from `old` to `new`."""
    old_photos, new_photos = old.assignments, new.assignments
    removed_ids, added_ids = old_photos.keys() - new_photos.keys(), new_photos.keys() - old_photos.keys()
    predecessor_ids = _match_replaced_photos(workspace, removed_ids, added_ids)
    matched_photos = [
        (photo_id, old_photos[old_id], assignment)
        for photo_id, assignment in new_photos.items()
        if (old_id := predecessor_ids.get(photo_id, photo_id)) in old_photos
    ]
    diff = DatasetDiff(
        old.name,
        new.name,
        added=[
            PhotoChange(photo_id, None, new_photos[photo_id].label)
            for photo_id in sorted(added_ids - predecessor_ids.keys())
        ],
        relabelled=[
            PhotoChange(photo_id, before.label, after.label)
            for photo_id, before, after in matched_photos
            if before.label != after.label
        ],
        removed=[
            PhotoChange(photo_id, old_photos[photo_id].label, None)
            for photo_id in sorted(removed_ids - set(predecessor_ids.values()))
        ],
        moved=[
            PhotoChange(photo_id, before.split, after.split)
            for photo_id, before, after in matched_photos
            if before.split != after.split
        ],
        replaced=[PhotoChange(photo_id, old_id, photo_id) for photo_id, old_id in predecessor_ids.items()],
        classes={},
        erased={photos.name: photos.erased_count for photos in (old, new) if photos.erased_count},
    )
    return replace(diff, classes=_count_changes_by_class(diff, old_photos.values(), new_photos.values()))


def _match_replaced_photos(
    workspace: Workspace, removed_ids: Set[str], added_ids: Set[str]
) -> dict[str, str]:
    """Return, for each of `added_ids` that duplicates one of `removed_ids`, the id of the removed photo."""
    with workspace.read() as catalog:
        canonical_ids = find_canonical_ids(catalog, [*removed_ids, *added_ids])
    removed_by_group = {canonical_ids.get(photo_id, photo_id): photo_id for photo_id in sorted(removed_ids)}
    return {
        photo_id: removed_by_group.pop(group_id)
        for photo_id in sorted(added_ids)
        if (group_id := canonical_ids.get(photo_id, photo_id)) in removed_by_group
    }


def _count_changes_by_class(
    diff: DatasetDiff, old_photos: Iterable[Assignment], new_photos: Iterable[Assignment]
) -> dict[str, dict[str, int]]:
    columns: dict[str, Counter[Any]] = {
        "old": Counter(photo.label for photo in old_photos),
        "added": Counter(change.new for change in diff.added),
        "relabelled in": Counter(change.new for change in diff.relabelled),
        "relabelled out": Counter(change.old for change in diff.relabelled),
        "removed": Counter(change.old for change in diff.removed),
        "new": Counter(photo.label for photo in new_photos),
    }
    return {
        label: {column: counts[label] for column, counts in columns.items()}
        for label in sorted(columns["old"] | columns["new"])
    }


def load_assignments(workspace: Workspace, version: VersionReference) -> tuple[str, dict[str, Assignment]]:
    """Return the display name of `version`, and the label and split of each labelled photo by id."""
    photos = load_labelled_photos(workspace, version)
    return photos.name, photos.assignments


def load_labelled_photos(workspace: Workspace, version: VersionReference) -> LabelledPhotos:
    """Return the labelled photos of `version`."""
    rows: list[tuple[str, str | None, str]]
    header = None
    if release := _find_release(workspace, version):
        with workspace.read() as catalog:
            photo_ids = releases.load_release_photo_ids(catalog, release)
        dataset_version = load_version(workspace, release.version, quiet=True)
        rows = [
            (row["id"], row["label"], row["split"])
            for row in dataset_version.iterate_rows()
            if row["id"] in photo_ids
        ]
        name, header = f"release {release.name}", dataset_version.header
        erased_count = len(photo_ids) - len(rows)
    elif not isinstance(version, Path) and str(version).isdecimal():
        dataset_version = load_version(workspace, int(version), quiet=True)
        photos, _ = select_photos(dataset_version, COMPARED_LABELS, include_unlabelled=False)
        header, rows = dataset_version.header, [(photo.id, photo.label, photo.split) for photo in photos]
        name, erased_count = f"version {int(version)}", header.erased_count
    elif manifest := read_manifest(directory := Path(str(version)).expanduser()):
        rows = [(row["id"], row["label"], row["split"]) for row in read_metadata(directory)]
        is_project_export = any(
            entry["files"] == manifest.get("files") for entry in load_export_registry(workspace)
        )
        if is_project_export and manifest.get("version") in list_version_numbers(workspace):
            header = load_version_header(workspace, manifest["version"])
        name, erased_count = str(version), manifest.get("erased", 0)
    else:
        raise FoodcurateError(
            f"{version} is not an export or a release. "
            "Name a release, an export's folder, or a version's number."
        )
    current_names = _resolve_current_names(workspace, {label for _, label, _ in rows if label}, header)
    assignments = {
        photo_id: Assignment(current_names[label], split) for photo_id, label, split in rows if label
    }
    return LabelledPhotos(name, assignments, erased_count)


def _find_release(workspace: Workspace, version: VersionReference) -> releases.Release | None:
    """Return the release whose name or directory is `version`, or None. An int is a version number."""
    if isinstance(version, int):
        return None
    with workspace.read() as catalog:
        releases_by_name = releases.load_releases(catalog)
    path = Path(version).expanduser().resolve()
    if path.parent == get_releases_directory(workspace).resolve() and not str(version).isdecimal():
        return releases_by_name.get(path.name)
    release = releases_by_name.get(version) if isinstance(version, str) else None
    if release and release.name.isdecimal() and int(release.name) in list_version_numbers(workspace):
        if int(release.name) == release.version:
            return release
        raise FoodcurateError(
            f"{version} names both a release and another version. "
            f"Write {get_releases_directory(workspace) / release.name} for the release, "
            f"or 0{version} for the version."
        )
    return release


def _resolve_current_names(
    workspace: Workspace, labels: Set[str], header: VersionHeader | None
) -> dict[str, str]:
    """Return the current name of each of `labels`, so that a renamed class counts as the same label.

    `header` is that of the version that has `labels`, or None for another project's export.
    """
    with workspace.read() as catalog:
        names_by_id = class_registry.load_current_names(catalog)
        if header is None:
            ids_by_name = class_registry.load_class_ids(catalog)
        elif header.is_format_1:
            ids_by_name = class_registry.resolve_format_1_names(catalog, labels)
        else:
            ids_by_name = dict(zip(header.class_names or (), header.class_ids or (), strict=True))
    return {
        label: names_by_id.get(ids_by_name[label], label) if label in ids_by_name else label
        for label in labels
    }
