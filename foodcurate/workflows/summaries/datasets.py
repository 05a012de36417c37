"""Text summaries of `export` and `diff`."""

from collections import Counter
from typing import TYPE_CHECKING

from foodcurate.core.formatting import format_count, format_counts_by_reason
from foodcurate.storage.export_manifest import URL_LIST_FORMAT
from foodcurate.workflows.summaries.splits import format_split_changes

if TYPE_CHECKING:
    from foodcurate.export.diff import DatasetDiff
    from foodcurate.export.exporter import ExportResult

MAX_LISTED_ITEMS = 50


def format_export_summary(result: ExportResult) -> str:
    """Return the counts of `result`, with warnings about licences, and its notes."""
    lines = [
        f"Exported version {result.version}: {format_count(sum(result.photos.values()), 'photo')} "
        f"of {format_count(result.classes, 'class', 'classes')} "
        f"({format_counts_by_reason(result.photos)}) to {result.path}"
    ]
    if result.left_out:
        lines.append(f"Left out: {format_counts_by_reason(result.left_out)}.")
    if result.negatives:
        lines.append(f"Among them are negatives: {format_counts_by_reason(result.negatives)}.")
    if result.columns:
        lines.append(
            f"It has your own columns: {', '.join(result.columns)}. `--exclude-column NAME` leaves one out."
        )
    if result.format != URL_LIST_FORMAT:
        lines += _format_licence_warnings(result)
    lines += [*format_split_changes(result.split_changes), *result.notes]
    return "\n".join(lines)


def _format_licence_warnings(result: ExportResult) -> list[str]:
    lines = []
    if result.unknown_licence:
        lines.append(f"The licence of {result.unknown_licence:,} is unknown: check before you publish them.")
    if result.not_shareable:
        lines.append(
            f"All rights to {result.not_shareable:,} are reserved. `--licence shareable` leaves them out."
        )
    if lines:
        lines.append(
            f"`export --format {URL_LIST_FORMAT}` lists URLs and labels, to publish without the photos."
        )
    return lines


def format_diff_summary(diff: DatasetDiff) -> str:
    """Return the count of each kind of change in `diff`, and its most frequent label transitions."""
    changes_by_kind = {"added": diff.added, "relabelled": diff.relabelled, "removed": diff.removed}
    rare_changes = {"moved to another split": diff.moved, "replaced by a better copy": diff.replaced}
    changes_by_kind |= {kind: changes for kind, changes in rare_changes.items() if changes}
    change_counts = {kind: len(changes) for kind, changes in changes_by_kind.items()}
    lines = [f"From {diff.old} to {diff.new}: {format_counts_by_reason(change_counts)}."]
    lines += [
        f"`forget` has erased {format_count(erased_count, 'photo')} from {name}, "
        "which these counts leave out."
        for name, erased_count in diff.erased.items()
    ]
    transition_counts = Counter((change.old, change.new) for change in diff.relabelled)
    lines += [
        f"  {photo_count:,} from {old_label} to {new_label}"
        for (old_label, new_label), photo_count in transition_counts.most_common(MAX_LISTED_ITEMS)
    ]
    return "\n".join(lines) + "\n"
