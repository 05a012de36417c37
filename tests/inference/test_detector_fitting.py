"""The out-of-distribution detector on synthetic embeddings."""

import numpy as np
import pytest

from foodcurate.core.arrays import l2_normalise
from foodcurate.core.classes import ClassList
from foodcurate.inference.out_of_distribution import reject_unknown_dishes
from foodcurate.inference.prior import LOGIT_SCALE
from foodcurate.inference.suggester import Suggester
from foodcurate.models.text_prototypes import TextPrototypes, find_subtypes

DIMENSION = 96
CENTROIDS = np.eye(8, DIMENSION, dtype=np.float32)
UNKNOWN_CLUSTER = 5


def sample_photos(cluster_ids, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.08, (len(cluster_ids), DIMENSION))
    return l2_normalise(CENTROIDS[cluster_ids] + noise)


def fit_detector(embeddings, targets, *, has_text=True, class_count=4):
    """Return the detector for `embeddings`, whose first rows have `targets`."""
    prototypes = TextPrototypes(
        0.1 * CENTROIDS[:class_count], 0.04 * CENTROIDS.sum(axis=0), 0.1 * CENTROIDS[7:]
    )
    labelled, unlabelled = np.split(np.arange(len(embeddings)), [len(targets)])
    return Suggester(
        class_count + 1, prototypes if has_text else None, embeddings, labelled, targets, unlabelled
    ).detector


def measure_acceptance(detector, clusters):
    return np.mean(detector.compute_log_odds(sample_photos(np.repeat(clusters, 200), seed=1)) <= 0)


@pytest.mark.parametrize(
    ("class_count", "labelled_count", "has_text"),
    [(4, 200, True), (4, 200, False), (4, 8, True), (4, 8, False), (4, 0, True), (1, 200, True)],
)
def test_detector_enough_photos_accepts_classes_and_rejects_unnamed_dish(
    class_count, labelled_count, has_text
):
    cluster_ids = np.arange(200) % class_count
    detector = fit_detector(
        sample_photos(cluster_ids), cluster_ids[:labelled_count], has_text=has_text, class_count=class_count
    )
    assert measure_acceptance(detector, np.arange(class_count)) >= 0.95
    assert measure_acceptance(detector, [UNKNOWN_CLUSTER]) <= 0.02


def test_detector_class_without_photos_is_accepted_by_name():
    cluster_ids = np.arange(150) % 3
    detector = fit_detector(sample_photos(cluster_ids), cluster_ids)
    assert measure_acceptance(detector, [3]) >= 0.95
    assert measure_acceptance(detector, [UNKNOWN_CLUSTER]) <= 0.05


def test_detector_repeated_shots_do_not_tighten_threshold():
    cluster_ids = np.repeat(np.arange(60) % 4, 4)
    shots = np.repeat(sample_photos(cluster_ids[::4]), 4, axis=0)
    shots = l2_normalise(shots + np.random.default_rng(2).normal(0, 0.01, shots.shape))
    assert measure_acceptance(fit_detector(shots, cluster_ids), np.arange(4)) >= 0.93


def test_detector_only_most_typical_photos_labelled_accepts_the_rest():
    cluster_ids = np.arange(600) % 4
    embeddings = sample_photos(cluster_ids)
    order = np.argsort(-np.vecdot(embeddings, CENTROIDS[cluster_ids]))
    detector = fit_detector(embeddings[order], cluster_ids[order][:120])
    assert measure_acceptance(detector, np.arange(4)) >= 0.95


def test_detector_unknown_dishes_among_labels_still_rejects_them():
    cluster_ids, targets = np.arange(200) % 4, np.arange(200) % 4
    cluster_ids[:12] = UNKNOWN_CLUSTER
    assert measure_acceptance(fit_detector(sample_photos(cluster_ids), targets), [UNKNOWN_CLUSTER]) <= 0.1


@pytest.mark.parametrize("photo_count", [0, 1, 6])
def test_detector_few_photos_and_no_text_accepts_everything(photo_count):
    cluster_ids = np.arange(photo_count) % 4
    detector = fit_detector(sample_photos(cluster_ids), cluster_ids, has_text=False)
    assert measure_acceptance(detector, [0, UNKNOWN_CLUSTER]) == 1


@pytest.mark.parametrize(
    ("example_margins", "expected_threshold"),
    [
        ([], 3),
        ([-4, -3], 3),  # Two typical examples must not lower the threshold.
        ([9, 10, 11], 15),  # The class name is a poor description of its photos.
        ([0] * 8 + [20] * 2, 20),  # The class includes a second dish.
    ],
)
def test_detector_few_photos_rejects_from_distractor_margin(example_margins, expected_threshold):
    class_vector, distractor, generic_food = np.eye(3, dtype=np.float32)
    prototypes = TextPrototypes(class_vector[None], generic_food, distractor[None])
    embeddings, rows = np.outer(example_margins, distractor) / LOGIT_SCALE, np.arange(len(example_margins))
    detector = Suggester(2, prototypes, embeddings, rows, np.zeros_like(rows), rows[:0]).detector
    queries = np.outer([expected_threshold - 0.1, expected_threshold + 0.1], distractor) / LOGIT_SCALE
    assert (detector.compute_log_odds(queries) > 0).tolist() == [False, True]


def test_reject_unknown_dishes_positive_log_odds_raise_other_food_only():
    probabilities = np.array([[0.6, 0.3, 0.1]] * 2, np.float32)
    result = np.exp(reject_unknown_dishes(np.log(probabilities), np.log(np.float32([0.5, 9]))))
    assert result == pytest.approx(np.array([[0.6, 0.3, 0.1], [0.2 / 3, 0.1 / 3, 0.9]]), abs=1e-5)


def test_find_subtypes_dish_name_ending_in_class_is_subtype():
    classes = ClassList({"curry": [], "apple": [], "donut": ["doughnuts"]})
    dish_names = ["egg curry", "apple pie", "jam doughnut", "curry puff", "fish curry"]
    assert find_subtypes(classes, dish_names) == [0, 2, 4]
