"""The comparison's preprocessing steps, augmentation and corruptions."""

from types import SimpleNamespace

import numpy as np
import pytest

from foodcurate.experiments.compare.corruptions import CORRUPTIONS, CorruptedEncoder
from foodcurate.experiments.compare.image_dataset import ImageTransform
from foodcurate.experiments.compare.preprocessing import (
    apply_median_filter,
    convert_to_hsv,
    equalise_luma_histogram,
    overlay_edges,
)
from tests.support import generate_textured_image


def test_preprocessing_steps_on_synthetic_images_return_expected_pixels():
    assert convert_to_hsv(np.array([[[0, 200, 0]]], np.uint8)).tolist() == [[[85, 255, 200]]]
    uniform_image = np.full((8, 8, 3), 100, np.uint8)
    noisy_image, step_image = uniform_image.copy(), uniform_image.copy()
    noisy_image[3, 3], noisy_image[6, 1], step_image[:, 4:] = 255, 0, 200
    assert np.array_equal(apply_median_filter(noisy_image), uniform_image)
    assert np.unique(equalise_luma_histogram(step_image)).tolist() == [0, 255]
    assert overlay_edges(step_image)[4, :, 0].tolist() == [100, 100, 100, 255, 200, 200, 200, 200]


@pytest.mark.parametrize(("image_size", "crop_size"), [(224, None), (256, 227)])
def test_image_transform_augments_only_with_rng_and_reproducibly(image_size, crop_size):
    pixels = np.asarray(generate_textured_image(0).resize((image_size, image_size)))
    transform, output_size = ImageTransform(image_size, crop_size, ()), crop_size or image_size
    augmented, same_seed, other_seed = (transform(pixels, np.random.default_rng(seed)) for seed in (0, 0, 1))
    assert augmented.shape == (3, output_size, output_size)
    assert np.array_equal(augmented, same_seed)
    assert not np.array_equal(augmented, other_seed)
    expected = pixels[14:241, 14:241] if crop_size else pixels
    assert np.array_equal(transform(pixels).transpose(1, 2, 0), expected)


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_corruption_at_increasing_levels_is_reproducible_and_stronger(name):
    corruption, image = CORRUPTIONS[name], generate_textured_image(0)
    identity_encoder = SimpleNamespace(
        output_dim=1, batch_size=1, encode_batch=None, preprocess_image=lambda image: np.array(image, float)
    )

    def corrupt_image(level):
        return CorruptedEncoder(identity_encoder, corruption, level).preprocess_image(image)

    clean_pixels, *corrupted_images = map(corrupt_image, (None, *corruption.levels))
    assert clean_pixels.shape == (256, 341, 3)
    assert np.array_equal(corrupted_images[0], corrupt_image(corruption.levels[0]))
    mean_differences = [np.abs(pixels - clean_pixels).mean() for pixels in corrupted_images]
    assert min(mean_differences) > 1
    # A rotation by any angle moves every pixel, so its differences need not increase.
    assert name == "rotation" or mean_differences == sorted(set(mean_differences))
    assert len(set(mean_differences)) == len(mean_differences)
