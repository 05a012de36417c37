"""Trains a classifier locally, on a Ray cluster or in a packed job, then evaluates it."""

from collections.abc import Callable
from pathlib import Path

import torch

from foodcurate.core.errors import FoodcurateError
from foodcurate.models.classifier import load_classifier
from foodcurate.models.devices import select_device
from foodcurate.models.model_files import WEIGHTS_FILE
from foodcurate.storage import models, pipeline_state
from foodcurate.storage.pipeline_state import TrainingRunMetadata
from foodcurate.storage.runs import Run, record_run
from foodcurate.storage.workspace import Workspace
from foodcurate.training.checkpoint import claim_directory, copy_model, has_fingerprint
from foodcurate.training.distributed import DistributedContext
from foodcurate.training.job import TrainingJob
from foodcurate.training.job_builder import build_training_job
from foodcurate.training.packed_job import MODEL_DIRECTORY, read_job_manifest, write_packed_job
from foodcurate.training.preparation import resolve_backbone, run_training_job
from foodcurate.training.recipes import SEED
from foodcurate.workflows.curation import run_curation
from foodcurate.workflows.retraining.promotion import evaluate_and_promote_model
from foodcurate.workflows.retraining.provenance import prepare_retrain
from foodcurate.workflows.retraining.results import PackResult, RetrainResult


def retrain_classifier(
    workspace: Workspace,
    *,
    backbone: str | None = None,
    epochs: int | None = None,
    cluster_address: str | None = None,
) -> RetrainResult:
    """Curate, fine-tune `backbone` for `epochs`, evaluate the model and promote it if it is no worse.

    The Ray cluster at `cluster_address`, if any, embeds and trains.
    """
    if cluster_address is None:
        run_curation(workspace)
        return _train_and_evaluate(workspace, backbone, epochs, select_device, _train_locally)

    from foodcurate.workflows.ray_cluster.connection import connect_to_cluster
    from foodcurate.workflows.ray_cluster.embedding import encode_on_cluster
    from foodcurate.workflows.ray_cluster.training import select_cluster_device, train_on_cluster

    with connect_to_cluster(cluster_address, workspace.project_directory):
        run_curation(workspace, encode=encode_on_cluster)
        return _train_and_evaluate(workspace, backbone, epochs, select_cluster_device, train_on_cluster)


def pack_training_job(
    workspace: Workspace, job_directory: Path, *, backbone: str | None = None, epochs: int | None = None
) -> PackResult:
    """Curate, then write to the empty `job_directory` a job that trains `backbone` for `epochs` offline."""
    run_curation(workspace)
    if job_directory.is_file() or (job_directory.exists() and any(job_directory.iterdir())):
        raise FoodcurateError(f"{job_directory} is not empty. Give a new directory for the job.")
    job, metadata = build_training_job(workspace, backbone, epochs, gpu=True)
    prepare_retrain(workspace, metadata, SEED)
    with workspace.write() as catalog:
        pipeline_state.get_packed_job_entry(metadata.fingerprint).save(catalog, metadata)
    write_packed_job(resolve_backbone(job), metadata.fingerprint, job_directory)
    return PackResult(str(job_directory), metadata.backbone, len(job.train_paths), len(job.val_paths))


def import_trained_job(workspace: Workspace, job_directory: Path) -> RetrainResult:
    """Curate, then copy in the model of `job_directory` and evaluate it on the current held-out labels.

    None of its training photos can be held out by now: packing fixed them in the train split.
    """
    run_curation(workspace)
    fingerprint = read_job_manifest(job_directory)["fingerprint"]
    with workspace.read() as catalog:
        metadata = pipeline_state.get_packed_job_entry(fingerprint).load(catalog)
    if metadata is None:
        raise FoodcurateError(
            f"{job_directory} was packed by another project, so it may have seen this one's test photos."
        )
    source_directory = job_directory / MODEL_DIRECTORY
    if not _has_weights(source_directory) or not has_fingerprint(source_directory, fingerprint):
        raise FoodcurateError(
            f"{job_directory} has no finished model. Run `foodcurate train` on it, and copy it back."
        )
    with workspace.acquire_lock("retrain"), record_run(workspace, "retrain", {"from": job_directory}) as run:
        model_number = _allocate_model_number(workspace, metadata)
        model_directory = workspace.get_model_directory(model_number)
        if not _has_weights(model_directory):
            load_classifier(source_directory, "cpu")  # Raises if the weights file is truncated.
            copy_model(source_directory, model_directory)
        return _record_result(
            run, evaluate_and_promote_model(workspace, model_number, metadata, "packed job")
        )


def _train_and_evaluate(
    workspace: Workspace,
    backbone: str | None,
    epochs: int | None,
    resolve_device: Callable[[str], torch.device],
    train_model: Callable[[TrainingJob, Path, torch.device], None],
) -> RetrainResult:
    with workspace.acquire_lock("retrain"):
        device = resolve_device(workspace.load_config().train.device)
        job, metadata = build_training_job(workspace, backbone, epochs, gpu=device.type == "cuda")
        with record_run(workspace, "retrain", {"backbone": backbone, "epochs": epochs}) as run:
            prepare_retrain(workspace, metadata, SEED)
            model_number = _allocate_model_number(workspace, metadata)
            model_directory = workspace.get_model_directory(model_number)
            if not _has_weights(model_directory):
                train_model(job, model_directory, device)
            return _record_result(
                run, evaluate_and_promote_model(workspace, model_number, metadata, device.type)
            )


def _record_result(run: Run, result: RetrainResult) -> RetrainResult:
    """Return `result`, after making it and its test accuracy the summary of `run`."""
    run.result = result
    if metrics := result.test.classifier:
        run.summary |= {"test_accuracy": metrics.accuracy, "test_photos": metrics.photos}
    return result


def _train_locally(job: TrainingJob, model_directory: Path, device: torch.device) -> None:
    run_training_job(job, model_directory, DistributedContext(device))


def _allocate_model_number(workspace: Workspace, metadata: TrainingRunMetadata) -> int:
    """Return the model number for `metadata` and claim its directory. Without weights, drop cached scores."""
    with workspace.read() as catalog:
        model_number = models.resolve_model_number(catalog, metadata.fingerprint)
    model_directory = workspace.get_model_directory(model_number)
    claim_directory(model_directory, metadata.fingerprint)
    if not _has_weights(model_directory):
        models.delete_model_vectors(workspace, model_number)
    return model_number


def _has_weights(model_directory: Path) -> bool:
    return (model_directory / WEIGHTS_FILE).exists()
