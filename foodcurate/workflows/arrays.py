"""A project's photos as a table and as arrays. For one filter, all have the same rows in the same order."""

from functools import partial
from typing import Any

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.core.photo_filter import HELD_OUT, PhotoFilter
from foodcurate.models.embedders import load_embedder
from foodcurate.models.external import is_external_embedder
from foodcurate.models.vector_cache import encode_missing_photos
from foodcurate.storage import filters, listing, photos
from foodcurate.storage.cache_keys import is_curated
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace

ROWS_PER_BATCH = 64  # Small enough to stay in the CPU cache.
PHOTOS_PER_SCORING_BATCH = 50_000


def load_photo_table(workspace: Workspace, photo_filter: PhotoFilter, *, held_out_suggestions: bool) -> Any:
    """Return the Arrow table of the photos that match `photo_filter`."""
    if photo_filter.to_keywords():
        curate_new_photos(workspace)
    return listing.load_photo_table(workspace, photo_filter, held_out_suggestions=held_out_suggestions)


def load_embeddings(
    workspace: Workspace, photo_filter: PhotoFilter, *, held_out_suggestions: bool
) -> FloatArray:
    """Return the float32 embedding of each photo that matches `photo_filter`. Missing ones are computed."""
    if photo_filter.to_keywords():
        curate_new_photos(workspace)
    photo_indices = _find_photos(workspace, photo_filter, held_out_suggestions)
    embedder_name = workspace.load_config().curate.embedder
    vector_file = VectorFile(workspace, embedder_name)
    if (photo_count := int(photo_indices.max(initial=-1)) + 1) > vector_file.read_shape()[0]:
        encode_missing_photos(vector_file, partial(load_embedder, embedder_name), photo_count, "Embedding")
    vectors = vector_file.read_vectors()
    embeddings = np.empty((len(photo_indices), vectors.shape[1]), np.float32)
    # A lookup table converts float16 twice as fast as `astype`. "wrap" avoids a buffered copy of the output.
    float32_by_bits = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
    bits = np.asarray(vectors).view(np.uint16)
    for start in range(0, len(photo_indices), ROWS_PER_BATCH):
        batch = slice(start, start + ROWS_PER_BATCH)
        float32_by_bits.take(bits[photo_indices[batch]], out=embeddings[batch], mode="wrap")
    return embeddings


def compute_probabilities(
    workspace: Workspace, photo_filter: PhotoFilter, *, held_out_suggestions: bool
) -> FloatArray:
    """Return the probabilities behind the suggestion of each photo that matches `photo_filter`.

    The columns are the classes and then other food. A row is NaN where `list` hides the suggestion.
    """
    from foodcurate.inference.embedding_dataset import load_embedding_dataset
    from foodcurate.inference.project_classifiers import load_suggester_classifier, validate_is_ready
    from foodcurate.inference.scoring import PhotoScorer
    from foodcurate.workflows.curation import run_curation

    run_curation(workspace)
    photo_indices = _find_photos(workspace, photo_filter, held_out_suggestions)
    dataset = load_embedding_dataset(workspace)
    is_shown = photo_indices < len(dataset.embeddings)
    if not held_out_suggestions:
        hidden_filter = PhotoFilter(split=HELD_OUT, labelled=False)
        is_shown &= ~np.isin(photo_indices, _find_photos(workspace, hidden_filter, False))
    probabilities = np.full((len(photo_indices), len(dataset.labels)), np.nan, np.float32)
    if not len(photo_indices):
        return probabilities
    validate_is_ready(suggester := load_suggester_classifier(workspace))
    scorer, shown_rows = PhotoScorer(workspace, dataset, suggester.head), np.flatnonzero(is_shown)
    for start in range(0, len(shown_rows), PHOTOS_PER_SCORING_BATCH):
        rows = shown_rows[start : start + PHOTOS_PER_SCORING_BATCH]
        probabilities[rows] = scorer.predict_probabilities(photo_indices[rows])
    return probabilities


def curate_new_photos(workspace: Workspace) -> None:
    """Run curation if it is stale, since it changes the states and splits that a filter selects by.

    Photos that await the user's own embeddings are left, since the user finds them with a filter.
    """
    config = workspace.load_config()
    with workspace.read() as catalog:
        is_stale, photo_count = not is_curated(catalog, config), photos.load_totals(catalog).photos
    embedder_name = config.curate.embedder
    if is_external_embedder(embedder_name):
        is_stale &= VectorFile(workspace, embedder_name).read_shape()[0] == photo_count
    if is_stale:
        from foodcurate.workflows.curation import run_curation

        run_curation(workspace)


def _find_photos(workspace: Workspace, photo_filter: PhotoFilter, held_out_suggestions: bool) -> IndexArray:
    classes = workspace.load_config().class_list
    with workspace.read() as catalog:
        return filters.find_matching_photos(
            catalog, photo_filter, classes, held_out_suggestions=held_out_suggestions
        )
