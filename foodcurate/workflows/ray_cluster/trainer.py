"""Configures Ray Train. Its controller imports this module too, so it imports no training code."""

from collections.abc import Callable
from typing import Any

from ray.train import FailureConfig, RunConfig, ScalingConfig
from ray.train.backend import Backend, BackendConfig
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from foodcurate.workflows.ray_cluster.connection import WorkerAllocation


class _Backend(Backend):  # type: ignore[misc]
    """Replaces Ray's PyTorch backend, whose rendezvous port is unauthenticated and on every interface."""

    share_cuda_visible_devices = True  # NCCL must see a machine's other GPUs.


class _BackendConfig(BackendConfig):  # type: ignore[misc]
    backend_cls = _Backend


class _Trainer(DataParallelTrainer):  # type: ignore[misc]
    def _create_default_callbacks(self) -> list[Any]:
        """Omit the placement group cleaner, which needs the dashboard and would outlive a killed command.

        Ray frees the workers without it.
        """
        callbacks = super()._create_default_callbacks()
        return [callback for callback in callbacks if not isinstance(callback, PlacementGroupCleanerCallback)]


def run_in_workers(
    worker_function: Callable[[], None], allocation: WorkerAllocation, storage_directory: str
) -> None:
    """Run `worker_function` in each worker of `allocation`, with Ray's own files in `storage_directory`.

    It is not retried, since Ray's retries would wait for a dead node to return.
    """
    _Trainer(
        worker_function,
        backend_config=_BackendConfig(),
        scaling_config=ScalingConfig(
            num_workers=allocation.worker_count,
            use_gpu=bool(allocation.gpus_per_worker),
            resources_per_worker={"CPU": allocation.cpus_per_worker, "GPU": allocation.gpus_per_worker},
            placement_strategy="SPREAD",
        ),
        run_config=RunConfig(
            storage_path=storage_directory, failure_config=FailureConfig(controller_failure_limit=0)
        ),
    ).fit()
