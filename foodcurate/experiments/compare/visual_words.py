"""Encodes a photo as bag-of-visual-words histograms, or as a colour histogram."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from sklearn.cluster import MiniBatchKMeans

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.experiments.compare.descriptors import (
    BINS_PER_CHANNEL,
    LBP_BINS,
    NRLBP_BINS,
    compute_colour_histogram,
    compute_lbp_histograms,
    compute_shape_contexts,
    compute_sift_descriptors,
    detect_keypoints,
    get_unique_coordinates,
    normalise_counts,
)
from foodcurate.experiments.compare.preprocessing import PixelArray, apply_preprocessing
from foodcurate.models.encoder import resize_to_square

IMAGE_SIZE = 256
CODEBOOK_SIZE = 256


def _compute_nrlbp_and_shape(greyscale: PixelArray, _: object, coordinates: IndexArray) -> list[FloatArray]:
    return [compute_lbp_histograms(greyscale, coordinates, NRLBP_BINS), compute_shape_contexts(coordinates)]


# Each takes a greyscale image, its keypoints and their coordinates, and returns one array per codebook.
LOCAL_DESCRIPTORS: dict[str, Callable[[PixelArray, list[cv2.KeyPoint], IndexArray], list[FloatArray]]] = {
    "sift": lambda greyscale, keypoints, _: [compute_sift_descriptors(greyscale, keypoints)],
    "lbp": lambda greyscale, _, coordinates: [compute_lbp_histograms(greyscale, coordinates, LBP_BINS)],
    "nrlbp": lambda greyscale, _, coordinates: [compute_lbp_histograms(greyscale, coordinates, NRLBP_BINS)],
    "joined descriptors": lambda *arguments: [np.hstack(_compute_nrlbp_and_shape(*arguments))],
    "joined histograms": _compute_nrlbp_and_shape,
}


class HistogramEncoder:
    """Square-roots descriptors and histograms, so that distances and dot products are Hellinger's."""

    image_size, batch_size = IMAGE_SIZE, 1

    def __init__(
        self, descriptor_name: str, preprocessing_steps: Sequence[str], codebooks: Sequence[FloatArray] = ()
    ) -> None:
        self._compute_descriptors = LOCAL_DESCRIPTORS.get(descriptor_name)
        self._preprocessing_steps, self._codebooks = preprocessing_steps, codebooks
        self.output_dim = sum(map(len, codebooks)) if self._compute_descriptors else BINS_PER_CHANNEL**3

    def extract_descriptors(self, image: Image.Image) -> list[FloatArray]:
        """Return the local descriptors of `image`, as one array per codebook."""
        assert self._compute_descriptors
        greyscale = cv2.cvtColor(self._prepare_pixels(image), cv2.COLOR_RGB2GRAY)
        keypoints = detect_keypoints(greyscale)
        arrays = self._compute_descriptors(greyscale, keypoints, get_unique_coordinates(keypoints))
        return [np.sqrt(descriptors) for descriptors in arrays]

    def preprocess_image(self, image: Image.Image) -> FloatArray:
        """Return the feature vector of `image`."""
        if not self._compute_descriptors:
            return np.sqrt(compute_colour_histogram(self._prepare_pixels(image)))
        histograms = map(
            compute_word_histogram, self.extract_descriptors(image), self._codebooks, strict=True
        )
        return np.concatenate([np.sqrt(histogram) for histogram in histograms])

    def encode_batch(self, batch: NDArray[Any]) -> FloatArray:
        """Return `batch` unchanged, since `preprocess_image` computes the features."""
        return batch

    def _prepare_pixels(self, image: Image.Image) -> PixelArray:
        return apply_preprocessing(resize_to_square(image, IMAGE_SIZE), self._preprocessing_steps)


def fit_codebook(descriptors: FloatArray) -> FloatArray:
    """Return up to `CODEBOOK_SIZE` k-means centroids of `descriptors`."""
    if len(descriptors) <= CODEBOOK_SIZE:  # Photos with little texture have few keypoints, or none.
        return descriptors if len(descriptors) else np.zeros((1, descriptors.shape[1]), np.float32)
    kmeans = MiniBatchKMeans(CODEBOOK_SIZE, batch_size=2048, random_state=0)
    return np.asarray(kmeans.fit(descriptors).cluster_centers_)


def compute_word_histogram(descriptors: FloatArray, codebook: FloatArray) -> FloatArray:
    """Return the fraction of `descriptors` that is nearest to each centroid of `codebook`."""
    word_indices = (np.square(codebook).sum(axis=1) - 2 * descriptors @ codebook.T).argmin(axis=1)
    return normalise_counts(np.bincount(word_indices, minlength=len(codebook)))
