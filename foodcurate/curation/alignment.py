"""Affine image registration from RootSIFT keypoint matches and RANSAC."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from foodcurate.curation.boxes import Box
from foodcurate.curation.layout_descriptor import Array, compute_layout_descriptor, find_centre_square

WORKING_IMAGE_SIZE = 256
KEYPOINT_IMAGE_SIZE = 160  # OpenCV doubles this before it detects keypoints.
MAX_ASPECT_RATIO = 4
MAX_KEYPOINTS = 500
LOWE_RATIO = 0.85
MIN_INLIERS = 7
MAX_SCALE_FACTOR = 6
MAX_ANISOTROPY = 2.5
MIN_LAYOUT_SIMILARITY = 0.85
# Mirroring an image reverses the rows and the orientation bins of each SIFT descriptor.
_MIRROR_PERMUTATION = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


@dataclass(frozen=True)
class ImageFeatures:
    """The pixels and local features of one image that pairwise comparison needs."""

    greyscale: Array
    downscale_factor: float  # Pixels of the original per pixel of `greyscale`, along one axis.
    keypoints: Array  # (x, y) in pixels of `greyscale`.
    descriptors: Array
    layout_descriptor: Array


@dataclass(frozen=True)
class Alignment:
    """A candidate registration of a second image onto a first."""

    matrix: Array  # Affine, from the second image to the first.
    inliers: Array  # The first image's inlier keypoints, as fractions of its width and height.

    def normalise_inliers(self, box: Box) -> Array:
        """Return `inliers` as fractions of the width and height of `box`."""
        return np.asarray((self.inliers - box[:2]) / np.subtract(box[2:], box[:2]))


def extract_features(image: Image.Image, original_width: int) -> ImageFeatures:
    """Return the features of `image`, which may be a thumbnail of a photo `original_width` pixels wide."""
    pixels = np.asarray(image.convert("L"))
    greyscale = _resize_shorter_edge(pixels, WORKING_IMAGE_SIZE)
    keypoint_image = _resize_shorter_edge(pixels, KEYPOINT_IMAGE_SIZE)
    sift = cv2.SIFT.create(MAX_KEYPOINTS, contrastThreshold=0.02, enable_precise_upscale=True)
    keypoints, descriptors = sift.detectAndCompute(keypoint_image, None)
    histograms = np.asarray(np.zeros((0, 128)) if descriptors is None else descriptors, np.float32)
    root_sift = np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1))
    scale = np.divide(greyscale.shape, keypoint_image.shape)[::-1]
    coordinates = (np.array([keypoint.pt for keypoint in keypoints]).reshape(-1, 2) + 0.5) * scale - 0.5
    return ImageFeatures(
        greyscale=greyscale,
        downscale_factor=original_width / greyscale.shape[1],
        keypoints=coordinates.astype(np.float32),
        descriptors=root_sift,
        layout_descriptor=compute_layout_descriptor(greyscale),
    )


def propose_alignments(first: ImageFeatures, second: ImageFeatures) -> Iterator[Alignment]:
    """Yield candidate registrations of `second` onto `first`, which still need photometric verification."""
    if min(len(first.keypoints), len(second.keypoints)) >= MIN_INLIERS:
        for descriptors in (second.descriptors, second.descriptors[:, _MIRROR_PERMUTATION]):
            yield from _fit_affine_transforms(first, second, first.descriptors @ descriptors.T)
    # Very small or smooth images have too few keypoints, but may match as a whole.
    if first.layout_descriptor @ second.layout_descriptor > MIN_LAYOUT_SIMILARITY:
        images = first.greyscale, second.greyscale
        full_frames = [(0, 0, *image.shape[::-1]) for image in images]
        centre_squares = [(left, top, size, size) for left, top, size in map(find_centre_square, images)]
        for target, source in (full_frames, centre_squares):
            scale = np.divide(target[2:], source[2:])
            translation = np.subtract(target[:2], 0.5) - scale * np.subtract(source[:2], 0.5)
            yield Alignment(np.column_stack([np.diag(scale), translation]), np.empty((0, 2)))


def _resize_shorter_edge(greyscale: Array, edge_length: int) -> Array:
    factor = min(edge_length / min(greyscale.shape), MAX_ASPECT_RATIO * edge_length / max(greyscale.shape))
    size = (max(1, round(greyscale.shape[1] * factor)), max(1, round(greyscale.shape[0] * factor)))
    return cv2.resize(greyscale, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC)


def _fit_affine_transforms(
    first: ImageFeatures, second: ImageFeatures, similarities: Array
) -> Iterator[Alignment]:
    """Yield the RANSAC fit, then the fit to its outliers: a table or watermark may dominate the matches."""
    rows = np.arange(len(similarities))
    nearest = similarities.argmax(axis=1)
    best_similarities = similarities[rows, nearest]
    is_mutual = best_similarities >= similarities.max(axis=0)[nearest]
    similarities[rows, nearest] = -1
    is_match = is_mutual & (1 - best_similarities < LOWE_RATIO**2 * (1 - similarities.max(axis=1)))
    target_points, source_points = first.keypoints[is_match], second.keypoints[nearest[is_match]]
    for _ in range(2):
        if len(target_points) < MIN_INLIERS:
            return
        matrix, mask = cv2.estimateAffine2D(
            source_points, target_points, ransacReprojThreshold=3, maxIters=300, confidence=0.995
        )
        if matrix is None or (is_inlier := mask.ravel() > 0).sum() < MIN_INLIERS:
            return
        max_scale, min_scale = np.linalg.svd(matrix[:, :2], compute_uv=False)
        if min_scale > 1 / MAX_SCALE_FACTOR and max_scale < min(MAX_SCALE_FACTOR, MAX_ANISOTROPY * min_scale):
            yield Alignment(matrix, target_points[is_inlier] / first.greyscale.shape[::-1])
        target_points, source_points = target_points[~is_inlier], source_points[~is_inlier]
