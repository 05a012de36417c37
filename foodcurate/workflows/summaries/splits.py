"""The lines on splits in the summaries of `import`, `curate` and `export`."""

from collections.abc import Mapping

from foodcurate.core.formatting import format_count
from foodcurate.core.splits import SPLIT_CHANGE_DESCRIPTIONS


def format_split_changes(split_changes: Mapping[str, int]) -> list[str]:
    """Return a heading and a line for each count in `split_changes`, or no line if it is empty."""
    lines = [
        f"  {format_count(photo_count, 'photo')} {SPLIT_CHANGE_DESCRIPTIONS[change]}"
        for change, photo_count in split_changes.items()
    ]
    return ["Splits, in all:", *lines] if lines else []
