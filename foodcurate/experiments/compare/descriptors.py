"""Handcrafted image descriptors, following Nguyen et al. (2014), as functions of arrays."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.feature import local_binary_pattern

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.experiments.compare.preprocessing import PixelArray

MAX_KEYPOINTS = 300
PATCH_RADIUS = 8  # A keypoint's patch is 17 pixels square.
RING_COUNT, SECTOR_COUNT = 5, 12
# Outer radii, in units of the mean distance between keypoints (Belongie et al.).
RING_RADII = np.geomspace(1 / 8, 2, RING_COUNT)
BINS_PER_CHANNEL = 4


def _build_lbp_bin_table(*, non_redundant: bool) -> IndexArray:
    """Return the bin of each 8-bit code: one per uniform pattern, and the last for all other patterns."""
    codes = np.arange(256)
    is_uniform = np.bitwise_count(codes ^ ((codes >> 1) | (codes & 1) << 7)) <= 2
    patterns = np.minimum(codes, 255 - codes) if non_redundant else codes
    return np.unique(np.where(is_uniform, patterns, 256), return_inverse=True)[1]


LBP_BINS, NRLBP_BINS = _build_lbp_bin_table(non_redundant=False), _build_lbp_bin_table(non_redundant=True)


def detect_keypoints(greyscale: PixelArray) -> list[cv2.KeyPoint]:
    """Return the strongest SIFT keypoints, in an order that does not depend on OpenCV's threads."""
    keypoints = cv2.SIFT.create(MAX_KEYPOINTS).detect(greyscale, None)
    return sorted(keypoints, key=lambda point: (-point.response, point.pt, point.angle))[:MAX_KEYPOINTS]


def get_unique_coordinates(keypoints: list[cv2.KeyPoint]) -> IndexArray:
    """Return the distinct (x, y) pixels of `keypoints`. SIFT repeats one for each strong orientation."""
    return np.unique(np.rint([point.pt for point in keypoints]).astype(np.intp).reshape(-1, 2), axis=0)


def compute_sift_descriptors(greyscale: PixelArray, keypoints: list[cv2.KeyPoint]) -> FloatArray:
    """Return the L1-normalised SIFT descriptor of each of `keypoints`."""
    descriptors = cv2.SIFT.create().compute(greyscale, keypoints)[1] if keypoints else np.empty((0, 128))
    return normalise_counts(descriptors)


def compute_lbp_histograms(
    greyscale: PixelArray, coordinates: IndexArray, bin_table: IndexArray, patch_radius: int = PATCH_RADIUS
) -> FloatArray:
    """Return the histogram of local binary patterns (8 neighbours, radius 1) around each of `coordinates`."""
    bin_count, patch_size = int(bin_table.max()) + 1, 2 * patch_radius + 1
    interior_bins = bin_table[local_binary_pattern(greyscale, 8, 1).astype(np.intp)][1:-1, 1:-1]
    # Border pixels lack neighbours, so they and the padding get an extra bin that is discarded.
    padded_bins = np.pad(interior_bins, patch_radius + 1, constant_values=bin_count)
    windows = np.lib.stride_tricks.sliding_window_view(padded_bins, (patch_size, patch_size))
    patches = windows[coordinates[:, 1], coordinates[:, 0]].reshape(len(coordinates), patch_size**2)
    return normalise_counts(_count_bins_by_row(patches, bin_count))


def compute_shape_contexts(coordinates: IndexArray) -> FloatArray:
    """Return each point's log-polar histogram of the other `coordinates`, by ring and then by angle."""
    bin_count = RING_COUNT * SECTOR_COUNT
    if len(coordinates) < 2:
        return np.zeros((len(coordinates), bin_count), np.float32)
    x_offsets, y_offsets = (coordinates[None] - coordinates[:, None]).transpose(2, 0, 1)
    distances, angles = np.hypot(x_offsets, y_offsets), np.arctan2(y_offsets, x_offsets)
    rings = np.searchsorted(RING_RADII, distances / distances[distances > 0].mean())
    sectors = np.floor(angles * SECTOR_COUNT / (2 * np.pi) + 1e-9).astype(np.intp) % SECTOR_COUNT
    bin_indices = np.where((distances > 0) & (rings < RING_COUNT), rings * SECTOR_COUNT + sectors, bin_count)
    return normalise_counts(_count_bins_by_row(bin_indices, bin_count))


def compute_colour_histogram(pixels: PixelArray) -> FloatArray:
    """Return the normalised 4 x 4 x 4 RGB histogram of `pixels`, flattened."""
    counts = cv2.calcHist([pixels], [0, 1, 2], None, [BINS_PER_CHANNEL] * 3, [0, 256] * 3)
    return normalise_counts(counts.reshape(-1))


def normalise_counts(counts: NDArray[Any]) -> FloatArray:
    """Return `counts` divided by their sum along the last axis. All-zero rows stay zero."""
    return np.asarray(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1), np.float32)


def _count_bins_by_row(bin_indices: IndexArray, bin_count: int) -> IndexArray:
    """Return the histogram of each row of `bin_indices`, ignoring values equal to `bin_count`."""
    row_count, row_stride = len(bin_indices), bin_count + 1
    flat_indices = bin_indices + row_stride * np.arange(row_count)[:, None]
    counts = np.bincount(flat_indices.ravel(), minlength=row_count * row_stride)
    return counts.reshape(-1, row_stride)[:, :bin_count]
