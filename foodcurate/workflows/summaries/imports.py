"""Text summaries of `import` and `import --undo`."""

from itertools import islice
from typing import TYPE_CHECKING

from foodcurate.core.formatting import format_count
from foodcurate.workflows.summaries.labelling import format_label_check
from foodcurate.workflows.summaries.splits import format_split_changes

if TYPE_CHECKING:
    from foodcurate.ingestion.importer import ImportResult
    from foodcurate.workflows.imports import UndoImportResult

MAX_LISTED_FAILURES = 50
LABEL_FILE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx")


def format_import_summary(result: ImportResult) -> str:
    """Return the counts and skipped files of `result`, with hints if labels seem to have been missed."""
    lines = [
        f"Imported {format_count(result.photos, 'new photo')} and {format_count(result.labels, 'label')}."
    ]
    if result.known:
        lines.append(f"{format_count(result.known, 'file')} held a photo that the project already has.")
    if result.corrected:
        lines.append(
            f"Replaced {format_count(result.corrected, 'label')} from an earlier import of this path."
        )
    if result.disputed:
        lines.append(
            f"Labels conflict on {format_count(result.disputed, 'photo')}: not exported or trained on "
            "until a verdict. `foodcurate review` lists the conflicts."
        )
    lines += format_label_check(result.label_check)
    if result.columns:
        lines.append(f"Kept your own columns, which exports include: {', '.join(result.columns)}.")
    if result.groups:
        lines.append(f"The photos form {format_count(result.groups, 'group')}, each in one split.")
    if result.ungrouped:
        lines.append(f"No group for {format_count(result.ungrouped, 'photo')} with no value in that column.")
    lines += format_split_changes(result.split_changes)
    lines += _format_failures(result)
    if result.legacy_names:
        lines.append(
            f"{format_count(result.legacy_names, 'file name')} in the archive may be garbled: the encoding "
            "is not UTF-8. To keep the names, unpack it with its own encoding and import the directory."
        )
    if result.in_class_folders:
        lines.append("Some lie in folders named for classes. To label them so, add --labels-from-folders.")
    label_files = [location for location in result.failed if location.lower().endswith(LABEL_FILE_SUFFIXES)]
    if label_files and not result.labels:
        lines.append(f"If {label_files[0]} holds their labels, run this again with --labels and that file.")
    if result.photos or result.labels:
        lines.append(f"`foodcurate import --undo {result.run}` reverts this import.")
    return "\n".join(lines)


def format_undo_summary(result: UndoImportResult) -> str:
    """Return what `result` reverted, and what it left."""
    lines = [
        f"Undid import {result.run}{f' of {result.path}' if result.path else ''}: "
        f"{format_count(result.set_aside, 'photo')} withdrawn "
        f"and {format_count(result.labels, 'label')} undone."
    ]
    if result.set_aside:
        lines.append("No file was deleted. Importing again, or `foodcurate restore`, reinstates a photo.")
    if result.retained:
        lines.append(f"Kept {format_count(result.retained, 'photo')} with another origin.")
    if result.labelled_since:
        lines.append(f"Kept people's labels on {format_count(result.labelled_since, 'withdrawn photo')}.")
    if result.overlapping_runs:
        run_ids = ", ".join(map(str, result.overlapping_runs))
        lines.append(f"Later imports have some of these photos ({run_ids}). Repeat them for their labels.")
    return "\n".join(lines)


def _format_failures(result: ImportResult) -> list[str]:
    if not result.failed:
        return []
    failures = islice(result.failed.items(), MAX_LISTED_FAILURES)
    lines = [f"Skipped {format_count(len(result.failed), 'file')}:"]
    lines += [f"  {location}: {cause}" for location, cause in failures]
    if len(result.failed) > MAX_LISTED_FAILURES:
        lines.append("  Run it again with --json for the whole list.")
    if result.unread:
        lines.append(
            f"The import is incomplete: {format_count(result.unread, 'file')} could not be read. "
            "Remove the cause, and run this again."
        )
    return lines
