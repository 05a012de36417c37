"""Embedding and fine-tuning as tutorials write them: a DataLoader with a worker on each core."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import timm
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from foodcurate.core.parallel import CPU_COUNT
from foodcurate.training.recipes import MAX_TOWER_BATCH_SIZE, TOWER_LEARNING_RATE


class FileDataset(Dataset[tuple[torch.Tensor, int]]):
    """Each item is `transform` of one of `paths`, and its index."""

    def __init__(self, paths: Sequence[Path], transform: Callable[[Image.Image], torch.Tensor]) -> None:
        self._paths, self._transform = paths, transform

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self._transform(Image.open(self._paths[index]).convert("RGB")), index


def embed_with_data_loader(
    vision_model: Any, paths: Sequence[Path], device: torch.device, *, autocast: bool
) -> torch.Tensor:
    """Return the embeddings of `paths` from the float32 SigLIP tower `vision_model`."""
    size = vision_model.config.image_size
    transform = transforms.Compose(
        [transforms.Resize((size, size)), transforms.ToTensor(), transforms.Normalize(0.5, 0.5)]
    )
    loader = _create_loader(FileDataset(paths, transform), 64, device, shuffle=False)
    with torch.inference_mode(), torch.autocast(device.type, enabled=autocast):
        return torch.cat(
            [vision_model(pixels.to(device)).pooler_output.float().cpu() for pixels, _ in loader]
        )


def train_with_data_loader(
    backbone: str,
    paths: Sequence[Path],
    labels: Sequence[int],
    epochs: int,
    device: torch.device,
    *,
    autocast: bool,
) -> None:
    """Fine-tune `backbone` on `paths` and `labels`, with foodcurate's batch size and augmentations."""
    network = timm.create_model(backbone, pretrained=True, num_classes=max(labels) + 1).to(device)
    config = timm.data.resolve_model_data_config(network)
    transform = transforms.Compose(
        [
            transforms.RandomResizedCrop(config["input_size"][-1], scale=(0.4, 1)),
            transforms.RandomHorizontalFlip(),
            transforms.ColorJitter(brightness=0.2, contrast=0.2),
            transforms.ToTensor(),
            transforms.Normalize(config["mean"], config["std"]),
        ]
    )
    loader = _create_loader(FileDataset(paths, transform), MAX_TOWER_BATCH_SIZE, device, shuffle=True)
    optimiser, targets = (
        torch.optim.AdamW(network.parameters(), TOWER_LEARNING_RATE),
        torch.tensor(labels, device=device),
    )
    for _ in range(epochs):
        for pixels, indices in loader:
            with torch.autocast(device.type, torch.bfloat16, enabled=autocast):
                loss = torch.nn.functional.cross_entropy(network(pixels.to(device)), targets[indices])
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
    loss.item()  # Waits for the device.


def _create_loader(
    dataset: FileDataset, batch_size: int, device: torch.device, *, shuffle: bool
) -> DataLoader[Any]:
    is_cuda = device.type == "cuda"
    worker_count = CPU_COUNT if is_cuda else 0  # On a CPU, the network needs the cores.
    return DataLoader(
        dataset, batch_size, shuffle, num_workers=worker_count, pin_memory=is_cuda, persistent_workers=is_cuda
    )
