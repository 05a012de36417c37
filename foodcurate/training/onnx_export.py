"""Converts a timm network to ONNX.

PyTorch takes about 20 s to export a graph with a variable batch size. So each architecture's graph is cached
without its weights, and every later model only supplies those.
"""

import hashlib
import logging
from typing import TYPE_CHECKING, Any

import timm
import torch

from foodcurate.core.files import write_atomic
from foodcurate.models.hub import get_cache_directory

if TYPE_CHECKING:
    import onnx


def convert_to_onnx(network: Any) -> bytes:
    """Return `network` as a serialised ONNX model from `pixels`, a normalised batch, to `logits`."""
    import onnx

    config = network.pretrained_cfg
    signature = repr((network, config["input_size"], torch.__version__, timm.__version__))
    path = (
        get_cache_directory(config["architecture"])
        / f"{hashlib.sha256(signature.encode()).hexdigest()[:32]}.onnx"
    )
    if not path.exists():
        write_atomic(path, _export_graph_without_weights(network).SerializeToString())
    model, weights = onnx.load(path), network.state_dict()
    for initializer in model.graph.initializer:
        if initializer.name in weights:
            initializer.CopyFrom(
                onnx.numpy_helper.from_array(weights[initializer.name].numpy(), initializer.name)
            )
    return bytes(model.SerializeToString())


def _export_graph_without_weights(network: Any) -> "onnx.ModelProto":
    """Return the graph of `network`, in which each entry of its state dict is an initializer with no data."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    program = torch.onnx.export(
        network,
        (torch.zeros(2, *network.pretrained_cfg["input_size"]),),  # A batch of 1 would be taken as constant.
        input_names=["pixels"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch"},),
        optimize=False,  # Constant folding would bake the weights into the graph. Runtimes fold on loading.
        verbose=False,
    )
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with this machine's paths.
    model: onnx.ModelProto = program.model_proto
    weight_names = network.state_dict().keys()
    for initializer in model.graph.initializer:
        if initializer.name in weight_names:
            initializer.ClearField("raw_data")
    return model
