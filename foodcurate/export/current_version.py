"""Building a version from the current dataset, and storing it with its label indices and splits."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, replace

from foodcurate.core.errors import FoodcurateError
from foodcurate.export.label_indices import plan_label_indices
from foodcurate.export.legacy_versions import adopt_legacy_versions
from foodcurate.export.versions import (
    OPTED_OUT_REASON,
    DatasetVersion,
    VersionHeader,
    VersionMetadata,
    list_version_numbers,
    load_version_header,
    write_version,
)
from foodcurate.storage import class_registry, class_sync, export_indices, snapshots, source_checks, splits
from foodcurate.storage.workspace import Workspace

MAX_SNAPSHOT_ATTEMPTS = 3
OMISSION_REMEDIES = {
    snapshots.DISPUTED_REASON: "Give a verdict in the Review tab, or with `label --verdict`.",
    snapshots.LEAK_REASON: "They are linked to a photo in another split, and an exported photo never moves.",
    OPTED_OUT_REASON: "They return if `crawl --recheck` finds that their source has lifted the opt-out.",
}


def build_current_version(
    workspace: Workspace, *, include_suggestions: bool = False, include_negatives: bool = False
) -> DatasetVersion:
    """Return a snapshot of the current dataset, which keeps the latest number if nothing has changed."""
    adopt_legacy_versions(workspace)
    snapshots_taken = (
        _take_snapshot(workspace, include_suggestions, include_negatives)
        for _ in range(MAX_SNAPSHOT_ATTEMPTS)
    )
    if not (version := next(filter(None, snapshots_taken), None)):
        raise FoodcurateError("The classes kept changing during the export. Export again.")
    header = version.header
    if latest_number := max(list_version_numbers(workspace), default=0):
        latest_header = load_version_header(workspace, latest_number)
        if latest_header.is_format_1:
            latest_header = replace(latest_header, class_ids=header.class_ids, class_names=header.class_names)
        if (
            latest_header.digest == header.digest
            and latest_header.class_ids == header.class_ids
            and header.suggestions_digest in (None, latest_header.suggestions_digest)
        ):
            return replace(version, header=latest_header)
    number = max(latest_number, workspace.find_last_export_number()) + 1
    return replace(version, header=replace(header, number=number))


def save_version(workspace: Workspace, version: DatasetVersion) -> None:
    """Make the label indices and splits of `version` permanent, and store it unless its number exists."""
    is_new = version.header.number not in list_version_numbers(workspace)
    splits_by_id = {row["id"]: row["split"] for row in version.iterate_rows()} if is_new else {}
    with workspace.write() as catalog:
        export_indices.assign_export_indices(catalog, version.header.class_ids or ())
        splits.record_exported_splits(catalog, splits_by_id)
    if is_new:
        write_version(workspace, version)


def _take_snapshot(
    workspace: Workspace, include_suggestions: bool, include_negatives: bool
) -> DatasetVersion | None:
    """Return the current dataset as version 0, or None if the classes changed while it was read."""
    from foodcurate.labelling.agreement import compute_agreement
    from foodcurate.nutrition.lookup import get_nutrients_by_class

    with workspace.read() as catalog:
        config, edit_number = workspace.load_config(), class_sync.get_edit_number(catalog)
        class_registry.validate_no_missing_classes(catalog)
    classes, report = config.class_list, compute_agreement(workspace)
    metadata = VersionMetadata(
        config.description,
        {name: config.classes[name].model_dump(include={"aliases", "description"}) for name in classes.names},
        classes.groups,
        get_nutrients_by_class(workspace),
        {"shared": report.shared, "agreement": report.agreement, "kappa": report.kappa},
    )
    with workspace.read() as catalog:
        if class_sync.get_edit_number(catalog) != edit_number or not class_sync.is_synced(catalog, config):
            return None
        lines = labelled_lines = snapshots.load_snapshot_lines(catalog, classes)
        if include_suggestions or include_negatives:
            lines = snapshots.load_snapshot_lines(
                catalog, classes, include_suggestions=include_suggestions, include_negatives=include_negatives
            )
        labels, omitted_counts = snapshots.summarise_snapshot(
            catalog, classes, include_unlabelled=include_suggestions
        )
        if opted_out_count := source_checks.count_opted_out_labels(catalog, classes.names):
            omitted_counts[OPTED_OUT_REASON] = opted_out_count
        class_ids, class_names = plan_label_indices(catalog, labels, classes.aliases)
        date = snapshots.find_last_label_date(catalog)
    digest = _compute_digest([json.dumps(asdict(metadata)), *labelled_lines])
    suggestions_digest = _compute_digest(lines) if include_suggestions or lines != labelled_lines else None
    header = VersionHeader(0, date, metadata, len(lines), digest, suggestions_digest, class_ids, class_names)
    return DatasetVersion(header, lines, omitted_counts)


def _compute_digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
