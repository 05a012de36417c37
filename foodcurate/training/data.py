"""The network's inputs as pixels. Each photo is decoded once, kept on the device, and augmented there."""

from collections.abc import Callable, Iterator, Sequence
from itertools import batched, islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from foodcurate.core.errors import BadPhotoError, FoodcurateError
from foodcurate.core.images import crop_to_max_aspect_ratio, decode_image
from foodcurate.core.parallel import CPU_COUNT, map_in_threads
from foodcurate.core.progress import create_progress_bar
from foodcurate.models.encoder import DECODE_OVERSAMPLING, resize_to_square
from foodcurate.models.timm_encoder import Preprocessing
from foodcurate.training.augmentation import DRAW_COUNT, NEUTRAL_DRAWS, augment_pixels
from foodcurate.training.job import TrainingJob

STORED_SCALE = 9 / 7  # The side of a training photo in memory, over the network's. Crops need the detail.
MAX_HOST_CACHE_BYTES, MAX_GPU_CACHE_FRACTION = 10**9, 0.2  # Photos beyond that are decoded in each epoch.
DECODING_BATCH_SIZE = 64


class NetworkInputs(Protocol):
    """A job's photos, as batches on the device."""

    def iterate_training_batches(
        self, batch_indices: Sequence[torch.Tensor], seed: int | None, image_size: int
    ) -> Iterator[torch.Tensor]:
        """Yield the training photos at each of `batch_indices`, with no augmentation if `seed` is None.

        A photo's augmentation depends only on `seed` and its index.
        """

    def iterate_validation_batches(self, batch_size: int, image_size: int) -> Iterator[torch.Tensor]:
        """Yield the validation photos in order, preprocessed as for prediction."""


