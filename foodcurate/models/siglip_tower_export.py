"""Writes model.onnx for a fine-tuned SigLIP tower, without tracing it in PyTorch."""

from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy

from foodcurate.core.files import write_atomic
from foodcurate.models.model_files import (
    ONNX_FILE,
    WEIGHTS_FILE,
    read_model_config,
    translate_damaged_model_error,
)
from foodcurate.models.siglip_onnx import get_trunk_graph_path
from foodcurate.models.siglip_tower_graph import build_classifier_graph, is_quantised


def export_tower(model_directory: Path) -> None:
    """Write model.onnx to `model_directory`. It has 8-bit weights if its embedder's own graph has."""
    config = read_model_config(model_directory)
    trunk_graph = onnx.load(get_trunk_graph_path(config["embedder"])).graph
    with translate_damaged_model_error(model_directory):
        weights = safetensors.numpy.load_file(model_directory / WEIGHTS_FILE)
    model = build_classifier_graph(
        {name: array.astype(np.float32) for name, array in weights.items()},
        config["model_args"],
        int8=is_quantised(trunk_graph),
        trunk_graph=trunk_graph if config["frozen_trunk"] else None,
    )
    write_atomic(model_directory / ONNX_FILE, model.SerializeToString())
