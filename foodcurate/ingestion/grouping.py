"""`import --group-by`: the photos that have one value in a column share a split."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.splits import SPLITS, assign_group_splits
from foodcurate.core.tables import is_missing, normalise_column_name
from foodcurate.core.tables.rows import format_cell
from foodcurate.ingestion.records import PhotoRecord
from foodcurate.storage.user_groups import load_group_splits
from foodcurate.storage.workspace import Workspace


def assign_group_keys(records: Sequence[PhotoRecord], column: str) -> list[PhotoRecord]:
    """Return `records` with the group key of their value in `column`. Raise if none has a value."""
    values = [record.get_column_value(column) for record in records]
    if all(map(is_missing, values)):
        names = ", ".join(dict.fromkeys(name for record in records for name in record.columns))
        remedy = f"Choose from: {names}." if names else "Pass a table with that column as --labels."
        raise FoodcurateError(f"Nothing was imported, since no photo has a value for {column!r}. {remedy}")
    prefix = normalise_column_name(column)
    return [
        record if is_missing(value) else replace(record, group_key=f"{prefix}={_normalise_value(value)}")
        for record, value in zip(records, values, strict=True)
    ]


def _normalise_value(value: object) -> str:
    """Return `value` as text that is equal for any letter case, spacing and Unicode normalisation form."""
    return " ".join(unicodedata.normalize("NFKC", format_cell(value)).casefold().split())


def plan_group_splits(workspace: Workspace, records: Sequence[PhotoRecord]) -> dict[str, str]:
    """Return the split of each group key in `records`: the given one, the stored one, or a new one."""
    label_counts: dict[str, Counter[str | None]] = defaultdict(Counter)
    given_splits: dict[str, str] = {}
    for record in records:
        if key := record.group_key:
            label_counts[key][record.labels[0].name if record.labels else None] += 1
            if record.split:
                given_splits[key] = max(record.split, given_splits.get(key, record.split), key=SPLITS.index)
    if not label_counts:
        return {}
    with workspace.read() as catalog:
        stored_splits = load_group_splits(catalog)
    # Stored groups take part in the draw, so that a resumed import gives the others the same splits.
    ungiven_counts = {key: counts for key, counts in label_counts.items() if key not in given_splits}
    return assign_group_splits(ungiven_counts, workspace.load_config().splits) | stored_splits | given_splits
