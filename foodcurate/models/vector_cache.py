"""Encodes a project's photos into its vector files."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from foodcurate.core.arrays import FloatArray
from foodcurate.core.errors import BadPhotoError
from foodcurate.core.progress import create_progress_bar
from foodcurate.models.encoder import DECODE_OVERSAMPLING, Encoder, encode_files
from foodcurate.storage import blobs, photos
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace

MIN_PHOTOS_PER_COMMIT = 128
MIN_SECONDS_PER_COMMIT = 1  # Each commit takes the catalog's lock, which would stall a GPU or a cluster.

type EncodeFunction = Callable[[Workspace, Callable[[], Encoder], Sequence[str]], Iterator[FloatArray]]


def encode_stored_photos(
    workspace: Workspace, load_encoder: Callable[[], Encoder], photo_ids: Sequence[str]
) -> Iterator[FloatArray]:
    """Yield the vector of each of `photo_ids`, or zeros if it is unreadable. It never opens the catalog."""
    encoder = load_encoder()
    zero_vector, min_size = np.zeros(encoder.output_dim, np.float32), DECODE_OVERSAMPLING * encoder.image_size
    results = encode_files(
        encoder, (blobs.select_image_file(workspace, photo_id, min_size) for photo_id in photo_ids)
    )
    return (zero_vector if isinstance(result, BadPhotoError) else result for result in results)


def encode_missing_photos(
    vector_file: VectorFile,
    load_encoder: Callable[[], Encoder],
    photo_count: int,
    description: str,
    encode: EncodeFunction = encode_stored_photos,
) -> int:
    """Extend `vector_file` to `photo_count` rows, and return how many were added.

    `description` labels the progress bar.
    """
    workspace = vector_file.workspace
    with workspace.acquire_lock("embedding"):
        row_count = vector_file.read_shape()[0]
        if row_count >= photo_count:
            return 0
        with workspace.read() as catalog:
            photo_ids = photos.load_photo_ids(catalog, range(row_count, photo_count))
        vectors = encode(workspace, load_encoder, photo_ids)
        for batch in _batch_for_commits(create_progress_bar(description, len(photo_ids), iterable=vectors)):
            vector_file.write_vectors(row_count, np.stack(batch))
            row_count += len(batch)
    return len(photo_ids)


def reencode_photos(
    vector_file: VectorFile, load_encoder: Callable[[], Encoder], photo_ids_by_index: Mapping[int, str]
) -> None:
    """Overwrite the rows that `vector_file` already has for `photo_ids_by_index`, from the originals."""
    workspace = vector_file.workspace
    with workspace.acquire_lock("embedding"):
        results = encode_files(load_encoder(), map(workspace.get_original_path, photo_ids_by_index.values()))
        for photo_index, result in zip(photo_ids_by_index, results, strict=True):
            if photo_index < vector_file.read_shape()[0] and not isinstance(result, BadPhotoError):
                vector_file.write_vectors(photo_index, result[None])


def _batch_for_commits(vectors: Iterable[FloatArray]) -> Iterator[list[FloatArray]]:
    batch, start_time = [], time.monotonic()
    for vector in vectors:
        batch.append(vector)
        if len(batch) >= MIN_PHOTOS_PER_COMMIT and time.monotonic() - start_time >= MIN_SECONDS_PER_COMMIT:
            yield batch
            batch, start_time = [], time.monotonic()
    if batch:
        yield batch
