"""The papers' training loop: Adam and cross-entropy, with optional early stopping."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import nn
from torch.nn import functional

from foodcurate.core.files import write_atomic
from foodcurate.core.progress import create_progress_bar
from foodcurate.experiments.compare.split import TrainingData
from foodcurate.experiments.compare.system import NotMeasuredError
from foodcurate.models.devices import enable_mixed_precision, get_autocast_dtype
from foodcurate.models.model_files import WEIGHTS_FILE
from foodcurate.training.checkpoint import TrainingCheckpoint
from foodcurate.training.history import EpochMetrics, HistoryLogger

type Batches = Iterable[tuple[torch.Tensor, torch.Tensor]]  # Inputs, and their row indices in the split.


@dataclass(frozen=True)
class BatchLoaders:
    """The functions that supply a trainer's inputs."""

    load_train_batches: Callable[[Sequence[int], int], Batches]  # Takes row indices and the epoch.
    load_val_batches: Callable[[], Batches]


class Trainer:
    """Trains `network` on `data`. `dense` is passed to `enable_mixed_precision`."""

    def __init__(self, network: nn.Module, data: TrainingData, learning_rate: float, *, dense: bool) -> None:
        self._network, self._data, self._dense = network, data, dense
        self._optimiser = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
        self._scaler = torch.GradScaler(enabled=get_autocast_dtype(data.device) == torch.float16)
        self._targets = torch.tensor(data.train.targets, device=data.device)

    def train_network(
        self, loaders: BatchLoaders, max_epochs: int, early_stopping_epochs: int | None, run_directory: Path
    ) -> None:
        """Write the trained weights and history to `run_directory`, resuming from any checkpoint there.

        With `early_stopping_epochs` and validation photos, save the best epoch and stop that many after it.
        Otherwise save the last epoch.
        """
        history = HistoryLogger(self._data.device.type)
        checkpoint = TrainingCheckpoint(
            run_directory,
            {"network": self._network, "optimiser": self._optimiser, "scaler": self._scaler},
            history,
        )
        saved_state = checkpoint.restore()
        best_weights: dict[str, torch.Tensor] = saved_state["best"] if saved_state else {}
        photo_count, has_val_photos = len(self._targets), bool(self._data.val.ids)
        selects_best_epoch = bool(early_stopping_epochs) and has_val_photos
        max_epochs_after_best = early_stopping_epochs or max_epochs
        with create_progress_bar(
            "Training", max_epochs * photo_count, initial=len(history.epochs) * photo_count
        ) as progress_bar:
            while (epoch := len(history.epochs)) < min(
                max_epochs, history.selected_epoch + max_epochs_after_best
            ):
                torch.manual_seed(epoch + 1)  # A resumed run then matches an uninterrupted one.
                batches = loaders.load_train_batches(torch.randperm(photo_count).tolist(), epoch)
                loss = self.train_epoch(batches, progress_bar.update)
                accuracy = self._compute_val_accuracy(loaders.load_val_batches()) if has_val_photos else None
                history.epochs.append(EpochMetrics(loss, accuracy))
                accuracies = [metrics.val_accuracy or 0 for metrics in history.epochs]
                if not selects_best_epoch or accuracies.index(max(accuracies)) == epoch:
                    history.selected_epoch = epoch + 1
                    best_weights = {
                        name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
                        for name, tensor in self._network.state_dict().items()
                    }
                checkpoint.save({"best": best_weights})
        write_atomic(run_directory / WEIGHTS_FILE, safetensors.torch.save(best_weights))
        history.save(run_directory)
        checkpoint.delete()

    def train_epoch(
        self, batches: Batches, report_progress: Callable[[int], object] = lambda _: None
    ) -> float:
        """Take one optimiser step for each of `batches`, and return the mean loss per photo."""
        self._network.train()
        epoch_losses = []
        for inputs, row_indices in batches:
            with enable_mixed_precision(self._data.device, dense=self._dense):
                logits = self._network(inputs)
            losses = functional.cross_entropy(logits.float(), self._targets[row_indices], reduction="none")
            self._scaler.scale(losses.mean()).backward()
            self._scaler.step(self._optimiser)
            self._scaler.update()
            self._optimiser.zero_grad()
            epoch_losses.append(losses.detach())
            report_progress(len(row_indices))
        if not math.isfinite(mean_loss := torch.cat(epoch_losses).mean().item()):
            raise NotMeasuredError("its training diverged")
        return mean_loss

    def _compute_val_accuracy(self, batches: Batches) -> float:
        logits = compute_outputs(self._network, batches, self._data.device, dense=self._dense)
        return (logits.argmax(dim=1) == torch.tensor(self._data.val.targets)).double().mean().item()


def compute_outputs(
    network: nn.Module, batches: Batches, device: torch.device, *, dense: bool
) -> torch.Tensor:
    """Return the outputs of `network` in evaluation mode for `batches`, as one float32 CPU tensor."""
    network.eval()
    with torch.no_grad(), enable_mixed_precision(device, dense=dense):
        return torch.cat([network(inputs).float().cpu() for inputs, _ in batches])
