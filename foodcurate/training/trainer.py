"""One process's part of a training run: its model, its optimiser and its share of the photos."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import nn
from torch.nn import functional

from foodcurate.core.errors import FoodcurateError
from foodcurate.models.devices import enable_mixed_precision, get_autocast_dtype, get_memory_format
from foodcurate.models.hub import load_timm_model
from foodcurate.training import recipes
from foodcurate.training.data import NetworkInputs, PixelInputs, upload_tensor
from foodcurate.training.distillation import DistillationModel
from foodcurate.training.distributed import DistributedContext
from foodcurate.training.job import TrainingJob
from foodcurate.training.token_inputs import TokenInputs
from foodcurate.training.tower import TowerModel

MAX_LINEAR_PROBE_PHOTOS = 4_000
NORM_SAMPLE_SIZE = 16  # Photos from which the norm of a tower's vectors is estimated.


class Trainer:
    """Trains the network of `job` on the device of `context`. `batch_size` overrides the recipe's."""

    def __init__(self, job: TrainingJob, context: DistributedContext, batch_size: int | None = None) -> None:
        self.job, self.context, device = job, context, context.device
        torch.manual_seed(recipes.SEED)
        self.network = load_timm_model(job.backbone, num_classes=len(job.classes))
        self.model: TowerModel | DistillationModel = (
            TowerModel(self.network, job.head, from_tokens=bool(job.token_directory))
            if job.head
            else DistillationModel(self.network, job.teacher_embeddings.shape[1])
        )
        # Evaluation mode freezes batch statistics and disables dropout, which cost accuracy on little data.
        self.model.eval().to(device, memory_format=get_memory_format(device))  # type: ignore[call-overload]
        batch_size = batch_size or recipes.select_batch_size(job, self.network, device)
        self._batch_size = int(context.broadcast_scalar(batch_size))
        self.optimiser = recipes.create_optimiser(self.model, self._batch_size * context.world_size)
        self.scaler = torch.GradScaler(enabled=get_autocast_dtype(device) == torch.float16)
        self._parameters = {
            name: value for name, value in self.model.named_parameters() if value.requires_grad
        }
        self._image_sizes = recipes.compute_image_sizes(job, self.network)
        self._targets = torch.tensor(job.targets, dtype=torch.float32, device=device)
        self._teacher_embeddings = torch.tensor(job.teacher_embeddings, dtype=torch.float32, device=device)
        sample_weights = (
            self._targets @ self._targets.sum(dim=0).clamp(min=1).rsqrt()
        )  # Upweights rare classes.
        self._sample_weights = sample_weights / sample_weights.mean()
        shard_indices = context.select_shard(len(job.train_paths))
        self._shard_indices = torch.tensor(shard_indices)
        input_type = TokenInputs if job.token_directory else PixelInputs
        self._inputs: NetworkInputs = input_type(job, self.network, device, shard_indices)

    def state_dict(self) -> dict[str, torch.Tensor]:
        """Return a copy of the trainable parameters, which are all that training changes in the model."""
        return {name: parameter.detach().clone() for name, parameter in self._parameters.items()}

    def load_state_dict(self, state: dict[str, torch.Tensor]) -> None:
        """Restore the parameters in `state`."""
        self.model.load_state_dict(state, strict=False)

    def fit_student_heads(self) -> None:
        """Initialise a student's heads on the frozen features of a sample of the training photos."""
        assert isinstance(self.model, DistillationModel)
        indices = self._shard_indices[torch.randperm(len(self._shard_indices))[:MAX_LINEAR_PROBE_PHOTOS]]
        self.model.fit_heads(
            self._extract_features(indices),
            self._targets[indices],
            self._teacher_embeddings[indices],
            self._sample_weights[indices],
        )

    def install_tower_head(self) -> None:
        """Give a tower's network the fixed head as its own classifier."""
        assert isinstance(self.model, TowerModel)
        self.model.install_head(self._extract_features(self._shard_indices[:NORM_SAMPLE_SIZE]))

    def train_epoch(
        self, parallel_model: nn.Module, epoch: int, report_progress: Callable[[int], object]
    ) -> float:
        """Train `parallel_model` for one epoch, and return its mean cross-entropy."""
        job, context, epoch_losses = self.job, self.context, []
        torch.manual_seed(epoch + 1)  # A resumed run then sees the same batches as an uninterrupted one.
        # Every rank must take the same number of steps.
        step_count = max(1, math.ceil(len(job.train_paths) // context.world_size / self._batch_size))
        batch_indices = self._shard_indices[torch.randperm(len(self._shard_indices))].tensor_split(step_count)
        batches = self._inputs.iterate_training_batches(batch_indices, epoch, self._image_sizes[epoch])
        for step, (indices, inputs) in enumerate(zip(batch_indices, batches, strict=True)):
            factor = recipes.compute_learning_rate_factor((epoch + (step + 0.5) / step_count) / job.epochs)
            for group in self.optimiser.param_groups:
                group["lr"] = group["peak_lr"] * factor
            device_indices = upload_tensor(indices, context.device)
            epoch_losses.append(self._train_step(parallel_model, inputs, device_indices))
            report_progress(len(indices) * context.world_size)
        if (
            not torch.stack([parameter.detach().sum() for parameter in self._parameters.values()])
            .isfinite()
            .all()
        ):
            raise FoodcurateError(f"Training {job.backbone} diverged. Choose another in train.backbone.")
        return torch.cat(epoch_losses).mean().item()

    def compute_validation_accuracy(self, epoch: int) -> float:
        """Return the top-1 accuracy at the image size of `epoch`, or 0 if there are no validation photos."""
        if not self.job.val_paths:
            return 0
        logits = self.predict_validation_photos(epoch)[0][:, : len(self.job.classes)]
        return (logits.argmax(dim=1).cpu() == torch.tensor(self.job.val_targets)).float().mean().item()

    def predict_validation_photos(self, epoch: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the logits and the embeddings of the validation photos, at the image size of `epoch`."""
        batches = self._inputs.iterate_validation_batches(self._batch_size, self._image_sizes[epoch])
        outputs = self._run_inference(lambda inputs: torch.cat(self.model(inputs), dim=1), batches)
        return outputs[:, : self._targets.shape[1]], outputs[:, self._targets.shape[1] :]

    def _train_step(
        self, parallel_model: nn.Module, inputs: torch.Tensor, indices: torch.Tensor
    ) -> torch.Tensor:
        """Take one optimiser step, and return the cross-entropy of each photo."""
        with enable_mixed_precision(self.context.device):
            logits, embeddings = parallel_model(inputs)
        cosine_distances = 1 - functional.cosine_similarity(embeddings, self._teacher_embeddings[indices])
        class_losses, losses = self.model.compute_losses(logits, self._targets[indices], cosine_distances)
        self.scaler.scale((self._sample_weights[indices] * losses).mean()).backward()
        self.scaler.unscale_(self.optimiser)
        nn.utils.clip_grad_norm_(self._parameters.values(), 1.0)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()
        return class_losses.detach()

    def _extract_features(self, indices: torch.Tensor) -> torch.Tensor:
        batches = self._inputs.iterate_training_batches(
            indices.split(self._batch_size), None, self._image_sizes[0]
        )
        return self._run_inference(self.model.extract_features, batches)

    def _run_inference(
        self, forward: Callable[[torch.Tensor], torch.Tensor], batches: Iterable[torch.Tensor]
    ) -> torch.Tensor:
        outputs = []
        for inputs in batches:  # Outside autocast, which would compute the crops' coordinates in 16 bits.
            with torch.no_grad(), enable_mixed_precision(self.context.device):
                outputs.append(forward(inputs).float())
        return torch.cat(outputs)
