"""Reading another system's predictions, for comparison with a model of the project."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables import read_table
from foodcurate.ingestion.entries import FileEntry
from foodcurate.ingestion.file_index import FileIndex
from foodcurate.ingestion.path_matching import PathMatcher
from foodcurate.ingestion.row_entries import resolve_row_entries
from foodcurate.ingestion.rows import convert_table_rows
from foodcurate.ingestion.table_columns import LABEL_COLUMNS, choose_file_column, choose_label_column

# They outrank `LABEL_COLUMNS`, which beside one of these hold the true label.
PREDICTION_COLUMNS = (
    "predicted_label", "predicted_class", "pred_label", "pred_class", "prediction", "predictions",
    "predicted", "pred", "y_pred",
)  # fmt: skip


@dataclass(frozen=True)
class BaselinePredictions:
    """The contents of a file of predictions."""

    name: str
    labels_by_entry: dict[FileEntry, str]  # A name that is no class is kept, and is always wrong.
    unmatched_count: int  # Rows that name none of the files.
    unknown_names: set[str]


def read_baseline_file(
    path: Path, entries: Sequence[FileEntry], classes: ClassList, root_names: Sequence[str]
) -> BaselinePredictions:
    """Return the predictions in the table `path`, whose rows name `entries` as a label file's would.

    `root_names` are the names of the directory or archive that holds `entries`.
    """
    rows = convert_table_rows(read_table(path, (*PREDICTION_COLUMNS, *LABEL_COLUMNS)) or [], path)
    entries_by_parts = {entry.parts: entry for entry in entries}
    file_index = FileIndex(lambda: list(entries_by_parts.values()), set, ExitStack(), classes, root_names)
    cells = [row.cells for row in rows]
    file_column = choose_file_column(cells, PathMatcher(file_index).has_match, str(path))
    label_column = next(
        (column for column in PREDICTION_COLUMNS if rows and rows[0].has_column(column)), None
    ) or choose_label_column(cells, classes, has_class_names=False)
    if not (file_column and label_column):
        raise FoodcurateError(
            f"{path} is not a table of predictions. Give it the columns file_name and prediction, "
            "and a row for each photo."
        )
    matched_entries = resolve_row_entries(file_index, (), rows, [row.get_text(file_column) for row in rows])
    labels_by_entry: dict[FileEntry, str] = {}
    unmatched_count = 0
    for row, entry in zip(rows, matched_entries, strict=True):
        if entries_by_parts.get(entry.parts) is not entry:
            unmatched_count += 1
        elif raw_names := row.parse_labels(label_column, classes):
            label = classes.find_label(raw_names[0]) or raw_names[0]
            if labels_by_entry.setdefault(entry, label) != label:
                raise FoodcurateError(
                    f"{row.location} predicts {label!r} for {entry.location}, and an earlier row "
                    f"{labels_by_entry[entry]!r}. Keep one prediction for each photo."
                )
    if not labels_by_entry:
        raise FoodcurateError(
            f"{path} has no prediction for any of the photos. Name each by its path, such as "
            f"{'/'.join(entries[0].parts)}."
        )
    predicted_names = dict.fromkeys(labels_by_entry.values())
    unknown_names = [name for name in predicted_names if not classes.find_label(name)]
    if len(unknown_names) == len(predicted_names):
        raise FoodcurateError(
            f"No prediction in {path} is a class: {classes.describe_unknown_names(unknown_names)}. "
            "Write the classes' names, not their indices."
        )
    return BaselinePredictions(path.name, labels_by_entry, unmatched_count, set(unknown_names))
