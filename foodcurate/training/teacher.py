"""The model whose predictions a job learns from."""

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.inference.embedding_dataset import EmbeddingDataset
from foodcurate.inference.model_vectors import load_vectors
from foodcurate.inference.project_classifiers import load_classifier
from foodcurate.inference.suggester import Suggester
from foodcurate.models.tower import is_tower_model
from foodcurate.storage import models
from foodcurate.storage.workspace import Workspace


class Teacher:
    """Scores the photos of `dataset` with `suggester`, or if `may_use_tower`, with any better tower."""

    def __init__(
        self, workspace: Workspace, dataset: EmbeddingDataset, suggester: Suggester, *, may_use_tower: bool
    ) -> None:
        self._workspace, self._dataset, self._suggester = workspace, dataset, suggester
        self.model_number = _find_best_tower(workspace) if may_use_tower else None
        self._tower = load_classifier(workspace, self.model_number) if self.model_number else None

    def score_photos(self, photo_indices: IndexArray) -> tuple[FloatArray, FloatArray]:
        """Return the log probabilities of `photo_indices`, and their log odds of being an unknown dish."""
        if self._tower:
            vectors = load_vectors(self._workspace, self._tower, photo_indices).astype(np.float32)
        else:
            vectors = np.asarray(self._dataset.embeddings[photo_indices], np.float32)
        model = self._tower or self._suggester
        return model.head.predict_log_probabilities(vectors), model.detector.compute_log_odds(vectors)


def _find_best_tower(workspace: Workspace) -> int | None:
    """Return the number of the last promoted tower, unless the suggester has overtaken it."""
    for model in reversed(models.load_usable_models(workspace)):
        if is_tower_model(workspace.get_model_directory(model.number)):
            return model.number if model.predicts else None
    return None
