"""The implementation of `foodcurate import`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import batched
from pathlib import Path

from foodcurate.core.choices import Split, UnknownClasses, validate_choice
from foodcurate.core.config import SplitSettings
from foodcurate.core.display import Displayable
from foodcurate.core.errors import BadPhotoError, FoodcurateError
from foodcurate.core.label_check import LabelCheck
from foodcurate.core.progress import create_progress_bar
from foodcurate.core.splits import assign_stratified_splits
from foodcurate.core.tables.frames import FRAME_NAME
from foodcurate.core.tables.rows import Table
from foodcurate.ingestion.archives import PathParts
from foodcurate.ingestion.dataset_detection import assign_directory_labels, open_records, resolve_import_path
from foodcurate.ingestion.entries import UnreadFileError
from foodcurate.ingestion.grouping import assign_group_keys, plan_group_splits
from foodcurate.ingestion.label_resolution import ImportedLabelWriter, resolve_label_names
from foodcurate.ingestion.origins import complete_origins
from foodcurate.ingestion.photo_storage import store_photos
from foodcurate.ingestion.readers.data_frame import read_frame_records
from foodcurate.ingestion.records import PhotoRecord
from foodcurate.storage import import_changes
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.import_history import backdate_origins
from foodcurate.storage.photo_inserts import Blob, NewPhoto, insert_photos
from foodcurate.storage.photos import load_photo_ids
from foodcurate.storage.runs import record_run
from foodcurate.storage.splits import count_split_changes
from foodcurate.storage.user_columns import load_user_columns, update_photo_columns
from foodcurate.storage.user_groups import move_group_members
from foodcurate.storage.workspace import Workspace

PHOTOS_PER_COMMIT = 256
UPDATES_PER_COMMIT = 10_000  # Of rows that only add columns, and store no file.
MAX_REPORTED_FAILURES = 10


@dataclass
class ImportResult(Displayable):
    """The counts of one import. The field names are keys of `--json`."""

    photos: int = 0  # New photos.
    known: int = 0  # Photos that were already in the project.
    labels: int = 0
    in_class_folders: int = 0  # Files that --labels-from-folders would have labelled.
    failed: dict[str, str] = field(default_factory=dict)  # The cause of each failure, by file location.
    unread: int = 0  # Files among `failed` that may be intact photos, but could not be unpacked or decoded.
    legacy_names: int = 0  # Files whose path in the archive is not UTF-8.
    corrected: int = 0  # Labels of an earlier import that were undone, since the files have moved.
    disputed: int = 0  # Photos whose labels now disagree, and that have none until a verdict.
    split_changes: dict[str, int] = field(default_factory=dict)  # Photos that moved or leak, by reason.
    run: int = 0  # The id with which `import --undo` reverts this import.
    label_check: LabelCheck | None = None  # Set if the caller asked for the labels to be checked.
    columns: list[str] = field(default_factory=list)  # The user's own columns, as rows name them.
    groups: int = 0  # Distinct values of --group-by.
    ungrouped: int = 0  # Photos that have no value for --group-by.


def import_photos(
    workspace: Workspace,
    source: Path | Table,
    *,
    labels_from_folders: bool = False,
    labels: Path | Table | None = None,
    unlabelled: bool = False,
    unknown_classes: UnknownClasses = "fail",
    split: Split | None = None,
    author: str | None = None,
    licence: str | None = None,
    group_by: str | None = None,
) -> ImportResult:
    """Import `source`: a directory, archive, photo or label file, or the rows of a data frame.

    `labels` is a separate label file or frame, `split` overrides the dataset's splits, and `author` and
    `licence` are defaults for the photos that state none. Photos with one value of `group_by` share a split.
    """
    validate_choice("unknown_classes", unknown_classes, UnknownClasses)
    validate_choice("split", split or "train", Split)
    classes = workspace.load_config().class_list
    path = resolve_import_path(source) if isinstance(source, Path) else None
    labels = resolve_import_path(labels) if isinstance(labels, Path) else labels
    if path == workspace.project_directory:
        raise FoodcurateError(f"{path} is the project itself. Name the folder that holds the photos.")
    if unlabelled and labels_from_folders:
        raise FoodcurateError("--unlabelled and --labels-from-folders contradict each other. Pass one.")
    if not path and (labels is not None or labels_from_folders):
        raise FoodcurateError("A table gives its own labels. Pass a directory, and the table as `labels`.")
    with workspace.acquire_lock("import"), _open_source(workspace, source, labels) as records:
        if labels_from_folders and isinstance(source, Path):
            records = assign_directory_labels(
                records, source, classes, may_add_class=unknown_classes == "add"
            )
            if all(record.labels is None for record in records):
                raise FoodcurateError(
                    f"{path} has no class sub-folders, and its own name is not a class. "
                    "Import it without --labels-from-folders, or add the class with --unknown-classes add."
                )
        if (split or author or licence) and any(record.is_column_update for record in records):
            raise FoodcurateError(
                "A table of photo ids only adds columns. To set a split, author or licence, import the files."
            )
        if group_by:
            records = assign_group_keys(records, group_by)
        records = [
            replace(record, labels=None if unlabelled else record.labels, split=split or record.split)
            for record in complete_origins(records, path, author, licence)
        ]
        resolved_records = resolve_label_names(workspace, records, unknown_classes)
        arguments = {
            "labels_from_folders": labels_from_folders,
            "labels": FRAME_NAME if isinstance(labels, Table) else labels,
            "unlabelled": unlabelled,
            "unknown_classes": unknown_classes,
            "split": split,
            "author": author,
            "licence": licence,
            "group_by": group_by,
        }
        result, _ = import_records(workspace, resolved_records, path, arguments)
    if not (unlabelled or labels_from_folders):
        file_counts = Counter(record.entry.parts[:-1] for record in records if record.labels is None)
        result.in_class_folders = sum(
            file_count
            for directory_names, file_count in file_counts.items()
            if any(map(classes.find_label, directory_names))
        )
    if not result.photos + result.known:
        failures = list(result.failed.items())[:MAX_REPORTED_FAILURES]
        causes = "".join(f"\n  {location}: {cause}" for location, cause in failures)
        raise FoodcurateError(f"Found no usable photo in {path or FRAME_NAME}.{causes}")
    return result


@contextmanager
def _open_source(
    workspace: Workspace, source: Path | Table, labels: Path | Table | None
) -> Iterator[list[PhotoRecord]]:
    def load_existing_ids() -> set[str]:
        with workspace.read() as catalog:
            return set(load_photo_ids(catalog))

    classes = workspace.load_config().class_list
    if isinstance(source, Table):
        yield read_frame_records(source, classes, load_existing_ids())
        return
    with open_records(source, classes, label_file=labels, load_existing_ids=load_existing_ids) as records:
        yield records


def import_records(
    workspace: Workspace,
    records: Sequence[PhotoRecord],
    path: Path | None = None,
    arguments: Mapping[str, object] | None = None,
) -> tuple[ImportResult, list[str | None]]:
    """Store `records`, whose labels are resolved. Return the counts, and each photo id (None on failure).

    The run is recorded with `arguments` and `path`, which the records were read from.
    """
    label_writer = ImportedLabelWriter()
    with record_run(workspace, "import", {"path": path, **(arguments or {})}) as run:
        run.result = result = ImportResult(run=run.id)
        result.legacy_names = sum(record.entry.has_legacy_name for record in records)
        photo_ids = _store_records(workspace, records, label_writer, result)
        with workspace.write() as catalog:
            if path and label_writer.names_by_id:
                result.corrected = import_changes.undo_outdated_labels(
                    catalog, run.id, path, label_writer.names_by_id
                )
            if result.labels:
                result.disputed = import_changes.count_disputed_photos(catalog, run.id)
            result.split_changes = count_split_changes(catalog, filter(None, photo_ids))
            imported_keys = {name.casefold() for record in records for name in record.columns}
            result.columns = [
                name
                for name, column in load_user_columns(catalog).items()
                if column.stored_name.casefold() in imported_keys
            ]
        group_keys = [
            record.group_key for record, photo_id in zip(records, photo_ids, strict=True) if photo_id
        ]
        result.groups = len(set(filter(None, group_keys)))
        result.ungrouped = group_keys.count(None) if result.groups else 0
    return result, photo_ids


def _store_records(
    workspace: Workspace,
    records: Sequence[PhotoRecord],
    label_writer: ImportedLabelWriter,
    result: ImportResult,
) -> list[str | None]:
    """Store `records` in batches, add their counts to `result`, and return each photo id."""
    config = workspace.load_config()
    default_splits = _stratify_records(records, config.splits)
    group_splits = plan_group_splits(workspace, records)
    photo_ids: list[str | None] = []
    outcomes = create_progress_bar("Importing", len(records), iterable=store_photos(workspace, records))
    batch_size = (
        UPDATES_PER_COMMIT if all(record.is_column_update for record in records) else PHOTOS_PER_COMMIT
    )
    for batch in batched(outcomes, batch_size, strict=False):
        stored_photos = []
        for record, outcome in batch:
            if isinstance(outcome, BadPhotoError):
                photo_ids.append(None)
                result.failed[record.entry.location] = str(outcome)
                result.unread += isinstance(outcome, UnreadFileError)
            else:
                photo_ids.append(outcome.id)
                stored_photos.append((record, outcome))
        new_photos, origin_times = [], []
        for record, blob in stored_photos:
            split = (
                record.split
                or group_splits.get(record.group_key or "")
                or default_splits.get(record.entry.parts)
            )
            for timestamped in record.origins:
                origin, time = timestamped.origin, timestamped.time
                new_photos.append(NewPhoto(blob, origin, split, bool(record.split)))
                if time:
                    origin_times.append(
                        {"id": blob.id, "location": origin.location, "page": origin.page, "time": time}
                    )
        photo_labels = [(blob.id, label) for record, blob in stored_photos for label in record.labels or ()]
        batch_ids = [blob.id for _, blob in stored_photos]
        with workspace.write() as catalog, import_changes.record_changes(catalog, result.run, batch_ids):
            inserted_count = insert_photos(catalog, new_photos, config.splits)
            _apply_columns_and_groups(catalog, stored_photos, group_splits)
            if origin_times:
                backdate_origins(catalog, origin_times)
            if photo_labels:
                result.labels += label_writer.append_labels(catalog, photo_labels)
        result.photos += inserted_count
        result.known += len(stored_photos) - inserted_count
    return photo_ids


def _apply_columns_and_groups(
    catalog: Catalog, stored_photos: Sequence[tuple[PhotoRecord, Blob]], group_splits: Mapping[str, str]
) -> None:
    """Store the columns of the records that add no origin, and move each grouped photo to its group."""
    if updates := [
        (blob.id, record.columns if record.is_column_update else {}, record.group_key)
        for record, blob in stored_photos
        if not record.origins and (record.is_column_update or record.group_key)
    ]:
        update_photo_columns(catalog, updates)
    if splits := {
        blob.id: group_splits[record.group_key] for record, blob in stored_photos if record.group_key
    }:
        move_group_members(catalog, splits)


def _stratify_records(records: Sequence[PhotoRecord], fractions: SplitSettings) -> dict[PathParts, str]:
    """Return a split, stratified by class, for the path of each labelled record that has none."""
    paths_by_class: dict[str, dict[str, PathParts]] = defaultdict(dict)
    for record in records:
        if record.labels and not (record.split or record.group_key):
            paths_by_class[record.labels[0].name]["/".join(record.entry.parts)] = record.entry.parts
    return {
        parts_by_path[path]: split
        for parts_by_path in paths_by_class.values()
        for path, split in assign_stratified_splits(list(parts_by_path), fractions).items()
    }
