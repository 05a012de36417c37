"""Converts the suggester's head to one that a timm classifier, a single linear layer, can hold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from foodcurate.core.arrays import MASKED_LOGIT, FloatArray, IndexArray, log_softmax, log_sum_exp, softmax
from foodcurate.inference.head import MixtureHead

RIDGE_PENALTY = 1e-2  # Of the direction along which all embeddings have the same coordinate.
CORRECTION_PENALTY, MAX_ITERATIONS = 1e-3, 40


def linearise_head(
    head: MixtureHead, class_labels: IndexArray, embeddings: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return weights and a bias that predict as `head` does on `embeddings`, which are unit vectors.

    Each of `class_labels` gets one component, with no bias. The components of other food follow them.
    """
    logits = embeddings @ head.weights + head.bias
    # Each class starts as the mean of its components, weighted by the probability that they get.
    masses = softmax(logits).sum(axis=0, dtype=np.float64)
    mixing = (head.component_labels[:, None] == class_labels) * masses[:, None]
    mixing = (mixing / mixing.sum(axis=0)).astype(np.float32)
    class_weights, class_bias = head.weights @ mixing, head.bias @ mixing
    is_other_food = (head.component_labels == head.label_count - 1) & (head.bias > MASKED_LOGIT / 2)
    # Subtracting one linear function from all logits changes no probability, and leaves a smaller bias.
    mean_weights, mean_bias = class_weights.mean(axis=1, keepdims=True), class_bias.mean()
    other_weights, other_bias = (
        head.weights[:, is_other_food] - mean_weights,
        head.bias[is_other_food] - mean_bias,
    )
    constant_direction = np.linalg.solve(
        embeddings.T @ embeddings + RIDGE_PENALTY * np.eye(embeddings.shape[1], dtype=np.float32),
        embeddings.sum(axis=0),
    )
    class_weights = class_weights - mean_weights + np.outer(constant_direction, class_bias - mean_bias)

    initial_logits, label_logits = embeddings @ class_weights, head.pool_components(logits)
    teacher_logits = label_logits[:, class_labels]
    if is_other_food.any():
        initial_logits = np.column_stack(
            [initial_logits, log_sum_exp(embeddings @ other_weights + other_bias)]
        )
        teacher_logits = np.column_stack([teacher_logits, label_logits[:, -1]])
    class_weights += _fit_correction(embeddings, initial_logits, softmax(teacher_logits), len(class_labels))
    return (
        np.column_stack([class_weights, other_weights]).astype(np.float32),
        np.concatenate([np.zeros(len(class_labels)), other_bias]).astype(np.float32),
    )


def _fit_correction(
    embeddings: FloatArray, initial_logits: FloatArray, targets: FloatArray, class_count: int
) -> FloatArray:
    """Return weights to add for the first `class_count` of `initial_logits`, so that they give `targets`."""
    shape = embeddings.shape[1], class_count

    def compute_loss_and_gradient(parameters: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        logits = initial_logits.copy()
        logits[:, :class_count] += embeddings @ parameters.reshape(shape).astype(np.float32)
        loss = -float(np.sum(targets * log_softmax(logits), dtype=np.float64))
        gradient = (embeddings.T @ (softmax(logits) - targets)[:, :class_count]).ravel()
        return (
            loss + CORRECTION_PENALTY / 2 * parameters @ parameters,
            gradient + CORRECTION_PENALTY * parameters,
        )

    result = minimize(
        compute_loss_and_gradient,
        np.zeros(shape).ravel(),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": MAX_ITERATIONS},
    )
    return np.asarray(result.x.reshape(shape), np.float32)
