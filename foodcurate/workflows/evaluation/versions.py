"""The implementation of `diff --evaluate`: whether the change in the data made the model better."""

from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from foodcurate.core.breakdown import compute_difference_by_group
from foodcurate.core.metrics import PairedDifference
from foodcurate.core.splits import TEST, TRAIN
from foodcurate.export.diff import (
    DatasetDiff,
    VersionReference,
    diff_versions,
    load_assignments,
    resolve_version_pair,
)
from foodcurate.inference.embedding_dataset import EmbeddingDataset, load_embedding_dataset
from foodcurate.storage import evaluation, photos, source_checks
from foodcurate.storage.vectors import RowSubset, VectorFile
from foodcurate.storage.workspace import Workspace
from foodcurate.training.predictions import ModelComparison, ScoredPhotos
from foodcurate.workflows.curation import run_curation
from foodcurate.workflows.evaluation.frozen import name_test_subsets


@dataclass(frozen=True)
class VersionComparison(ModelComparison):
    """The suggester fitted to version `new`, against the same fitted to `old`, on the test set of `new`."""

    old: str
    new: str
    old_labels: int  # Training labels.
    new_labels: int
    sources: dict[str, PairedDifference]  # By the source of the test photo.
    subsets: dict[str, PairedDifference]  # The frozen test set and the newer photos, after a release.
    left_out: dict[str, int]  # Photo counts by reason.


@dataclass(frozen=True)
class EvaluatedDiff(DatasetDiff):
    """The changes between two versions, with their effect on the model."""

    evaluation: VersionComparison


class _VersionPhoto(NamedTuple):
    id: str
    photo_index: int
    canonical_index: int
    label_index: int
    split: str
    source: str


def diff_and_evaluate_versions(
    workspace: Workspace, old_version: VersionReference | None, new_version: VersionReference | None
) -> EvaluatedDiff:
    """Return the changes from `old_version` to `new_version`, and the result of `evaluate_versions`."""
    old_version, new_version = resolve_version_pair(workspace, old_version, new_version)
    diff = diff_versions(workspace, old_version, new_version)
    return EvaluatedDiff(**vars(diff), evaluation=evaluate_versions(workspace, old_version, new_version))


def evaluate_versions(
    workspace: Workspace, old_version: VersionReference, new_version: VersionReference
) -> VersionComparison:
    """Fit the suggester to each version's training labels, and compare the fits on the same test photos.

    Neither fit sees an unlabelled photo: today's pool holds the photos that `old_version` lacked.
    """
    with workspace.read() as catalog:
        curated_count = photos.load_totals(catalog).curated
    if VectorFile(workspace, workspace.load_config().curate.embedder).read_shape()[0] < curated_count:
        run_curation(workspace)
    dataset = load_embedding_dataset(workspace)
    left_out_reasons: dict[str, str] = {}
    old_name, old_photos = _load_photos(workspace, dataset, old_version, {TRAIN}, left_out_reasons)
    new_name, new_photos = _load_photos(workspace, dataset, new_version, {TRAIN, TEST}, left_out_reasons)
    new_training_photos = [photo for photo in new_photos if photo.split == TRAIN]
    trained_indices = {photo.canonical_index for photo in (*old_photos, *new_training_photos)}
    test_photos = []
    for photo in new_photos:
        if photo.split == TEST and photo.canonical_index in trained_indices:
            left_out_reasons[photo.id] = "in the test set and a training set"
        elif photo.split == TEST:
            test_photos.append(photo)
    old_scores = _fit_and_score(dataset, old_name, old_photos, test_photos)
    new_scores = _fit_and_score(dataset, new_name, new_training_photos, test_photos)
    masks = old_scores.is_correct, new_scores.is_correct
    subset_names = name_test_subsets(workspace, new_scores.photo_ids)
    return VersionComparison(
        **vars(new_scores.compare_with_model(old_scores)),
        old=old_name,
        new=new_name,
        old_labels=len(old_photos),
        new_labels=len(new_training_photos),
        sources=compute_difference_by_group(*masks, [photo.source for photo in test_photos]),
        subsets=compute_difference_by_group(*masks, subset_names),
        left_out=dict(Counter(left_out_reasons.values())),
    )


def _load_photos(
    workspace: Workspace,
    dataset: EmbeddingDataset,
    version: VersionReference,
    splits: Set[str],
    left_out_reasons: dict[str, str],
) -> tuple[str, list[_VersionPhoto]]:
    """Return the name of `version` and its usable photos in `splits`. Add the rest to `left_out_reasons`."""
    version_name, assignments = load_assignments(workspace, version)
    photo_ids = sorted(photo_id for photo_id, (_, split) in assignments.items() if split in splits)
    label_indices = dataset.get_label_indices([assignments[photo_id].label for photo_id in photo_ids])
    with workspace.read() as catalog:
        rows = evaluation.load_photos_by_id(catalog, photo_ids)
        opted_out_ids = source_checks.load_opted_out_ids(catalog)
    version_photos = []
    for photo_id, label_index in zip(photo_ids, label_indices.tolist(), strict=True):
        row = rows.get(photo_id)
        # The vector of an erased or unreadable photo is zero.
        if not row or row["serial"] >= len(dataset.embeddings) or not dataset.embeddings[row["serial"]].any():
            left_out_reasons[photo_id] = "not among the project's curated photos"
        elif photo_id in opted_out_ids:
            left_out_reasons[photo_id] = "opted out"
        elif not 0 <= label_index < len(dataset.classes.names):
            left_out_reasons[photo_id] = "of no current class"
        else:
            split = assignments[photo_id].split
            version_photos.append(
                _VersionPhoto(
                    photo_id, row["serial"], row["canonical_index"], label_index, split, row["source"]
                )
            )
    return version_name, version_photos


def _fit_and_score(
    dataset: EmbeddingDataset,
    version_name: str,
    training_photos: list[_VersionPhoto],
    test_photos: list[_VersionPhoto],
) -> ScoredPhotos:
    """Return the scores over the classes alone, since a version has no examples of other food."""
    suggester = replace(
        dataset,
        labelled_indices=np.array([photo.photo_index for photo in training_photos], np.intp),
        targets=np.array([photo.label_index for photo in training_photos], np.intp),
        unlabelled_indices=np.empty(0, np.intp),
    ).fit_suggester()
    test_indices = np.array([photo.photo_index for photo in test_photos], np.intp)
    scores = suggester.predict_log_probabilities(RowSubset(dataset.embeddings, test_indices))
    return ScoredPhotos(
        f"suggester fitted to {version_name}",
        dataset.labels,
        [photo.id for photo in test_photos],
        np.array([photo.label_index for photo in test_photos], np.intp),
        scores,
    ).restrict_to_classes()
