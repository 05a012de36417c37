"""The zero-shot classifier from text prototypes, corrected for prior shift in the fraction of other food."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from foodcurate.core.arrays import MASKED_LOGIT, FloatArray, IndexArray, log_sum_exp, softmax
from foodcurate.inference.class_names import select_class_texts
from foodcurate.inference.head import MixtureHead
from foodcurate.models.text_prototypes import TextPrototypes

LOGIT_SCALE = 100.0  # From cosine similarity to logit. Close to SigLIP's learned scale.
# Logit margins by which generic food, and a distractor dish, must exceed a class.
GENERIC_FOOD_LOGIT_PENALTY, DISTRACTOR_LOGIT_PENALTY = 1.0, 2.0
MAX_DISTRACTORS, DISTRACTOR_SAMPLE_SIZE = 40, 1_000
MIN_PRIOR_SHIFT = -6.0  # The shift in log odds for a closed set, which contains no other food.
PRIOR_SHIFT_L2_PENALTY = 0.3
EM_ITERATIONS = 30


def fit_text_prior(
    prototypes: TextPrototypes, sample: FloatArray, targets: IndexArray
) -> tuple[MixtureHead, FloatArray]:
    """Return the zero-shot classifier for `prototypes`, and its component logits for `sample`.

    Its components are the best text of each class, generic food, further texts of classes, and the
    distractors most frequent in `sample`. `targets` labels the first rows of `sample`.
    """
    other_food, text_rows = len(prototypes.classes), select_class_texts(prototypes, sample, targets)
    texts = np.insert(prototypes.texts[text_rows], other_food, prototypes.generic_food, axis=0)
    labels = np.insert(prototypes.text_classes[text_rows], other_food, other_food)
    distractors = _select_frequent_distractors(texts, prototypes.select_distractors(), sample)
    weights = np.asarray(LOGIT_SCALE * np.vstack([texts, distractors]).T, np.float32)
    labels = np.pad(labels, (0, len(distractors)), constant_values=other_food)
    is_class, logits = labels < other_food, sample @ weights
    bias = np.where(is_class, 0, -DISTRACTOR_LOGIT_PENALTY).astype(np.float32)
    bias[other_food] = -GENERIC_FOOD_LOGIT_PENALTY

    log_odds = log_sum_exp((logits + bias)[:, ~is_class]) - log_sum_exp((logits + bias)[:, is_class])
    prior_shift = _estimate_prior_shift(log_odds, targets == other_food)
    bias[other_food] += min(0, prior_shift - MIN_PRIOR_SHIFT / 2)
    bias[len(texts) :] += prior_shift
    return MixtureHead(weights, bias, labels), logits + bias


def build_uniform_prior(
    label_count: int, sample: FloatArray, targets: IndexArray
) -> tuple[MixtureHead, FloatArray]:
    """Return what `fit_text_prior` does, for an embedder with no text encoder: only `targets` can occur.

    Other food always can, so that it absorbs the photos of `sample` that resemble no example.
    """
    labels = np.arange(label_count)
    bias = np.where(np.isin(labels, [*targets, labels[-1]]), 0, MASKED_LOGIT).astype(np.float32)
    weights = np.zeros((sample.shape[1], label_count), np.float32)
    return MixtureHead(weights, bias, labels), np.tile(bias, (len(sample), 1))


def _select_frequent_distractors(
    texts: FloatArray, distractors: FloatArray, sample: FloatArray
) -> FloatArray:
    """Return the `distractors` that get the most probability in `sample`, in competition with `texts`."""
    if not len(sample):
        return distractors[:0]
    stride = -(-len(sample) // DISTRACTOR_SAMPLE_SIZE)
    logits = LOGIT_SCALE * sample[::stride] @ np.vstack([texts, distractors]).T
    logits[:, len(texts) :] -= DISTRACTOR_LOGIT_PENALTY
    masses = softmax(logits)[:, len(texts) :].sum(axis=0)
    return np.asarray(distractors[np.argsort(-masses, kind="stable")[:MAX_DISTRACTORS]])


def _estimate_prior_shift(log_odds: FloatArray, is_labelled_other_food: NDArray[np.bool_]) -> float:
    """Return the shift to add to `log_odds` of other food, so that a closed set loses no photo to it.

    EM estimates the fraction of other food (Saerens et al., 2002). A grid search on the L2-regularised
    logistic loss of the labelled rows, which come first, then corrects that estimate.
    """
    labelled_count, prior_shift = len(is_labelled_other_food), 0.0
    for _ in range(EM_ITERATIONS if len(log_odds) else 0):
        posteriors = expit(log_odds + prior_shift)
        posteriors[:labelled_count] = is_labelled_other_food
        prior_shift = max(MIN_PRIOR_SHIFT, float(logit(np.clip(posteriors.mean(), 1e-4, 0.5))))
    corrections = np.linspace(-8, 4, 25)
    signs = np.where(is_labelled_other_food, 1, -1)
    margins = signs * (log_odds[:labelled_count] + prior_shift + corrections[:, None])
    losses = np.logaddexp(0, -margins).sum(axis=1) + PRIOR_SHIFT_L2_PENALTY / 2 * corrections**2
    return prior_shift + float(corrections[np.argmin(losses)])
