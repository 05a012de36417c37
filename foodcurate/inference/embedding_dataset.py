"""A project's embeddings and training labels as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import IndexArray
from foodcurate.core.classes import OTHER_FOOD, ClassList
from foodcurate.inference.label_encoding import encode_labels
from foodcurate.inference.suggester import Suggester
from foodcurate.models.embedders import has_text_encoder
from foodcurate.models.text_prototypes import TextPrototypes, build_text_prototypes
from foodcurate.storage import photos
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace


@dataclass(frozen=True)
class EmbeddingDataset:
    """The suggester's training data: the training split, with auto-accepted photos treated as unlabelled."""

    classes: ClassList
    prototypes: TextPrototypes | None  # None if the embedder has no text encoder.
    embeddings: NDArray[np.float16]  # Of every curated photo, by photo index.
    labelled_indices: IndexArray
    targets: IndexArray  # For each of `labelled_indices`, an index into `labels`.
    unlabelled_indices: IndexArray

    @property
    def labels(self) -> list[str]:
        """The class names, then other food."""
        return [*self.classes.names, OTHER_FOOD]

    def get_label_indices(self, raw_names: list[str]) -> IndexArray:
        """Return the index in `labels` of each of `raw_names`, resolving aliases, or -1 if it has none."""
        return encode_labels(self.classes, raw_names)

    def fit_suggester(self, subset: NDArray[np.bool_] | slice = slice(None)) -> Suggester:
        """Return a suggester fitted on the unlabelled photos and on `subset` of the labelled photos."""
        return Suggester(
            len(self.labels),
            self.prototypes,
            self.embeddings,
            self.labelled_indices[subset],
            self.targets[subset],
            self.unlabelled_indices,
        )

    def select_labelled_rows(
        self, rows: list[dict[str, Any]], *, exclude_other_food: bool = False
    ) -> tuple[list[dict[str, Any]], IndexArray, IndexArray]:
        """Return the `rows` that have an embedding and a current label, with photo and label indices."""
        photo_indices = np.array([row["serial"] for row in rows], np.intp)
        label_indices = self.get_label_indices([row["label"] for row in rows])
        label_count = len(self.labels) - exclude_other_food
        valid_rows = np.flatnonzero(
            (photo_indices < len(self.embeddings)) & (label_indices >= 0) & (label_indices < label_count)
        )
        return [rows[index] for index in valid_rows], photo_indices[valid_rows], label_indices[valid_rows]


def load_embedding_dataset(workspace: Workspace) -> EmbeddingDataset:
    """Return the dataset of the project's curated photos and current labels."""
    config = workspace.load_config()
    classes, embedder_name = config.class_list, config.curate.embedder
    with workspace.read() as catalog:
        photo_indices, labelled_rows, raw_labels = photos.load_training_split(catalog)
        curated_count = photos.load_totals(catalog).curated
    prototypes = build_text_prototypes(embedder_name, classes) if has_text_encoder(embedder_name) else None
    embeddings = VectorFile(workspace, embedder_name).read_vectors()[:curated_count]
    label_indices = np.full(len(photo_indices), -1, np.intp)
    label_indices[labelled_rows] = encode_labels(classes, raw_labels)
    has_embedding = photo_indices < len(embeddings)
    is_labelled = has_embedding & (label_indices >= 0)
    return EmbeddingDataset(
        classes,
        prototypes,
        embeddings,
        labelled_indices=photo_indices[is_labelled],
        targets=label_indices[is_labelled],
        unlabelled_indices=photo_indices[has_embedding & ~is_labelled],
    )
