"""Tests of telling unlisted dishes from flipped labels."""

import numpy as np
import pytest

from foodcurate.core.arrays import l2_normalise
from foodcurate.core.classes import ClassList
from foodcurate.inference.embedding_dataset import EmbeddingDataset
from foodcurate.inference.label_issues import is_likely_wrong
from foodcurate.inference.label_quality import predict_out_of_fold

CLASS_COUNT = 5


def generate_embeddings(true_labels):
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((true_labels.max() + 1, 64))
    return l2_normalise(centres[true_labels] + 0.6 * rng.standard_normal((len(true_labels), 64)))


def predict_labels(embeddings, given_labels, group_ids):
    rows, classes = np.arange(len(given_labels)), ClassList(dict.fromkeys("abcde", ()))
    dataset = EmbeddingDataset(classes, None, embeddings, rows, given_labels, rows[:0])
    return np.exp(predict_out_of_fold(dataset, rows, given_labels, group_ids))


def test_predict_out_of_fold_unlisted_dish_is_other_food_and_flip_is_its_class():
    true_labels = np.concatenate([np.arange(200) % CLASS_COUNT, CLASS_COUNT + np.arange(10)])
    given_labels = true_labels % CLASS_COUNT
    given_labels[:5] = np.roll(given_labels[:5], 1)
    probabilities = predict_labels(generate_embeddings(true_labels), given_labels, np.arange(210))
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-3)
    suggestions, is_reported = probabilities.argmax(axis=1), is_likely_wrong(probabilities, given_labels)
    assert set(suggestions[200:]) == {CLASS_COUNT}
    assert np.sum(suggestions[:5] == true_labels[:5]) >= 4
    assert is_reported[given_labels != true_labels].all()
    assert is_reported[given_labels == true_labels].mean() <= 0.02


def test_predict_out_of_fold_class_in_one_group_is_not_other_food():
    true_labels = np.arange(100) % CLASS_COUNT
    group_ids = np.where(true_labels == 0, 0, np.arange(100))
    probabilities = predict_labels(generate_embeddings(true_labels), true_labels, group_ids)
    assert not np.any(probabilities[true_labels == 0, -1] > 0.5)
