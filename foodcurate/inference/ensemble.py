"""Combines the suggester's log probabilities with a trained model's, and with weak supervision."""

from collections.abc import Callable, Sequence

import numpy as np

from foodcurate.core.arrays import (
    MASKED_LOGIT,
    FloatArray,
    IndexArray,
    redistribute_probability_mass,
    softmax,
)

ENSEMBLE_WEIGHT_GRID = (0.0, 0.25, 0.5, 0.75, 1.0)
MIN_CORRECT_COUNT_GAIN = 2  # A difference of one photo is noise.
CAPTION_LOGIT_BONUS = 2.0
GROUP_LOGIT_BONUS = 6.0
REJECTION_LOGIT_BONUS = 3.0  # Added to other food for each class that an annotator rejects.


def ensemble_log_probabilities(
    suggester_scores: FloatArray, model_scores: FloatArray, label_indices: IndexArray, weight: float
) -> FloatArray:
    """Return the weighted geometric mean of two models' predictions, as log probabilities.

    `model_scores` has the ensemble `weight`, and counts only for `label_indices`, the labels that the model
    knows. The total probability of those labels stays as in `suggester_scores`.
    """
    logits = (1 - weight) * suggester_scores[:, label_indices] + weight * model_scores[:, label_indices]
    return redistribute_probability_mass(suggester_scores, label_indices, logits)


def select_ensemble_weight(
    true_labels: IndexArray, predict_scores: Callable[[float], FloatArray], default_weight: float
) -> float:
    """Return the weight nearest `default_weight` at which `predict_scores` is most accurate on `true_labels`.

    It is `default_weight` unless it gets at least `MIN_CORRECT_COUNT_GAIN` more photos correct.
    """
    weights = sorted(ENSEMBLE_WEIGHT_GRID, key=lambda weight: abs(weight - default_weight))
    correct_counts = [int(np.sum(predict_scores(weight).argmax(axis=1) == true_labels)) for weight in weights]
    if max(correct_counts) < correct_counts[0] + MIN_CORRECT_COUNT_GAIN:
        return default_weight
    return weights[np.argmax(correct_counts)]


def apply_weak_supervision(
    log_probabilities: FloatArray,
    caption_mentions: Sequence[tuple[int, int]],
    rejections: Sequence[tuple[int, int]],
    group_members: Sequence[tuple[int, int]] = (),
) -> FloatArray:
    """Return probabilities after adjusting `log_probabilities` at the given (row, label index) pairs.

    `caption_mentions` are classes that a photo's caption names, and `rejections` those that annotators
    rejected. `group_members` pairs a photo that is labelled as a class group with each class of that group.
    """
    logits = log_probabilities.copy()
    for pairs, adjustment in (
        (caption_mentions, CAPTION_LOGIT_BONUS),
        (group_members, GROUP_LOGIT_BONUS),
        (rejections, MASKED_LOGIT),
    ):
        if pairs:
            logits[tuple(np.transpose(pairs))] += adjustment
    np.add.at(logits[:, -1], np.array([row for row, _ in rejections], np.intp), REJECTION_LOGIT_BONUS)
    return softmax(logits)
