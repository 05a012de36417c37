"""Selecting, from the records of the importer's readers, the labelled photos that `evaluate` scores."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from foodcurate.core.choices import UnknownLabels
from foodcurate.core.classes import OTHER_FOOD, ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.formatting import format_counts_by_reason
from foodcurate.core.tables import normalise_column_name
from foodcurate.ingestion.entries import FileEntry
from foodcurate.ingestion.records import PhotoRecord


@dataclass(frozen=True)
class LabelledFile:
    """A record with its one label, which is a class, other food or junk."""

    record: PhotoRecord
    label: str
    is_scripted: bool


@dataclass
class FileSelection:
    """The files to score in listing order, and the counts of the others."""

    files: list[LabelledFile] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # By reason.
    unknown_labels: Counter[str] = field(default_factory=Counter)


def select_labelled_files(
    records: Sequence[PhotoRecord], classes: ClassList, split: str | None, unknown_classes: UnknownLabels
) -> FileSelection:
    """Return the files of `records` in `split`, or in any if None, that have exactly one usable label.

    `unknown_classes` is the policy for a label that is not in `classes`. Raise if no file is left.
    """
    records_by_entry: dict[FileEntry, list[PhotoRecord]] = defaultdict(list)
    for record in records:
        records_by_entry[record.entry].append(record)
    selection = FileSelection()
    for entry, entry_records in records_by_entry.items():
        all_labels = [label for record in entry_records for label in record.labels or ()]
        # An accepted suggestion is a model's own answer, and would flatter it.
        labels = [label for label in all_labels if label.method != "accepted"]
        names = {classes.find_label(label.name) or label.name for label in labels}
        reason, name = None, min(names, default="")
        if not (all_labels or entry.has_photo_suffix):
            reason = "not a photo"
        elif split and entry_records[0].split != split:
            reason = f"not in the {split} split"
        elif not labels:
            reason = "labelled by an accepted suggestion" if all_labels else "without a label"
        elif len(names) > 1:
            reason = "with conflicting labels"
        elif not classes.find_label(name):
            # The members of a group are classes, so its photos are not other food.
            if unknown_classes == "other-food" and not classes.find_label_or_group(name):
                name = OTHER_FOOD
            else:
                reason = "with a label that names no class"
                selection.unknown_labels[name] += 1
        if reason:
            selection.left_out[reason] += 1
        else:
            is_scripted = all(label.method == "scripted" for label in labels)
            selection.files.append(LabelledFile(entry_records[0], name, is_scripted))
    if selection.unknown_labels and (unknown_classes == "fail" or not selection.files):
        raise FoodcurateError(
            f"These labels are not classes: {classes.describe_unknown_names(selection.unknown_labels)}. "
            "Correct them, add them as aliases, or pass --unknown-classes other-food."
        )
    if not selection.files:
        raise FoodcurateError(
            f"Found no labelled photo ({format_counts_by_reason(selection.left_out) or 'no files'}). "
            "Put each photo in a subdirectory named after its class, or pass --labels FILE."
        )
    return selection


def read_column(files: Sequence[LabelledFile], column_name: str) -> list[object]:
    """Return the value of each of `files` in the column `column_name`. Raise if none has that column."""
    rows = [_collect_columns(file.record) for file in files]
    names = dict.fromkeys(name for row in rows for name in row)
    matching_names = [
        name for name in names if normalise_column_name(name) == normalise_column_name(column_name)
    ]
    if not matching_names:
        remedy = (
            f"Choose from: {', '.join(names)}" if names else "Pass a table that has it with --labels FILE"
        )
        raise FoodcurateError(f"These photos have no column {column_name!r}. {remedy}.")
    return [next((row[name] for name in matching_names if name in row), None) for row in rows]


def _collect_columns(record: PhotoRecord) -> dict[str, object]:
    """Return the user's columns of `record`, and the columns that the importer reads into its own fields."""
    fields = {"split": record.split}
    if record.origins:
        origin = record.origins[0].origin
        fields |= {"source": origin.source, "author": origin.author, "licence": origin.licence}
    return {name: value for name, value in fields.items() if value} | dict(record.columns)
