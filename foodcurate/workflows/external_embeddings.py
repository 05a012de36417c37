"""Storing the vectors of an embedder that the user runs."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray, l2_normalise
from foodcurate.core.errors import FoodcurateError
from foodcurate.models.external import EXTERNAL_PREFIX, is_external_embedder
from foodcurate.storage import forgotten, photos
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace

MAX_DIMENSION = 16_384
MIN_REPEAT_SIMILARITY = 0.99  # The cosine between a stored vector and the same photo's, computed again.
ROWS_PER_BATCH = 50_000


def import_embeddings(workspace: Workspace, vectors: Any, photo_ids: Sequence[str]) -> int:
    """Store row i of `vectors` as the embedding of `photo_ids[i]`, and return how many were new.

    Every photo that has no embedding needs one. Nothing is stored unless all rows are valid.
    """
    embedder_name = workspace.load_config().curate.embedder
    if not is_external_embedder(embedder_name):
        raise FoodcurateError(
            f"This project computes its own embeddings, with {embedder_name}. To use yours, set "
            f'curate.embedder to "{EXTERNAL_PREFIX}NAME" in foodcurate.toml, or pass that to `Project.init`.'
        )
    array, vector_file = _convert_vectors(vectors, len(photo_ids)), VectorFile(workspace, embedder_name)
    with workspace.acquire_lock("embedding"):
        stored_vectors = vector_file.read_vectors()
        stored_count, dimension = stored_vectors.shape
        if stored_count and dimension != array.shape[1]:
            raise FoodcurateError(
                f"{embedder_name} has vectors of {dimension} values, got {array.shape[1]}. "
                "For another model, change the name in curate.embedder."
            )
        source_rows = _match_rows(workspace, photo_ids, stored_count)
        _validate_repeated_rows(array, source_rows[:stored_count], stored_vectors)
        for start in range(stored_count, len(source_rows), ROWS_PER_BATCH):
            rows = source_rows[start : start + ROWS_PER_BATCH]
            vector_file.write_vectors(start, l2_normalise(array[rows]) * (rows >= 0)[:, None])
    return int((source_rows[stored_count:] >= 0).sum())


def _convert_vectors(vectors: Any, id_count: int) -> FloatArray:
    try:
        array = np.asarray(vectors, np.float32)
    except (TypeError, ValueError, RuntimeError) as error:
        raise FoodcurateError(f"vectors must be an array of numbers in CPU memory: {error}") from error
    if array.ndim != 2 or len(array) != id_count or not 2 <= array.shape[1] <= MAX_DIMENSION:
        raise FoodcurateError(
            f"vectors must have a row for each of the {id_count:,} ids and 2 to {MAX_DIMENSION:,} columns, "
            f"got the shape {array.shape}."
        )
    norms = np.einsum("ij,ij->i", array, array)
    if len(invalid_rows := np.flatnonzero(~np.isfinite(norms) | (norms == 0))):
        raise FoodcurateError(f"Row {invalid_rows[0]} of vectors is all zeros, or has NaN or infinity.")
    return array


def _match_rows(workspace: Workspace, photo_ids: Sequence[str], stored_count: int) -> IndexArray:
    """Return the position in `photo_ids` of each photo, by photo index, or -1 if it needs and has none."""
    with workspace.read() as catalog:
        project_ids, forgotten_ids = photos.load_photo_ids(catalog), forgotten.load_forgotten_ids(catalog)
    rows_by_id = {photo_id: row for row, photo_id in enumerate(photo_ids)}
    if len(rows_by_id) < len(photo_ids):
        raise FoodcurateError(f"ids has {Counter(photo_ids).most_common(1)[0][0]!r} more than once.")
    if unknown_ids := rows_by_id.keys() - (set(project_ids) - forgotten_ids):
        raise FoodcurateError(
            f"{len(unknown_ids):,} of ids name no photo of this project, such as {min(unknown_ids)!r}. "
            "Take them from the `id` column of `to_arrow()`."
        )
    if missing_ids := set(project_ids[stored_count:]) - forgotten_ids - rows_by_id.keys():
        raise FoodcurateError(
            f"ids lacks {len(missing_ids):,} of the photos that have no embedding, "
            f"such as {min(missing_ids)!r}. Include every new row of `to_arrow()`."
        )
    return np.array([rows_by_id.get(photo_id, -1) for photo_id in project_ids], np.intp)


def _validate_repeated_rows(array: FloatArray, source_rows: IndexArray, stored_vectors: Any) -> None:
    """Raise if the row of `array` for a photo that already has an embedding differs from that embedding."""
    photo_indices, changed_count = np.flatnonzero(source_rows >= 0), 0
    for start in range(0, len(photo_indices), ROWS_PER_BATCH):
        batch = photo_indices[start : start + ROWS_PER_BATCH]
        similarities = (l2_normalise(array[source_rows[batch]]) * stored_vectors[batch]).sum(axis=1)
        changed_count += int((similarities < MIN_REPEAT_SIMILARITY).sum())
    if changed_count:
        raise FoodcurateError(
            f"{changed_count:,} of the vectors differ from those stored for the same ids. Check that ids and "
            "vectors have the same order. For another model, change the name in curate.embedder."
        )
