"""Finds labels to review after a class is added, such as "paratha" when "aloo paratha" is new."""

from dataclasses import replace

import numpy as np

from foodcurate.core.classes import OTHER_FOOD, ClassList, extract_accented_tokens
from foodcurate.inference.embedding_dataset import EmbeddingDataset, load_embedding_dataset
from foodcurate.inference.scoring import find_caption_mentions
from foodcurate.inference.suggester import Suggester
from foodcurate.storage import class_lists, pending_tasks, photos
from foodcurate.storage.workspace import Workspace

# The probability of the new class from which a photo is reviewed, by its current label's relation to it.
OTHER_FOOD_THRESHOLD, SIBLING_CLASS_THRESHOLD, UNRELATED_CLASS_THRESHOLD = 0.05, 0.05, 0.5


def update_relabel_candidates(workspace: Workspace) -> None:
    """Queue for review the labelled photos that may be of a new class."""
    with workspace.acquire_lock("claims", quiet=True):
        with workspace.read() as catalog:
            new_classes = class_lists.find_unanalysed_classes(catalog)
            curated_count = photos.load_totals(catalog).curated
        if new_classes and curated_count:
            _store_relabel_candidates(workspace, load_embedding_dataset(workspace))


def _store_relabel_candidates(workspace: Workspace, dataset: EmbeddingDataset) -> None:
    with workspace.read() as catalog:
        # Maps each new class to the length of the label log when it was added.
        if not (log_positions := class_lists.find_unanalysed_classes(catalog)):
            return
        labelled_rows = photos.load_labelled_photos(catalog, include_accepted=True)
        if pending_tasks.has_uncurated_examples(catalog, list(log_positions)):
            return
        captions = photos.load_captions(catalog, [row["serial"] for row in labelled_rows])
    rows, photo_indices, label_indices = dataset.select_labelled_rows(labelled_rows)
    if not rows:
        with workspace.write() as catalog:
            class_lists.insert_relabel_candidates(catalog, list(log_positions), [])
        return
    suggester = _fit_unbiased_suggester(dataset, list(log_positions))
    probabilities = np.exp(suggester.predict_log_probabilities(dataset.embeddings[photo_indices]))
    mentions = set(find_caption_mentions(dataset.classes, captions))
    candidates, labels = [], dataset.labels
    # Only the labels in use get a threshold, since all pairs of classes would take quadratic time.
    used_labels = {label_index: labels[label_index] for label_index in np.unique(label_indices).tolist()}
    for class_index, new_class in enumerate(dataset.classes.names):
        if (position := log_positions.get(new_class)) is None:
            continue
        thresholds = {
            label_index: _select_threshold(
                new_class, label, dataset.classes, has_prototypes=bool(dataset.prototypes)
            )
            for label_index, label in used_labels.items()
        }
        class_probabilities = probabilities[:, class_index].tolist()
        for row, label_index, probability in zip(
            rows, label_indices.tolist(), class_probabilities, strict=True
        ):
            is_likely = probability >= thresholds[label_index] or (row["serial"], new_class) in mentions
            if is_likely and row["labelled_at"] <= position and label_index != class_index:
                candidates.append(
                    {"photo": row["serial"], "class": new_class, "chance": probability, "position": position}
                )
    with workspace.write() as catalog:
        class_lists.insert_relabel_candidates(catalog, list(log_positions), candidates)


def _fit_unbiased_suggester(dataset: EmbeddingDataset, new_classes: list[str]) -> Suggester:
    """Fit with next to no labels: they predate `new_classes`, and would be biased against them.

    If a new class has example photos, each class keeps as many labels as that class has.
    """
    new_label_counts = np.bincount(dataset.targets, minlength=len(dataset.labels))[
        np.isin(dataset.labels, new_classes)  # A class group has no label index.
    ]
    is_kept = np.zeros(len(dataset.targets), bool)
    for class_index in np.unique(dataset.targets[dataset.targets < len(dataset.classes.names)]):
        is_kept[np.flatnonzero(dataset.targets == class_index)[: new_label_counts.max(initial=0)]] = True
    pool_indices = np.union1d(dataset.labelled_indices[~is_kept], dataset.unlabelled_indices)
    pool_dataset = replace(dataset, unlabelled_indices=np.random.default_rng(0).permutation(pool_indices))
    return pool_dataset.fit_suggester(is_kept)


def _select_threshold(new_class: str, label: str, classes: ClassList, *, has_prototypes: bool) -> float:
    """Return the probability of `new_class` from which a photo with `label` is reviewed.

    Without text prototypes there are no probabilities, so it selects either all such photos or none.
    """
    if label == OTHER_FOOD:
        return OTHER_FOOD_THRESHOLD if has_prototypes else 0
    new_tokens = set(extract_accented_tokens(new_class))
    if any(set(extract_accented_tokens(spelling)) <= new_tokens for spelling in classes.get_spellings(label)):
        return 0
    if new_class in classes.parents and classes.parents[new_class] == classes.parents.get(label):
        return SIBLING_CLASS_THRESHOLD if has_prototypes else 0
    return UNRELATED_CLASS_THRESHOLD if has_prototypes else np.inf
