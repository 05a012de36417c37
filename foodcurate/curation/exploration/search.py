"""`foodcurate search`: similarity search by a text query or an example photo."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from foodcurate.core.arrays import FloatArray
from foodcurate.core.errors import BadPhotoError, FoodcurateError
from foodcurate.core.image_inputs import ImageInput, load_image
from foodcurate.curation.exploration.active_photos import load_active_photos
from foodcurate.models.embedders import has_text_encoder, load_embedder
from foodcurate.models.encoder import DECODE_OVERSAMPLING, encode_images
from foodcurate.models.neighbours import find_nearest_neighbours
from foodcurate.models.text_prototypes import embed_names
from foodcurate.storage import photo_inserts, photos
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace

MAX_QUERY_LENGTH = 1_000


def search_photos(
    workspace: Workspace,
    text: str | None,
    like: str | ImageInput | None,
    count: int,
    *,
    held_out_suggestions: bool = False,
) -> list[dict[str, Any]]:
    """Return the `list` rows of the `count` photos nearest to `text` or `like`, with their `similarity`."""
    query = embed_query(workspace, text, like)
    embeddings = load_active_photos(workspace).embeddings
    if not len(embeddings):
        return []
    (similarities,), (ranking,) = find_nearest_neighbours(
        query[None], embeddings, min(count, len(embeddings))
    )
    with workspace.read() as catalog:
        rows = photos.load_listing_rows(
            catalog, embeddings.row_indices[ranking].tolist(), held_out_suggestions=held_out_suggestions
        )
    return [
        row | {"similarity": round(float(similarity), 4)}
        for row, similarity in zip(rows, similarities, strict=True)
    ]


def embed_query(workspace: Workspace, text: str | None, like: str | ImageInput | None) -> FloatArray:
    """Return the embedding of exactly one of `text` and `like`, which is a photo id or an image."""
    embedder_name = workspace.load_config().curate.embedder
    if not isinstance(text, str | None):
        raise FoodcurateError(f"text must be a string, got {type(text).__name__}. Pass an image as `like`.")
    if isinstance(like, str) and not like:
        like = None
    if bool(text and text.strip()) == (like is not None):
        raise FoodcurateError("Search either for some words, or with --like for a photo's id or file.")
    if like is not None:
        return _embed_example_photo(workspace, embedder_name, like)
    return _embed_text_query(embedder_name, text or "")


def _embed_text_query(embedder_name: str, text: str) -> FloatArray:
    if not has_text_encoder(embedder_name):
        raise FoodcurateError(
            f"{embedder_name} cannot read text. Search with --like, or choose a SigLIP embedder."
        )
    if len(text) > MAX_QUERY_LENGTH:
        raise FoodcurateError(f"The search is over {MAX_QUERY_LENGTH:,} characters long. Shorten it.")
    return np.asarray(embed_names(embedder_name, [text])[0])


def _embed_example_photo(workspace: Workspace, embedder_name: str, example: str | ImageInput) -> FloatArray:
    if isinstance(example, str) and re.fullmatch("[0-9a-fA-F]+", example):
        with workspace.read() as catalog:
            photo_id = photo_inserts.resolve_photo_ids(catalog, [example])[0]
            photo_index = photos.find_photo_index(catalog, photo_id)
        return np.asarray(VectorFile(workspace, embedder_name).read_vectors()[photo_index], np.float32)
    source = Path(example).expanduser() if isinstance(example, str | Path) else example
    embedder = load_embedder(embedder_name)
    load_source = partial(load_image, min_size=DECODE_OVERSAMPLING * embedder.image_size)
    (result,) = encode_images(embedder, [source], load_source)
    if isinstance(result, BadPhotoError):
        name = source if isinstance(source, Path) else "that image"
        raise FoodcurateError(f"Cannot search with {name}: {result}. Name a photo's file or id.")
    return result
