"""SigLIP in transformers: the embedder on a GPU, and the reference for the ONNX graphs that a CPU runs."""

from typing import Any

import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from foodcurate.core.arrays import FloatArray, l2_normalise
from foodcurate.core.errors import FoodcurateError
from foodcurate.models.devices import count_weight_bytes, retry_with_smaller_batch, translate_oom_error
from foodcurate.models.encoder import resize_to_square
from foodcurate.models.hub import load_pretrained


def load_siglip_model(model_name: str) -> Any:
    """Return both towers of `model_name` in float32, in evaluation mode."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = load_pretrained(model_name, lambda: transformers.AutoConfig.from_pretrained(model_name))
    if config.model_type != "siglip":
        raise FoodcurateError(
            f"{model_name} is a {config.model_type} model. Set curate.embedder to a SigLIP model of fixed "
            "resolution, or to timm/NAME."
        )
    return load_pretrained(
        model_name,
        lambda: transformers.SiglipModel.from_pretrained(model_name, config=config, dtype=torch.float32),
    ).eval()


def load_tokenizer(model_name: str) -> Any:
    """Return the tokenizer in the tokenizer.json of `model_name`, which both SigLIP generations publish.

    `AutoTokenizer` gives the first generation a sentencepiece tokenizer, which has no `backend_tokenizer`.
    """
    return load_pretrained(model_name, lambda: transformers.TokenizersBackend.from_pretrained(model_name))


class SiglipEncoder:
    """Embeds images with `vision_model` on `device`, in float16 unless that is the CPU."""

    @translate_oom_error()
    def __init__(self, vision_model: Any, device: torch.device) -> None:
        self._device = device
        self._dtype = torch.float32 if device.type == "cpu" else torch.float16
        self._vision_model = vision_model.to(device, self._dtype)
        self.image_size: int = vision_model.config.image_size
        self.output_dim: int = vision_model.config.hidden_size
        self.batch_size = 64 if device.type == "cuda" else 16
        self.weight_bytes = count_weight_bytes(vision_model)

    def preprocess_image(self, image: Image.Image) -> NDArray[Any]:
        return resize_to_square(image, self.image_size)

    @retry_with_smaller_batch
    def encode_batch(self, batch: NDArray[Any]) -> FloatArray:
        # uint8 is transferred to the GPU at a quarter of the size of float32.
        pixels = torch.from_numpy(batch).to(self._device).permute(0, 3, 1, 2).to(self._dtype) / 127.5 - 1
        with torch.inference_mode():
            return l2_normalise(self._vision_model(pixel_values=pixels).pooler_output.float().cpu().numpy())
