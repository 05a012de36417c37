"""Neural network systems: trained from scratch, fine-tuned, or a new head on a frozen backbone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from foodcurate.core.files import write_atomic
from foodcurate.core.progress import create_progress_bar
from foodcurate.experiments.compare.architectures import (
    FROM_SCRATCH_ARCHITECTURES,
    build_head,
    count_weight_bytes,
    load_pretrained_backbone,
    move_to_device,
)
from foodcurate.experiments.compare.image_dataset import (
    BATCH_SIZE,
    ImageDataset,
    ImageTransform,
    NetworkEncoder,
)
from foodcurate.experiments.compare.split import TrainingData
from foodcurate.experiments.compare.system import (
    TIMING_SAMPLE_SIZE,
    PaperSystem,
    RuntimeEstimate,
    TrainedModel,
    measure_seconds_after_warm_up,
)
from foodcurate.experiments.compare.trainer import Batches, BatchLoaders, Trainer, compute_outputs
from foodcurate.models.model_files import WEIGHTS_FILE


@dataclass(frozen=True, kw_only=True)
class NetworkSystem(PaperSystem):
    """A convolutional network. The defaults are the hyperparameters of paper1."""

    architecture: str  # A key of FROM_SCRATCH_ARCHITECTURES, or a pretrained timm model.
    hidden_dim: int | None = 1280  # Of the dense layer after a pretrained backbone.
    freeze_backbone: bool = False
    view_count: int = (
        3  # With a frozen backbone, the augmentations per photo, which the epochs cycle through.
    )
    epochs: int = 10
    early_stopping_epochs: int | None = None  # Stop this many epochs after the best validation accuracy.
    learning_rate: float = 1e-4
    image_size: int = 224
    crop_size: int | None = None
    has_dense_convolutions: bool = True  # None is depthwise, so bfloat16 may be faster on a CPU.

    @property
    def transform(self) -> ImageTransform:
        """The system's resizing, augmentation and preprocessing."""
        return ImageTransform(self.image_size, self.crop_size, self.preprocessing_steps)

    def estimate_runtime(self, data: TrainingData) -> RuntimeEstimate:
        frozen_layers, trainable_layers = self._build_layers(data)
        train_count, val_count = len(data.train.ids), len(data.val.ids)
        sample_size = min(TIMING_SAMPLE_SIZE, train_count)
        dataset = ImageDataset(data, data.train.take_first(sample_size), self.transform)
        batches = list(dataset.load_batches(range(sample_size), 0))
        network = nn.Sequential(frozen_layers, trainable_layers)
        inference_seconds = (
            measure_seconds_after_warm_up(lambda: self._compute_outputs(network, batches, data)) / sample_size
        )
        if self.freeze_backbone:
            pass_count = min(self.view_count or 1, self.epochs)
            training_seconds = inference_seconds * (pass_count * train_count + val_count)
        else:
            trainer = self._create_trainer(trainable_layers, data)
            step_seconds = measure_seconds_after_warm_up(lambda: trainer.train_epoch(batches)) / sample_size
            training_seconds = self.epochs * (step_seconds * train_count + inference_seconds * val_count)
        return RuntimeEstimate(training_seconds, inference_seconds)

    def train_model(self, data: TrainingData, run_directory: Path) -> None:
        frozen_layers, trainable_layers = self._build_layers(data)
        datasets = {
            "train": ImageDataset(data, data.train, self.transform),
            "val": ImageDataset(data, data.val, self.transform),
        }
        val_indices = range(len(data.val.ids))

        def load_feature_batches(split_name: str, row_indices: Sequence[int], view: int | None) -> Batches:
            """Yield the frozen backbone's features for one augmentation, which are computed once."""
            cache_path = run_directory / f"features {split_name} {view}.safetensors"
            if not cache_path.exists():
                image_batches = _load_batches_with_progress(datasets[split_name], len(row_indices), view)
                features = self._compute_outputs(frozen_layers, image_batches, data)
                write_atomic(cache_path, safetensors.torch.save({"features": features}))
            features = safetensors.torch.load(cache_path.read_bytes())["features"]
            for batch_indices in map(torch.tensor, batched(row_indices, BATCH_SIZE, strict=False)):
                yield features[batch_indices].to(data.device), batch_indices.to(data.device)

        if self.freeze_backbone:
            loaders = BatchLoaders(
                lambda row_indices, epoch: load_feature_batches(
                    "train", row_indices, epoch % self.view_count if self.view_count else None
                ),
                lambda: load_feature_batches("val", val_indices, None),
            )
        else:
            loaders = BatchLoaders(
                datasets["train"].load_batches, lambda: datasets["val"].load_batches(val_indices)
            )
        trainer = self._create_trainer(trainable_layers, data)
        trainer.train_network(loaders, self.epochs, self.early_stopping_epochs, run_directory)
        for cache_path in run_directory.glob("features *"):
            cache_path.unlink()

    def load_model(self, data: TrainingData, run_directory: Path) -> TrainedModel:
        frozen_layers, trainable_layers = self._build_layers(data)
        trainable_layers.load_state_dict(safetensors.torch.load((run_directory / WEIGHTS_FILE).read_bytes()))
        network = nn.Sequential(frozen_layers, trainable_layers)
        encoder = NetworkEncoder(network, len(data.classes), self.transform, data.device)
        return TrainedModel(encoder, count_weight_bytes(network))

    def _build_layers(self, data: TrainingData) -> tuple[nn.Module, nn.Module]:
        """Return the frozen layers, and the trainable layers that follow them."""
        torch.manual_seed(0)
        layers: list[nn.Module]
        if self.architecture in FROM_SCRATCH_ARCHITECTURES:
            layers = [FROM_SCRATCH_ARCHITECTURES[self.architecture](len(data.classes))]
        else:
            backbone, feature_dim = load_pretrained_backbone(self.architecture)
            layers = [backbone, build_head(feature_dim, self.hidden_dim, len(data.classes))]
        frozen_count = int(self.freeze_backbone)
        return (
            move_to_device(nn.Sequential(*layers[:frozen_count]), data.device),
            move_to_device(nn.Sequential(*layers[frozen_count:]), data.device),
        )

    def _create_trainer(self, network: nn.Module, data: TrainingData) -> Trainer:
        return Trainer(network, data, self.learning_rate, dense=self.has_dense_convolutions)

    def _compute_outputs(self, network: nn.Module, batches: Batches, data: TrainingData) -> torch.Tensor:
        return compute_outputs(network, batches, data.device, dense=self.has_dense_convolutions)


def _load_batches_with_progress(dataset: ImageDataset, photo_count: int, view: int | None) -> Batches:
    with create_progress_bar("Extracting features", photo_count) as progress_bar:
        for pixels, row_indices in dataset.load_batches(range(photo_count), view):
            yield pixels, row_indices
            progress_bar.update(len(row_indices))
