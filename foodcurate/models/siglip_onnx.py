"""SigLIP in ONNX Runtime with 8-bit weights, which is its fastest form on a CPU."""

from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from PIL import Image
from tokenizers import Tokenizer

from foodcurate.core.arrays import FloatArray, l2_normalise
from foodcurate.core.files import write_atomic
from foodcurate.models.embedders import Embedder, TextEncoder
from foodcurate.models.encoder import resize_to_square
from foodcurate.models.gpu_driver import may_have_gpu
from foodcurate.models.hub import get_cache_directory

ONNX_FORMAT = "onnx-1"  # Renumber it, and `TEXT_CACHE_NAME`, when the graphs change.
IMAGE_GRAPH_FILE, TEXT_GRAPH_FILE, TRUNK_GRAPH_FILE = "image.onnx", "text.onnx", "trunk.onnx"
TOKENIZER_FILE, TOKEN_EMBEDDINGS_FILE = "tokenizer.json", "tokens.npy"


def load_siglip_embedder(model_name: str) -> Embedder:
    """Return the image tower of `model_name`: in PyTorch if there is a GPU, and otherwise in ONNX Runtime."""
    if may_have_gpu():
        from foodcurate.models.devices import select_device

        if (device := select_device()).type != "cpu":
            from foodcurate.models.siglip import SiglipEncoder, load_siglip_model

            return SiglipEncoder(load_siglip_model(model_name).vision_model, device)
    return OnnxImageEncoder(get_onnx_directory(model_name) / IMAGE_GRAPH_FILE)


def load_siglip_text_encoder(model_name: str) -> TextEncoder:
    """Return the text tower of `model_name`, which always runs in ONNX Runtime."""
    return OnnxTextEncoder(get_onnx_directory(model_name)).encode_text


def get_onnx_directory(model_name: str) -> Path:
    """Return the cache directory with the ONNX graphs of `model_name`, exporting them on first use."""
    onnx_directory = get_cache_directory(model_name) / ONNX_FORMAT
    with FileLock(onnx_directory.with_suffix(".lock")):
        if not onnx_directory.exists():
            from foodcurate.models.siglip_onnx_export import export_siglip

            export_siglip(model_name, onnx_directory)
    return onnx_directory


def get_trunk_graph_path(model_name: str) -> Path:
    """Return the cached graph of the image tower of `model_name` up to its last block."""
    onnx_directory = get_onnx_directory(model_name)
    if not (path := onnx_directory / TRUNK_GRAPH_FILE).exists():
        import onnx

        from foodcurate.models.siglip_tower_graph import extract_trunk

        write_atomic(
            path, extract_trunk(onnx.load(onnx_directory / IMAGE_GRAPH_FILE).graph).SerializeToString()
        )
    return path


class OnnxEncoder:
    """Runs one input per thread. That is faster than splitting a batch, and no vector depends on another."""

    def __init__(self, graph: Path | bytes) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0]
        self.input_shape: tuple[int, ...] = tuple(self._input.shape)
        self.output_shape: tuple[int, ...] = tuple(self._session.get_outputs()[0].shape)
        self.output_dim = self.output_shape[-1]
        self.weight_bytes = graph.stat().st_size if isinstance(graph, Path) else len(graph)

    def run_graph(self, input_array: NDArray[Any]) -> FloatArray:
        """Return the graph's output for `input_array`."""
        output: FloatArray = self._session.run(None, {self._input.name: input_array})[0]
        return output


class OnnxImageEncoder(OnnxEncoder):
    """Embeds images with `graph`, serialised or in a file. All of the work runs in the decoding threads."""

    batch_size = 1

    def __init__(self, graph: Path | bytes) -> None:
        super().__init__(graph)
        self.image_size = self.input_shape[0]

    def preprocess_image(self, image: Image.Image) -> FloatArray:
        return l2_normalise(self.run_graph(resize_to_square(image, self.image_size)))

    def encode_batch(self, batch: NDArray[Any]) -> FloatArray:
        return batch


class OnnxTrunkEncoder(OnnxImageEncoder):
    """Gives each image the tokens that enter the last block of `model_name`, of `token_shape`."""

    def __init__(self, model_name: str) -> None:
        super().__init__(get_trunk_graph_path(model_name))
        self.token_shape = self.output_shape[1:]

    def preprocess_image(self, image: Image.Image) -> FloatArray:
        return self.run_graph(resize_to_square(image, self.image_size)).reshape(self.token_shape)


class OnnxTextEncoder(OnnxEncoder):
    """Embeds text with the graph, tokenizer and token embeddings in `onnx_directory`."""

    def __init__(self, onnx_directory: Path) -> None:
        super().__init__(onnx_directory / TEXT_GRAPH_FILE)
        self._tokenizer = Tokenizer.from_file(str(onnx_directory / TOKENIZER_FILE))
        self._token_embeddings = np.load(onnx_directory / TOKEN_EMBEDDINGS_FILE, mmap_mode="r")

    def encode_text(self, text: str) -> FloatArray:
        """Return the unit vector of `text` in lower case, as SigLIP was trained."""
        token_ids = self._tokenizer.encode(text.lower()).ids
        return l2_normalise(self.run_graph(self._token_embeddings[token_ids][None].astype(np.float32)))