def upload_tensor(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Return `tensor` on `device`. With CUDA, this does not wait for the work that is queued there."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def load_training_image(path: Path, min_size: int) -> Image.Image:
    """Return the photo at `path`, scaled down while decoding to a shorter side of at least `min_size`."""
    try:
        return decode_image(path, min_size=min_size).image
    except BadPhotoError as error:
        raise FoodcurateError(
            f"Cannot train on {path}: {error}. Run `foodcurate check` in its project."
        ) from error


def load_prediction_pixels(path: Path, preprocessing: Preprocessing) -> NDArray[np.uint8]:
    """Return the pixels that prediction with `preprocessing` takes from the photo at `path`."""
    return preprocessing.resize_image(
        load_training_image(path, DECODE_OVERSAMPLING * preprocessing.image_size)
    )


class PixelInputs:
    """The photos of `job` for `network` on `device`. This process trains on those at `shard_indices`."""

    def __init__(
        self, job: TrainingJob, network: Any, device: torch.device, shard_indices: Sequence[int]
    ) -> None:
        preprocessing = self._preprocessing = Preprocessing(network, device)
        self._device, self._photo_count, self._val_count = device, len(job.train_paths), len(job.val_paths)
        stored_size = round(STORED_SCALE * preprocessing.image_size)

        def load_training_photo(index: int) -> tuple[NDArray[np.uint8], float]:
            image = load_training_image(job.train_paths[index], stored_size)
            if not preprocessing.keeps_aspect_ratio:
                return resize_to_square(image, stored_size), 1
            image = crop_to_max_aspect_ratio(image)
            return resize_to_square(image, stored_size), image.width / image.height

        def load_validation_photo(index: int) -> tuple[NDArray[np.uint8], float]:
            return load_prediction_pixels(job.val_paths[index], preprocessing), 1

        max_bytes = MAX_HOST_CACHE_BYTES
        if device.type == "cuda":
            max_bytes = int(MAX_GPU_CACHE_FRACTION * torch.cuda.mem_get_info(device)[0])
        capacity = max_bytes // (3 * stored_size**2)
        self._train_cache = _PixelCache(load_training_photo, shard_indices[:capacity], device)
        val_indices = range(self._val_count)[: max(0, capacity - len(shard_indices))]
        self._val_cache = _PixelCache(load_validation_photo, val_indices, device)

    def iterate_training_batches(
        self, batch_indices: Sequence[torch.Tensor], seed: int | None, image_size: int
    ) -> Iterator[torch.Tensor]:
        if seed is None:
            draws = torch.tensor(NEUTRAL_DRAWS).expand(self._photo_count, -1)
        else:
            draws = torch.rand(self._photo_count, DRAW_COUNT, generator=torch.Generator().manual_seed(seed))
        batches = self._train_cache.iterate_batches([indices.tolist() for indices in batch_indices])
        for indices, (pixels, aspect_ratios) in zip(batch_indices, batches, strict=True):
            batch_draws = upload_tensor(draws[indices], self._device)
            yield self._preprocessing.normalise_pixels(
                augment_pixels(pixels, aspect_ratios, batch_draws, image_size)
            )

    def iterate_validation_batches(self, batch_size: int, image_size: int) -> Iterator[torch.Tensor]:
        for pixels, _ in self._val_cache.iterate_batches(list(batched(range(self._val_count), batch_size))):
            pixels = self._preprocessing.normalise_pixels(pixels.permute(0, 3, 1, 2))
            if image_size != self._preprocessing.image_size:
                pixels = torch.nn.functional.interpolate(pixels, image_size, mode="bilinear")
            yield pixels


class _PixelCache:
    """Holds on `device` the pixels and aspect ratio that `load_photo` gives each of `cached_indices`.

    Photos are decoded in threads, since Pillow releases the GIL. Worker processes would have to be forked,
    which is unsafe once there are threads, or else import PyTorch and the user's script again.
    """

    def __init__(
        self,
        load_photo: Callable[[int], tuple[NDArray[np.uint8], float]],
        cached_indices: Sequence[int],
        device: torch.device,
    ) -> None:
        self._load_photo, self._device = load_photo, device
        self._slots = {index: slot for slot, index in enumerate(cached_indices)}
        self._tensors: list[torch.Tensor] = []
        with create_progress_bar("Decoding", len(cached_indices)) as progress_bar:
            photos = self._decode_photos(cached_indices)
            for start in range(0, len(cached_indices), DECODING_BATCH_SIZE):
                batch = self._upload_photos(list(islice(photos, DECODING_BATCH_SIZE)))
                self._tensors = self._tensors or [
                    tensor.new_empty(len(cached_indices), *tensor.shape[1:]) for tensor in batch
                ]
                for stored, tensor in zip(self._tensors, batch, strict=True):
                    stored[start : start + len(tensor)] = tensor
                progress_bar.update(len(batch[0]))

    def iterate_batches(self, batches: Sequence[Sequence[int]]) -> Iterator[list[torch.Tensor]]:
        """Yield the pixels, (batch, size, size, 3), and the aspect ratios of each of `batches`."""
        photos = self._decode_photos(
            [index for batch in batches for index in batch if index not in self._slots]
        )
        for batch in batches:
            missing_rows = [row for row, index in enumerate(batch) if index not in self._slots]
            slots = upload_tensor(torch.tensor([self._slots.get(index, 0) for index in batch]), self._device)
            tensors = [stored[slots] for stored in self._tensors]
            if missing_rows:
                decoded_tensors = self._upload_photos(list(islice(photos, len(missing_rows))))
                rows = upload_tensor(torch.tensor(missing_rows), self._device)
                for tensor, decoded in zip(tensors, decoded_tensors, strict=False):
                    tensor[rows] = decoded
                tensors = tensors or decoded_tensors
            yield tensors

    def _decode_photos(self, indices: Sequence[int]) -> Iterator[tuple[NDArray[np.uint8], float]]:
        return map_in_threads(self._load_photo, indices, buffer_size=2 * (DECODING_BATCH_SIZE + CPU_COUNT))

    def _upload_photos(self, photos: Sequence[tuple[NDArray[np.uint8], float]]) -> list[torch.Tensor]:
        pixels, aspect_ratios = zip(*photos, strict=True)
        tensors = torch.from_numpy(np.stack(pixels)), torch.tensor(aspect_ratios, dtype=torch.float32)
        return [upload_tensor(tensor, self._device) for tensor in tensors]
