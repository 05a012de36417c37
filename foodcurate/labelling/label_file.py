"""Bulk labelling from a table or a mapping."""

from collections.abc import Mapping
from pathlib import Path

from foodcurate.core.annotations import Annotation
from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables import is_missing, is_missing_label, read_table, unescape_csv_cell
from foodcurate.core.tables.frames import FRAME_NAME
from foodcurate.core.tables.rows import Table, has_columns
from foodcurate.inference.suggestions import refresh_suggestions
from foodcurate.labelling.annotations import record_annotations
from foodcurate.storage.labels import LabelMethod
from foodcurate.storage.workspace import Workspace

REQUIRED_COLUMNS = ({"id"}, {"label"})

type LabelSource = Path | Table | Mapping[str, str]


def record_labels(
    workspace: Workspace,
    source: LabelSource,
    annotator: str | None,
    method: LabelMethod,
    run_id: int | None = None,
) -> int:
    """Log the labels in `source`, refresh the suggestions, and return how many labels were new."""
    classes = workspace.load_config().class_list
    if isinstance(source, Path):
        source = read_label_file(source, classes)
    elif isinstance(source, Table):
        has_header = not source or has_columns(source[0].cells, REQUIRED_COLUMNS)
        source = _parse_label_rows(source if has_header else None, FRAME_NAME, classes)
    annotations = [
        Annotation(photo_id, label)
        for photo_id, label in source.items()
        if not is_missing_label(label, classes)
    ]
    recorded_count = record_annotations(
        workspace, annotations, method=method, annotator=annotator, run_id=run_id
    )
    refresh_suggestions(workspace)
    return recorded_count


def read_label_file(path: Path, classes: ClassList) -> dict[str, str]:
    """Return the raw label of each photo id in the table `path`. Rows without a label are skipped."""
    return _parse_label_rows(read_table(path, *REQUIRED_COLUMNS), path, classes)


def _parse_label_rows(rows: Table | None, path: Path | str, classes: ClassList) -> dict[str, str]:
    if rows is None:
        remedy = "Add the line: id,label" if isinstance(path, Path) else "Rename its columns."
        raise FoodcurateError(f"{path} has no header with the columns id and label. {remedy}")
    labels_by_photo: dict[str, str] = {}
    for row in rows:
        photo_id, label = row.get_cell("id").lower(), unescape_csv_cell(row.get_cell("label"))
        if is_missing_label(label, classes):
            continue
        if is_missing(photo_id):
            raise FoodcurateError(f"{path}, {row.position}, has the label {label!r} but no id. Add the id.")
        first_label = labels_by_photo.setdefault(photo_id, label)
        if first_label != label and classes.find_label(first_label) != classes.find_label(label):
            raise FoodcurateError(
                f"{path}, {row.position}, labels {photo_id} as {label!r}, "
                f"and an earlier {row.unit} as {first_label!r}. Keep one."
            )
    return labels_by_photo
