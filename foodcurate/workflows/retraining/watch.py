"""Polls the label log, and retrains once enough labels have arrived or enough time has passed."""

from collections.abc import Callable, Iterator
from time import sleep, time
from typing import TYPE_CHECKING

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.progress import log_message
from foodcurate.inference.pool_scoring import PoolScorer
from foodcurate.storage import labels, pipeline_state
from foodcurate.storage.pipeline_state import RetrainCheckpoint
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.retraining.retention import retrain_with_retention

if TYPE_CHECKING:
    from foodcurate.workflows.retraining.results import RetrainResult

POLL_INTERVAL_SECONDS = 5


def watch_and_retrain(
    workspace: Workspace,
    *,
    every_labels: int | None = None,
    every_minutes: float | None = None,
    backbone: str | None = None,
    epochs: int | None = None,
    cluster_address: str | None = None,
) -> Iterator[RetrainResult]:
    """Return an endless iterator that retrains after `every_labels` new labels, or `every_minutes` with any.

    `backbone`, `epochs` and `cluster_address` go to `retrain_classifier`. The address is checked at once.
    """
    if cluster_address is not None:
        from foodcurate.workflows.ray_cluster.address import probe_head_node

        probe_head_node(cluster_address)

    def run_retrain() -> RetrainResult:
        # Imported here, so that an idle watcher does not hold PyTorch in memory.
        from foodcurate.workflows.retraining.retrain import retrain_classifier

        return retrain_with_retention(
            workspace,
            lambda: retrain_classifier(
                workspace, backbone=backbone, epochs=epochs, cluster_address=cluster_address
            ),
        )

    return _poll_label_log(workspace, run_retrain, every_labels, every_minutes)


def _poll_label_log(
    workspace: Workspace,
    run_retrain: Callable[[], RetrainResult],
    every_labels: int | None,
    every_minutes: float | None,
) -> Iterator[RetrainResult]:
    """Yield the result of each `run_retrain`, and score the pool in between.

    A failed run is retried only after the labels change.
    """
    initial_checkpoint = RetrainCheckpoint(log_length=0, time=time())
    attempted_log_length, last_error_message, pool_scorer = None, None, PoolScorer(workspace)
    while True:
        with workspace.read() as catalog:
            checkpoint = pipeline_state.LAST_RETRAIN.load(catalog) or initial_checkpoint
            log_length = labels.get_log_length(catalog)
            new_label_count = labels.count_labels_since(catalog, checkpoint.log_length)
        try:
            settings = workspace.load_config().train
            is_overdue = time() - checkpoint.time >= 60 * (every_minutes or settings.every_minutes)
            has_enough_labels = new_label_count >= (every_labels or settings.every_labels)
            if new_label_count and log_length != attempted_log_length and (is_overdue or has_enough_labels):
                attempted_log_length = log_length
                yield run_retrain()
                continue
            if pool_scorer.score_next_batch():
                continue
        except (FoodcurateError, OSError, RuntimeError) as error:  # PyTorch raises RuntimeError.
            if str(error) != last_error_message:
                log_message(f"Not retrained: {error}")
            last_error_message = str(error)
        sleep(POLL_INTERVAL_SECONDS)
