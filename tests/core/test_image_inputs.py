"""PIL images and arrays as inputs."""

import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from foodcurate import FoodcurateError
from foodcurate.core.image_inputs import load_image


def test_load_image_pil_image_with_orientation_matches_its_file():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", exif=exif)
    image = load_image(Image.open(file))
    assert image.size == (20, 30)
    assert image == load_image(file.getvalue())


@pytest.mark.parametrize(("shape", "level"), [((4, 5), 0), ((4, 5, 1), 0), ((4, 5, 3), 0), ((4, 5, 4), 255)])
def test_load_image_array_gives_rgb_on_white(shape, level):
    np.testing.assert_array_equal(load_image(np.zeros(shape, np.uint8)), np.full((4, 5, 3), level))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.zeros((4, 5, 3)), "uint8, got float64"),
        (np.zeros((3, 40, 50), np.uint8), "channels last"),
        (np.zeros((2, 4, 5, 3), np.uint8), "one by one"),
        (None, "got NoneType"),
    ],
)
def test_load_image_wrong_type_or_shape_names_the_cause(source, message):
    with pytest.raises(FoodcurateError, match=message):
        load_image(source)
