"""The papers' preprocessing steps and augmentation, from uint8 RGB images to three uint8 channels."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

type PixelArray = NDArray[Any]  # uint8, with shape (height, width, channels).

MAX_ROTATION_DEGREES = 15
MIN_CROP_AREA_FRACTION = 0.7
MAX_BRIGHTNESS_CHANGE = 0.2


def convert_to_hsv(pixels: PixelArray) -> PixelArray:
    """Return `pixels` in HSV, with hue from 0 to 255."""
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV_FULL)


def apply_median_filter(pixels: PixelArray) -> PixelArray:
    """Return `pixels` denoised by a 3 x 3 median filter."""
    return cv2.medianBlur(pixels, 3)


def overlay_edges(pixels: PixelArray) -> PixelArray:
    """Return `pixels` with their Canny edges drawn in white."""
    return np.maximum(pixels, cv2.Canny(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), 100, 200)[..., None])


def equalise_luma_histogram(pixels: PixelArray) -> PixelArray:
    """Return `pixels` with equalised luma. Equalising each RGB channel would change the colours."""
    luma, *chroma = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb))
    return cv2.cvtColor(cv2.merge([cv2.equalizeHist(luma), *chroma]), cv2.COLOR_YCrCb2RGB)


PREPROCESSING_STEPS: dict[str, Callable[[PixelArray], PixelArray]] = {
    "hsv": convert_to_hsv,
    "denoise": apply_median_filter,
    "edges": overlay_edges,
    "contrast": equalise_luma_histogram,
}


def apply_preprocessing(pixels: PixelArray, step_names: Sequence[str]) -> PixelArray:
    """Return `pixels` after each of `step_names`, in order."""
    for step_name in step_names:
        pixels = PREPROCESSING_STEPS[step_name](pixels)
    return pixels


def rotate_image(
    pixels: PixelArray, degrees: float, zoom: float = 1, translation: Sequence[float] = (0, 0)
) -> PixelArray:
    """Return `pixels` rotated and zoomed about the centre, then translated, with reflection padding."""
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, zoom)
    matrix[:, 2] += np.array(translation)
    return cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


def scale_brightness(pixels: PixelArray, gain: float) -> PixelArray:
    """Return `pixels` multiplied by `gain`, saturating at 255."""
    return cv2.convertScaleAbs(pixels, alpha=gain)


def augment_image(pixels: PixelArray, rng: np.random.Generator) -> PixelArray:
    """Return `pixels` with the random rotation, crop, horizontal flip and brightness change of paper1."""
    zoom = rng.uniform(MIN_CROP_AREA_FRACTION, 1) ** -0.5
    translation = rng.uniform(-0.5, 0.5, 2) * (zoom - 1) * len(pixels)
    degrees = rng.uniform(-MAX_ROTATION_DEGREES, MAX_ROTATION_DEGREES)
    pixels = rotate_image(pixels, degrees, zoom, translation.tolist())
    pixels = cv2.flip(pixels, 1) if rng.random() < 0.5 else pixels
    return scale_brightness(pixels, 1 + rng.uniform(-MAX_BRIGHTNESS_CHANGE, MAX_BRIGHTNESS_CHANGE))


def crop_square(pixels: PixelArray, crop_size: int, rng: np.random.Generator | None) -> PixelArray:
    """Return a random crop of the square image `pixels`, or the centre crop if `rng` is None."""
    max_offset = len(pixels) - crop_size
    top, left = rng.integers(0, max_offset + 1, 2) if rng else (max_offset // 2, max_offset // 2)
    return np.ascontiguousarray(pixels[top : top + crop_size, left : left + crop_size])
