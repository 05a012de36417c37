"""The inputs of a SigLIP tower's last layers: each photo's tokens, computed once and read from disk."""

from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch

from foodcurate.core.parallel import map_in_threads
from foodcurate.core.progress import create_progress_bar
from foodcurate.models.timm_encoder import Preprocessing
from foodcurate.models.token_store import TokenStore
from foodcurate.training.data import load_prediction_pixels
from foodcurate.training.job import TrainingJob

# A step sees a random subset of each photo's tokens, which is both the augmentation and a fourfold saving.
TOKEN_FRACTION = 0.25
TRUNK_BATCH_SIZE = 8


class TokenInputs:
    """The tokens of `job` for `network` on `device`. This process trains on those at `shard_indices`."""

    def __init__(
        self, job: TrainingJob, network: Any, device: torch.device, shard_indices: Sequence[int]
    ) -> None:
        assert job.token_directory
        self._job, self._device = job, device
        self._store = TokenStore(job.token_directory, tuple(network.pos_embed.shape[1:]))
        paths = [*(job.train_paths[index] for index in shard_indices), *job.val_paths]
        self._compute_tokens(network, [path for path in paths if path.stem not in self._store])

    def iterate_training_batches(
        self, batch_indices: Sequence[torch.Tensor], seed: int | None, image_size: int
    ) -> Iterator[torch.Tensor]:
        def load_tokens(index: int) -> Any:
            tokens = self._store.read_tokens(self._job.train_paths[index].stem)
            if seed is None:
                return tokens
            order = np.random.default_rng([seed, index]).permutation(len(tokens))
            return tokens[order[: max(1, int(TOKEN_FRACTION * len(tokens)))]]

        for indices in batch_indices:
            yield self._stack_tokens(list(map(load_tokens, indices.tolist())))

    def iterate_validation_batches(self, batch_size: int, image_size: int) -> Iterator[torch.Tensor]:
        for paths in batched(self._job.val_paths, TRUNK_BATCH_SIZE):
            yield self._stack_tokens([self._store.read_tokens(path.stem) for path in paths])

    def _stack_tokens(self, arrays: list[Any]) -> torch.Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self._device).float()

    def _compute_tokens(self, network: Any, paths: list[Path]) -> None:
        """Run the trunk in PyTorch. A project caches its tokens beforehand, with the faster 8-bit graph."""
        preprocessing = Preprocessing(network, self._device)
        arrays = map_in_threads(lambda path: load_prediction_pixels(path, preprocessing), paths)
        photos = create_progress_bar("Caching tokens", len(paths), iterable=zip(paths, arrays, strict=True))
        for batch in batched(photos, TRUNK_BATCH_SIZE):
            pixels = torch.from_numpy(np.stack([array for _, array in batch])).to(self._device)
            with torch.no_grad():
                patches = network.patch_embed(preprocessing.normalise_pixels(pixels.permute(0, 3, 1, 2)))
                token_batch = network.blocks[:-1](patches + network.pos_embed)
            for (path, _), tokens in zip(batch, token_batch.cpu().numpy(), strict=True):
                self._store.write_tokens(path.stem, tokens)
