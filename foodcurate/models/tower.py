"""Loads a fine-tuned tower: an embedder's image network, with a fixed head on its unit vectors."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray, l2_normalise
from foodcurate.models.embedders import Embedder
from foodcurate.models.gpu_driver import may_have_gpu
from foodcurate.models.model_files import (
    HEAD_FILE,
    ONNX_FILE,
    is_siglip_tower,
    read_model_config,
    translate_damaged_model_error,
)

if TYPE_CHECKING:
    import onnx


def is_tower_model(model_directory: Path) -> bool:
    """Return whether `model_directory` holds a fine-tuned tower, as opposed to a separate network."""
    return (model_directory / HEAD_FILE).exists()


def load_tower_head(model_directory: Path) -> tuple[FloatArray, FloatArray, IndexArray]:
    """Return the weights, bias and label of each component of the head in `model_directory`.

    The first components are the model's classes, in order. Any others have the next label, other food.
    """
    class_count = read_model_config(model_directory)["num_classes"]
    with translate_damaged_model_error(model_directory), np.load(model_directory / HEAD_FILE) as arrays:
        weights, bias = arrays["weights"], arrays["bias"]
    return weights, bias, np.minimum(np.arange(len(bias)), class_count)


def load_tower_encoder(model_directory: Path, device_name: str = "auto") -> Embedder:
    """Return the tower in `model_directory` as an embedder, in its fastest form for `device_name`."""
    if not uses_gpu(device_name) and (graph := load_tower_graph(model_directory)):
        from foodcurate.models.siglip_onnx import OnnxImageEncoder

        return OnnxImageEncoder(graph.SerializeToString())
    from foodcurate.models.classifier import load_classifier_network
    from foodcurate.models.devices import select_device
    from foodcurate.models.timm_encoder import TimmEncoder

    network = load_classifier_network(model_directory, num_classes=0)
    return TimmEncoder(network, select_device(device_name), l2_normalise)


def load_tower_graph(model_directory: Path) -> onnx.ModelProto | None:
    """Return the tower with the interface of a SigLIP embedder's image graph, or None if it is not SigLIP."""
    if not is_siglip_tower((config := read_model_config(model_directory))["pretrained_cfg"]):
        return None
    from foodcurate.models.siglip_tower_graph import extract_image_graph

    return extract_image_graph(load_classifier_graph(model_directory), config["model_args"])


def load_classifier_graph(model_directory: Path) -> onnx.GraphProto:
    """Return the graph of the SigLIP tower in `model_directory`, writing model.onnx if it is missing."""
    import onnx

    if not (model_directory / ONNX_FILE).exists():
        from foodcurate.models.siglip_tower_export import export_tower

        export_tower(model_directory)
    with translate_damaged_model_error(model_directory):
        return onnx.load(model_directory / ONNX_FILE).graph


def uses_gpu(device_name: str) -> bool:
    """Return whether the setting `device_name` selects a GPU, importing PyTorch only if it might."""
    if device_name == "cpu" or (device_name == "auto" and not may_have_gpu()):
        return False
    from foodcurate.models.devices import select_device

    return select_device(device_name).type != "cpu"
