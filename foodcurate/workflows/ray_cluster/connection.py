"""Connects to a running Ray cluster for one command, and translates its errors."""

import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import AuthenticationError, RayError

from foodcurate.cluster import RAY_WAS_IMPORTED_FIRST, TELEMETRY_OPT_OUT_VARIABLES
from foodcurate.core import version
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import write_atomic
from foodcurate.workflows.ray_cluster.address import probe_head_node

MAX_RETRIES = 5  # Per embedding task or training epoch, after its worker or node dies.


@dataclass(frozen=True)
class WorkerAllocation:
    """The number of workers, and the resources of each."""

    worker_count: int
    cpus_per_worker: int
    gpus_per_worker: int


def allocate_workers(*, use_gpus: bool = True) -> WorkerAllocation:
    """Return one worker per GPU of the live nodes, or one per node if there is none or not `use_gpus`.

    One CPU worker per node is enough, since a worker runs a thread on every core.
    """
    node_resources = [node["Resources"] for node in _list_compute_nodes()]
    if use_gpus and (gpu_nodes := [resources for resources in node_resources if resources.get("GPU")]):
        gpu_count = sum(resources["GPU"] for resources in gpu_nodes)
        cpus_per_gpu = min(resources["CPU"] // resources["GPU"] for resources in gpu_nodes)
        return WorkerAllocation(int(gpu_count), int(cpus_per_gpu), 1)
    cpus_per_node = min(resources["CPU"] for resources in node_resources)
    return WorkerAllocation(len(node_resources), int(cpus_per_node), 0)


@contextmanager
def connect_to_cluster(address: str, project_directory: Path) -> Iterator[None]:
    """Connect Ray to `address` for the block, after checking that every node mounts `project_directory`."""
    if RAY_WAS_IMPORTED_FIRST:
        raise FoodcurateError(
            "Ray was imported before foodcurate could set it up. Restart Python, and put "
            "`import foodcurate.cluster` above `import ray`."
        )
    probe_head_node(address)
    if ray.is_initialized():
        raise FoodcurateError("This process is connected to Ray already. Call `ray.shutdown()` first.")
    # Ray would print a dead node's log on standard output, which `--json` reserves for JSON.
    ray._private.worker._worker_logs_enabled = False
    try:
        with translate_connection_errors(address):
            ray.init(
                address,
                logging_level=logging.ERROR,
                log_to_driver=False,
                runtime_env={"env_vars": TELEMETRY_OPT_OUT_VARIABLES},
            )
            _validate_nodes(project_directory)
        yield
    finally:
        _stop_streaming_executors()
        ray.shutdown()
        ray._private.worker._worker_logs_enabled = True


@contextmanager
def translate_connection_errors(address: str) -> Iterator[None]:
    """Re-raise any failure to join the cluster at `address` as a `FoodcurateError` with the remedy."""
    try:
        yield
    except AuthenticationError as error:
        raise FoodcurateError(
            f"This machine lacks the token of the cluster at {address}. Copy ~/.ray/auth_token from its head."
        ) from error
    except FoodcurateError:
        raise
    except Exception as error:  # Ray raises some errors as a bare Exception.
        raise FoodcurateError(
            f"Cannot join the cluster at {address}: {_format_last_line(error.__cause__ or error)}\n"
            "Commands must run on one of its nodes, and all need the same foodcurate, Ray and Python."
        ) from error


def translate_worker_error(task_name: str, error: BaseException) -> FoodcurateError:
    """Return the `FoodcurateError` that `error` wraps, or else one that reports `task_name` as failed."""
    return find_foodcurate_error(error) or FoodcurateError(
        f"{task_name} failed on the cluster: {_format_last_line(error)}\nRun this again to resume."
    )


def find_foodcurate_error(error: BaseException) -> FoodcurateError | None:
    """Return the `FoodcurateError` among the causes of `error`, which Ray wraps in several layers."""
    if isinstance(error, FoodcurateError) and not isinstance(error, RayError):
        return FoodcurateError(str(error))
    cause = getattr(error, "cause", None) or error.__cause__
    return find_foodcurate_error(cause) if cause else None


def _stop_streaming_executors() -> None:
    """Ray Data's thread keeps running after an error, and would exit the process before it is printed."""
    from ray.data._internal.execution.streaming_executor import StreamingExecutor

    for thread in threading.enumerate():
        if isinstance(thread, StreamingExecutor):
            thread.shutdown(force=False)
            thread.join()


def _format_last_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1]


def _list_compute_nodes() -> list[dict[str, Any]]:
    if nodes := [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]:
        return nodes
    raise FoodcurateError("No node of the cluster offers a CPU. Add one with `foodcurate node`.")


def _validate_nodes(project_directory: Path) -> None:
    """Raise unless every node has this version of foodcurate and shares `project_directory`.

    A fresh marker file distinguishes the shared directory from a stale copy, which would lack photos.
    """
    nodes = _list_compute_nodes()
    marker_path = project_directory / ".locks" / f"cluster-{uuid.uuid4().hex}"
    write_atomic(marker_path, b"")
    try:
        inspection_task = ray.remote(num_cpus=0)(_inspect_node)
        node_reports = ray.get(
            [
                inspection_task.options(label_selector={"ray.io/node-id": node["NodeID"]}).remote(marker_path)
                for node in nodes
            ]
        )
    finally:
        marker_path.unlink()
    for node, (node_version, has_marker) in zip(nodes, node_reports, strict=True):
        node_address = node["NodeManagerAddress"]
        if node_version != version.__version__:
            raise FoodcurateError(
                f"The node {node_address} has foodcurate {node_version}. Install {version.__version__} there."
            )
        if not has_marker:
            raise FoodcurateError(
                f"The node {node_address} does not share {project_directory}. "
                "Mount it at that path on every node."
            )


def _inspect_node(marker_path: Path) -> tuple[str, bool]:
    return version.__version__, marker_path.exists()
