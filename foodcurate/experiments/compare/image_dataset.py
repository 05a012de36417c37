"""Image loading and transforms for the papers' networks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import nn

from foodcurate.core.arrays import FloatArray
from foodcurate.core.parallel import map_in_threads
from foodcurate.experiments.compare.preprocessing import (
    PixelArray,
    apply_preprocessing,
    augment_image,
    crop_square,
)
from foodcurate.experiments.compare.split import DatasetSplit, TrainingData
from foodcurate.models.devices import get_memory_format
from foodcurate.models.encoder import resize_to_square
from foodcurate.training.data import load_training_image, upload_tensor

BATCH_SIZE = 32
MAX_CACHED_IMAGES = 5_000  # Decoded images held in memory: at most a gigabyte.
PREFETCHED_IMAGES = 3 * BATCH_SIZE


@dataclass(frozen=True)
class ImageTransform:
    """The augmentation and preprocessing of square images of `image_size` pixels."""

    image_size: int
    crop_size: int | None  # If set, a random crop is the only augmentation.
    preprocessing_steps: tuple[str, ...]

    def __call__(self, pixels: PixelArray, rng: np.random.Generator | None = None) -> PixelArray:
        """Return `pixels` transformed, with channels first. They are augmented only if `rng` is given."""
        if self.crop_size:
            pixels = crop_square(pixels, self.crop_size, rng)
        elif rng:
            pixels = augment_image(pixels, rng)
        return apply_preprocessing(pixels, self.preprocessing_steps).transpose(2, 0, 1)


class ImageDataset:
    """The transformed photos of `split`, each with its row index."""

    def __init__(self, data: TrainingData, split: DatasetSplit, transform: ImageTransform) -> None:
        self._paths = data.list_image_paths(split, transform.image_size)
        self._transform, self._device = transform, data.device
        self._pixel_cache: dict[int, PixelArray] = {}
        self._seed: int | None = None

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        if (pixels := self._pixel_cache.get(index)) is None:
            image_size = self._transform.image_size
            pixels = resize_to_square(load_training_image(self._paths[index], image_size), image_size)
            if index < MAX_CACHED_IMAGES:
                self._pixel_cache[index] = pixels
        rng = None if self._seed is None else np.random.default_rng([self._seed, index])
        return torch.tensor(self._transform(pixels, rng)), index

    def load_batches(
        self, row_indices: Sequence[int], seed: int | None = None
    ) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Yield pixels from 0 to 1 and their row indices. `seed` fixes the augmentation; None disables it."""
        self._seed = seed
        items = map_in_threads(self.__getitem__, row_indices, buffer_size=PREFETCHED_IMAGES)
        for batch in batched(items, BATCH_SIZE, strict=False):
            images, indices = zip(*batch, strict=True)
            pixels = upload_tensor(torch.stack(images), self._device)
            yield (
                pixels.contiguous(memory_format=get_memory_format(self._device)) / 255,
                upload_tensor(torch.tensor(indices), self._device),
            )


class NetworkEncoder:
    """Adapts `network` to the `Encoder` protocol. It runs in float32, as foodcurate's classifier does."""

    batch_size = BATCH_SIZE

    def __init__(
        self, network: nn.Module, output_dim: int, transform: ImageTransform, device: torch.device
    ) -> None:
        self._network, self._transform, self._device = network.eval(), transform, device
        self.image_size, self.output_dim = transform.image_size, output_dim

    def preprocess_image(self, image: Image.Image) -> PixelArray:
        """Return `image` resized and transformed, without augmentation."""
        return self._transform(resize_to_square(image, self.image_size))

    def encode_batch(self, batch: NDArray[Any]) -> FloatArray:
        """Return the network's outputs for a `batch` of preprocessed images."""
        pixels = torch.tensor(batch).to(self._device, memory_format=get_memory_format(self._device)) / 255
        with torch.inference_mode():
            return np.asarray(self._network(pixels).cpu())
