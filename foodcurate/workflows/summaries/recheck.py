"""The text summary of `crawl --recheck`."""

from typing import TYPE_CHECKING

from foodcurate.core.formatting import SHORT_ID_LENGTH, format_count, format_counts_by_reason

if TYPE_CHECKING:
    from foodcurate.workflows.recheck import RecheckResult

MAX_LISTED_SOURCES = 10  # Of each status.


def format_recheck_summary(result: RecheckResult) -> str:
    """Return the count of each status in `result`, its first sources, and what happens to their photos."""
    if not result.checked:
        return "No exported photo has a web source that is due to be rechecked."
    sections = {
        "opted out": (result.opted_out, "These are left out of training and of later exports."),
        "gone": (result.gone, "These stay in the dataset. `foodcurate forget URL` erases one."),
        "changed licence": (result.licence_changed, "These keep the licence that they were fetched under."),
        "unreachable": (result.unreachable, "Nothing is known of these. Recheck them later."),
    }
    counts = {status: len(changes) for status, (changes, _) in sections.items()}
    lines = [f"Rechecked {format_count(result.checked, 'source')}: {format_counts_by_reason(counts)}."]
    for status, (changes, consequence) in sections.items():
        if changes:
            lines.append(f"{status.capitalize()}. {consequence}")
        for change in changes[:MAX_LISTED_SOURCES]:
            is_licence = changes is result.licence_changed
            detail = f"was {change.licence}, now {change.detail}" if is_licence else change.detail
            lines.append(f"  {change.id[:SHORT_ID_LENGTH]}  {change.page or change.url}  ({detail})")
        if unlisted_count := len(changes[MAX_LISTED_SOURCES:]):
            lines.append(f"  and {unlisted_count:,} more, which --json lists")
    return "\n".join(lines)
