"""Reads and validates the probabilities of a user's own model, for `next` and `suspects`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.core.classes import JUNK, OTHER_FOOD, ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.photo_filter import PhotoFilter
from foodcurate.core.splits import TRAIN
from foodcurate.core.tables import is_missing, normalise_column_name, read_table
from foodcurate.core.tables.frames import convert_to_arrow, is_data_frame
from foodcurate.storage import filters, photo_inserts, photos
from foodcurate.storage.workspace import Workspace

SUM_TOLERANCE = 0.05
# An order is refused only on strong evidence, since a weak model disagrees with the labels too.
MIN_ORDER_CHECK_LABELS, MIN_ORDER_CHECK_LABELS_PER_CLASS = 20, 4
MIN_PERMUTED_ACCURACY, MIN_PERMUTATION_GAIN = 0.75, 0.3
MIN_MEAN_CONFIDENCE, MIN_FREQUENCY_OVERLAP, MAX_CHANCE_ACCURACY = 0.75, 0.7, 0.6
ORDER_ADVICE = "Or pass a table with an id column and a column for each class, which needs no order."


def load_user_probabilities(workspace: Workspace, source: object) -> Callable[[IndexArray], FloatArray]:
    """Return a function from photo indices to their rows of `source`, over the classes and other food.

    `source` is an array or .npy file in the order of `get_probabilities`, or a data frame or table file with
    a column for each class, matched by its `id` column if it has one. The function raises for a missing row.
    """
    classes = workspace.load_config().class_list
    columns = _read_columns(source)
    if columns is None:
        raw_ids, probabilities = None, _read_array(source, classes)
    else:
        raw_ids, probabilities = columns.get("id"), _stack_class_columns(columns, classes)
    _validate_values(probabilities)
    with workspace.read() as catalog:
        all_ids = photos.load_photo_ids(catalog)
        if raw_ids is None:
            photo_indices = filters.find_matching_photos(catalog, PhotoFilter(), classes)
            labelled_rows = photos.load_labelled_photos(catalog, splits=[TRAIN])
        else:
            index_by_id = {photo_id: index for index, photo_id in enumerate(all_ids)}
            photo_ids = photo_inserts.resolve_photo_ids(catalog, [str(raw_id) for raw_id in raw_ids])
            photo_indices, labelled_rows = np.array([index_by_id[id_] for id_ in photo_ids], np.intp), []
    if len(probabilities) != len(photo_indices):
        raise FoodcurateError(
            f"probabilities has {len(probabilities):,} rows, but needs {len(photo_indices):,}: one for each "
            f"photo of `to_arrow()` or `foodcurate list`, with no filter. {ORDER_ADVICE}"
        )
    if len(repeated_indices := np.flatnonzero(np.bincount(photo_indices) > 1)):
        raise FoodcurateError(f"probabilities has several rows for {all_ids[repeated_indices[0]]}. Keep one.")
    rows_by_photo = np.full((len(all_ids), probabilities.shape[1]), np.nan, np.float32)
    rows_by_photo[photo_indices] = probabilities
    label_indices = {label: index for index, label in enumerate([*classes.names, OTHER_FOOD])}
    labelled_rows = [row for row in labelled_rows if row["label"] in label_indices]
    validate_order(
        rows_by_photo[[row["serial"] for row in labelled_rows]],
        np.array([label_indices[row["label"]] for row in labelled_rows], np.intp),
        list(label_indices),
    )

    def select_rows(requested_indices: IndexArray) -> FloatArray:
        rows = rows_by_photo[requested_indices]
        if len(missing_indices := requested_indices[np.isnan(rows).any(axis=1)]):
            raise FoodcurateError(
                f"probabilities has no values for {len(missing_indices):,} of the photos to rank, such as "
                f"{all_ids[missing_indices[0]]}. Give a row for each active training photo, and for each "
                "held-out label if those are included."
            )
        return rows

    return select_rows


def validate_order(probabilities: FloatArray, targets: IndexArray, labels: list[str]) -> None:
    """Raise if the rows or columns of `probabilities` are evidently permuted, given each row's target."""
    is_present = ~np.isnan(probabilities).any(axis=1)
    probabilities, targets = probabilities[is_present], targets[is_present]
    if len(targets) < max(MIN_ORDER_CHECK_LABELS, MIN_ORDER_CHECK_LABELS_PER_CLASS * len(set(targets))):
        return
    confusion = np.zeros((len(labels), len(labels)))
    np.add.at(confusion, (targets, probabilities.argmax(axis=1)), 1 / len(targets))
    accuracy, best_columns = np.trace(confusion), linear_sum_assignment(confusion, maximize=True)[1]
    matched_fractions = confusion[np.arange(len(labels)), best_columns]
    if matched_fractions.sum() >= max(MIN_PERMUTED_ACCURACY, accuracy + MIN_PERMUTATION_GAIN):
        label_index = (matched_fractions - confusion.diagonal()).argmax()
        raise FoodcurateError(
            f"probabilities is in the wrong order: {labels[label_index]!r} should be column {label_index}, "
            f"but its photos score highest in column {best_columns[label_index]}. Order the columns as "
            f"`Project.classes`, and the rows as `to_arrow()`. {ORDER_ADVICE}"
        )
    label_frequencies, predicted_frequencies = confusion.sum(axis=1), confusion.sum(axis=0)
    chance = label_frequencies @ predicted_frequencies
    if (
        accuracy <= min(chance + 3 * np.sqrt(chance * (1 - chance) / len(targets)), MIN_PERMUTED_ACCURACY)
        and chance <= MAX_CHANCE_ACCURACY
        and probabilities.max(axis=1).mean() >= MIN_MEAN_CONFIDENCE
        and np.minimum(label_frequencies, predicted_frequencies).sum() >= MIN_FREQUENCY_OVERLAP
    ):
        raise FoodcurateError(
            f"The rows of probabilities seem to be in the wrong order: they are confident, but agree with "
            f"{accuracy:.0%} of the labels, as by chance. Order them as `to_arrow()`. {ORDER_ADVICE}"
        )


