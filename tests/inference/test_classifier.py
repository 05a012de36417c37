"""The classifier on arrays: its answers, its file, class changes, and the choice between two of them."""

import numpy as np
import pytest

from foodcurate.inference.classifier import Classifier
from foodcurate.inference.model_classifier import transfer_threshold
from foodcurate.inference.model_selection import select_model_role
from foodcurate.inference.pool_scoring import order_by_priority
from tests.inference.classifiers import create_random_classifier, sample_unit_vectors

VECTORS, SHORTER_EDGES = sample_unit_vectors(200), np.full(200, 300)


def test_predict_probabilities_rejected_photos_get_no_class():
    classifier = create_random_classifier()
    probabilities = classifier.predict_probabilities(VECTORS, SHORTER_EDGES)
    predictions, is_unknown = probabilities.argmax(axis=1), classifier.detector.compute_log_odds(VECTORS) > 0
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert set(predictions) == {0, 1, 2, 3, 4}
    assert set(predictions[is_unknown]) == {3, 4}
    assert set(classifier.predict_probabilities(VECTORS, SHORTER_EDGES, is_blank=True).argmax(axis=1)) == {4}


def test_predict_probabilities_kept_junk_reasons_reject_nothing_as_junk():
    classifier = create_random_classifier(kept_junk_reasons=["not food", "logo or text"])
    assert not classifier.predict_probabilities(VECTORS, SHORTER_EDGES)[:, -1].any()


@pytest.mark.parametrize("changes", [{}, {"junk_prompts": None, "model_number": 3}])
def test_deserialise_serialised_classifier_predicts_the_same(changes):
    classifier = create_random_classifier(**changes)
    loaded = Classifier.deserialise(classifier.serialise())
    assert (loaded.name, loaded.labels, loaded.class_ids) == (classifier.name, classifier.labels, [1, 2, 3])
    np.testing.assert_array_equal(
        *(model.predict_probabilities(VECTORS, SHORTER_EDGES) for model in (loaded, classifier))
    )


def test_map_classes_merged_removed_and_new_classes_move_probability():
    classifier = create_random_classifier()
    mapped = classifier.map_classes({1: "ab", 2: "ab", 4: "new"}, {"new": 4, "ab": 1})
    a, b, c, other_food = np.exp(classifier.head.predict_log_probabilities(VECTORS)).T
    expected = np.column_stack([0 * a, a + b, c + other_food])
    assert np.exp(mapped.head.predict_log_probabilities(VECTORS)) == pytest.approx(expected, abs=1e-5)
    assert (mapped.labels[:2], mapped.known_labels.tolist()) == (["new", "ab"], [1, 2])


@pytest.mark.parametrize(
    ("encoder_kind", "trained_label_count", "correct_count", "expected"),
    [
        ("tower", 100, 5, (0.5, True)),
        ("tower", 50, 5, (0.5, False)),
        ("tower", 50, 6, (0.5, True)),
        ("tower", 100, 4, (0.5, False)),
        ("tower", 100, 3, (0.25, False)),
        ("network", 100, 6, (0, False)),
        ("network", 100, 7, (0.5, True)),
    ],
)
def test_select_model_role_against_five_correct_photos(
    encoder_kind, trained_label_count, correct_count, expected
):
    def build_scores(count, confidence):
        predictions = (np.arange(10) >= count).astype(int)
        return np.log(np.where(np.eye(4)[predictions], confidence, (1 - confidence) / 3))

    model = create_random_classifier(encoder_kind=encoder_kind, training_label_count=trained_label_count)
    scores = build_scores(correct_count, 0.9), build_scores(5, 0.8)
    assert select_model_role(model, create_random_classifier(), *scores, np.zeros(10, int)) == expected


def test_select_model_role_without_validation_labels_needs_every_class():
    suggester, tower = create_random_classifier(), create_random_classifier(encoder_kind="tower")
    no_labels = np.empty((0, 4)), np.empty((0, 4)), np.empty(0, int)
    assert select_model_role(tower, suggester, *no_labels) == (0.5, True)
    outdated_tower = tower.map_classes({1: "a", 2: "b"}, {"a": 1, "b": 2, "new": 4})
    assert select_model_role(outdated_tower, suggester, *no_labels) == (0.5, False)


def test_transfer_threshold_rescaled_scores_reject_the_same_photos():
    reference = np.random.default_rng(0).normal(-2, 1, 50)
    assert transfer_threshold(reference, 3 * reference + 5) == pytest.approx(5)
    assert transfer_threshold(reference[:3], 3 * reference[:3] + 5) == 0


def test_order_by_priority_puts_held_out_labels_then_page_heads_and_uncertain_photos_first():
    suggestions = np.array([0, 0, 0, 0, 0, 1, 1, 1, 1, 1])
    confidences = np.array([0.99, 0.9, 0.8, 0.3, 0.85, 0.7, 0.6, 0.2, 0.1, 0.65])
    tiers = np.array([1, 1, 1, 1, 0, 1, 1, 1, 2, 1])
    order = order_by_priority(suggestions, confidences, tiers).tolist()
    assert (order[0], set(order[1:5]), order[-1]) == (4, {0, 5, 7, 3}, 8)
