"""Candidate generation for duplicate detection."""

import numpy as np
import pytest

from foodcurate.core.arrays import l2_normalise
from foodcurate.curation.candidates import DuplicateCandidateIndex
from foodcurate.storage.vectors import LAYOUT_MODEL_NAME, VectorFile

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("original_count", [500, 3_000])
def test_find_candidate_pairs_many_photos_with_same_edit_include_original(empty_project, original_count):
    rng = np.random.default_rng(0)
    originals = l2_normalise(rng.normal(size=(original_count, 256)))
    edit_direction = l2_normalise(rng.normal(size=256))
    embeddings = np.vstack([originals, l2_normalise(originals[:40] + 3 * edit_direction)])
    layouts = l2_normalise(rng.normal(size=(len(embeddings), 3, 256))).reshape(len(embeddings), -1)
    embedding_file = VectorFile(empty_project.workspace, "model")
    layout_file = VectorFile(empty_project.workspace, LAYOUT_MODEL_NAME)
    embedding_file.write_vectors(0, embeddings)
    layout_file.write_vectors(0, layouts)
    index = DuplicateCandidateIndex(embedding_file, layout_file, len(embeddings))
    duplicate_indices = original_count + np.arange(40)
    _, neighbours = index.embedding_index.search(embeddings[duplicate_indices], 8)
    assert np.mean(neighbours >= original_count) > 0.95
    candidates = index.find_candidate_pairs(duplicate_indices)
    assert all(duplicate - original_count in candidates[duplicate] for duplicate in duplicate_indices)
