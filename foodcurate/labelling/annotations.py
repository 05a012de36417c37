"""Validation of annotations, and atomic appends to the annotation log."""

import uuid
from collections.abc import Sequence
from dataclasses import replace

from foodcurate.core.annotations import Annotation
from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.os_user import get_login_name
from foodcurate.storage import labels, photo_inserts
from foodcurate.storage.labels import LabelMethod
from foodcurate.storage.workspace import Workspace


def record_annotations(
    workspace: Workspace,
    annotations: Sequence[Annotation],
    *,
    method: LabelMethod,
    annotator: str | None = None,
    request_id: str | None = None,
    run_id: int | None = None,
) -> int:
    """Log all `annotations` or none, and return how many were new.

    A repeated `request_id` adds none. `run_id` is the run that they belong to, if any.
    """
    classes = workspace.load_config().class_list
    class_names = _resolve_class_names(annotations, classes, method)
    if unknown_names := [raw_name for raw_name, name in class_names.items() if name is None]:
        raise FoodcurateError(
            "No label was saved, since these are not classes: "
            f"{classes.describe_unknown_names(unknown_names)}. "
            f"Correct them, or add them to {workspace.config_path.name}."
        )
    annotator = annotator or get_login_name()
    with workspace.write() as catalog:
        raw_ids = [annotation.id for annotation in annotations if annotation.serial is None]
        resolved_ids = photo_inserts.resolve_photo_ids(catalog, raw_ids) if raw_ids else []
        photo_ids = dict(zip(raw_ids, resolved_ids, strict=True))
        annotations = [
            replace(
                annotation,
                id=photo_ids.get(annotation.id, annotation.id),
                label=class_names[annotation.label] or "",
            )
            for annotation in annotations
        ]
        _validate_one_label_per_photo(annotations)
        request_id = request_id or uuid.uuid4().hex
        return labels.append_annotations(catalog, annotations, request_id, annotator, method, run_id)


def drop_unknown_class_annotations(
    workspace: Workspace, annotations: Sequence[Annotation], method: LabelMethod
) -> list[Annotation]:
    """Return the `annotations` whose label still resolves to a class."""
    class_names = _resolve_class_names(annotations, workspace.load_config().class_list, method)
    return [annotation for annotation in annotations if class_names[annotation.label]]


def undo_request(workspace: Workspace, request_id: str, annotator: str | None = None) -> int:
    """Revert the annotations of `request_id`, only those by `annotator` if given, and return their count."""
    with workspace.write() as catalog:
        return labels.undo_request(catalog, request_id, annotator)


def _resolve_class_names(
    annotations: Sequence[Annotation], classes: ClassList, method: LabelMethod
) -> dict[str, str | None]:
    # A class may become a group while a page is open. That page's annotations are accepted, and go to review.
    find_class = classes.find_label_or_group if method in ("grid", "single", "sort") else classes.find_label
    raw_names = dict.fromkeys(annotation.label for annotation in annotations)
    return {raw_name: find_class(raw_name) for raw_name in raw_names}


def _validate_one_label_per_photo(annotations: Sequence[Annotation]) -> None:
    labels_by_photo: dict[str, str] = {}
    for annotation in annotations:
        if annotation.verdict != "is":
            continue
        first_label = labels_by_photo.setdefault(annotation.id, annotation.label)
        if first_label != annotation.label:
            raise FoodcurateError(
                f"No label was saved, since {annotation.id} is given both {first_label!r} "
                f"and {annotation.label!r}. Keep one."
            )
