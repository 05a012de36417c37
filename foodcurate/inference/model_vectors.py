"""The vectors of a project's photos under a classifier's encoder. A trained model's are sparse rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import batched
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.core.errors import BadPhotoError, DiskError
from foodcurate.core.progress import create_progress_bar
from foodcurate.inference.classifier import Classifier, EncoderKind
from foodcurate.models.embedders import load_embedder
from foodcurate.models.encoder import Encoder, encode_files
from foodcurate.models.model_files import read_model_config
from foodcurate.models.tower import is_tower_model, load_tower_encoder
from foodcurate.storage import forgotten, models, photos
from foodcurate.storage.vectors import VectorArray, VectorFile
from foodcurate.storage.workspace import Workspace

PHOTOS_PER_COMMIT = 256


def load_encoder(workspace: Workspace, classifier: Classifier) -> Encoder:
    """Return the encoder, with its preprocessing, whose vectors `classifier` takes."""
    if classifier.model_number is None:
        return load_embedder(classifier.embedder)
    return _load_model_encoder(workspace, classifier.model_number)


def get_encoder_kind(model_directory: Path) -> EncoderKind:
    """Return whether `model_directory` holds the embedder's fine-tuned tower, or another network."""
    return "tower" if is_tower_model(model_directory) else "network"


def load_cached_vectors(
    workspace: Workspace, classifier: Classifier, photo_indices: IndexArray
) -> tuple[NDArray[np.bool_], VectorArray]:
    """Return which of `photo_indices` have a stored vector for `classifier`, and those vectors."""
    if classifier.model_number is None:
        return VectorFile(workspace, classifier.embedder).read_rows(photo_indices)
    return models.get_vector_file(workspace, classifier.model_number).read_rows(photo_indices)


def load_vectors(workspace: Workspace, classifier: Classifier, photo_indices: IndexArray) -> VectorArray:
    """Return the vector of each of the curated `photo_indices`, encoding those that are not stored."""
    if classifier.model_number is None:
        return VectorFile(workspace, classifier.embedder).read_vectors()[photo_indices]
    if not len(photo_indices):
        return np.empty((0, len(classifier.head.weights)), np.float16)
    return load_model_vectors(workspace, classifier.model_number, photo_indices)


def predict_stored_photos(
    workspace: Workspace,
    classifier: Classifier,
    photo_indices: IndexArray,
    vectors: VectorArray | None = None,
) -> FloatArray:
    """Return the probabilities over `classifier.labels` of `photo_indices`, from their `vectors` if given."""
    vectors = load_vectors(workspace, classifier, photo_indices) if vectors is None else vectors
    with workspace.read() as catalog:
        shorter_edges = models.load_shorter_edges(catalog, photo_indices)
    return classifier.predict_probabilities(vectors, shorter_edges)


def load_model_vectors(workspace: Workspace, model_number: int, photo_indices: IndexArray) -> VectorArray:
    """Return the vectors of `model_number` for `photo_indices`, which is not empty, storing new ones."""
    is_cached, cached_vectors = models.get_vector_file(workspace, model_number).read_rows(photo_indices)
    if is_cached.all():
        return cached_vectors
    missing_indices, batches = photo_indices[~is_cached], []
    with workspace.read() as catalog:
        photo_ids = photos.load_photo_ids(catalog, missing_indices)
    results = create_progress_bar(
        f"Scoring with model {model_number}",
        len(photo_ids),
        iterable=encode_photos(workspace, model_number, photo_ids, store_tokens=True),
    )
    for batch in batched(
        zip(missing_indices, photo_ids, results, strict=True), PHOTOS_PER_COMMIT, strict=False
    ):
        for _, photo_id, result in batch:
            if isinstance(result, BadPhotoError):
                raise workspace.build_corrupt_photo_error(photo_id, result)
        batches.append(np.array([vector for _, _, vector in batch], np.float16))
        with suppress(DiskError):  # A read-only project can still be scored.
            store_model_vectors(workspace, model_number, np.array([row[0] for row in batch]), batches[-1])
    vectors = np.empty((len(photo_indices), batches[0].shape[1]), np.float16)
    vectors[~is_cached] = np.concatenate(batches)
    vectors[is_cached] = cached_vectors.reshape(-1, vectors.shape[1])
    return vectors


def encode_photos(
    workspace: Workspace, model_number: int, photo_ids: Sequence[str], *, store_tokens: bool = False
) -> Iterator[FloatArray | BadPhotoError]:
    """Yield the vector of `model_number` for the original of each of `photo_ids`, or its decoding error.

    With `store_tokens`, a tower adds them to the token cache, so that the next model scores them quickly.
    """
    model_directory = workspace.get_model_directory(model_number)
    if not read_model_config(model_directory).get("frozen_trunk"):
        encoder = _load_model_encoder(workspace, model_number)
        return encode_files(encoder, map(workspace.get_original_path, photo_ids))
    from foodcurate.models.token_cache import encode_with_tower

    return encode_with_tower(workspace, model_directory, photo_ids, store_tokens=store_tokens)


def store_model_vectors(
    workspace: Workspace, model_number: int, photo_indices: IndexArray, vectors: NDArray[np.floating]
) -> None:
    """Store the `vectors` of `photo_indices`, except for photos that were forgotten during their encoding."""
    with workspace.acquire_lock(models.VECTOR_LOCK_NAME, quiet=True):
        with workspace.read() as catalog:
            keep_mask = ~np.isin(photo_indices, list(forgotten.load_tombstones(catalog)))
        if keep_mask.any():
            vector_file = models.get_vector_file(workspace, model_number)
            vector_file.write_rows(photo_indices[keep_mask], vectors[keep_mask])


def _load_model_encoder(workspace: Workspace, model_number: int) -> Encoder:
    model_directory = workspace.get_model_directory(model_number)
    weight_times = tuple(path.stat().st_mtime_ns for path in model_directory.glob("*.safetensors"))
    return _load_cached_encoder(model_directory, workspace.load_config().train.device, weight_times)


@lru_cache(maxsize=1)
def _load_cached_encoder(model_directory: Path, device_name: str, _cache_key: object) -> Encoder:
    if get_encoder_kind(model_directory) == "tower":
        return load_tower_encoder(model_directory, device_name)
    from foodcurate.models.network_encoder import load_network_encoder

    return load_network_encoder(model_directory, device_name)
