"""The ONNX graph of a classifier's encoder, and the nodes that preprocess an image for it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.images import MAX_ASPECT_RATIO
from foodcurate.export.model.resize import FILTER_SUPPORTS, add_resize
from foodcurate.inference.classifier import Classifier
from foodcurate.models.graph_builder import NodeBuilder
from foodcurate.models.hub import TIMM_PREFIX, format_error_cause, load_timm_model
from foodcurate.models.siglip_onnx import IMAGE_GRAPH_FILE, get_onnx_directory
from foodcurate.models.tower import load_tower_graph

# The hub's model cards of this family state this licence. The files that are downloaded do not.
GOOGLE_SIGLIP_PREFIX, GOOGLE_SIGLIP_LICENCE = "google/siglip", "apache-2.0"


@dataclass(frozen=True)
class EncoderGraph:
    """A graph from one preprocessed image to its vector."""

    model: onnx.ModelProto
    licence: str | None  # Of the pretrained weights.
    data_config: dict[str, Any] | None = None  # timm's. It is None for SigLIP, which takes uint8 pixels.


def load_encoder_graph(classifier: Classifier, model_directory: Path | None) -> EncoderGraph:
    """Return the graph of the encoder of `classifier`, whose weights are in any `model_directory`."""
    embedder = classifier.embedder
    siglip_licence = GOOGLE_SIGLIP_LICENCE if embedder.startswith(GOOGLE_SIGLIP_PREFIX) else None
    if model_directory is None:
        if embedder.startswith(TIMM_PREFIX):
            return _convert_timm_network(load_timm_model(embedder, num_classes=0))
        return EncoderGraph(onnx.load(get_onnx_directory(embedder) / IMAGE_GRAPH_FILE), siglip_licence)
    if classifier.encoder_kind == "tower" and (model := load_tower_graph(model_directory)):
        return EncoderGraph(model, siglip_licence)
    from foodcurate.models.classifier import load_classifier_network
    from foodcurate.models.network_encoder import FeaturesAndScores

    if classifier.encoder_kind == "network":
        return _convert_timm_network(FeaturesAndScores(load_classifier_network(model_directory)))
    return _convert_timm_network(load_classifier_network(model_directory, num_classes=0))


def add_preprocessing(builder: NodeBuilder, image: str, encoder: EncoderGraph) -> str:
    """Return the input of `encoder` for the uint8 `image`, as its `Encoder` makes it."""
    add, config = builder.add_node, encoder.data_config
    if config is None:
        image_size = encoder.model.graph.input[0].type.tensor_type.shape.dim[0].dim_value
        return add_resize(builder, image, image_size)
    shape = add("Shape", image, end=2)
    shorter_edge = add("ReduceMin", shape)
    cropped_shape = add("Min", shape, add("Mul", shorter_edge, np.array(MAX_ASPECT_RATIO)))
    starts = add("Div", add("Sub", shape, cropped_shape), np.array(2))
    cropped_image = add("Slice", image, starts, add("Add", starts, cropped_shape))
    image_size = config["input_size"][-1]
    resized_shape = np.full(2, math.floor(image_size / config["crop_pct"]))
    if config["crop_mode"] != "squash":
        resized_shape = add("Div", add("Mul", cropped_shape, resized_shape), shorter_edge)
    pixels = add_resize(
        builder,
        cropped_image,
        image_size,
        config["interpolation"],
        add("Cast", resized_shape, to=TensorProto.DOUBLE),
    )
    mean, std = (255 * np.array(config[key], np.float32) for key in ("mean", "std"))
    normalised = add("Div", add("Sub", add("Cast", pixels, to=TensorProto.FLOAT), mean), std)
    return str(add("Unsqueeze", add("Transpose", normalised, perm=[2, 0, 1]), np.array([0])))


def _convert_timm_network(network: Any) -> EncoderGraph:
    import timm
    import torch

    from foodcurate.training.onnx_export import convert_to_onnx

    config, name = timm.data.resolve_model_data_config(network), network.pretrained_cfg["architecture"]
    _, height, width = config["input_size"]
    if height != width or config["crop_mode"] == "border" or config["interpolation"] not in FILTER_SUPPORTS:
        raise FoodcurateError(
            f"The preprocessing of {name} cannot be exported: {config}. Use another network."
        )
    try:
        model = onnx.load_from_string(convert_to_onnx(network.eval()))
    except torch.onnx.OnnxExporterError as error:
        cause = format_error_cause(error.__cause__ or error)
        raise FoodcurateError(f"{name} has no ONNX form: {cause}. Use another network.") from error
    return EncoderGraph(model, network.pretrained_cfg.get("license"), config)
