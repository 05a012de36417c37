"""The format-independent contents of an export, and the interface that each format implements."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from foodcurate.core.classes import RESERVED_LABELS
from foodcurate.core.escaping import replace_control_characters
from foodcurate.core.licences import Licence, parse_licence
from foodcurate.core.photo_schema import PARENTS_FIELD
from foodcurate.core.splits import SPLITS
from foodcurate.export.options import ExportOptions
from foodcurate.export.versions import VersionHeader
from foodcurate.storage.workspace import Workspace

URL_FIELD = "url"  # Only in a URL list.

type ExportRow = dict[str, Any]  # A line of metadata.jsonl.


class ExportedPhoto(NamedTuple):
    """A photo that has been selected for export."""

    id: str
    split: str
    label: str | None  # None only in a format for labelling.
    label_method: str | None
    suggestion: str | None
    confidence: float | None
    size: tuple[int, int]  # Width and height after resizing.
    is_resized: bool
    credited_origin: dict[str, Any]
    origins: list[dict[str, Any]]  # Of these exact bytes: a duplicate's licence does not apply to them.
    columns: Mapping[str, Any] = {}  # The JSON values of the user's own columns, and of any parents.
    url: str | None = None  # Only in a URL list: where these exact bytes are public.

    @property
    def licence(self) -> Licence:
        return parse_licence(self.credited_origin["licence"])


@dataclass(frozen=True)
class ExportDataset:
    """The photos of one version that pass the filters of one export."""

    workspace: Workspace
    version: VersionHeader
    options: ExportOptions
    photos: list[ExportedPhoto]
    omitted_counts: dict[str, int]  # By reason.
    class_names: list[str]  # By label index. The index of a class that no longer exists has a placeholder.
    class_directories: dict[str, str]  # The directory name of each of `class_names` but the placeholders.
    # Only for a numbered export: the path and SHA-256 of each photo in the previous one, by photo id.
    previous_files: Mapping[str, tuple[str, str]] | None = None
    column_types: Mapping[str, str] = field(default_factory=dict)  # Of the photos' `columns`.

    @cached_property
    def label_indices(self) -> dict[str | None, int]:
        return {label: index for index, label in enumerate(self.class_names)}

    @cached_property
    def exported_classes(self) -> list[str]:
        """The classes that have a photo, in order of label index."""
        labels = {label for _, label in self.photo_counts}
        return [name for name in self.class_names if name in labels]

    @property
    def class_count(self) -> int:
        """The number of `exported_classes`, apart from the labels of negatives."""
        return sum(label not in RESERVED_LABELS for label in self.exported_classes)

    @property
    def user_column_names(self) -> list[str]:
        return [name for name in self.column_types if name != PARENTS_FIELD]

    @cached_property
    def photo_counts(self) -> Counter[tuple[str, str | None]]:
        """The number of photos by (split, label)."""
        return Counter((photo.split, photo.label) for photo in self.photos)

    @cached_property
    def photos_by_split(self) -> dict[str, list[ExportedPhoto]]:
        """The photos of each non-empty split."""
        return {
            split: photos
            for split in SPLITS
            if (photos := [photo for photo in self.photos if photo.split == split])
        }

    @cached_property
    def licence_counts(self) -> Counter[Licence]:
        raw_counts = Counter(photo.credited_origin["licence"] for photo in self.photos)
        counts = Counter[Licence]()
        for raw_licence, photo_count in raw_counts.items():
            counts[parse_licence(raw_licence)] += photo_count
        return counts

    @property
    def unknown_licence_count(self) -> int:
        return sum(count for licence, count in self.licence_counts.items() if not licence.is_known)

    @property
    def name(self) -> str:
        return " ".join(replace_control_characters(self.options.name or "").split()) or "Food photos"

    def build_row(self, photo: ExportedPhoto, file_name: str, sha256: str) -> ExportRow:
        """Return the metadata row of `photo`, which was written as `file_name` with the digest `sha256`."""
        origin = photo.credited_origin
        return {
            "id": photo.id,
            "file_name": file_name,
            "split": photo.split,
            "label": photo.label,
            "label_index": self.label_indices.get(photo.label),
            "label_method": photo.label_method,
            "source": origin["source"],
            "origin": origin["location"],
            "page": origin["page"],
            "author": origin["author"],
            "licence": origin["licence"],
            "licence_url": photo.licence.url,
            "caption": origin["caption"],
            "width": photo.size[0],
            "height": photo.size[1],
            "resized": photo.is_resized,
            "sha256": sha256,
            **photo.columns,
            "origins": photo.origins,
        }


@dataclass(frozen=True)
class ExportFormat:
    """An export format. Register each one in `formats.FORMATS`."""

    write_photos: Callable[[ExportDataset, Path], list[ExportRow]]  # Returns a row for each photo.
    usage_markdown: str  # The "Loading" section of the dataset card.
    hub_file_glob: str | None = None  # A split's files for `datasets`, with {split} or {hub_split}.
    # For the formats from whose directory names a loader infers labels.
    list_class_directories: Callable[[ExportDataset], list[str]] | None = None
    prepare_dataset: Callable[[ExportDataset], ExportDataset] = field(default=lambda dataset: dataset)
    is_for_labelling: bool = False  # If set, unlabelled photos and suggestions are exported too.
    has_photos: bool = True  # If not, it lists the photos that have a public URL.
