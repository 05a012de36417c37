"""Label probabilities for a project's photos, from the suggester, the model, captions and rejections."""

import json
from functools import lru_cache

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.core.classes import ClassList
from foodcurate.core.splits import TRAIN
from foodcurate.inference.embedding_dataset import EmbeddingDataset
from foodcurate.inference.ensemble import apply_weak_supervision, ensemble_log_probabilities
from foodcurate.inference.head import MixtureHead
from foodcurate.inference.model_vectors import load_cached_vectors
from foodcurate.inference.project_classifiers import load_saved_model_classifier
from foodcurate.inference.suggester import Suggester
from foodcurate.storage import labels, models, photos, review
from foodcurate.storage.vectors import RowSubset
from foodcurate.storage.workspace import Workspace


class PhotoScorer:
    """Ensembles `suggester` with the promoted model, and applies the catalog's weak supervision."""

    def __init__(
        self, workspace: Workspace, dataset: EmbeddingDataset, suggester: MixtureHead | Suggester
    ) -> None:
        self._workspace, self._dataset, self._suggester = workspace, dataset, suggester
        with workspace.read() as catalog:
            rejections = labels.load_negative_annotations(catalog)
            group_rows = review.load_group_labelled_photos(catalog) if dataset.classes.groups else []
        group_members = [
            (row["serial"], class_name)
            for row in group_rows
            if row["split"] == TRAIN  # On a held-out photo, this would inflate the measured accuracy.
            for class_name in dataset.classes.groups.get(row["label"], ())
        ]
        self._rejections = self._encode_pairs(rejections)
        self._group_members = self._encode_pairs(group_members)

    def predict_probabilities(self, photo_indices: IndexArray) -> FloatArray:
        """Return a row of label probabilities for each of `photo_indices`, which must be distinct."""
        dataset, photo_count = self._dataset, len(self._dataset.embeddings)
        scores = self._suggester.predict_log_probabilities(RowSubset(dataset.embeddings, photo_indices))
        scores = ensemble_with_current_model(self._workspace, scores, photo_indices)
        with self._workspace.read() as catalog:
            captions = photos.load_captions(catalog, photo_indices)
        row_by_photo = np.full(photo_count, -1)
        row_by_photo[photo_indices] = np.arange(len(photo_indices))

        def map_photos_to_rows(pairs: IndexArray) -> list[tuple[int, int]]:
            rows = row_by_photo[pairs[:, 0]]
            return list(zip(rows[rows >= 0].tolist(), pairs[rows >= 0, 1].tolist(), strict=True))

        mentions = self._encode_pairs(find_caption_mentions(dataset.classes, captions))
        return apply_weak_supervision(
            scores,
            caption_mentions=map_photos_to_rows(mentions),
            rejections=map_photos_to_rows(self._rejections),
            group_members=map_photos_to_rows(self._group_members),
        )

    def _encode_pairs(self, pairs: list[tuple[int, str]]) -> IndexArray:
        """Return (photo index, label index) rows for the `pairs` with an embedding and a current label."""
        photo_indices = np.array([photo_index for photo_index, _ in pairs], np.intp)
        label_indices = self._dataset.get_label_indices([label for _, label in pairs])
        is_valid = (label_indices >= 0) & (photo_indices < len(self._dataset.embeddings))
        return np.column_stack([photo_indices, label_indices])[is_valid]


def find_caption_mentions(classes: ClassList, captions: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Return a (photo index, class name) pair for each class that one of `captions` mentions."""
    cache = _get_mention_cache(json.dumps(classes.aliases))
    for _, caption in captions:
        if caption not in cache:
            cache[caption] = tuple(classes.find_mentioned_classes(caption))
    return [(photo_index, class_name) for photo_index, caption in captions for class_name in cache[caption]]


@lru_cache(maxsize=1)
def _get_mention_cache(_class_list_key: str) -> dict[str, tuple[str, ...]]:
    """The app refits after each page, and parsing every caption again would dominate that time."""
    return {}


def ensemble_with_current_model(
    workspace: Workspace, log_probabilities: FloatArray, photo_indices: IndexArray
) -> FloatArray:
    """Return `log_probabilities` ensembled with the promoted model, where it has scored `photo_indices`.

    It never runs a network. `PoolScorer` adds the missing rows in the background.
    """
    model = models.load_current_model(workspace)
    if not model or not model.weight:
        return log_probabilities
    classifier = load_saved_model_classifier(workspace, model.number)
    if not classifier or classifier.head.label_count != log_probabilities.shape[1]:
        return log_probabilities
    is_scored, vectors = load_cached_vectors(workspace, classifier, photo_indices)
    scores = log_probabilities.copy()
    scores[is_scored] = ensemble_log_probabilities(
        scores[is_scored],
        classifier.head.predict_log_probabilities(vectors),
        classifier.known_labels,
        model.weight,
    )
    return scores


def ensemble_label_evidence(
    workspace: Workspace, log_probabilities: FloatArray, photo_indices: IndexArray, given_labels: IndexArray
) -> FloatArray:
    """Return `ensemble_with_current_model` for the rows where that makes `given_labels` less probable.

    The model has memorised its training labels, so only its disagreement with a label is evidence.
    """
    scores, rows = (
        ensemble_with_current_model(workspace, log_probabilities, photo_indices),
        np.arange(len(given_labels)),
    )
    is_lowered = scores[rows, given_labels] < log_probabilities[rows, given_labels]
    return np.where(is_lowered[:, None], scores, log_probabilities)
