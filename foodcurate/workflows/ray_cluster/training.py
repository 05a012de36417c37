"""Fine-tunes with Ray Train, using the same checkpoint in the model directory as local training does."""

from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory

import ray.train
import torch
from ray.train.torch import get_device

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.formatting import format_count
from foodcurate.core.progress import create_progress_bar, log_message
from foodcurate.models.model_files import WEIGHTS_FILE
from foodcurate.training.distributed import DistributedContext, init_process_group
from foodcurate.training.history import count_completed_epochs
from foodcurate.training.job import TrainingJob
from foodcurate.training.preparation import run_training_job
from foodcurate.workflows.ray_cluster.connection import (
    MAX_RETRIES,
    WorkerAllocation,
    allocate_workers,
    find_foodcurate_error,
    translate_worker_error,
)
from foodcurate.workflows.ray_cluster.trainer import run_in_workers


def select_cluster_device(device_name: str) -> torch.device:
    """Return the device type that the cluster's workers use for the setting `device_name`."""
    device_type = "cuda" if allocate_workers(use_gpus=device_name != "cpu").gpus_per_worker else "cpu"
    if device_name not in ("auto", device_type):
        raise FoodcurateError(f'The cluster has no {device_name} device. Set train.device to "auto".')
    return torch.device(device_type)


def train_on_cluster(job: TrainingJob, model_directory: Path, device: torch.device) -> None:
    """Train `job` into `model_directory`, on workers of the type of `device`.

    After a worker fails, the remaining nodes resume from the last completed epoch.
    """
    failed_epochs: list[int] = []
    while not (model_directory / WEIGHTS_FILE).exists():
        try:
            _run_training_attempt(job, model_directory, allocate_workers(use_gpus=device.type == "cuda"))
        except ray.train.TrainingFailedError as error:
            worker_errors = list(getattr(error, "worker_failures", {}).values()) or [error]
            epoch_index = count_completed_epochs(model_directory)
            failed_epochs.append(epoch_index)
            foodcurate_error = next(filter(None, map(find_foodcurate_error, worker_errors)), None)
            if foodcurate_error or failed_epochs.count(epoch_index) > MAX_RETRIES:
                raise foodcurate_error or translate_worker_error("Training", worker_errors[0]) from error
            log_message(f"A worker failed. Going on from epoch {epoch_index + 1}.")


def _run_training_attempt(job: TrainingJob, model_directory: Path, allocation: WorkerAllocation) -> None:
    def train_in_worker() -> None:
        ray_context = ray.train.get_context()
        worker_context = DistributedContext(
            get_device(),
            rank=ray_context.get_world_rank(),
            world_size=ray_context.get_world_size(),
            local_world_size=ray_context.get_local_world_size(),
        )
        with init_process_group(worker_context, Path(storage_directory, "rendezvous")) as context:
            run_training_job(job, model_directory, context)

    with TemporaryDirectory(
        prefix=".ray-", dir=model_directory, ignore_cleanup_errors=True
    ) as storage_directory:
        # In the main thread, Ray would install a permanent SIGINT handler that exits with status 0.
        executor = ThreadPoolExecutor(1)
        training_future = executor.submit(run_in_workers, train_in_worker, allocation, storage_directory)
        executor.shutdown(wait=False)
        with create_progress_bar(
            f"Training in {format_count(allocation.worker_count, 'worker')}",
            job.epochs,
            unit="epoch",
            initial=count_completed_epochs(model_directory),
        ) as progress_bar:
            while wait([training_future], timeout=1).not_done:
                progress_bar.update(max(0, count_completed_epochs(model_directory) - progress_bar.n))
        training_future.result()
