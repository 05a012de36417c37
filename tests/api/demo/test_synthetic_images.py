"""The demo's synthetic images."""

from itertools import combinations

import cv2
import numpy as np
import pytest
from PIL import ImageOps

from foodcurate.api.demo.synthetic_images import DISHES, IMAGE_SIZE, draw_dish

pytestmark = pytest.mark.slow

MIN_DUPLICATE_INLIERS = 30


def detect_keypoints(image):
    points, descriptors = cv2.ORB_create(500).detectAndCompute(np.asarray(image.convert("L")), None)
    return np.float32([point.pt for point in points]), descriptors


def count_inliers(first, second):
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(first[1], second[1])
    source = first[0][[match.queryIdx for match in matches]]
    target = second[0][[match.trainIdx for match in matches]]
    return int(cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=5)[1].sum())


@pytest.mark.parametrize("dish", DISHES)
def test_draw_dish_same_seed_gives_same_image(dish):
    image = draw_dish(dish, 7)
    assert (image.mode, image.size) == ("RGB", (IMAGE_SIZE, IMAGE_SIZE))
    assert draw_dish(dish, 8).tobytes() != image.tobytes()
    assert draw_dish(dish, 7).tobytes() == image.tobytes()


@pytest.mark.parametrize("dish", DISHES)
def test_draw_dish_different_seeds_are_not_duplicates_even_mirrored(dish):
    images = [draw_dish(dish, seed) for seed in range(8)]
    features = [detect_keypoints(image) for image in images]
    mirrored_features = [detect_keypoints(ImageOps.mirror(image)) for image in images]

    assert count_inliers(features[0], detect_keypoints(images[0].resize((300, 300)))) >= MIN_DUPLICATE_INLIERS
    for first, second in combinations(range(len(images)), 2):
        assert count_inliers(features[first], features[second]) < MIN_DUPLICATE_INLIERS
        assert count_inliers(features[first], mirrored_features[second]) < MIN_DUPLICATE_INLIERS


def test_draw_dish_unknown_dish_raises_with_choices():
    with pytest.raises(ValueError, match=r"'soup'.*pizza"):
        draw_dish("soup", 0)
