"""The implementation of `foodcurate export`, and of the numbered exports that `retrain` writes."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from foodcurate.core.classes import RESERVED_LABELS
from foodcurate.core.display import Displayable
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.photo_filter import PhotoFilter
from foodcurate.core.splits import SPLITS
from foodcurate.export.columns import add_columns
from foodcurate.export.current_version import OMISSION_REMEDIES, build_current_version, save_version
from foodcurate.export.dataset import ExportDataset, ExportFormat
from foodcurate.export.directory_names import encode_directory_name
from foodcurate.export.export_registry import register_export, validate_replaceable
from foodcurate.export.formats import DEFAULT_FORMAT, FORMATS, get_format
from foodcurate.export.label_indices import list_class_names
from foodcurate.export.options import ExportOptions
from foodcurate.export.output_paths import validate_output_path
from foodcurate.export.selection import MACHINE_LABEL_REASON, NO_URL_REASON, select_photos
from foodcurate.export.staging import stage_export
from foodcurate.export.versions import DatasetVersion, load_version_for_export
from foodcurate.export.writer import load_exported_files, write_export_files
from foodcurate.storage.cache_keys import is_curated
from foodcurate.storage.filters import find_matching_photos
from foodcurate.storage.import_history import MACHINE_METHODS
from foodcurate.storage.photos import load_photo_ids
from foodcurate.storage.splits import count_split_changes
from foodcurate.storage.workspace import Workspace

MIN_IMAGE_SIZE = 16
DEFAULT_OPTIONS = ExportOptions()
REMEDIES_BY_REASON = OMISSION_REMEDIES | {
    MACHINE_LABEL_REASON: "Pass --machine-labels to include them.",
    NO_URL_REASON: "They came from a file, or from a URL that may hold a signature or an account id.",
}


@dataclass(frozen=True)
class ExportResult(Displayable):
    """The counts of one export. The field names are keys of `--json`."""

    path: str
    format: str
    version: int
    photos: dict[str, int]  # By split.
    classes: int
    unknown_licence: int
    not_shareable: int  # Photos whose licence is known, and forbids redistribution.
    left_out: dict[str, int]  # By reason.
    empty_folders: list[str]  # Each "split/class" that has no photo.
    split_changes: dict[str, int]  # The project's photos that have moved or leak, by reason.
    notes: list[str]  # The remedy for each reason in `left_out` that has one, and advice on loading.
    columns: list[str] = field(default_factory=list)  # The user's own columns that were exported.
    negatives: dict[str, int] = field(default_factory=dict)  # By label. They are among `photos`.


def validate_export_request(
    workspace: Workspace, output_directory: Path, format_name: str, options: ExportOptions
) -> None:
    """Raise for any error in `output_directory`, `format_name` or `options` that shows before curation."""
    if not get_format(format_name).has_photos and options.max_side:
        raise FoodcurateError(f"The format {format_name} has no photos to scale. Omit --max-side.")
    if options.max_side is not None and options.max_side < MIN_IMAGE_SIZE:
        raise FoodcurateError(f"--max-side must be at least {MIN_IMAGE_SIZE} pixels, got {options.max_side}.")
    validate_output_path(workspace, output_directory)
    validate_replaceable(workspace, output_directory, read_photos=False)


def needs_curation(workspace: Workspace, format_name: str) -> bool:
    """Return whether curation must run before an export in `format_name`.

    The check is separate from curation, whose libraries take longer to import than a small export takes.
    """
    config = workspace.load_config()
    with workspace.read() as catalog:
        return FORMATS[format_name].is_for_labelling or not is_curated(catalog, config)


def export_dataset(
    workspace: Workspace,
    output_directory: Path,
    format_name: str = DEFAULT_FORMAT,
    options: ExportOptions = DEFAULT_OPTIONS,
    *,
    version: int | None = None,
) -> ExportResult:
    """Write the current dataset, or the earlier `version` of it, to `output_directory`."""
    export_format = get_format(format_name)
    with workspace.acquire_lock("export"):
        if version is None:
            dataset_version = build_current_version(
                workspace,
                include_suggestions=export_format.is_for_labelling,
                include_negatives=options.negatives,
            )
        else:
            dataset_version = load_version_for_export(workspace, version)
        dataset = _build_dataset(workspace, dataset_version, export_format, options)
        _write_export(dataset, dataset_version, format_name, output_directory)
    return _build_result(dataset, dataset_version, format_name, output_directory)


def export_current_version(workspace: Workspace) -> ExportResult:
    """Write the current dataset to exports/NNNN, named after its version, unless that directory exists.

    Machine labels are included only if there are no others, as in the demo.
    """
    with workspace.acquire_lock("export"):
        version = build_current_version(workspace)
        options = ExportOptions(
            machine_labels=all(row["method"] in MACHINE_METHODS for row in version.iterate_rows())
        )
        dataset = _build_dataset(workspace, version, FORMATS[DEFAULT_FORMAT], options)
        output_directory = workspace.get_export_directory(version.header.number)
        if not output_directory.exists():
            previous_directory = workspace.get_export_directory(workspace.find_last_export_number())
            dataset = replace(dataset, previous_files=load_exported_files(previous_directory))
            _write_export(dataset, version, DEFAULT_FORMAT, output_directory)
    return _build_result(dataset, version, DEFAULT_FORMAT, output_directory)


def _build_dataset(
    workspace: Workspace, version: DatasetVersion, export_format: ExportFormat, options: ExportOptions
) -> ExportDataset:
    photos, omitted_counts = select_photos(
        version,
        options,
        include_unlabelled=export_format.is_for_labelling,
        matching_ids=_find_matching_ids(workspace, options),
        require_url=not export_format.has_photos,
    )
    if not photos:
        if not (all_counts := omitted_counts | version.omitted_counts):
            raise FoodcurateError("No photo is labelled with a class yet. Label some in `foodcurate ui`.")
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in all_counts.items())
        remedies = dict.fromkeys(
            REMEDIES_BY_REASON.get(reason, "Widen the filters.") for reason in all_counts
        )
        raise FoodcurateError(f"Every photo was left out: {reasons}. {' '.join(remedies)}")
    photos, column_types = add_columns(
        photos, version, options, workspace.load_config().class_list, has_urls=not export_format.has_photos
    )
    # Negatives follow the classes, so that a class has the same index with and without them.
    negative_labels = list(RESERVED_LABELS) if options.negatives else []
    class_names = [*list_class_names(version.header, photos), *negative_labels]
    class_directories = {
        name: encode_directory_name(name)
        for name in class_names
        if name in version.header.facts.classes or name in negative_labels
    }
    return export_format.prepare_dataset(
        ExportDataset(
            workspace,
            version.header,
            options,
            photos,
            omitted_counts,
            class_names,
            class_directories,
            column_types=column_types,
        )
    )


def _find_matching_ids(workspace: Workspace, options: ExportOptions) -> set[str] | None:
    """Return the ids of the photos that now pass `options.filters`, or None if there are no such filters."""
    if not options.filters:
        return None
    photo_filter, classes = PhotoFilter.from_keywords(options.filters), workspace.load_config().class_list
    with workspace.read() as catalog:
        return set(load_photo_ids(catalog, find_matching_photos(catalog, photo_filter, classes)))


def _write_export(
    dataset: ExportDataset, version: DatasetVersion, format_name: str, output_directory: Path
) -> None:
    with stage_export(dataset.workspace, output_directory) as staging_directory:
        write_export_files(dataset, format_name, staging_directory)
        validate_replaceable(dataset.workspace, output_directory)  # It may have changed during the export.
        save_version(dataset.workspace, version)
        register_export(dataset.workspace, staging_directory, output_directory)


def _build_result(
    dataset: ExportDataset, version: DatasetVersion, format_name: str, output_directory: Path
) -> ExportResult:
    empty_directories = [
        f"{split}/{label}"
        for split in dataset.photos_by_split
        for label in dataset.exported_classes
        if not dataset.photo_counts[split, label]
    ]
    omitted_counts = dataset.omitted_counts | version.omitted_counts
    notes = [
        f"For those {reason}: {REMEDIES_BY_REASON[reason]}"
        for reason in omitted_counts
        if reason in REMEDIES_BY_REASON
    ]
    if FORMATS[format_name].list_class_directories:
        notes.append(
            "Label indices are the lines of classes.txt, not the order of the folders. "
            "README.md shows how torchvision and timm get them."
        )
    negative_counts = Counter(photo.label for photo in dataset.photos if photo.label in RESERVED_LABELS)
    if dataset.options.negatives and not negative_counts:
        notes.append(
            "There are no negatives: no selected photo of this version is labelled other_food or junk."
        )
    with dataset.workspace.read() as catalog:
        split_changes = count_split_changes(catalog)
    return ExportResult(
        path=str(output_directory),
        format=format_name,
        version=dataset.version.number,
        photos={split: len(dataset.photos_by_split.get(split, ())) for split in SPLITS},
        classes=dataset.class_count,
        unknown_licence=dataset.unknown_licence_count,
        not_shareable=sum(
            count
            for licence, count in dataset.licence_counts.items()
            if licence.is_known and not licence.allows_redistribution
        ),
        left_out=omitted_counts,
        empty_folders=empty_directories if format_name == DEFAULT_FORMAT else [],
        split_changes=split_changes,
        notes=notes,
        columns=dataset.user_column_names,
        negatives={label: negative_counts[label] for label in RESERVED_LABELS if negative_counts[label]},
    )
