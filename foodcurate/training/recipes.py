"""The batch size, learning rates and image sizes with which each kind of network is fine-tuned."""

import math
from typing import Any

import torch

from foodcurate.models.model_files import is_siglip_tower
from foodcurate.training.job import TrainingJob

SEED = 0
BATCH_SIZE, GPU_BATCH_SIZE = 16, 48
# For BATCH_SIZE and up to BASE_PARAMETER_COUNT parameters. Larger networks get less.
BASE_LEARNING_RATE, BASE_PARAMETER_COUNT = 2e-4, 4e6
# A SigLIP tower: the rate of Wortsman et al. (2022), falling with each earlier block (Dong et al., 2022).
TOWER_LEARNING_RATE, LAYER_DECAY = 3e-5, 0.8
TOKEN_BATCH_SIZE, MAX_TOWER_BATCH_SIZE = 32, 64
MAX_GPU_MEMORY_FRACTION = (
    0.7  # For the weights, optimiser and activations. Decoded photos take some of the rest.
)
WEIGHT_DECAY = 0.05
WARMUP_FRACTION = 0.1  # Of all steps.
# Progressive resizing: a student's first epochs use smaller images, at half the cost.
LOW_RESOLUTION_EPOCH_FRACTION, LOW_RESOLUTION_SCALE = 0.8, 0.72


def select_batch_size(job: TrainingJob, network: Any, device: torch.device) -> int:
    """Return the number of photos in one process's step, for `network` in `job` on `device`."""
    if job.token_directory:
        return TOKEN_BATCH_SIZE
    if device.type != "cuda":
        return BATCH_SIZE
    if not is_siglip_tower(network.pretrained_cfg):
        return GPU_BATCH_SIZE
    # A parameter has its gradient, two moments, a selected copy and a 16-bit copy. Under autocast, a block
    # keeps about 48 bytes for each value of its tokens.
    fixed_bytes, photo_bytes = (
        22 * _count_parameters(network),
        48 * len(network.blocks) * network.pos_embed.numel(),
    )
    free_bytes = MAX_GPU_MEMORY_FRACTION * torch.cuda.get_device_properties(device).total_memory - fixed_bytes
    return 1 << int(math.log2(min(max(1, free_bytes / photo_bytes), MAX_TOWER_BATCH_SIZE)))


def create_optimiser(model: Any, total_batch_size: int) -> torch.optim.AdamW:
    """Return AdamW for the trainable parameters of `model`. Each group has its own `peak_lr`."""
    network = model.network
    factors: dict[torch.Tensor, float] = {}
    if is_siglip_tower(network.pretrained_cfg):
        peak_rate = TOWER_LEARNING_RATE * math.sqrt(min(1, total_batch_size / TOKEN_BATCH_SIZE))
        for depth, block in enumerate(reversed(network.blocks)):
            factors |= dict.fromkeys(block.parameters(), LAYER_DECAY**depth)
    else:
        size_factor = min(1, BASE_PARAMETER_COUNT / _count_parameters(network))
        peak_rate = BASE_LEARNING_RATE * math.sqrt(size_factor * total_batch_size / BATCH_SIZE)
    groups: dict[float, list[torch.Tensor]] = {}
    for parameter in model.parameters():
        if parameter.requires_grad:
            groups.setdefault(peak_rate * factors.get(parameter, 1), []).append(parameter)
    return torch.optim.AdamW(
        [{"params": parameters, "peak_lr": rate} for rate, parameters in groups.items()],
        weight_decay=WEIGHT_DECAY,
        fused=True,
    )


def compute_learning_rate_factor(progress: float) -> float:
    """Return the value at `progress`, from 0 to 1, of a cosine schedule with linear warm-up.

    Unlike timm's scheduler, it needs no step count, which changes if a run resumes on fewer workers.
    """
    return min(progress / WARMUP_FRACTION, 1) * (1 + math.cos(math.pi * progress)) / 2


def compute_image_sizes(job: TrainingJob, network: Any) -> list[int]:
    """Return the input size of `network` for each epoch of `job`."""
    config = network.pretrained_cfg
    full_size = config["input_size"][-1]
    if job.head or config.get("fixed_input_size"):
        return [full_size] * job.epochs
    reduced_size = 32 * round(full_size * LOW_RESOLUTION_SCALE / 32)
    reduced_epoch_count = LOW_RESOLUTION_EPOCH_FRACTION * job.epochs
    return [reduced_size if epoch + 1 <= reduced_epoch_count else full_size for epoch in range(job.epochs)]


def _count_parameters(network: Any) -> int:
    return sum(parameter.numel() for parameter in network.parameters())
