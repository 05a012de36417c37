"""Out-of-fold label probabilities, in which a photo of a dish outside the class list is other food."""

import numpy as np
from scipy.special import expit, logit

from foodcurate.core.arrays import MASKED_LOGIT, FloatArray, IndexArray, log_softmax, log_sum_exp
from foodcurate.inference.embedding_dataset import EmbeddingDataset
from foodcurate.inference.folds import assign_folds
from foodcurate.inference.logistic_regression import fit_logistic_regression

FOLD_COUNT = 5
LOGISTIC_INVERSE_PENALTY = 10
MAX_LOGISTIC_EXAMPLES = 10_000
SUGGESTER_WEIGHT = 0.15
MIN_SUGGESTER_LOG_PROBABILITY = -12
MIN_CLASS_EXAMPLES = 3  # With fewer in the other folds, a class's own photos are outliers too.
MIN_REFERENCE_COUNT = 20
# The log likelihood ratio of an unlisted dish is linear in the outlier score. It is 0 at this quantile of the
# scores of correctly labelled photos, and this value at their median.
NEUTRAL_QUANTILE, MEDIAN_LOG_RATIO = 0.9, -3.0
MIN_NEUTRAL_SCORE = -4.5  # The detector's log odds. In tight classes, the quantile is still a typical photo.
EM_ITERATIONS = 20
AGREEING_LOG_ODDS_BONUS = 1.5  # A dish's photos often share a wrong label, so more than chance agree with it.
LOG_ODDS_SCALE = 0.4  # A hard photo is an outlier too. Unscaled, it would outrank flipped labels.


def predict_out_of_fold(
    dataset: EmbeddingDataset, photo_indices: IndexArray, given_labels: IndexArray, group_ids: IndexArray
) -> FloatArray:
    """Return log probabilities for `photo_indices`, from models that saw no label of their `group_ids`.

    Logistic regression is combined with the suggester. The suggester alone is overconfident in its errors,
    but it covers classes with few labels. Its detector scores each photo for `estimate_unlisted_log_odds`.
    """
    label_count, labelled_count = len(dataset.labels), len(dataset.targets)
    all_indices = np.concatenate([dataset.labelled_indices, photo_indices])
    folds = assign_folds(np.concatenate([dataset.targets, given_labels]), group_ids[all_indices], FOLD_COUNT)
    log_probabilities = np.empty((len(photo_indices), label_count), np.float32)
    outlier_scores = np.empty(len(photo_indices), np.float32)
    is_testable = given_labels < label_count - 1
    for fold in np.unique(folds[labelled_count:]):
        train_mask, fold_mask = folds[:labelled_count] != fold, folds[labelled_count:] == fold
        embeddings = np.asarray(dataset.embeddings[photo_indices[fold_mask]], np.float32)
        suggester = dataset.fit_suggester(train_mask)
        suggester_scores = np.maximum(
            suggester.predict_log_probabilities(embeddings), MIN_SUGGESTER_LOG_PROBABILITY
        )
        log_probabilities[fold_mask] = log_softmax(
            _predict_with_probe(dataset, np.flatnonzero(train_mask), embeddings)
            + SUGGESTER_WEIGHT * suggester_scores
        )
        outlier_scores[fold_mask] = suggester.detector.compute_log_odds(embeddings)
        example_counts = np.bincount(dataset.targets[train_mask], minlength=label_count)
        is_testable[fold_mask] &= example_counts[given_labels[fold_mask]] >= MIN_CLASS_EXAMPLES
    log_odds = np.full(len(photo_indices), MASKED_LOGIT, np.float32)
    log_odds[is_testable] = estimate_unlisted_log_odds(
        log_probabilities[is_testable], outlier_scores[is_testable], given_labels[is_testable]
    )
    return _assign_other_food(log_probabilities, LOG_ODDS_SCALE * log_odds, given_labels)


def estimate_unlisted_log_odds(
    log_probabilities: FloatArray, outlier_scores: FloatArray, given_labels: IndexArray
) -> FloatArray:
    """Return the log odds that each photo shows none of the classes, given its label and its outlier score.

    A photo that contradicts its label is mislabelled or unlisted, in a proportion that is fitted by EM. That
    sets the prior for it and for the other photos, so a dataset with no unlisted dish gets few false alarms.
    """
    is_agreeing = log_probabilities.argmax(axis=1) == given_labels
    agreeing_count, class_count = int(is_agreeing.sum()), log_probabilities.shape[1] - 1
    median_score = neutral_score = 0.0
    if agreeing_count >= MIN_REFERENCE_COUNT:
        median_score, neutral_score = np.quantile(outlier_scores[is_agreeing], [0.5, NEUTRAL_QUANTILE])
    if median_score == neutral_score:
        return np.full(len(given_labels), MASKED_LOGIT, np.float32)
    neutral_score = max(neutral_score, MIN_NEUTRAL_SCORE)
    log_ratios = MEDIAN_LOG_RATIO * (neutral_score - outlier_scores) / (neutral_score - median_score)
    contradicting_ratios, prior_log_odds = log_ratios[~is_agreeing], 0.0
    for _ in range(EM_ITERATIONS):
        unlisted_count = expit(contradicting_ratios + prior_log_odds).sum() + 1
        prior_log_odds = logit(unlisted_count / (len(contradicting_ratios) + 2))
    # One unlisted dish in `class_count` resembles the class of its label by chance.
    agreeing_log_odds = (
        np.log(unlisted_count / max(class_count - 1, 1) / agreeing_count) + AGREEING_LOG_ODDS_BONUS
    )
    return np.asarray(log_ratios + np.where(is_agreeing, agreeing_log_odds, prior_log_odds), np.float32)


def _assign_other_food(
    log_probabilities: FloatArray, log_odds: FloatArray, given_labels: IndexArray
) -> FloatArray:
    """Return `log_probabilities` in which other food is the best label wherever `log_odds` are positive.

    The given label's probability is only capped at what remains, so that flipped labels keep their rank.
    """
    rows = np.flatnonzero(log_odds > 0)
    label_cells = np.arange(len(rows)), given_labels[rows]
    scores, remainders = log_probabilities[rows], -np.logaddexp(0, log_odds[rows])
    label_scores = np.minimum(scores[label_cells], remainders)
    scores[label_cells], scores[:, -1] = MASKED_LOGIT, MASKED_LOGIT
    rival_totals = np.log(np.maximum(np.exp(remainders) - np.exp(label_scores), 1e-30))
    scores += (rival_totals - log_sum_exp(scores))[:, None]
    scores[label_cells], scores[:, -1] = label_scores, log_odds[rows] + remainders
    result = log_probabilities.copy()
    result[rows] = scores
    return result


def _predict_with_probe(
    dataset: EmbeddingDataset, train_rows: IndexArray, embeddings: FloatArray
) -> FloatArray:
    """Return the log probabilities of `embeddings` under logistic regression on the labels `train_rows`."""
    label_count, train_rows = len(dataset.labels), train_rows[:MAX_LOGISTIC_EXAMPLES]
    targets = dataset.targets[train_rows]
    probabilities = fit_logistic_regression(
        dataset.embeddings[dataset.labelled_indices[train_rows]],
        targets,
        label_count,
        LOGISTIC_INVERSE_PENALTY,
    )(embeddings)
    # Smoothing: a label with no training example in this fold must not get the probability 0.
    probabilities[:, np.setdiff1d(np.arange(label_count), targets)] = (
        1 / label_count / (1 + len(targets) / 100)
    )
    return np.log(probabilities + 1e-9)
