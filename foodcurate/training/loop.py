"""The training loop. It starts from a fitted head, since a random one distorts pretrained features."""

import math
import time
from pathlib import Path

from foodcurate.core.progress import create_progress_bar
from foodcurate.models.devices import retain_freed_memory, translate_oom_error
from foodcurate.training.checkpoint import Stateful, TrainingCheckpoint, save_model, write_photo_ids
from foodcurate.training.distributed import DistributedContext
from foodcurate.training.history import EpochMetrics, HistoryLogger
from foodcurate.training.job import TrainingJob
from foodcurate.training.trainer import Trainer

EARLY_STOPPING_EPOCHS = 4  # Consecutive epochs that are significantly worse than the best.
GPU_CHECKPOINT_INTERVAL_SECONDS = 60  # On a GPU, a checkpoint can take longer than an epoch.


@translate_oom_error()
@retain_freed_memory()
def train_classifier(
    job: TrainingJob, output_directory: Path, context: DistributedContext, batch_size: int | None = None
) -> None:
    """Run `job`, resuming from any checkpoint in `output_directory`, and save the model there.

    The saved weights are those of the last epoch that is not significantly worse than the best. A tower keeps
    its initial weights unless that epoch is at least as accurate. `batch_size` overrides the recipe's.
    """
    history = HistoryLogger(context.device.type)
    trainer = Trainer(job, context, batch_size)
    components: dict[str, Stateful] = {
        "model": trainer,
        "optimiser": trainer.optimiser,
        "scaler": trainer.scaler,
    }
    checkpoint = TrainingCheckpoint(output_directory, components, history)
    if context.is_primary:
        write_photo_ids(output_directory, job.train_paths + job.val_paths)
    if restored_state := checkpoint.restore():
        selected_weights = restored_state["best"]
    else:
        if not job.head:
            trainer.fit_student_heads()
        elif job.val_paths:
            history.initial_val_accuracy = context.broadcast_scalar(trainer.compute_validation_accuracy(0))
        selected_weights = trainer.state_dict()
    parallel_model, photo_count = context.wrap_module(trainer.model), len(job.train_paths)
    checkpoint_interval = GPU_CHECKPOINT_INTERVAL_SECONDS if context.device.type == "cuda" else 0
    checkpoint_time = time.monotonic()
    with create_progress_bar(
        f"Training on {context.device.type}",
        job.epochs * photo_count,
        initial=len(history.epochs) * photo_count,
    ) as progress_bar:
        while not _is_finished(job, history):
            epoch = len(history.epochs)
            loss = trainer.train_epoch(
                parallel_model, epoch, progress_bar.update if context.is_primary else lambda _: None
            )
            accuracy = context.broadcast_scalar(trainer.compute_validation_accuracy(epoch))
            history.epochs.append(EpochMetrics(loss, accuracy if job.val_paths else None))
            is_significantly_worse = _flag_worse_epochs(history, len(job.val_paths))[-1]
            if not is_significantly_worse and accuracy >= (history.initial_val_accuracy or 0):
                selected_weights, history.selected_epoch = trainer.state_dict(), epoch + 1
            is_checkpoint_due = time.monotonic() - checkpoint_time >= checkpoint_interval
            if context.is_primary and is_checkpoint_due and not _is_finished(job, history):
                checkpoint.save({"best": selected_weights})
                history.save(output_directory)
                checkpoint_time = time.monotonic()
    if context.is_primary:
        trainer.load_state_dict(selected_weights)
        if job.head:
            trainer.install_tower_head()
        history.save(output_directory)
        save_model(trainer.network, job, output_directory)
        checkpoint.delete()


def _is_finished(job: TrainingJob, history: HistoryLogger) -> bool:
    recent_flags = _flag_worse_epochs(history, len(job.val_paths))[-EARLY_STOPPING_EPOCHS:]
    return len(history.epochs) >= job.epochs or sum(recent_flags) == EARLY_STOPPING_EPOCHS


def _flag_worse_epochs(history: HistoryLogger, photo_count: int) -> list[bool]:
    """Return whether each accuracy on `photo_count` photos is over two standard errors below the best.

    Later epochs are usually better, and a small validation set is noisy.
    """
    accuracies = [metrics.val_accuracy or 0 for metrics in history.epochs]
    best_accuracy = max([history.initial_val_accuracy or 0, *accuracies])
    return [
        best_accuracy - accuracy > 2 * math.sqrt(accuracy * (1 - accuracy) / max(1, photo_count))
        for accuracy in accuracies
    ]
