"""Exports SigLIP's towers to ONNX, and verifies the graphs against PyTorch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from foodcurate.core.arrays import FloatArray, l2_normalise
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import replace_directory_atomically, write_atomic
from foodcurate.core.progress import log_message
from foodcurate.models.siglip import SiglipEncoder, load_siglip_model, load_tokenizer
from foodcurate.models.siglip_graph import build_image_graph, build_text_graph
from foodcurate.models.siglip_onnx import (
    IMAGE_GRAPH_FILE,
    TEXT_GRAPH_FILE,
    TOKEN_EMBEDDINGS_FILE,
    TOKENIZER_FILE,
    OnnxImageEncoder,
    OnnxTextEncoder,
)

MIN_COSINE = 0.98
TEST_TEXTS = ["masala dosa", "a photo of crème brûlée, a type of food."]


def export_siglip(model_name: str, output_directory: Path) -> None:
    """Write the graphs, tokenizer and token embeddings of `model_name` to `output_directory`."""
    log_message(f"Fetching {model_name} and preparing it for this machine. This happens once.")
    model, tokenizer = load_siglip_model(model_name), load_tokenizer(model_name)
    # SigLIP was trained on text padded to full length, with no attention mask.
    max_length = model.text_model.config.max_position_embeddings
    test_tokens = tokenizer(
        TEST_TEXTS, padding="max_length", max_length=max_length, truncation=True, return_tensors="pt"
    )
    test_images, reference = _generate_test_images(), SiglipEncoder(model.vision_model, torch.device("cpu"))
    with replace_directory_atomically(output_directory) as directory, torch.inference_mode():
        tokenizer.backend_tokenizer.enable_truncation(max_length)
        tokenizer.backend_tokenizer.enable_padding(length=max_length, pad_id=tokenizer.pad_token_id)
        tokenizer.backend_tokenizer.save(str(directory / TOKENIZER_FILE))
        np.save(
            directory / TOKEN_EMBEDDINGS_FILE,
            model.text_model.embeddings.token_embedding.weight.half().numpy(),
        )
        _write_verified_graph(
            directory / IMAGE_GRAPH_FILE,
            lambda int8: build_image_graph(model.vision_model, int8=int8),
            lambda: np.stack(
                list(map(OnnxImageEncoder(directory / IMAGE_GRAPH_FILE).preprocess_image, test_images))
            ),
            reference.encode_batch(np.stack(list(map(reference.preprocess_image, test_images)))),
        )
        _write_verified_graph(
            directory / TEXT_GRAPH_FILE,
            lambda int8: build_text_graph(model.text_model, int8=int8),
            lambda: np.stack(list(map(OnnxTextEncoder(directory).encode_text, TEST_TEXTS))),
            l2_normalise(model.text_model(input_ids=test_tokens["input_ids"]).pooler_output.numpy()),
        )


def _write_verified_graph(
    path: Path,
    build_graph: Callable[[bool], bytes],
    run_graph: Callable[[], FloatArray],
    expected: FloatArray,
) -> None:
    """Write the 8-bit graph to `path` if its output matches `expected`, and otherwise the float32 one."""
    for int8 in (True, False):
        write_atomic(path, build_graph(int8))
        if (cosine := np.sum(run_graph() * expected, axis=1).mean()) >= MIN_COSINE:
            return
    raise FoodcurateError(
        f"The ONNX graph of this embedder agrees with PyTorch only to cosine {cosine:.3f}, "
        f"below {MIN_COSINE}. Set curate.embedder to another model."
    )


def _generate_test_images() -> list[Image.Image]:
    """Return fractal noise, which like a photo has detail at every scale."""
    rng = np.random.default_rng(0)

    def generate_octave(cell_count: int) -> NDArray[Any]:
        noise = Image.fromarray(rng.integers(0, 256, (cell_count, cell_count, 3), np.uint8))
        return np.asarray(noise.resize((256, 256), Image.Resampling.BICUBIC))

    textures = (np.mean([generate_octave(count) for count in (3, 9, 27, 81)], axis=0) for _ in range(4))
    return [Image.fromarray((2 * texture - 128).clip(0, 255).astype(np.uint8)) for texture in textures]
