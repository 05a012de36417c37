"""A low-resolution layout descriptor. It retrieves thumbnails, screenshots and crops that embeddings miss."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foodcurate.core.arrays import FloatArray, l2_normalise

type Array = NDArray[Any]

DESCRIPTOR_SIZE = 16  # Pixels along each axis.
# Sites publish a photo at 1:1, 4:3 and 16:9. These are the relative sizes of those crops' centre squares.
CROP_SCALES = (1, 3 / 4, 9 / 16)
BACKGROUND_TOLERANCE = 8  # Grey levels.
MIN_BORDER_BACKGROUND_FRACTION = 0.3
MIN_FOREGROUND_FRACTION = 0.3  # Of a row or column, for it to count as content.


def find_content_box(greyscale: Array) -> tuple[int, int, int, int]:
    """Return the left, top, right and bottom of the photo inside a plain border or a screenshot."""
    full_box = 0, 0, greyscale.shape[1], greyscale.shape[0]
    border = np.concatenate([greyscale[0], greyscale[-1], greyscale[:, 0], greyscale[:, -1]])
    background_level = int(np.bincount(border).argmax())
    if np.mean(np.abs(border.astype(int) - background_level) <= 2) < MIN_BORDER_BACKGROUND_FRACTION:
        return full_box
    foreground_mask = np.abs(greyscale.astype(int) - background_level) > BACKGROUND_TOLERANCE
    top, bottom = _find_longest_run(foreground_mask.mean(axis=1) > MIN_FOREGROUND_FRACTION)
    if bottom - top < DESCRIPTOR_SIZE:
        return full_box
    left, right = _find_longest_run(foreground_mask[top:bottom].mean(axis=0) > MIN_FOREGROUND_FRACTION)
    return (left, top, right, bottom) if right - left >= DESCRIPTOR_SIZE else full_box


def find_centre_square(greyscale: Array) -> tuple[int, int, int]:
    """Return the left, top and size of the largest square centred in the content box."""
    left, top, right, bottom = find_content_box(greyscale)
    size = min(right - left, bottom - top)
    return (left + right - size) // 2, (top + bottom - size) // 2, size


def compute_layout_descriptor(greyscale: Array, crop_scale: float = 1) -> FloatArray:
    """Return the centre square, cropped by `crop_scale`, as a high-pass filtered, flattened unit vector."""
    left, top, size = find_centre_square(greyscale)
    margin = int(size * (1 - crop_scale) / 2)
    crop = greyscale[top + margin : top + size - margin, left + margin : left + size - margin]
    thumbnail = cv2.resize(
        crop.astype(np.float32), (DESCRIPTOR_SIZE, DESCRIPTOR_SIZE), interpolation=cv2.INTER_AREA
    )
    # Most food photos have one central object, so the lowest frequencies are the least discriminative.
    return l2_normalise((thumbnail - cv2.GaussianBlur(thumbnail, (0, 0), 3)).ravel())


class LayoutEncoder:
    """An `Encoder` that concatenates an image's layout descriptors at each of `CROP_SCALES`."""

    image_size = 128
    output_dim = len(CROP_SCALES) * DESCRIPTOR_SIZE * DESCRIPTOR_SIZE
    batch_size = 256

    def preprocess_image(self, image: Image.Image) -> FloatArray:
        """Return the concatenated descriptors of `image`."""
        greyscale = np.asarray(image.convert("L"))
        return np.concatenate([compute_layout_descriptor(greyscale, scale) for scale in CROP_SCALES])

    def encode_batch(self, batch: Array) -> FloatArray:
        """Return `batch` unchanged: `preprocess_image` does all the work."""
        return batch


def _find_longest_run(mask: Array) -> tuple[int, int]:
    starts, ends = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).T
    if not len(starts):
        return 0, 0
    longest = np.argmax(ends - starts)
    return int(starts[longest]), int(ends[longest])