def _read_columns(source: object) -> Mapping[str, Any] | None:
    """Return the columns of `source` by name, or None if it is not a table."""
    if isinstance(source, str | Path) and Path(source).suffix.lower() != ".npy":
        if not (rows := read_table(Path(source), ["id"])):
            raise FoodcurateError(f"{source} needs an id column, a column for each class, and some rows.")
        return {
            name: [None if is_missing(cell := row.cells.get(name)) else cell for row in rows]
            for name in rows[0].cells
        } | {"id": [row.get_cell("id") for row in rows]}
    if not is_data_frame(source):
        return None
    table = convert_to_arrow(source)
    return {
        "id" if normalise_column_name(name) == "id" else name: column.to_numpy()
        for name, column in zip(table.column_names, table.columns, strict=True)
    }


def _read_array(source: object, classes: ClassList) -> FloatArray:
    """Return the array `source`, with a column of zeros for other food if it has none."""
    try:
        array = np.asarray(np.load(source) if isinstance(source, str | Path) else source, np.float32)
    except (OSError, EOFError, TypeError, ValueError, RuntimeError) as error:
        raise FoodcurateError(f"Cannot read probabilities as an array of numbers: {error}") from error
    class_count = len(classes.names)
    if array.ndim != 2 or array.shape[1] not in (class_count, class_count + 1):
        raise FoodcurateError(
            f"probabilities has the shape {array.shape}, but needs a row for each photo and {class_count} "
            f"columns, in the order of `Project.classes`, or {class_count + 1} with {OTHER_FOOD} last."
        )
    return np.pad(array, ((0, 0), (0, class_count + 1 - array.shape[1])))


def _stack_class_columns(columns: Mapping[str, Any], classes: ClassList) -> FloatArray:
    """Return the `columns` that name labels as an array. Merged classes add up, and junk is other food."""
    labels_by_column = {name: label for name in columns if (label := classes.find_label(name))}
    if missing_names := [name for name in classes.names if name not in labels_by_column.values()]:
        raise FoodcurateError(
            f"probabilities has no column for {len(missing_names):,} of the classes, such as "
            f"{missing_names[0]!r}. Name a column for each class."
        )
    label_indices = {label: index for index, label in enumerate(classes.names)} | {OTHER_FOOD: -1, JUNK: -1}
    probabilities = np.zeros((len(next(iter(columns.values()))), len(classes.names) + 1), np.float32)
    for name, label in labels_by_column.items():
        try:
            probabilities[:, label_indices[label]] += np.asarray(columns[name], np.float32)
        except (TypeError, ValueError) as error:
            raise FoodcurateError(
                f"The column {name!r} of probabilities must hold numbers: {error}"
            ) from error
    return probabilities


def _validate_values(probabilities: FloatArray) -> None:
    """Raise unless each row is a distribution or has a NaN, which marks a photo with no prediction."""
    sums = probabilities.sum(axis=1)
    is_invalid = (probabilities < 0).any(axis=1) | (np.abs(sums - 1) > SUM_TOLERANCE)
    if len(invalid_rows := np.flatnonzero(is_invalid)):
        row = invalid_rows[0]
        raise FoodcurateError(
            f"Each row of probabilities must be non-negative and sum to 1, but row {row} (from 0) has the "
            f"minimum {probabilities[row].min():.3g} and the sum {sums[row]:.3g}. Apply softmax to logits."
        )
