"""Any timm network as an `Encoder`, with the preprocessing that its weights specify."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image

from foodcurate.core.arrays import FloatArray, l2_normalise
from foodcurate.core.images import crop_to_max_aspect_ratio
from foodcurate.models.devices import (
    count_weight_bytes,
    get_memory_format,
    retry_with_smaller_batch,
    select_device,
    translate_oom_error,
)
from foodcurate.models.encoder import resize_to_square
from foodcurate.models.hub import load_timm_model
from foodcurate.models.model_files import is_siglip_tower


class Preprocessing:
    """The preprocessing of `network` in two stages, so that pixels reach `device` as uint8."""

    def __init__(self, network: Any, device: torch.device) -> None:
        config = timm.data.resolve_model_data_config(network)
        self.image_size: int = config["input_size"][-1]
        self.is_siglip = is_siglip_tower(network.pretrained_cfg)
        self.keeps_aspect_ratio: bool = config["crop_mode"] != "squash"
        self._transform = timm.data.create_transform(**config, normalize=False)
        self._mean, self._std = (
            255 * torch.tensor(config[key], device=device).view(3, 1, 1) for key in ("mean", "std")
        )
        self._memory_format = get_memory_format(device)

    def resize_image(self, image: Image.Image) -> NDArray[np.uint8]:
        """Return the pixels of `image` that the network sees, of shape (height, width, 3)."""
        if self.is_siglip:
            return resize_to_square(image, self.image_size)
        return np.asarray(self._transform(crop_to_max_aspect_ratio(image)).permute(1, 2, 0))

    def normalise_pixels(self, pixels: torch.Tensor) -> torch.Tensor:
        """Return the network's input for `pixels`, of shape (batch, 3, height, width) and from 0 to 255."""
        return (pixels.contiguous(memory_format=self._memory_format) - self._mean) / self._std


class TimmEncoder:
    """Runs `network` on `device`, and applies `postprocess` to its outputs."""

    batch_size = 32

    @translate_oom_error()
    def __init__(
        self, network: Any, device: torch.device, postprocess: Callable[[FloatArray], FloatArray]
    ) -> None:
        self._device, self._postprocess = device, postprocess
        self._network = network.eval().to(device, memory_format=get_memory_format(device))
        self._preprocessing = Preprocessing(network, device)
        self._uses_float16 = self._preprocessing.is_siglip and device.type == "cuda"  # As the embedder does.
        self.image_size = self._preprocessing.image_size
        self.output_dim: int = network.num_classes or network.head_hidden_size
        self.weight_bytes = count_weight_bytes(network)

    def preprocess_image(self, image: Image.Image) -> NDArray[Any]:
        return self._preprocessing.resize_image(image)

    @retry_with_smaller_batch
    def encode_batch(self, batch: NDArray[Any]) -> FloatArray:
        pixels = torch.from_numpy(batch).to(self._device).permute(0, 3, 1, 2)
        with torch.inference_mode(), torch.autocast("cuda") if self._uses_float16 else nullcontext():
            return self._postprocess(
                self._network(self._preprocessing.normalise_pixels(pixels)).float().cpu().numpy()
            )


def load_timm_embedder(model_name: str) -> TimmEncoder:
    """Return an encoder that gives the pooled features of the network `model_name`, at unit length."""
    return TimmEncoder(load_timm_model(model_name, num_classes=0), select_device(), l2_normalise)
