"""Resolving imported labels to classes, and logging them without overriding later annotations."""

import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from foodcurate.core.annotations import IMPORT_ANNOTATOR, Annotation
from foodcurate.core.choices import UnknownClasses
from foodcurate.core.classes import OTHER_FOOD, normalise_name
from foodcurate.core.config import ClassEntry
from foodcurate.core.errors import FoodcurateError
from foodcurate.ingestion.records import ImportedLabel, PhotoRecord
from foodcurate.labelling.class_edits import apply_edit
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.import_history import MACHINE_METHODS, load_positive_annotations
from foodcurate.storage.labels import LabelMethod, append_annotations
from foodcurate.storage.workspace import Workspace


def resolve_label_names(
    workspace: Workspace, records: Sequence[PhotoRecord], unknown_classes: UnknownClasses
) -> list[PhotoRecord]:
    """Return `records` with each label resolved to a class. `unknown_classes` decides for other names.

    Call it before any photo is stored, so that an unknown name does not leave a partial import.
    """
    classes = workspace.load_config().class_list
    raw_names = dict.fromkeys(label.name for record in records for label in record.labels or ())
    first_spellings = {
        normalise_name(name): name for name in reversed(raw_names) if not classes.find_label(name)
    }
    unknown_names = [name for name in raw_names if first_spellings.get(normalise_name(name)) == name]
    # A group is not a label, and cannot be added as one.
    has_group_name = any(map(classes.find_label_or_group, unknown_names))
    if unknown_names and (unknown_classes == "fail" or (unknown_classes == "add" and has_group_name)):
        raise FoodcurateError(
            "Nothing was imported, since these labels are not classes: "
            f"{classes.describe_unknown_names(unknown_names)}. "
            "Correct them, or pass --unknown-classes with add, unlabelled or other-food."
        )
    if unknown_names and unknown_classes == "add":
        apply_edit(workspace, lambda entries: entries | {name: ClassEntry() for name in unknown_names})
        classes = workspace.load_config().class_list
    fallback_name = OTHER_FOOD if unknown_classes == "other-food" else ""
    class_names = {raw_name: classes.find_label(raw_name) or fallback_name for raw_name in raw_names}

    def resolve_record(record: PhotoRecord) -> PhotoRecord:
        labels = (replace(label, name=class_names[label.name]) for label in record.labels or ())
        return replace(record, labels=tuple(label for label in labels if label.name))

    return [resolve_record(record) if record.labels else record for record in records]


class ImportedLabelWriter:
    """Appends the labels of one import to the annotation log, and detects conflicts between its batches."""

    def __init__(self) -> None:
        self.names_by_id: dict[str, set[str]] = defaultdict(set)  # Every label but a machine's, new or not.

    def append_labels(self, catalog: Catalog, photo_labels: Sequence[tuple[str, ImportedLabel]]) -> int:
        """Log the (photo id, label) pairs in `photo_labels`, and return how many were new."""
        existing_annotations = load_positive_annotations(catalog, [photo_id for photo_id, _ in photo_labels])
        requests: dict[tuple[LabelMethod, str], list[Annotation]] = defaultdict(list)
        for photo_id, label in dict.fromkeys(photo_labels):
            if method := self._choose_method(photo_id, label, existing_annotations.get(photo_id, [])):
                requests[method, label.annotator].append(Annotation(photo_id, label.name))
        # A "folder" label replaces no annotation but can be replaced by one, so those are logged last.
        return sum(
            append_annotations(catalog, requests[method, annotator], uuid.uuid4().hex, annotator, method)
            for method, annotator in sorted(requests, key=lambda key: key[0] == "folder")
        )

    def _choose_method(
        self, photo_id: str, label: ImportedLabel, existing_rows: Sequence[Mapping[str, Any]]
    ) -> LabelMethod | None:
        """Return the method under which to log `label`, or None if `existing_rows` make it redundant.

        A label that disagrees without being a correction is logged as "folder". That puts the photo in
        conflict, so it is queued for labelling again.
        """
        if label.method in MACHINE_METHODS:
            return None if any(row["label"] == label.name for row in existing_rows) else label.method
        self.names_by_id[photo_id].add(label.name)
        human_rows = [row for row in existing_rows if row["method"] not in MACHINE_METHODS]
        agreeing_rows = [row for row in human_rows if row["label"] == label.name]
        has_other_names = len(self.names_by_id[photo_id]) > 1
        same_annotator_rows = [row for row in human_rows if row["annotator"] == label.annotator]
        # A label file that returns to an earlier label corrects the one that it gave since.
        if label.method == "csv" and not has_other_names:
            same_annotator_rows = [row for row in same_annotator_rows if row["method"] == "csv"][
                -1:
            ] or same_annotator_rows
        if any(
            row["label"] == label.name for row in (human_rows if label.is_restored else same_annotator_rows)
        ):
            return None
        if label.annotator == IMPORT_ANNOTATOR and human_rows and agreeing_rows == human_rows:
            return None
        is_conflict = has_other_names or (label.is_restored and human_rows)
        return "folder" if is_conflict else label.method
