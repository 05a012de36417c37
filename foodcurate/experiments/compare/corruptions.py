"""Image corruptions at increasing levels, for measuring robustness."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foodcurate.core.images import crop_to_max_aspect_ratio, decode_image, encode_jpeg
from foodcurate.experiments.compare.preprocessing import PixelArray, rotate_image, scale_brightness
from foodcurate.models.encoder import Encoder

IMAGE_SIZE = 256  # A larger photo's shorter side is first scaled to this, so that levels are comparable.


@dataclass(frozen=True)
class Corruption:
    """A function of pixels, a level and a random generator, with the levels to measure."""

    axis_label: str
    levels: tuple[float, ...]
    corrupt_pixels: Callable[[PixelArray, float, np.random.Generator], PixelArray]

    @property
    def tick_labels(self) -> list[str]:
        """The label of the clean image, then of each level."""
        return ["none", *(f"{level:g}" for level in self.levels)]


def _add_gaussian_noise(pixels: PixelArray, sigma: float, rng: np.random.Generator) -> PixelArray:
    return np.asarray(np.rint(rng.normal(pixels, sigma)).clip(0, 255), np.uint8)


def _apply_gaussian_blur(pixels: PixelArray, sigma: float, _: np.random.Generator) -> PixelArray:
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def _compress_as_jpeg(pixels: PixelArray, quality: float, _: np.random.Generator) -> PixelArray:
    return np.asarray(decode_image(encode_jpeg(Image.fromarray(pixels), int(quality))).image)


def _change_brightness(pixels: PixelArray, factor: float, rng: np.random.Generator) -> PixelArray:
    return scale_brightness(pixels, float(factor ** rng.choice([-1.0, 1.0])))


def _rotate_in_random_direction(pixels: PixelArray, degrees: float, rng: np.random.Generator) -> PixelArray:
    return rotate_image(pixels, float(degrees * rng.choice([-1, 1])))


def _occlude_rectangle(pixels: PixelArray, area_percent: float, rng: np.random.Generator) -> PixelArray:
    height, width = (round(length * (area_percent / 100) ** 0.5) for length in pixels.shape[:2])
    top, left = rng.integers(0, np.subtract(pixels.shape[:2], (height, width)) + 1)
    occluded_pixels = pixels.copy()
    occluded_pixels[top : top + height, left : left + width] = 128
    return occluded_pixels


CORRUPTIONS = {
    "noise": Corruption("Gaussian noise (sigma, of 255)", (10, 20, 40, 80), _add_gaussian_noise),
    "blur": Corruption("Gaussian blur (sigma, pixels)", (1, 2, 4, 8), _apply_gaussian_blur),
    "jpeg": Corruption("JPEG quality", (40, 20, 10, 4), _compress_as_jpeg),
    "lighting": Corruption("Times brighter or darker", (1.5, 2, 3, 5), _change_brightness),
    "rotation": Corruption("Rotation (degrees)", (15, 45, 90, 180), _rotate_in_random_direction),
    "occlusion": Corruption("Occlusion (% of the area)", (10, 25, 40, 60), _occlude_rectangle),
}


class CorruptedEncoder:
    """Applies `corruption` at `level` to each input of `encoder`. If `level` is None, it only rescales."""

    image_size = IMAGE_SIZE

    def __init__(self, encoder: Encoder, corruption: Corruption, level: float | None) -> None:
        self._encoder, self._corruption, self._level = encoder, corruption, level
        self.output_dim, self.batch_size = encoder.output_dim, encoder.batch_size
        self.encode_batch = encoder.encode_batch

    def preprocess_image(self, image: Image.Image) -> NDArray[Any]:
        """Return `image` rescaled, corrupted, and preprocessed by the wrapped encoder."""
        image = crop_to_max_aspect_ratio(image)
        scale = min(1, IMAGE_SIZE / min(image.size))
        pixels = np.asarray(image.resize((round(image.width * scale), round(image.height * scale))))
        if self._level is not None:
            # Seeded by the pixels, so that every system receives the same corrupted image.
            rng = np.random.default_rng(zlib.crc32(pixels.tobytes()))
            pixels = self._corruption.corrupt_pixels(pixels, self._level, rng)
        return self._encoder.preprocess_image(Image.fromarray(pixels))
