"""`foodcurate audit`. It uses a temporary project in the cache, so that an interrupted audit resumes."""

import hashlib
import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.splits import TRAIN
from foodcurate.experiments.audit.checks import DatasetAuditor, count_files_by_split
from foodcurate.experiments.audit.findings import AuditResult, DatasetFile
from foodcurate.experiments.audit.report import validate_report_path, write_report
from foodcurate.ingestion.class_definitions import build_initial_config
from foodcurate.ingestion.dataset_detection import assign_directory_labels, open_records
from foodcurate.ingestion.directory_layout import infer_split
from foodcurate.ingestion.importer import import_records
from foodcurate.ingestion.label_resolution import resolve_label_names
from foodcurate.ingestion.records import ImportedLabel, PhotoRecord, TimestampedOrigin
from foodcurate.models.hub import get_cache_directory
from foodcurate.storage.photo_inserts import IMPORT_SOURCE, Origin
from foodcurate.storage.workspace import CONFIG_NAME, Workspace
from foodcurate.workflows.curation import run_curation

EMPTY_CLASS_LIST = ClassList({})
MIN_SPLIT_PREFIX_FRACTION = 0.9


def audit_dataset(
    dataset_path: Path, report_path: Path | None, label_file: Path | None, embedder: str | None
) -> AuditResult:
    """Run every check on the dataset at `dataset_path`, and write an HTML report to `report_path`."""
    if (dataset_path / CONFIG_NAME).exists():
        raise FoodcurateError(
            f"{dataset_path} is a project. Audit one of its exports, or run `foodcurate suspects` in it."
        )
    report_path = report_path or _choose_default_report_path(dataset_path)
    validate_report_path(report_path, dataset_path)
    with open_records(dataset_path, EMPTY_CLASS_LIST, label_file=label_file) as dataset:
        records = _assign_prefix_splits(assign_directory_labels(dataset, dataset_path, EMPTY_CLASS_LIST))
        project_directory = get_cache_directory("audits") / _compute_cache_key(
            dataset_path, records, embedder
        )
        project_directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(project_directory.with_suffix(".lock")):
            workspace = _open_or_create_workspace(project_directory, records, embedder)
            files, errors_by_path = _import_files(workspace, resolve_label_names(workspace, records, "fail"))
            if files:
                run_curation(workspace)
                result = _run_checks(workspace, files, errors_by_path, dataset_path, report_path)
                write_report(workspace, result)
            shutil.rmtree(project_directory)
    if not files:
        raise FoodcurateError(
            f"Found no usable photo in {dataset_path}. Name the directory that holds the dataset."
        )
    return result


def _choose_default_report_path(dataset_path: Path) -> Path:
    directory = dataset_path.parent if Path.cwd().is_relative_to(dataset_path) else Path.cwd()
    return directory / f"{dataset_path.stem}-audit.html"


def _run_checks(
    workspace: Workspace,
    files: Sequence[DatasetFile],
    errors_by_path: dict[str, str],
    dataset_path: Path,
    report_path: Path,
) -> AuditResult:
    auditor, split_counts = DatasetAuditor(workspace, files), count_files_by_split(files)
    class_counts = auditor.count_photos_by_class()
    return AuditResult(
        folder=str(dataset_path),
        report=str(report_path),
        photos=len(files),
        splits=split_counts,
        classes=class_counts,
        leaks=auditor.find_split_leaks(),
        conflicts=auditor.find_label_conflicts(),
        suspects=auditor.find_label_issues(),
        copies=auditor.find_duplicate_groups(),
        junk=auditor.find_junk(),
        unreadable=errors_by_path,
        lacking=[
            f"{split}/{label}"
            for label, class_count in class_counts.items()
            for split in split_counts
            if split not in class_count.splits
        ],
    )


def _assign_prefix_splits(records: list[PhotoRecord]) -> list[PhotoRecord]:
    """Take splits from file names such as train-001.jpg, if no photo has one and nearly all names do."""
    photo_records = [record for record in records if record.entry.has_photo_suffix]
    split_by_entry = {
        record.entry: infer_split(re.split("[-_ .0-9]", record.entry.parts[-1])[:1])
        for record in photo_records
    }
    prefixed_count = sum(map(bool, split_by_entry.values()))
    has_splits = any(record.split for record in photo_records)
    if has_splits or prefixed_count < MIN_SPLIT_PREFIX_FRACTION * len(photo_records):
        return records
    return [replace(record, split=split_by_entry.get(record.entry)) for record in records]


def _compute_cache_key(dataset_path: Path, records: Sequence[PhotoRecord], embedder: str | None) -> str:
    listing = [(record.entry.parts, [label.name for label in record.labels or ()]) for record in records]
    return hashlib.sha256(json.dumps([str(dataset_path), embedder, listing]).encode()).hexdigest()[:16]


def _open_or_create_workspace(
    project_directory: Path, records: Sequence[PhotoRecord], embedder: str | None
) -> Workspace:
    if (project_directory / CONFIG_NAME).exists():
        return Workspace(project_directory)
    label_names = {label.name for record in records for label in record.labels or ()}
    class_names = sorted(name for name in label_names if not EMPTY_CLASS_LIST.find_label(name))
    return Workspace.create(project_directory, build_initial_config(class_names or ["food"], embedder))


def _import_files(
    workspace: Workspace, records: Sequence[PhotoRecord]
) -> tuple[list[DatasetFile], dict[str, str]]:
    """Import `records`, and return the readable files and the other files' errors by path.

    All are imported into the train split, so that every label is used to find label issues.
    Each `DatasetFile` has the dataset's own split.
    """
    train_records = [
        PhotoRecord(
            record.entry,
            tuple(ImportedLabel(label.name) for label in record.labels or ()),
            TRAIN,
            (TimestampedOrigin(Origin(IMPORT_SOURCE, record.entry.location)),),
        )
        for record in records
    ]
    import_result, photo_ids = import_records(workspace, train_records)
    files, errors_by_path = [], {}
    for record, photo_id in zip(records, photo_ids, strict=True):
        path = "/".join(record.entry.parts).encode(errors="replace").decode()
        if photo_id:
            labels: list[str | None] = [*dict.fromkeys(label.name for label in record.labels or ())]
            files += [DatasetFile(path, photo_id, label, record.split) for label in labels or [None]]
        elif record.entry.has_photo_suffix or record.labels:
            errors_by_path[path] = import_result.failed[record.entry.location]
    return files, errors_by_path
