"""The `Encoder` protocol, and the loop that runs one over image files with decoding in threads."""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foodcurate.core.arrays import FloatArray
from foodcurate.core.errors import BadPhotoError
from foodcurate.core.images import decode_image
from foodcurate.core.parallel import CPU_COUNT, map_in_threads

DECODE_OVERSAMPLING = 2  # Decoding at twice the input size keeps the result close to resizing the full photo.


class Encoder(Protocol):
    """A model from an image to a vector, such as an embedding or log probabilities."""

    image_size: int  # Width and height of the input, in pixels.
    output_dim: int
    batch_size: int

    def preprocess_image(self, image: Image.Image) -> NDArray[Any]:
        """Return the array for `image` that goes into a batch. It runs in the decoding threads."""

    def encode_batch(self, batch: NDArray[Any]) -> FloatArray:
        """Return a vector for each row of `batch`, the stacked results of `preprocess_image`."""


def encode_files(encoder: Encoder, paths: Iterable[Path]) -> Iterator[FloatArray | BadPhotoError]:
    """Yield the vector of each of `paths` in order, or the error for a file that cannot be decoded."""
    min_size = DECODE_OVERSAMPLING * encoder.image_size
    return encode_images(encoder, paths, lambda path: decode_image(path, min_size=min_size).image)


def encode_images[Source](
    encoder: Encoder, sources: Iterable[Source], load_image: Callable[[Source], Image.Image]
) -> Iterator[FloatArray | BadPhotoError]:
    """Yield the vector of `load_image` of each of `sources` in order, or its `BadPhotoError`."""

    def preprocess_source(source: Source) -> NDArray[Any] | BadPhotoError:
        try:
            return encoder.preprocess_image(load_image(source))
        except BadPhotoError as error:
            return error

    inputs = map_in_threads(preprocess_source, sources, buffer_size=2 * (encoder.batch_size + CPU_COUNT))
    for batch in batched(inputs, encoder.batch_size):
        arrays = [item for item in batch if not isinstance(item, BadPhotoError)]
        vectors = iter(encoder.encode_batch(np.stack(arrays)) if arrays else ())
        yield from (item if isinstance(item, BadPhotoError) else next(vectors) for item in batch)


def resize_to_square(image: Image.Image, image_size: int) -> NDArray[np.uint8]:
    """Return the pixels of `image` resized to `image_size` x `image_size`, ignoring its aspect ratio."""
    return np.asarray(image.resize((image_size, image_size), Image.Resampling.BILINEAR))
