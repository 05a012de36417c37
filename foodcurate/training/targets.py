"""Chooses the photos that a job trains on, and their labels, on arrays only."""

from collections.abc import Callable

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray

MIN_PSEUDO_LABEL_CONFIDENCE = 0.8
# Other food shows the tower what to keep away from the classes, but must not take their share of the time.
MAX_OTHER_FOOD_FRACTION = 0.25
CANDIDATE_BATCH_SIZE = 256


def select_pseudo_labels(
    candidate_indices: IndexArray,
    score_photos: Callable[[IndexArray], tuple[FloatArray, FloatArray]],
    output_labels: IndexArray,
    max_count: int,
) -> tuple[IndexArray, IndexArray]:
    """Return the first `max_count` of `candidate_indices` that confidently have one of `output_labels`.

    `score_photos` gives photos' log probabilities, with other food last, and their log odds of being an
    unknown dish. Such a dish gets no class. The second array holds the labels.
    """
    index_batches, label_batches = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    remaining_count, remaining_other_count = max_count, int(MAX_OTHER_FOOD_FRACTION * max_count)
    for start in range(0, len(candidate_indices), CANDIDATE_BATCH_SIZE):
        if not remaining_count:
            break
        batch = candidate_indices[start : start + CANDIDATE_BATCH_SIZE]
        log_probabilities, unknown_log_odds = score_photos(batch)
        labels = log_probabilities.argmax(axis=1)
        is_usable = np.isin(labels, output_labels) & (
            log_probabilities.max(axis=1) > np.log(MIN_PSEUDO_LABEL_CONFIDENCE)
        )
        is_other_food = labels == log_probabilities.shape[1] - 1
        is_usable &= np.where(
            is_other_food,
            np.cumsum(is_usable & is_other_food) <= remaining_other_count,
            unknown_log_odds <= 0,
        )
        rows = np.flatnonzero(is_usable)[:remaining_count]
        index_batches.append(batch[rows])
        label_batches.append(labels[rows])
        remaining_count -= len(rows)
        remaining_other_count -= int(is_other_food[rows].sum())
    return np.concatenate(index_batches), np.concatenate(label_batches)


def select_balanced_rows(labels: IndexArray, max_count: int) -> IndexArray:
    """Return at most `max_count` rows of `labels`, in order, without the last of the largest classes."""
    ranks = np.empty(len(labels), np.intp)
    for label in np.unique(labels):
        ranks[labels == label] = np.arange(np.sum(labels == label))
    return np.sort(np.argsort(ranks, kind="stable")[:max_count])


def encode_one_hot(labels: IndexArray, output_labels: IndexArray) -> FloatArray:
    """Return a row for each of `labels`, with a 1 in the column that it has in `output_labels`."""
    return np.asarray(labels[:, None] == output_labels, np.float32)
