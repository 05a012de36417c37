"""`foodcurate suspects`: label-noise detection by out-of-fold self-confidence."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.splits import TRAIN
from foodcurate.inference.embedding_dataset import EmbeddingDataset, load_embedding_dataset
from foodcurate.inference.folds import load_group_ids
from foodcurate.inference.label_quality import predict_out_of_fold
from foodcurate.inference.scoring import ensemble_label_evidence
from foodcurate.storage import photos
from foodcurate.storage.workspace import Workspace

# A label looks wrong if it is this improbable, and another is this probable; or if other food is.
MAX_LABEL_PROBABILITY, MIN_SUGGESTION_PROBABILITY = 0.05, 0.5
MIN_PROBABILITY = 1e-12


def find_label_issues(
    workspace: Workspace,
    count: int,
    *,
    for_review: bool = False,
    include_held_out: bool = False,
    only_likely_wrong: bool = False,
    predict_probabilities: Callable[[IndexArray], FloatArray] | None = None,
) -> list[dict[str, Any]]:
    """Return the `list` rows of the `count` photos whose labels have the lowest `label_probability`.

    `suggestion` is the most probable label, and `rival` the most probable other than the photo's own.
    `for_review` omits reviewed photos. Held-out photos are omitted unless `include_held_out`: correcting only
    those that a model disputes would inflate its accuracy. `predict_probabilities` replaces the models.
    `only_likely_wrong` omits the labels that do not satisfy `is_likely_wrong`.
    """
    dataset = load_embedding_dataset(workspace)
    with workspace.read() as catalog:
        labelled_rows = photos.load_labelled_photos(catalog, include_accepted=True)
    rows = [row for row in labelled_rows if include_held_out or row["split"] == TRAIN]
    rows, photo_indices, given_labels = dataset.select_labelled_rows(rows)
    if not len(photo_indices):
        if for_review or labelled_rows:
            return []
        raise FoodcurateError("No photo has a label yet. Label some in `foodcurate ui`.")
    if predict_probabilities:
        log_probabilities = np.log(np.maximum(predict_probabilities(photo_indices), MIN_PROBABILITY))
    else:
        log_probabilities = _predict_labels(workspace, dataset, photo_indices, given_labels)
    ranking = np.argsort(log_probabilities[np.arange(len(photo_indices)), given_labels], kind="stable")
    if only_likely_wrong:
        ranking = ranking[is_likely_wrong(np.exp(log_probabilities), given_labels)[ranking]]
    if for_review:
        ranking = ranking[np.array([row["method"] != "review" for row in rows])[ranking]]
    with workspace.read() as catalog:
        issue_rows = photos.load_listing_rows(catalog, photo_indices[ranking[:count]].tolist())
    return [
        row | _describe_label_issue(log_probabilities[index], given_labels[index], dataset.labels)
        for row, index in zip(issue_rows, ranking[:count], strict=True)
    ]


def find_likely_wrong_labels(workspace: Workspace) -> list[int] | None:
    """Return the training photos whose unreviewed labels look wrong, or None without two distinct labels."""
    with workspace.read() as catalog:
        rows = photos.load_labelled_photos(catalog, include_accepted=True, splits=[TRAIN])
    if len({row["label"] for row in rows}) < 2:
        return None
    dataset = load_embedding_dataset(workspace)
    rows, photo_indices, given_labels = dataset.select_labelled_rows(rows)
    probabilities = np.exp(_predict_labels(workspace, dataset, photo_indices, given_labels))
    is_wrong = is_likely_wrong(probabilities, given_labels)
    return [rows[index]["serial"] for index in np.flatnonzero(is_wrong) if rows[index]["method"] != "review"]


def is_likely_wrong(probabilities: FloatArray, given_labels: IndexArray) -> NDArray[np.bool_]:
    """Return whether each of `given_labels` looks wrong, given its photo's row of `probabilities`."""
    label_probabilities = probabilities[np.arange(len(given_labels)), given_labels]
    is_other_food = (probabilities[:, -1] > MIN_SUGGESTION_PROBABILITY) & (
        given_labels < probabilities.shape[1] - 1
    )
    has_rival = probabilities.max(axis=1) > MIN_SUGGESTION_PROBABILITY
    return np.asarray(is_other_food | (has_rival & (label_probabilities < MAX_LABEL_PROBABILITY)))


def _predict_labels(
    workspace: Workspace, dataset: EmbeddingDataset, photo_indices: IndexArray, given_labels: IndexArray
) -> FloatArray:
    group_ids = load_group_ids(workspace, len(dataset.embeddings))
    log_probabilities = predict_out_of_fold(dataset, photo_indices, given_labels, group_ids)
    return ensemble_label_evidence(workspace, log_probabilities, photo_indices, given_labels)


def _describe_label_issue(
    log_probabilities: FloatArray, given_label: int, labels: list[str]
) -> dict[str, Any]:
    best_alternative = next(label for label in np.argsort(-log_probabilities) if label != given_label)
    return {
        "suggestion": labels[log_probabilities.argmax()],
        "confidence": round(float(np.exp(log_probabilities.max())), 4),
        "rival": labels[best_alternative],
        "label_probability": float(f"{np.exp(log_probabilities[given_label]):.3g}"),
    }
