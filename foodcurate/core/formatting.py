"""Formatting of counts and ids for messages."""

from collections.abc import Mapping

SHORT_ID_LENGTH = 12  # The characters of a photo id that are shown, and that identify it on input.


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Return `count` with `noun` in the right number, such as "1,200 photos". `plural` replaces noun + s."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_counts_by_reason(counts: Mapping[str, int]) -> str:
    """Return `counts` as a comma-separated list, such as "3 blank, 1 too small"."""
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
