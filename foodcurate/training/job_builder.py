"""Builds a training job from a project's labels."""

import hashlib
import json
import time

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import (
    MASKED_LOGIT,
    FloatArray,
    IndexArray,
    compute_principal_axes,
    l2_normalise,
    softmax,
)
from foodcurate.core.progress import log_message
from foodcurate.core.splits import VAL
from foodcurate.inference.embedding_dataset import EmbeddingDataset, load_embedding_dataset
from foodcurate.inference.suggester import Suggester
from foodcurate.storage import class_registry, labels, models, photos
from foodcurate.storage.pipeline_state import TrainingRunMetadata
from foodcurate.storage.workspace import Workspace
from foodcurate.training.backbones import plan_training
from foodcurate.training.initial_head import linearise_head
from foodcurate.training.job import TowerHead, TrainingJob
from foodcurate.training.readiness import TooFewLabelsError, describe_label_shortfall, find_trainable_classes
from foodcurate.training.targets import encode_one_hot, select_balanced_rows, select_pseudo_labels
from foodcurate.training.teacher import Teacher

RECIPE_VERSION = 2  # Renumber it when the same inputs give another model.
SOFT_TARGET_WEIGHT = 0.3  # The teacher's fraction of a labelled photo's target.
SOFT_TARGET_TEMPERATURE = 2.0
TEACHER_EMBEDDING_DIM = 128
MAX_HEAD_SAMPLES = 3_000  # Of the labelled photos, and of the unlabelled ones.


def build_training_job(
    workspace: Workspace,
    backbone: str | None,
    epochs: int | None,
    *,
    gpu: bool,
    trial_dataset: EmbeddingDataset | None = None,
) -> tuple[TrainingJob, TrainingRunMetadata]:
    """Return a job on the project's labels, and its metadata. `backbone` and `epochs` override the settings.

    The job's photos are fixed in the training split for good, unless it is a trial on `trial_dataset`.
    """
    config = workspace.load_config()
    with workspace.read() as catalog:
        class_registry.validate_no_missing_classes(catalog)
        log_length = labels.get_log_length(catalog)
    dataset = trial_dataset or load_embedding_dataset(workspace)
    with workspace.read() as catalog:
        val_rows = photos.load_labelled_photos(catalog, splits=[VAL])
        disputed_indices = photos.find_disputed_photos(catalog)
        class_ids = class_registry.load_class_ids(catalog)
    classes, shortfall = select_trainable_classes(dataset)
    plan, suggester = plan_training(workspace, backbone, epochs, gpu=gpu), dataset.fit_suggester()
    teacher = Teacher(workspace, dataset, suggester, may_use_tower=not plan.is_tower and not trial_dataset)
    if plan.is_tower:  # It starts as the suggester, which also knows classes by their names alone.
        classes = sorted(
            name
            for name, bias in zip(dataset.classes.names, suggester.head.bias, strict=False)
            if bias > MASKED_LOGIT / 2
        )
    val_labels = [
        (row["id"], name)
        for row in val_rows
        if (name := dataset.classes.find_label(row["label"]) or "") in classes
    ]
    candidate_indices = dataset.unlabelled_indices[~np.isin(dataset.unlabelled_indices, disputed_indices)]
    # Class ids stand for the names, and the candidates for the pseudo-labels, which depend on the names.
    # A rename therefore leaves the fingerprint unchanged.
    label_ids = [class_ids.get(label) for label in dataset.labels]
    fingerprint = compute_fingerprint(
        [RECIPE_VERSION, plan.backbone, plan.is_tower, plan.epochs, plan.token_capacity],
        [config.curate.embedder, teacher.model_number, sorted(class_ids[name] for name in classes)],
        [dataset.labelled_indices.tolist(), [label_ids[target] for target in dataset.targets]],
        [config.train.unlabelled, candidate_indices.tolist()],
        [(photo_id, class_ids[name]) for photo_id, name in val_labels],
    )
    with workspace.read() as catalog:  # An existing model keeps the order of its outputs.
        classes = models.load_output_names(catalog, fingerprint) or classes

    output_labels, head = dataset.get_label_indices(classes), None
    if plan.is_tower:
        head, output_labels = build_tower_head(plan.backbone, dataset, suggester, output_labels)
    usable_rows = np.flatnonzero(np.isin(dataset.targets, output_labels))
    max_labelled, max_unlabelled, max_val = plan.limit_photo_counts(
        len(usable_rows), config.train.unlabelled, len(val_labels)
    )
    if max_labelled < len(usable_rows):
        log_message(
            f"The token cache holds {max_labelled:,} of the {len(usable_rows):,} labelled training photos, "
            "so the largest classes are sampled. A GPU trains on all of them."
        )
    labelled_rows = usable_rows[select_balanced_rows(dataset.targets[usable_rows], max_labelled)]
    pseudo_indices, pseudo_labels = select_pseudo_labels(
        candidate_indices, teacher.score_photos, output_labels, max_unlabelled
    )
    photo_indices = np.concatenate([dataset.labelled_indices[labelled_rows], pseudo_indices])
    targets = encode_one_hot(np.concatenate([dataset.targets[labelled_rows], pseudo_labels]), output_labels)
    is_labelled = np.arange(len(photo_indices)) < len(labelled_rows)
    if not trial_dataset:
        with workspace.write() as catalog:
            models.save_output_classes(catalog, fingerprint, [class_ids[name] for name in classes])
            keep_mask = np.isin(photo_indices, list(models.mark_trained(catalog, photo_indices.tolist())))
        photo_indices, targets, is_labelled = (
            photo_indices[keep_mask],
            targets[keep_mask],
            is_labelled[keep_mask],
        )
    teacher_embeddings: FloatArray = np.asarray(dataset.embeddings[photo_indices], np.float32)
    if not head:
        teacher_logits = teacher.score_photos(photo_indices)[0][:, output_labels]
        targets, teacher_embeddings = (
            _soften_targets(targets, is_labelled, teacher_logits),
            _reduce_dimension(teacher_embeddings),
        )
    with workspace.read() as catalog:
        photo_ids = photos.load_photo_ids(catalog, photo_indices)
    val_labels = sorted(val_labels)[:max_val]  # An id is a hash, so this is a stable random sample.
    job = TrainingJob(
        plan.backbone,
        classes,
        plan.epochs,
        train_paths=list(map(workspace.get_original_path, photo_ids)),
        targets=targets,
        teacher_embeddings=teacher_embeddings,
        val_paths=[workspace.get_original_path(photo_id) for photo_id, _ in val_labels],
        val_targets=[classes.index(name) for _, name in val_labels],
        head=head,
        token_directory=plan.token_directory,
    )
    counts = int(is_labelled.sum()), int((~is_labelled).sum())
    return job, TrainingRunMetadata(
        fingerprint, plan.backbone, classes, *counts, shortfall, log_length, time.time()
    )


