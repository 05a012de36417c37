"""A training run's metrics by epoch and its duration, accumulated across resumptions."""

import json
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from foodcurate.core.files import write_atomic

HISTORY_FILE, PHOTO_IDS_FILE = "history.json", "photos.txt"


@dataclass(frozen=True)
class EpochMetrics:
    """The results of one epoch."""

    loss: float  # Mean cross-entropy on the training photos.
    val_accuracy: float | None


@dataclass(frozen=True)
class TrainingHistory:
    """The content of history.json."""

    device: str
    seconds: float
    processor_seconds: float  # CPU time of all threads, which other load on the machine hardly changes.
    epochs: list[EpochMetrics]
    kept: int  # The epoch whose weights were selected, from 1, or 0 for the initial weights.
    initial_val_accuracy: float | None = None  # Of a tower, before training.


def read_history(model_directory: Path) -> TrainingHistory:
    """Return the history stored in `model_directory`."""
    return _parse_history(json.loads((model_directory / HISTORY_FILE).read_bytes()))


def count_completed_epochs(model_directory: Path) -> int:
    """Return how many epochs the run in `model_directory` has finished, or 0 if it has no history."""
    try:
        return len(read_history(model_directory).epochs)
    except OSError:  # There is none yet, or another machine is replacing it.
        return 0


def _parse_history(fields: dict[str, Any]) -> TrainingHistory:
    return replace(TrainingHistory(**fields), epochs=[EpochMetrics(**epoch) for epoch in fields["epochs"]])


class HistoryLogger:
    """Collects the metrics of a run on `device_type`. Its timers start at construction."""

    def __init__(self, device_type: str) -> None:
        self.epochs: list[EpochMetrics] = []
        self.selected_epoch = 0  # From 1.
        self.initial_val_accuracy: float | None = None
        self._device_type = device_type
        self._wall_start, self._cpu_start = time.perf_counter(), time.process_time()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Continue from `state`, including the time already spent."""
        history = _parse_history(state)
        self.epochs, self.selected_epoch = history.epochs, history.kept
        self.initial_val_accuracy = history.initial_val_accuracy
        self._wall_start -= history.seconds
        self._cpu_start -= history.processor_seconds

    def state_dict(self) -> dict[str, Any]:
        """Return the fields of the `TrainingHistory` so far."""
        durations = time.perf_counter() - self._wall_start, time.process_time() - self._cpu_start
        return asdict(
            TrainingHistory(
                self._device_type, *durations, self.epochs, self.selected_epoch, self.initial_val_accuracy
            )
        )

    def save(self, model_directory: Path) -> None:
        """Write history.json to `model_directory`."""
        write_atomic(model_directory / HISTORY_FILE, json.dumps(self.state_dict(), indent=1).encode())
