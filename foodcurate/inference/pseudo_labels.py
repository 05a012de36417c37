"""The evidence about each photo's label before a mixture is fitted: from names, and from nearby labels."""

import numpy as np
from scipy.sparse import csr_array

from foodcurate.core.arrays import MASKED_LOGIT, FloatArray, IndexArray, l2_normalise, softmax
from foodcurate.inference.active_learning.herding import maximise_coverage
from foodcurate.inference.neighbour_graph import NeighbourGraph

TEXT_SHARPNESS, TEXT_EVIDENCE_WEIGHT = 0.7, 2.25
MIN_NAME_ERROR_RATE, CONFUSION_PRIOR_COUNT = 0.003, 3
# The mean confidence of the names gives their reliability, which is 1 at these log odds.
REFERENCE_LOG_ODDS, MIN_RELIABILITY, MAX_RELIABILITY = 1.4, 0.3, 3.0
PRIOR_CONFIDENCE, PRIOR_CONFIDENCE_COUNT = 0.95, 3
GRAPH_EVIDENCE_WEIGHT = 1.5
CLASS_SIZE_EXPONENT = 0.3  # Damps the advantage of a label that has many examples.
# The diffused mass that a label has everywhere. It falls with each example, which leaves less unexplored.
BACKGROUND_MASS, MAX_EXPLORING_EXAMPLES = 0.003, 8
MAX_OTHER_FOOD_CLUSTERS, MAX_CLUSTER_CANDIDATES = 40, 400
CLUSTER_SHARPNESS = 20


def estimate_name_reliability(class_logits: FloatArray) -> float:
    """Return a weight for the evidence of all names, from their mean confidence in `class_logits`.

    SigLIP is well calibrated, so this is about 2 for a cuisine that it knows, and below 1 for another.
    """
    total_confidence = softmax(class_logits).max(axis=1).sum() + PRIOR_CONFIDENCE_COUNT * PRIOR_CONFIDENCE
    confidence = total_confidence / (len(class_logits) + PRIOR_CONFIDENCE_COUNT + 1e-2)
    log_odds = np.log(confidence / (1 - confidence))
    return float(np.clip(log_odds / REFERENCE_LOG_ODDS, MIN_RELIABILITY, MAX_RELIABILITY))


def compute_name_evidence(label_logits: FloatArray, targets: IndexArray, reliability: float) -> FloatArray:
    """Return logits from the zero-shot `label_logits`, flattened for each name that its examples contradict.

    `targets` labels the first rows. A name that recognises none of many examples is no evidence either way,
    and a name that keeps claiming another label's examples becomes evidence for that label too.
    """
    probabilities, label_count = softmax(TEXT_SHARPNESS * label_logits), label_logits.shape[1]
    example_probabilities = probabilities[: len(targets)]
    agreements = example_probabilities[np.arange(len(targets)), targets] / example_probabilities.max(axis=1)
    trust = (1 + np.bincount(targets, agreements, label_count)) / (
        1 + np.bincount(targets, None, label_count)
    )
    trust[-1] = 1
    floor = ((1 - trust + MIN_NAME_ERROR_RATE) / label_count).astype(np.float32)
    likelihoods = trust.astype(np.float32) * probabilities + floor
    predictions = example_probabilities.argmax(axis=1)
    fractions = (predictions != targets) / (np.bincount(targets)[targets] + CONFUSION_PRIOR_COUNT)
    confusion = csr_array((fractions, (predictions, targets)), (label_count, label_count), np.float32)
    evidence = TEXT_EVIDENCE_WEIGHT * reliability * np.log(likelihoods + probabilities @ confusion.power(2))
    evidence[:, label_logits[0] < MASKED_LOGIT / 2] = MASKED_LOGIT
    return np.asarray(evidence)


def compute_graph_evidence(graph: NeighbourGraph, targets: IndexArray, label_count: int) -> FloatArray:
    """Return logits for each node of `graph`, by diffusing `targets`, the labels of its first nodes."""
    example_counts = np.bincount(targets, minlength=label_count).astype(np.float32)
    masses = np.zeros((len(graph.features), label_count), np.float32)
    masses[np.arange(len(targets)), targets] = example_counts[targets] ** -CLASS_SIZE_EXPONENT
    background = BACKGROUND_MASS / (1 + np.minimum(example_counts, MAX_EXPLORING_EXAMPLES))
    background[-1] = BACKGROUND_MASS  # Other food is never fully explored.
    return np.asarray(GRAPH_EVIDENCE_WEIGHT * np.log(graph.diffuse(masses) + background))


def cluster_other_food(features: FloatArray, probabilities: FloatArray) -> FloatArray:
    """Return soft assignments of `features` to clusters of the rows with high `probabilities` of other food.

    Other food is many dishes, which one Gaussian would describe badly.
    """
    cluster_count = max(1, int(MAX_OTHER_FOOD_CLUSTERS * probabilities.mean()))
    candidates = np.argsort(-probabilities, kind="stable")[
        : max(cluster_count, int(1.2 * probabilities.sum()))
    ]
    candidates = np.sort(candidates)[:: -(-len(candidates) // MAX_CLUSTER_CANDIDATES)]
    features = l2_normalise(features)
    kernel = np.square(np.maximum(features[candidates] @ features[candidates].T, 0))
    no_coverage = np.zeros(len(candidates), np.float32)
    centres = candidates[maximise_coverage(kernel, probabilities[candidates], no_coverage, cluster_count)]
    return softmax(CLUSTER_SHARPNESS * features @ features[centres].T)
