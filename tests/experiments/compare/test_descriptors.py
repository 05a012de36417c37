"""Handcrafted descriptors, checked against values computed by hand."""

import numpy as np
import pytest
from PIL import Image

from foodcurate.experiments.compare.descriptors import (
    LBP_BINS,
    NRLBP_BINS,
    compute_colour_histogram,
    compute_lbp_histograms,
    compute_shape_contexts,
)
from foodcurate.experiments.compare.visual_words import HistogramEncoder, fit_codebook
from tests.support import generate_textured_image


def compute_centre_bin(pixel_rows, bin_table):
    """Return the bin of the centre of a 3 x 3 image, the only pixel that has all eight neighbours."""
    (histogram,) = compute_lbp_histograms(np.array(pixel_rows, np.uint8), np.array([[1, 1]]), bin_table)
    assert histogram.max() == 1
    return histogram.argmax()


def test_bin_tables_have_59_bins_or_30_with_complements_merged():
    def is_uniform(code):
        bits = f"{code:08b}"
        return sum(bit != next_bit for bit, next_bit in zip(bits, bits[1:] + bits[0], strict=True)) <= 2

    assert (LBP_BINS.max(), NRLBP_BINS.max()) == (58, 29)
    assert [LBP_BINS[code] < 58 for code in range(256)] == [is_uniform(code) for code in range(256)]
    assert np.array_equal(NRLBP_BINS, NRLBP_BINS[::-1])
    assert np.bincount(NRLBP_BINS).tolist() == [2] * 29 + [256 - 58]


def test_lbp_histogram_of_known_patterns_uses_expected_bins():
    # Bits run anticlockwise from the east. The north-east, north and north-west are brighter: 0b00001110.
    bright_above = np.array([[200, 200, 200], [0, 100, 0], [0, 0, 0]])
    # The uniform codes start 0, 1, 2, 3, 4, 6, 7, 8, 12, 14.
    assert compute_centre_bin(bright_above, LBP_BINS) == compute_centre_bin(bright_above, NRLBP_BINS) == 9
    assert compute_centre_bin(200 - bright_above, NRLBP_BINS) == 9
    assert compute_centre_bin(200 - bright_above, LBP_BINS) == 57 - 9
    bright_sides = [[0, 0, 0], [200, 100, 200], [0, 0, 0]]  # 0b00010001 has four transitions.
    assert compute_centre_bin(bright_sides, LBP_BINS) == 58
    assert compute_centre_bin(bright_sides, NRLBP_BINS) == 29


def test_lbp_histogram_with_two_keypoints_counts_only_each_patch():
    greyscale = np.zeros((9, 20), np.uint8)
    greyscale[4, 15] = 200  # Its code is 0, and every other pixel's is 255.
    flat_histogram, peak_histogram = compute_lbp_histograms(
        greyscale, np.array([[4, 4], [15, 4]]), LBP_BINS, patch_radius=1
    )
    assert flat_histogram[[0, 57]] == pytest.approx([0, 1])
    assert peak_histogram[[0, 57]] == pytest.approx([1 / 9, 8 / 9])


def test_shape_context_of_right_triangle_uses_expected_bins():
    # A 3-4-5 triangle has a mean distance of 4. The rings end at 1/8, 1/4, 1/2, 1 and 2 times that.
    points = np.array([[0, 0], [30, 0], [0, 40]])
    histograms = compute_shape_contexts(points).reshape(3, 5, 12)
    assert [np.argwhere(histogram).tolist() for histogram in histograms] == [
        [[3, 0], [3, 3]],  # 0.75 away at 0 degrees, and 1 at 90.
        [[3, 6], [4, 4]],  # 0.75 at 180, and 1.25 at 127.
        [[3, 9], [4, 10]],  # 1 at 270, and 1.25 at 307.
    ]
    assert set(histograms.ravel()) == {0, 0.5}
    assert np.array_equal(compute_shape_contexts(3 * points + 7), compute_shape_contexts(points))


def test_shape_context_with_point_beyond_last_ring_ignores_it():
    points = np.array([[0, 0], [1, 0], [0, 1], [1, 1], [100, 0]])  # The mean distance is 40.5.
    assert compute_shape_contexts(points).sum(axis=1) == pytest.approx([1, 1, 1, 1, 0])


def test_colour_histogram_of_known_pixels_uses_expected_bins():
    pixels = np.array([[[0, 0, 63], [0, 0, 64], [255, 128, 0], [192, 191, 1]]], np.uint8)
    histogram = compute_colour_histogram(pixels)
    nonzero_bins = {index: fraction for index, fraction in enumerate(histogram) if fraction}
    assert nonzero_bins == {0: 0.25, 1: 0.25, 56: 0.5}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("descriptor_name", "expected_dims"),
    [("sift", [128]), ("lbp", [59]), ("joined descriptors", [90]), ("joined histograms", [30, 60])],
)
def test_histogram_encoder_with_or_without_keypoints_returns_histogram_per_codebook(
    descriptor_name, expected_dims
):
    descriptor_arrays = HistogramEncoder(descriptor_name, ()).extract_descriptors(generate_textured_image(0))
    assert [descriptors.shape[1] for descriptors in descriptor_arrays] == expected_dims
    codebooks = [fit_codebook(descriptors[:20]) for descriptors in descriptor_arrays]
    encoder, blank_image = HistogramEncoder(descriptor_name, (), codebooks), Image.new("RGB", (1, 40))
    features = encoder.preprocess_image(generate_textured_image(1))
    assert np.square(features).sum() == pytest.approx(len(expected_dims))
    assert encoder.preprocess_image(blank_image).tolist() == [0] * 20 * len(expected_dims)
    assert all(
        len(fit_codebook(descriptors)) == 1 for descriptors in encoder.extract_descriptors(blank_image)
    )
