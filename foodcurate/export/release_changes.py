"""Writing CHANGES.md of a release, with its pictures and its takedown list, and erasing photos from them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.files import write_atomic
from foodcurate.core.formatting import SHORT_ID_LENGTH
from foodcurate.core.images import encode_jpeg
from foodcurate.core.reports import render_report
from foodcurate.core.tables import write_csv
from foodcurate.export.card import extract_host
from foodcurate.export.contact_sheet import render_tile
from foodcurate.export.diff import DatasetDiff, LabelledPhotos, diff_photos, load_labelled_photos
from foodcurate.export.export_registry import get_releases_directory
from foodcurate.export.versions import VersionHeader, load_version_header
from foodcurate.storage import class_registry, releases, source_checks
from foodcurate.storage.export_manifest import PHOTO_STEM_LENGTH, read_metadata
from foodcurate.storage.forgotten import Blocklist
from foodcurate.storage.releases import Release
from foodcurate.storage.source_checks import SourceStatus
from foodcurate.storage.workspace import Workspace

DATASET_DIRECTORY, PICTURES_DIRECTORY = "dataset", "pictures"
CHANGES_NAME, MODEL_NAME, TAKEDOWN_NAME = "CHANGES.md", "model.onnx", "takedown.csv"
MAX_LISTED_PHOTOS = 40  # In each table.
PICTURES_PER_ROW = 6
_SHORT_ID = re.compile(rf"\b[0-9a-f]{{{SHORT_ID_LENGTH}}}\b")  # A takedown row has the whole id instead.
_SITE_ROW = re.compile(r"\| [^|]+ \| (\S+) \|")
_ERASURE_NOTE = "**`foodcurate forget` has since erased"


@dataclass(frozen=True)
class ReleaseChanges:
    """How a release differs from the one before it, or from an empty dataset if it is the first."""

    previous: str | None
    photo_ids: set[str]
    diff: DatasetDiff
    source_counts: list[tuple[str, str, int, int]]  # The source, its host, and the added and total counts.
    removal_reasons: dict[str, str | None]  # By id. None if only the release's options left the photo out.
    takedowns: list[tuple[str, str, list[str]]]  # The id, the reason, and the releases that had the photo.
    class_changes: list[str]
    gone_count: int  # Photos of the release whose source had gone when it was last rechecked.
    relicensed_count: int


def compute_release_changes(
    workspace: Workspace, previous: Release | None, dataset_directory: Path, version_number: int
) -> ReleaseChanges:
    """Return the changes from `previous` to the export of `version_number` in `dataset_directory`."""
    old_photos, class_changes = LabelledPhotos("", {}, 0), []
    if previous:
        old_photos = load_labelled_photos(workspace, get_releases_directory(workspace) / previous.name)
        class_changes = describe_class_changes(
            workspace,
            *(load_version_header(workspace, number) for number in (previous.version, version_number)),
        )
    diff = diff_photos(workspace, old_photos, load_labelled_photos(workspace, dataset_directory))
    sources_by_id = {
        row["id"]: (row["source"], extract_host(row["page"] or row["origin"]))
        for row in read_metadata(dataset_directory)
    }
    added_counts = Counter(sources_by_id[change.id] for change in diff.added)
    with workspace.read() as catalog:
        gone_count, relicensed_count = (
            len(sources_by_id.keys() & {change.id for change in source_checks.load_changes(catalog, status)})
            for status in (SourceStatus.GONE, SourceStatus.LICENCE_CHANGED)
        )
        return ReleaseChanges(
            previous.name if previous else None,
            set(sources_by_id),
            diff,
            source_counts=[
                (*source, added_counts[source], photo_count)
                for source, photo_count in Counter(sources_by_id.values()).most_common()
            ],
            removal_reasons=releases.load_removal_reasons(catalog, [change.id for change in diff.removed]),
            takedowns=releases.find_takedown_photos(catalog),
            class_changes=class_changes,
            gone_count=gone_count,
            relicensed_count=relicensed_count,
        )


def write_release_changes(
    workspace: Workspace,
    changes: ReleaseChanges,
    output_directory: Path,
    context: Mapping[str, object],
    *,
    has_pictures: bool,
) -> None:
    """Write `changes` to `output_directory`. `context` has the template's other variables.

    `has_pictures` is false for a format without pixels, whose photos may not be redistributed.
    """

    def write_picture(photo_id: str) -> str:
        """Return the Markdown of `photo_id`. A photo that the release lacks may have opted out."""
        if not has_pictures or photo_id not in changes.photo_ids:
            return ""
        relative_path = f"{PICTURES_DIRECTORY}/{photo_id[:SHORT_ID_LENGTH]}.jpg"
        write_atomic(
            output_directory / relative_path, encode_jpeg(render_tile(workspace, photo_id), quality=85)
        )
        return f"![]({relative_path})"

    added_ids_by_class = defaultdict(list)
    for change in changes.diff.added:
        added_ids_by_class[str(change.new)].append(change.id)
    render_report(
        output_directory / CHANGES_NAME,
        "changes.md",
        changes=changes,
        diff=changes.diff,
        sample_ids_by_class={
            name: ids[:PICTURES_PER_ROW] for name, ids in sorted(added_ids_by_class.items())
        },
        relabel_counts=Counter((change.old, change.new) for change in changes.diff.relabelled).most_common(),
        write_picture=write_picture,
        has_pictures=has_pictures,
        max_rows=MAX_LISTED_PHOTOS,
        short_id_length=SHORT_ID_LENGTH,
        pictures_per_row=PICTURES_PER_ROW,
        **context,
    )
    write_csv(
        output_directory / TAKEDOWN_NAME,
        ("id", "file_name", "reason", "releases"),
        (
            (photo_id, f"{photo_id[:PHOTO_STEM_LENGTH]}.jpg", reason, " | ".join(names))
            for photo_id, reason, names in changes.takedowns
        ),
    )


def erase_photos_from_changes(
    release_directory: Path, photo_ids: Iterable[str], blocklist: Blocklist, erased_count: int
) -> None:
    """Delete the pictures and lines of `photo_ids` and of blocked sites. Other lines keep any edits.

    `erased_count` is the number of photos that the release has lost in all, which a note then states.
    """
    short_ids = {photo_id[:SHORT_ID_LENGTH] for photo_id in photo_ids}
    for path in release_directory.glob(f"{PICTURES_DIRECTORY}/*.jpg"):
        if path.stem in short_ids:
            path.unlink()
    if not (changes_path := release_directory / CHANGES_NAME).exists():
        return
    old_text = changes_path.read_text("utf-8", "surrogateescape")
    lines = [line for line in old_text.split("\n") if not _is_erased_line(line, short_ids, blocklist)]
    text = "\n".join(lines)
    if erased_count:
        text = f"{text.rstrip()}\n\n{_ERASURE_NOTE} {erased_count:,} of this release's photos.**\n"
    if text != old_text:
        write_atomic(changes_path, text.encode("utf-8", "surrogateescape"))


def _is_erased_line(line: str, short_ids: Set[str], blocklist: Blocklist) -> bool:
    if line.startswith(_ERASURE_NOTE) or not short_ids.isdisjoint(_SHORT_ID.findall(line)):
        return True
    site_match = _SITE_ROW.match(line)
    return bool(site_match and blocklist.has_url(f"https://{site_match[1]}"))


def describe_class_changes(workspace: Workspace, old: VersionHeader, new: VersionHeader) -> list[str]:
    """Return a sentence for each class that `new` adds to `old`, or renames, merges, splits or removes."""
    old_names, new_names = (
        {
            class_id: name
            for class_id, name in zip(header.class_ids or (), header.class_names or (), strict=True)
            if name in header.facts.classes
        }
        for header in (old, new)
    )
    with workspace.read() as catalog:
        current_names = class_registry.load_current_names(catalog)
    sentences = [f"Added {name}." for class_id, name in new_names.items() if class_id not in old_names]
    sentences += [
        f"Added {name}, which has no photo yet."
        for name in new.facts.classes
        if name not in old.facts.classes and name not in new_names.values()
    ]
    for class_id, old_name in old_names.items():
        name = current_names.get(class_id)
        if class_id in new_names:
            if new_names[class_id] != old_name:
                sentences.append(f"Renamed {old_name} to {new_names[class_id]}.")
        elif name in new.facts.groups:
            sentences.append(f"Split {old_name} into {', '.join(new.facts.groups[name])}.")
        else:
            sentences.append(f"Merged {old_name} into {name}." if name else f"Removed {old_name}.")
    return sentences
