"""Runs a `Classifier` on images: files, bytes, PIL images or arrays."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from foodcurate.core.arrays import FloatArray
from foodcurate.core.errors import BadPhotoError
from foodcurate.core.image_inputs import ImageInput, load_image
from foodcurate.curation.junk_prompts import MIN_CONTRAST
from foodcurate.inference.classifier import Classifier
from foodcurate.models.encoder import Encoder, encode_images

# Photos up to twice this size are decoded whole, so that an exported model is given the same pixels.
MIN_DECODE_SIZE = 2_304
CONTRAST_CELL_COUNT, CONTRAST_CELL_SIZE = 48, 4  # Along each edge. Averaging in cells suppresses noise.
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)


def predict_images(
    classifier: Classifier, encoder: Encoder, sources: Sequence[ImageInput]
) -> Iterator[FloatArray | BadPhotoError]:
    """Yield the probabilities over `classifier.labels` of each of `sources`, or its decoding error.

    `encoder` is the one that `load_encoder` gives for `classifier`.
    """
    shorter_edges, is_blank = np.zeros(len(sources), np.intp), np.zeros(len(sources), bool)

    def load_and_measure_image(index: int) -> Image.Image:
        image = load_image(sources[index], min_size=MIN_DECODE_SIZE)
        shorter_edges[index] = min(image.size)
        is_blank[index] = is_blank_image(image)
        return image

    for index, result in enumerate(encode_images(encoder, range(len(sources)), load_and_measure_image)):
        if isinstance(result, BadPhotoError):
            yield result
        else:
            yield classifier.predict_probabilities(result[None], shorter_edges[[index]], is_blank[[index]])[0]


def is_blank_image(image: Image.Image) -> bool:
    """Return whether the range of grey levels of the RGB `image` is below `MIN_CONTRAST`."""
    samples = image.resize((CONTRAST_CELL_COUNT * CONTRAST_CELL_SIZE,) * 2, Image.Resampling.NEAREST)
    cells = (np.asarray(samples) @ LUMA_WEIGHTS).reshape((CONTRAST_CELL_COUNT, CONTRAST_CELL_SIZE) * 2)
    return bool(np.ptp(cells.mean(axis=(1, 3))) < MIN_CONTRAST)
