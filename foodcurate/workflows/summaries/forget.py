"""The text summary of `forget`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from foodcurate.core.formatting import SHORT_ID_LENGTH, format_count

if TYPE_CHECKING:
    from foodcurate.workflows.forget.run import ForgetResult

MAX_LISTED_IDS = 12


def format_forget_summary(result: ForgetResult) -> str:
    """Return what `result` erased and set aside, and the exports, models and backups that still hold it."""
    photo_count_text = format_count(len(result.photos), "photo")
    if result.dry_run:
        lines = [f"Would erase {photo_count_text}{_format_ids(result.photos)}. Nothing was changed."]
    else:
        lines = [f"Erased {photo_count_text}. Later crawls will skip what you named."]
    if result.set_aside:
        lines += [
            f"{'Would set' if result.dry_run else 'Set'} aside "
            f"{format_count(result.copies, 'likely copy', 'likely copies')}{_format_ids(result.set_aside)}.",
            "  `foodcurate forget ID` erases one, and `foodcurate restore ID` brings it back.",
        ]
    lines += [f"  Nothing in the project matches {selector}." for selector in result.unmatched]
    artifact_lines = [
        *(f"  Held by the export {directory}" for directory in result.exports),
        *(f"  Held by the model {directory}" for directory in result.models),
        *(f"  Held by any copy of version {number} outside the project" for number in result.versions),
    ]
    lines += artifact_lines
    if artifact_lines and not result.dry_run:
        lines.append("Those were not changed. Delete them and any copies, then retrain or export again.")
    lines += [
        f"Back up to {directory} again, or delete it, to erase them there." for directory in result.backups
    ]
    return "\n".join(lines)


def _format_ids(photo_ids: Sequence[str]) -> str:
    text = ", ".join(photo_id[:SHORT_ID_LENGTH] for photo_id in photo_ids[:MAX_LISTED_IDS])
    return text and f": {text}{', and more that --json lists' if photo_ids[MAX_LISTED_IDS:] else ''}"
