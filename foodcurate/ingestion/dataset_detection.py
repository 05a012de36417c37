"""Detecting the datasets under a path, and building a record for each file before anything is stored."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables.rows import Table
from foodcurate.ingestion.archives import PathParts, get_archive_stem
from foodcurate.ingestion.directory_layout import infer_directory_labels, infer_label
from foodcurate.ingestion.entries import LEGACY_NAME_ADVICE, FileEntry, open_entries
from foodcurate.ingestion.file_index import FileIndex
from foodcurate.ingestion.readers import READERS
from foodcurate.ingestion.readers.foodcurate_export import detect_exports
from foodcurate.ingestion.readers.label_file import LABEL_FILE_SUFFIXES, read_label_file
from foodcurate.ingestion.records import ImportedLabel, PhotoRecord
from foodcurate.ingestion.split_inference import assign_directory_splits
from foodcurate.storage.export_manifest import read_manifest

MAX_EXPORT_DEPTH = 5  # SPLIT/CLASS/PREFIX/CLASS/photo.jpg


def resolve_import_path(path: Path) -> Path:
    """Return `path` as an absolute path. A link to a file keeps its name, whose suffix gives the format."""
    path = path.expanduser()
    return path.parent.resolve() / path.name if path.is_file() else path.resolve()


def list_root_names(path: Path) -> list[str]:
    """Return the name of the directory or archive `path`, and that of its target if it is a link.

    The names of any other file are its directory's.
    """
    path = path.expanduser().absolute()
    if path.is_file() and not get_archive_stem(path.name):
        path = path.parent
    return [get_archive_stem(name) or name for name in dict.fromkeys((path.name, path.resolve().name))]


@contextmanager
def open_records(
    path: Path,
    classes: ClassList,
    *,
    label_file: Path | Table | None = None,
    load_existing_ids: Callable[[], Collection[str]] = set,
) -> Iterator[list[PhotoRecord]]:
    """Yield a record for each file in `path`, or for each row if `path` is itself a label file.

    `label_file` overrides the dataset's own labels. `load_existing_ids` returns the ids of the photos whose
    files need not be present.
    """
    given_path, path = path, resolve_import_path(path)
    is_label_file = path.is_file() and path.suffix.lower() in LABEL_FILE_SUFFIXES
    # A path inside an export is read with the export's metadata. Otherwise machine labels would be
    # imported as directory labels.
    export_directory = next(filter(read_manifest, path.parents[:MAX_EXPORT_DEPTH]), None)
    if is_label_file:
        indexed_path = path.parent
    else:
        indexed_path = export_directory if export_directory and path.exists() else path
    with ExitStack() as stack:
        root_names = list_root_names(given_path if indexed_path == path else indexed_path)
        file_index = FileIndex(
            lambda: stack.enter_context(open_entries(indexed_path)),
            load_existing_ids,
            stack,
            classes,
            root_names,
        )
        if is_label_file:
            records = read_label_file(file_index, path)
        else:
            prefix = path.relative_to(indexed_path).parts
            records = [
                record
                for record in _collect_records(file_index, label_file)
                if record.entry.parts[: len(prefix)] == prefix
            ]
        yield assign_directory_splits(records, path, classes)


def assign_directory_labels(
    records: Sequence[PhotoRecord], import_path: Path, classes: ClassList, *, may_add_class: bool = False
) -> list[PhotoRecord]:
    """Return `records`, with a label from its directory for each one whose dataset gives none.

    Files directly in `import_path` take its name if that is one of `classes`, or, with `may_add_class`, if
    it has no subdirectory of photos.
    """
    root_names = list_root_names(import_path)
    root_label = next(filter(None, map(classes.find_label, root_names)), None)
    photo_directories = {record.entry.parts[:-1] for record in records if record.entry.has_photo_suffix}
    if may_add_class and photo_directories == {()}:
        root_label = root_label or infer_label(root_names[:1])
    directories = {record.entry.parts[:-1] for record in records}
    # The second result takes precedence: a directory without photos, such as docs/, is no part of the layout.
    names_by_directory = infer_directory_labels(directories, classes, root_label) | infer_directory_labels(
        photo_directories, classes, root_label
    )

    def assign_label(record: PhotoRecord) -> PhotoRecord:
        name = names_by_directory[record.entry.parts[:-1]]
        if not name or not (record.entry.has_photo_suffix or classes.find_label(name)):
            return record
        if record.entry.has_legacy_name and not name.isascii() and not classes.find_label(name):
            raise FoodcurateError(f"Nothing was imported from {import_path}. {LEGACY_NAME_ADVICE}.")
        return replace(record, labels=(ImportedLabel(name),))

    return [assign_label(record) if record.labels is None else record for record in records]


def _collect_records(file_index: FileIndex, label_file: Path | Table | None) -> list[PhotoRecord]:
    """Return the records of every detected dataset and of `label_file`, and one for each unlisted file."""
    listed_records: list[PhotoRecord] = []
    dataset_directories: set[PathParts] = set()
    export_directories: set[PathParts] = set()
    handled_entries: set[FileEntry | None] = set()
    for detect_datasets in READERS:
        for dataset in detect_datasets(file_index):
            if _is_inside(dataset.descriptor_file, export_directories):
                continue
            if records := dataset.read_records():
                listed_records += records
                dataset_directories.add(dataset.directory)
                handled_entries.add(dataset.preview_image)
                if detect_datasets is detect_exports:
                    export_directories.add(dataset.directory)
    if label_file is not None:
        listed_records = _override_records(listed_records, read_label_file(file_index, label_file))
        dataset_directories.add(())
    handled_entries.update(record.entry for record in listed_records)
    unlisted_records = [
        PhotoRecord(entry)
        for entry in file_index.entries
        if entry not in handled_entries
        and (entry.has_photo_suffix or not _is_inside(entry, dataset_directories))
    ]
    # An archive is fast to read only sequentially. A photo in a shard takes the shard's position.
    positions = {entry.parts: position for position, entry in enumerate(file_index.entries)}
    return sorted(
        [*listed_records, *unlisted_records],
        key=lambda record: positions.get(record.entry.parts, positions.get(record.entry.parts[:-1], -1)),
    )


def _override_records(records: Sequence[PhotoRecord], overrides: Sequence[PhotoRecord]) -> list[PhotoRecord]:
    """Return `records` with those of the same photos replaced by `overrides`, which inherit the split."""
    splits = {record.entry: record.split for record in records}
    overridden_keys = {key for record in overrides for key in (record.exported_id, record.entry) if key}
    return [
        *(record for record in records if overridden_keys.isdisjoint((record.entry, record.exported_id))),
        *(replace(record, split=record.split or splits.get(record.entry)) for record in overrides),
    ]


def _is_inside(entry: FileEntry, directories: Collection[PathParts]) -> bool:
    return any(entry.parts[:depth] in directories for depth in range(len(entry.parts)))
