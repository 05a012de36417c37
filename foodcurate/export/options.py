"""The filters and settings of an export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ExportOptions:
    """An empty filter accepts every photo. The field names are stored in export.json."""

    licences: Sequence[str] = ()
    sources: Sequence[str] = ()
    classes: Sequence[str] = ()
    label_kinds: Sequence[str] = ()
    machine_labels: bool = False  # Whether to include scripted labels and accepted suggestions.
    max_side: int | None = None
    # These three appear in the dataset card and the Croissant file.
    name: str | None = None
    creator: str | None = None
    url: str | None = None
    filters: Mapping[str, Any] = field(default_factory=dict)  # The other fields of `PhotoFilter`.
    excluded_columns: Sequence[str] = ()  # Of the user's own.
    negatives: bool = False  # Whether to include the photos labelled other food or junk.
    parents: bool = False  # Whether each row lists the groups above its label.
