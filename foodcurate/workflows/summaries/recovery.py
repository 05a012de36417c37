"""Text summaries of `check` and `backup`."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from foodcurate.core.formatting import SHORT_ID_LENGTH, format_count

if TYPE_CHECKING:
    from foodcurate.workflows.recovery.results import BackupResult, CheckResult

MAX_LISTED_ITEMS = 12


def format_check_summary(result: CheckResult) -> str:
    """Return the repairs that `result` made or would make, and the problems that remain."""
    repairs = [
        ("Put back", "Would put back", len(result.put_back), "damaged or missing photo"),
        ("Rebuilt", "Would rebuild", result.thumbnails, "thumbnail"),
        ("Rebuilt", "Would rebuild", result.vectors, "vector"),
        ("Removed", "Would remove", result.leftovers, "leftover"),
    ]
    lines = [
        f"{dry_run_verb if result.dry_run else verb} {format_count(count, noun)}."
        for verb, dry_run_verb, count, noun in repairs
        if count
    ]
    if result.unrecorded:
        count_text = format_count(len(result.unrecorded), "photo file")
        lines.append(
            f"Found {count_text} that the catalog does not know."
            if result.dry_run
            else f"{Path(result.unrecorded[0]).parent} holds {count_text} that the catalog does not know. "
            "Run the crawl or import that was stopped again, or else import or delete that folder."
        )
    if result.lost:
        lines += _format_lost_photos(result)
    lines += result.problems
    headline = f"Checked {format_count(result.photos, 'photo')} and {format_count(result.labels, 'label')}."
    return "\n".join([headline, *lines]) if lines else f"{headline} All is well."


def _format_lost_photos(result: CheckResult) -> list[str]:
    lines = [f"Found no whole file of {format_count(len(result.lost), 'photo')}:"]
    lines += [
        f"  {photo_id[:SHORT_ID_LENGTH]}  {origins[0]}"
        for photo_id, origins in islice(result.lost.items(), MAX_LISTED_ITEMS)
    ]
    if len(result.lost) > MAX_LISTED_ITEMS:
        lines.append("  --json lists the rest.")
    verb = "would be" if result.dry_run else "stay"
    lines.append(
        f"They {verb} set aside, with their labels, until `foodcurate check --from FOLDER` finds them."
    )
    return lines


def format_backup_summary(result: BackupResult) -> str:
    """Return what the backup of `result` contains, and how many photos it lacks."""
    intact_count = result.photos - len(result.missing)
    summary = (
        f"{result.path} now has {format_count(intact_count, 'photo')} ({result.copied:,} new), "
        f"{format_count(result.labels, 'label')} and {format_count(result.models, 'model')}."
    )
    if result.missing:
        summary += (
            f"\nIt lacks {format_count(len(result.missing), 'photo')}, damaged or missing in the project. "
            "Run `foodcurate check`, then back up again."
        )
    if result.damaged:
        summary += f"\nLeft out {format_count(len(result.damaged), 'damaged file')}, keeping earlier copies:"
        summary += "".join(f"\n  {message}" for message in result.damaged.values())
        summary += "\nCopy them back from the backup, or run `foodcurate check`, then back up again."
    return summary
