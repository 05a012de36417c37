"""Photometric verification: normalised cross-correlation of two aligned images, on a grid of cells."""

from dataclasses import dataclass

import cv2
import numpy as np

from foodcurate.curation.alignment import ImageFeatures
from foodcurate.curation.boxes import Box
from foodcurate.curation.layout_descriptor import Array

GRID_SIZE = 8  # Cells along each axis.
MIN_CELL_SIZE, MAX_CELL_SIZE = 8, 20  # Pixels.
MIN_TEXTURE_RMS = 1.2  # Grey levels. A flatter cell has no meaningful correlation.


@dataclass(frozen=True)
class Overlap:
    """The region that two aligned images have in common."""

    boxes: tuple[Box, Box]  # The region in each image.
    patches: tuple[Array, Array]  # Each image's pixels in the region, resampled to one grid.
    correlation: Array  # Of the band-pass filtered patches, for each cell. NaN where both are flat.
    resolution_ratio: float  # Pixels of the first original per pixel of the second, along one axis.


def measure_overlap(first: ImageFeatures, second: ImageFeatures, matrix: Array) -> Overlap | None:
    """Return the overlap when the affine `matrix` maps `second` onto `first`, or None if it is too small."""
    inverse = cv2.invertAffineTransform(matrix)
    boxes = (
        _project_bounds(matrix, second.greyscale, first.greyscale),
        _project_bounds(inverse, first.greyscale, second.greyscale),
    )
    height, width = first.greyscale.shape
    left, top, right, bottom = np.multiply(boxes[0], (width, height, width, height))
    shorter_edge = min(right - left, bottom - top)
    if shorter_edge < GRID_SIZE * 2:
        return None
    scale = float(np.sqrt(abs(np.linalg.det(matrix[:, :2]))))
    resolution_ratio = first.downscale_factor * scale / second.downscale_factor
    # Compare at no more than the native resolution of the coarser image.
    native_size = shorter_edge * min(1, first.downscale_factor, second.downscale_factor / scale, 1 / scale)
    patch_size = GRID_SIZE * int(np.clip(native_size // GRID_SIZE, MIN_CELL_SIZE, MAX_CELL_SIZE))
    x_step, y_step = np.array([right - left, bottom - top]) / patch_size
    patch_to_first = np.array(
        [[x_step, 0, left + x_step / 2 - 0.5], [0, y_step, top + y_step / 2 - 0.5], [0, 0, 1]]
    )
    first_patch, first_mask = _resample_patch(first.greyscale, patch_to_first[:2], patch_size)
    second_patch, second_mask = _resample_patch(second.greyscale, inverse @ patch_to_first, patch_size)
    correlation = _correlate_cells(first_patch, second_patch, first_mask * second_mask)
    return Overlap(boxes, (first_patch, second_patch), correlation, resolution_ratio)


def _correlate_cells(first_patch: Array, second_patch: Array, valid_mask: Array) -> Array:
    first_band, second_band = (
        cv2.GaussianBlur(patch, (0, 0), 0.8) - cv2.GaussianBlur(patch, (0, 0), 2.5)
        for patch in (first_patch, second_patch)
    )
    first_energy, second_energy = _average_by_cell(first_band**2), _average_by_cell(second_band**2)
    correlation = _average_by_cell(first_band * second_band) / np.sqrt(first_energy * second_energy + 1e-6)
    is_textured = np.maximum(first_energy, second_energy) > MIN_TEXTURE_RMS**2
    return np.asarray(np.where(is_textured & (_average_by_cell(valid_mask) > 0.9), correlation, np.nan))


def _average_by_cell(values: Array) -> Array:
    return np.asarray(values.reshape(GRID_SIZE, len(values) // GRID_SIZE, GRID_SIZE, -1).mean(axis=(1, 3)))


def _project_bounds(matrix: Array, source: Array, target: Array) -> Box:
    """Return the bounding box of `source` under `matrix`, clipped to `target`."""
    height, width = source.shape
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) - 0.5
    projected = ((corners @ matrix[:, :2].T + matrix[:, 2] + 0.5) / target.shape[::-1]).clip(0, 1)
    (left, top), (right, bottom) = projected.min(axis=0).tolist(), projected.max(axis=0).tolist()
    return left, top, right, bottom


def _resample_patch(greyscale: Array, patch_to_image: Array, patch_size: int) -> tuple[Array, Array]:
    """Return an anti-aliased square patch of `greyscale`, and a mask of its pixels that lie in the image."""
    steps = np.linalg.norm(patch_to_image[:, :2], axis=1)
    sigmas = np.sqrt(np.maximum(steps**2 - 1, 0.01)) * 0.45
    blurred = cv2.GaussianBlur(greyscale.astype(np.float32), (0, 0), sigmaX=sigmas[0], sigmaY=sigmas[1])
    shape, flags = (patch_size, patch_size), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(blurred, patch_to_image, shape, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return patch, cv2.warpAffine(np.ones_like(blurred), patch_to_image, shape, flags=flags)
