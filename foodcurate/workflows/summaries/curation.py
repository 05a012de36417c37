"""The text summary of `curate`."""

from typing import TYPE_CHECKING

from foodcurate.core.formatting import format_count, format_counts_by_reason
from foodcurate.workflows.summaries.labelling import format_label_check, format_unknown_names
from foodcurate.workflows.summaries.splits import format_split_changes

if TYPE_CHECKING:
    from foodcurate.workflows.curation import CurationResult


def format_curation_summary(result: CurationResult) -> str:
    """Return the counts of embedded, active, duplicate, junk and moved photos in `result`."""
    junk_counts = {reason: count for reason, count in result.rejected.items() if reason != "leak"}
    junk_reasons = f" ({format_counts_by_reason(junk_counts)})" if junk_counts else ""
    totals = (
        f"Embedded {format_count(result.embedded, 'new photo')}. "
        f"The pool has {format_count(result.active, 'photo')} "
        f"in {format_count(result.clusters, 'cluster')}.\n"
        f"Set aside in all: {format_count(result.duplicates, 'copy', 'copies')} "
        f"and {sum(junk_counts.values()):,} junk{junk_reasons}."
    )
    lines = [totals]
    if result.disputed_junk:
        lines.append(
            f"Kept {format_count(result.disputed_junk, 'labelled photo')} that may be junk: "
            "see `foodcurate review`."
        )
    lines += format_split_changes(result.split_changes)
    return "\n".join(
        lines + format_label_check(result.label_check) + format_unknown_names(result.unknown_names)
    )
