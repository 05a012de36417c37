"""The types that readers produce: a record for each photo, and the datasets that they detect."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from foodcurate.core.annotations import IMPORT_ANNOTATOR
from foodcurate.core.photo_schema import ATTRIBUTION_FIELDS
from foodcurate.core.tables import normalise_column_name
from foodcurate.ingestion.archives import PathParts
from foodcurate.ingestion.entries import FileEntry
from foodcurate.storage.labels import LabelMethod
from foodcurate.storage.photo_inserts import Origin


@dataclass(frozen=True)
class ImportedLabel:
    """A label as the dataset gives it. `name` is not yet resolved to a class."""

    name: str
    method: LabelMethod = "folder"
    annotator: str = IMPORT_ANNOTATOR
    is_restored: bool = False  # It was read from an export, so it never overrides an existing annotation.


@dataclass(frozen=True)
class TimestampedOrigin:
    """An origin, with the time at which it was first recorded if an export supplies one."""

    origin: Origin
    time: str | None = None


@dataclass(frozen=True)
class PhotoRecord:
    """One file to import, with the metadata that its dataset gives."""

    entry: FileEntry
    labels: tuple[ImportedLabel, ...] | None = None  # If None, the directory name may supply a label.
    split: str | None = None
    origins: tuple[TimestampedOrigin, ...] = ()  # If empty, the file itself is the origin.
    exported_id: str | None = None  # The photo's id in the project that exported it.
    columns: Mapping[str, object] = field(default_factory=dict)  # The user's own columns, with typed values.
    group_key: str | None = None  # Records with the same key share a split.
    is_column_update: bool = False  # Its row names a photo of the project by id, and adds no origin.

    def get_column_value(self, name: str) -> object:
        """Return the value of the user's column or attribution field `name`, in any letter case, or None."""
        key = normalise_column_name(name)
        for column, value in self.columns.items():
            if normalise_column_name(column) == key:
                return value
        return getattr(self.origins[0].origin, key) if self.origins and key in ATTRIBUTION_FIELDS else None


@dataclass(frozen=True)
class DetectedDataset:
    """A dataset that a reader has detected. Unlisted files in `directory` are skipped, except photos."""

    directory: PathParts
    descriptor_file: FileEntry  # The file by which the dataset was detected.
    read_records: Callable[[], list[PhotoRecord]]
    preview_image: FileEntry | None = None  # An image that must not be imported, such as a contact sheet.
