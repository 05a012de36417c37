"""Converts the images that the Python API accepts (files, bytes, PIL images and arrays) to upright sRGB."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foodcurate.core.colour import convert_to_srgb
from foodcurate.core.errors import BadPhotoError, FoodcurateError
from foodcurate.core.image_metadata import find_upright_transpose
from foodcurate.core.images import MAX_PIXELS, decode_image

type ImageInput = Path | bytes | Image.Image | NDArray[Any]


def load_image(source: ImageInput, *, min_size: int | None = None) -> Image.Image:
    """Return `source` as upright sRGB. With `min_size`, a large image is downscaled, but not below it.

    It raises `BadPhotoError` for a damaged image, and `FoodcurateError` for a wrong type or shape.
    """
    if isinstance(source, Path | bytes):
        return decode_image(source, min_size=min_size).image
    image = source if isinstance(source, Image.Image) else _convert_array(source)
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise BadPhotoError(f"its size, {image.size}, is empty or over {MAX_PIXELS // 10**6} megapixels")
    try:
        image.load()
    except (OSError, ValueError) as error:
        raise BadPhotoError(f"the image is damaged or closed ({error})") from error
    transpose, srgb_image = find_upright_transpose(image), convert_to_srgb(image, min_size)
    return srgb_image if transpose is None else srgb_image.transpose(transpose)


def _convert_array(source: object) -> Image.Image:
    if not hasattr(source, "__array__"):
        raise FoodcurateError(
            f"An image must be a path, a PIL image or an array, got {type(source).__name__}."
        )
    pixels = np.asarray(source)
    if pixels.dtype != np.uint8:
        raise FoodcurateError(
            f"An image array must have the dtype uint8, got {pixels.dtype}. "
            "Scale its values to the range 0 to 255, and call astype(numpy.uint8)."
        )
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)):
        raise FoodcurateError(
            f"An image array must have the shape (height, width, 3), in RGB order, got {pixels.shape}. "
            "Put the channels last, and pass the images of a batch one by one."
        )
    return Image.fromarray(pixels[:, :, 0] if pixels.shape[2:] == (1,) else pixels)
