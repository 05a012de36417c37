"""Vector files."""

import numpy as np
import pytest

from foodcurate.storage.vectors import VectorFile

pytestmark = pytest.mark.slow


def test_vector_file_interrupted_append_is_ignored_and_overwritten(empty_project):
    vector_file = VectorFile(empty_project.workspace, "a/model")
    vector_file.write_vectors(0, np.ones((2, 4)))
    with vector_file.path.open("ab") as file:
        file.write(b"\xff" * 11)
    assert vector_file.read_shape() == (2, 4)
    vector_file.write_vectors(2, np.full((1, 4), 3))
    assert vector_file.read_vectors()[:, 0].tolist() == [1, 1, 3]


def test_write_rows_in_any_order_leaves_the_others_missing(empty_project):
    vector_file = VectorFile(empty_project.workspace, "sparse")
    assert not vector_file.read_rows(np.array([0]))[0].any()
    vector_file.write_rows(np.array([5, 1]), np.array([[5.0, 0], [0, 1]]))
    is_stored, vectors = vector_file.read_rows(np.array([9, 5, 2, 1]))
    assert (is_stored.tolist(), vectors.tolist()) == ([False, True, False, True], [[5, 0], [0, 1]])
    assert np.flatnonzero(vector_file.find_stored_rows(8)).tolist() == [1, 5]
