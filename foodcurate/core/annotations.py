"""The record of one label decision about one photo."""

from dataclasses import dataclass
from typing import Literal

IMPORT_ANNOTATOR = "import"  # The annotator of an imported label that names no person. A view reads it too.


@dataclass(frozen=True)
class Annotation:
    """An assertion that photo `id` is, or is not, `label`. The field names are the browser's JSON keys."""

    id: str
    label: str
    verdict: Literal["is", "is_not"] = "is"
    suggested: str | None = None  # The suggestion that was shown to the annotator.
    check: bool = False  # True for a gold question, which measures the annotator and sets no label.
    serial: int | None = None  # The photo index, if available. A lookup by `id` scans every photo.