def build_tower_head(
    embedder_name: str, dataset: EmbeddingDataset, suggester: Suggester, class_labels: IndexArray
) -> tuple[TowerHead, IndexArray]:
    """Return the head of `suggester` for `class_labels` of `dataset`, and the label of each output."""
    sample_indices = np.concatenate(
        [
            dataset.labelled_indices[select_balanced_rows(dataset.targets, MAX_HEAD_SAMPLES)],
            dataset.unlabelled_indices[:MAX_HEAD_SAMPLES],
        ]
    )
    weights, bias = linearise_head(
        suggester.head, class_labels, np.asarray(dataset.embeddings[sample_indices], np.float32)
    )
    has_other_food = len(bias) > len(class_labels)
    output_labels = np.append(class_labels, len(dataset.labels) - 1) if has_other_food else class_labels
    return TowerHead(embedder_name, weights, bias), output_labels


def select_trainable_classes(dataset: EmbeddingDataset) -> tuple[list[str], str]:
    """Return the classes that have enough labels in `dataset`, and a description of what the others lack."""
    counts = np.bincount(dataset.targets, minlength=len(dataset.labels)).tolist()
    label_counts = dict(zip(dataset.classes.names, counts, strict=False))
    if not (classes := find_trainable_classes(label_counts)):
        raise TooFewLabelsError(label_counts)
    return classes, describe_label_shortfall(label_counts)


def compute_fingerprint(*inputs: object) -> str:
    """Return the SHA-256 of `inputs` as JSON."""
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()


def _soften_targets(
    one_hot: FloatArray, is_labelled: NDArray[np.bool_], teacher_logits: FloatArray
) -> FloatArray:
    """Return a student's targets: the teacher's probabilities, mixed with `one_hot` where `is_labelled`."""
    teacher_weights = np.where(is_labelled, SOFT_TARGET_WEIGHT, 1)[:, None]
    soft_targets = softmax(teacher_logits / SOFT_TARGET_TEMPERATURE)
    return np.asarray(teacher_weights * soft_targets + (1 - teacher_weights) * one_hot, np.float32)


def _reduce_dimension(embeddings: FloatArray) -> FloatArray:
    """Return `embeddings` on their top `TEACHER_EMBEDDING_DIM` principal axes, at unit length."""
    centred = embeddings - embeddings.mean(axis=0)
    return l2_normalise(centred @ compute_principal_axes(centred, TEACHER_EMBEDDING_DIM))
