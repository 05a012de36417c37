"""Tests of a user's own probabilities in `next` and `suspects`."""

import numpy as np
import pyarrow as pa
import pytest

from foodcurate import FoodcurateError
from foodcurate.core.tables import write_csv
from foodcurate.inference.user_probabilities import load_user_probabilities, validate_order
from tests.export.support import add_labelled_photos
from tests.support import get_true_label


def build_probabilities(project):
    """Return the listing rows of `project`, and confident, correct probabilities for them."""
    rows = project.list()
    return rows, 0.02 + 0.94 * np.eye(3)[[project.classes.index(get_true_label(row)) for row in rows]]


@pytest.mark.slow
def test_suspects_array_table_or_file_ranks_by_given_probabilities(labelled_project, tmp_path):
    project = labelled_project
    rows, probabilities = build_probabilities(project)
    index = next(
        index for index, row in enumerate(rows) if (row["split"], row["label"]) == ("train", "pizza")
    )
    probabilities[index] = [0.1, 0.01, 0.89]
    columns = {"id": [row["id"] for row in rows], **dict(zip(project.classes, probabilities.T, strict=True))}
    table = pa.table(dict(reversed(columns.items()))).sort_by("id")
    write_csv(tmp_path / "model.csv", table.column_names, (row.values() for row in table.to_pylist()))
    np.save(tmp_path / "model.npy", probabilities)
    for source in (probabilities, table, tmp_path / "model.csv", tmp_path / "model.npy"):
        (row,) = project.suspects(1, probabilities=source)
        assert (row["id"], row["suggestion"], row["label_probability"]) == (rows[index]["id"], "sushi", 0.01)


@pytest.mark.slow
def test_next_given_probabilities_lists_their_uncertain_photo(curated_project):
    rows, probabilities = build_probabilities(curated_project)
    index = max(index for index, row in enumerate(rows) if row["split"] == "train")
    probabilities = probabilities.round()
    probabilities[index] = 1 / 3
    assert [row["id"] for row in curated_project.next(1, probabilities=probabilities)] == [rows[index]["id"]]


@pytest.mark.slow
def test_load_user_probabilities_bad_input_names_the_cause(labelled_project):
    rows, probabilities = build_probabilities(labelled_project)
    columns = {"id": [row["id"] for row in rows]} | dict(
        zip(labelled_project.classes, probabilities.T, strict=True)
    )
    table = pa.table(columns)
    for source, message in [
        (probabilities[1:], "41 rows, but needs 42"),
        (probabilities.T, r"shape \(3, 42\)"),
        (np.log(probabilities), "Apply softmax"),
        (probabilities[:, ::-1], "wrong order: '(donut|sushi)' should be column"),
        (
            np.random.default_rng(0).permutation(probabilities),
            "rows of probabilities seem to be in the wrong",
        ),
        ([["a"]], "array of numbers"),
        (table.drop_columns("pizza"), "no column .* 'pizza'"),
        (table.take([0, 0]), "several rows"),
        (table.slice(1), f"no values for 1 .* {rows[0]['id']}"),
    ]:
        with pytest.raises(FoodcurateError, match=message):
            load_user_probabilities(labelled_project.workspace, source)(np.arange(42))


def test_load_user_probabilities_na_cell_is_a_missing_value(empty_project, tmp_path):
    add_labelled_photos(empty_project, [("pizza", "train")] * 2)
    first_id, second_id = (row["id"] for row in empty_project.list())
    (path := tmp_path / "model.csv").write_text(
        f"id,donut,pizza,sushi\n{first_id},0,1,0\n{second_id},NA,NA,NA\n"
    )
    select_rows = load_user_probabilities(empty_project.workspace, path)
    assert select_rows(np.array([0])).argmax() == empty_project.classes.index("pizza")
    with pytest.raises(FoodcurateError, match=f"no values for 1 .* {second_id}"):
        select_rows(np.array([1]))


def test_validate_order_weak_or_constant_model_is_not_refused():
    rng, targets = np.random.default_rng(0), np.arange(90) % 3
    noisy_predictions = np.where(rng.random(90) < 0.5, targets, rng.integers(0, 3, 90))
    for probabilities in (rng.dirichlet([1, 1, 1], 90), np.eye(3)[noisy_predictions], np.eye(3)[0 * targets]):
        assert validate_order(probabilities, targets, ["a", "b", "c"]) is None
