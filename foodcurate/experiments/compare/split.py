"""The train, validation and test splits that all compared systems use."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.splits import SPLITS, TEST, TRAIN
from foodcurate.inference.embedding_dataset import EmbeddingDataset, load_embedding_dataset
from foodcurate.models.devices import select_device
from foodcurate.storage import blobs, photos
from foodcurate.storage.workspace import Workspace
from foodcurate.training.job_builder import select_trainable_classes


@dataclass(frozen=True)
class DatasetSplit:
    """Photo ids and their class indices. The field names are hashed into each run's fingerprint."""

    ids: list[str]  # Sorted by SHA-256, so any prefix is a random sample.
    targets: list[int]

    def take_first(self, photo_count: int) -> DatasetSplit:
        """Return the split that holds the first `photo_count` photos."""
        return DatasetSplit(self.ids[:photo_count], self.targets[:photo_count])


@dataclass(frozen=True)
class TrainingData:
    """The data that a system may train on. It contains no test photo."""

    workspace: Workspace
    embedding_dataset: EmbeddingDataset
    device: torch.device
    classes: list[str]
    train: DatasetSplit
    val: DatasetSplit

    def list_image_paths(self, split: DatasetSplit, image_size: int | None = None) -> list[Path]:
        """Return the originals of `split`, or the files that `retrain` reads for inputs of `image_size`."""
        return [blobs.select_image_file(self.workspace, photo_id, image_size) for photo_id in split.ids]


@dataclass(frozen=True)
class EvaluationData:
    """The test split, and the limits on it that the report states."""

    test: DatasetSplit
    unlabelled_count: int  # Test photos with no label.
    scripted_count: int  # Test labels whose method is "scripted".
    label_shortfall: str  # The labels that the excluded classes need to become trainable.


def load_splits(workspace: Workspace) -> tuple[TrainingData, EvaluationData]:
    """Return the labelled photos of the trainable classes in `workspace`, by split."""
    dataset = load_embedding_dataset(workspace)
    classes, label_shortfall = select_trainable_classes(dataset)
    target_by_label_index = {
        label_index: target for target, label_index in enumerate(dataset.get_label_indices(classes).tolist())
    }
    with workspace.read() as catalog:
        labelled_rows = photos.load_labelled_photos(catalog)
        unlabelled_count = len(photos.find_unlabelled_photos(catalog, [TEST]))
    rows, photo_indices, label_indices = dataset.select_labelled_rows(labelled_rows, exclude_other_food=True)
    train_mask = np.isin(
        photo_indices, np.concatenate([dataset.labelled_indices, dataset.unlabelled_indices])
    )
    splits, scripted_count = {split_name: DatasetSplit([], []) for split_name in SPLITS}, 0
    for row, label_index, is_train in zip(rows, label_indices.tolist(), train_mask, strict=True):
        # Skip a photo whose split has changed since `dataset` was loaded.
        if label_index in target_by_label_index and is_train == (row["split"] == TRAIN):
            splits[row["split"]].ids.append(row["id"])
            splits[row["split"]].targets.append(target_by_label_index[label_index])
            scripted_count += (row["split"], row["method"]) == (TEST, "scripted")
    train, val, test = splits.values()
    if not test.ids:
        raise FoodcurateError(
            "No test photo is labelled with a class that can be trained, so there is nothing to compare on. "
            "Label some in the Decide tab, or with `foodcurate next --held-out`."
        )
    device = select_device(workspace.load_config().train.device)
    return (
        TrainingData(workspace, dataset, device, classes, train, val),
        EvaluationData(test, unlabelled_count, scripted_count, label_shortfall),
    )
