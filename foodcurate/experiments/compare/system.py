"""The interface that a compared recognition system implements, and helpers for implementing it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from foodcurate.core.arrays import FloatArray
from foodcurate.core.errors import FoodcurateError
from foodcurate.experiments.compare.split import TrainingData
from foodcurate.models.encoder import Encoder
from foodcurate.models.hub import format_error_cause
from foodcurate.training.evaluation import predict_scores

TIMING_SAMPLE_SIZE = 8

# The keys under which these fields are hashed. Changing a key invalidates every stored run that has it.
_FINGERPRINT_KEYS = {
    "preprocessing_steps": "steps",
    "hidden_dim": "hidden",
    "freeze_backbone": "frozen",
    "view_count": "views",
    "early_stopping_epochs": "patience",
    "learning_rate": "rate",
    "image_size": "side",
    "crop_size": "crop",
    "has_dense_convolutions": "dense",
    "descriptor_name": "kind",
}


class NotMeasuredError(FoodcurateError):
    """One system cannot run, and the comparison continues. The message is printed after the word "since"."""


@dataclass(frozen=True)
class TrainedModel:
    """A model that is ready for evaluation."""

    encoder: Encoder  # Maps a photo to one score per class.
    size_bytes: int  # Of all the weights that inference needs.
    # Computes the same scores faster, from the stored embeddings of the photos with these ids.
    score_stored_photos: Callable[[list[str]], FloatArray] | None = None


@dataclass(frozen=True)
class RuntimeEstimate:
    """A system's expected running time on this machine."""

    training_seconds: float
    seconds_per_prediction: float


@dataclass(frozen=True, kw_only=True)
class System(ABC):
    """A recognition system, whose fields are its hyperparameters and are hashed into its fingerprint."""

    def get_fingerprint_inputs(self, data: TrainingData) -> object:
        """Return every value that the trained model depends on, in a form that serialises to JSON."""
        hyperparameters = {_FINGERPRINT_KEYS.get(name, name): value for name, value in asdict(self).items()}
        return [hyperparameters, data.classes, asdict(data.train), asdict(data.val)]

    def list_training_files(self, data: TrainingData) -> list[Path]:
        """Return the photo files used for training or model selection, which `forget` checks."""
        return data.list_image_paths(data.train) + data.list_image_paths(data.val)

    @abstractmethod
    def estimate_runtime(self, data: TrainingData) -> RuntimeEstimate:
        """Download any pretrained weights, and extrapolate the runtime from a small sample of `data`."""

    @abstractmethod
    def train_model(self, data: TrainingData, run_directory: Path) -> None:
        """Write a model and its history to `run_directory`, resuming from any checkpoint there."""

    @abstractmethod
    def load_model(self, data: TrainingData, run_directory: Path) -> TrainedModel:
        """Return the model that `train_model` wrote to `run_directory`."""


@dataclass(frozen=True, kw_only=True)
class PaperSystem(System):
    """A published system. `--ablate` varies its `preprocessing_steps`."""

    preprocessing_steps: tuple[str, ...] = ()  # Applied to both training and test photos.


class EncoderWithHead:
    """An encoder that applies `head` to the outputs of `encoder`."""

    def __init__(self, encoder: Encoder, head: Callable[[FloatArray], FloatArray], output_dim: int) -> None:
        self._encoder, self._head, self.preprocess_image = encoder, head, encoder.preprocess_image
        self.image_size, self.output_dim, self.batch_size = encoder.image_size, output_dim, encoder.batch_size

    def encode_batch(self, batch: NDArray[Any]) -> FloatArray:
        """Return the head's outputs for a `batch` of preprocessed images."""
        return self._head(self._encoder.encode_batch(batch))


@contextmanager
def translate_missing_weights_error(model_name: str) -> Iterator[None]:
    """Convert a failure to load the weights of `model_name` to `NotMeasuredError`."""
    try:
        yield
    except FoodcurateError as error:
        cause = format_error_cause(error.__cause__ or error)
        raise NotMeasuredError(f"the pretrained weights {model_name} cannot be loaded: {cause}") from error


def measure_seconds_per_prediction(data: TrainingData, encoder: Encoder) -> float:
    """Return the approximate time per photo of batched inference with `encoder`."""
    photo_ids = data.train.ids[:TIMING_SAMPLE_SIZE]
    seconds = measure_seconds_after_warm_up(
        lambda: predict_scores(data.workspace, encoder, photo_ids, "Timing")
    )
    return seconds / len(photo_ids)


def measure_seconds_after_warm_up(function: Callable[[], object]) -> float:
    """Call `function` twice, and return the duration of the second call."""
    function()
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time
