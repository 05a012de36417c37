"""The ONNX graph of a fine-tuned SigLIP tower, and the parts into which a tower's graph is cut.

The trunk is everything before the last transformer block. The last layers are all the rest.
"""

from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, numpy_helper

from foodcurate.models.siglip_graph import (
    INPUT_NAME,
    GraphBuilder,
    describe_float_tensor,
    describe_image_input,
)
from foodcurate.models.siglip_weights import Weights

type ModelArguments = dict[str, Any]  # `model_args` of the tower's config.json.


def build_classifier_graph(
    weights: Weights, arguments: ModelArguments, *, int8: bool, trunk_graph: GraphProto | None = None
) -> ModelProto:
    """Return the timm model with `weights` as a graph from `pixels`, a normalised batch, to `logits`.

    With `trunk_graph` the trunk is copied from it, so that it gives exactly the tokens that are cached.
    """
    builder, image_size = GraphBuilder(weights, arguments["num_heads"], int8=int8), arguments["img_size"]
    half_range = np.array(127.5, np.float32)
    pixels = builder.add_node("Transpose", "pixels", perm=[0, 2, 3, 1])
    pixels = builder.add_node("Add", builder.add_node("Mul", pixels, half_range), half_range)
    patches = builder.add_image_patches(
        builder.add_node("Round", pixels), image_size, arguments["patch_size"]
    )
    if trunk_graph:
        source, target = _find_patch_tensor(trunk_graph), trunk_graph.output[0].name
        tokens = builder.add_subgraph(trunk_graph, source, target, patches)
    else:
        tokens = builder.add_transformer_blocks(builder.add_patch_embedding(patches), arguments["depth"] - 1)
    tokens = builder.add_transformer_block(tokens, arguments["depth"] - 1)
    pooled = builder.add_node("Flatten", builder.add_attention_pooling(tokens, is_batched=True))
    weight, bias = builder.get_parameters("head")
    return builder.build_model(
        describe_float_tensor("pixels", ["batch", 3, image_size, image_size]),
        builder.add_named_output(builder.add_linear(pooled, weight, bias), "logits", ["batch", len(bias)]),
    )


def extract_trunk(image_graph: GraphProto) -> ModelProto:
    """Return the part of an embedder's `image_graph` from its input to the tokens, (1, count, dim)."""
    builder = GraphBuilder()
    tokens = builder.add_subgraph(image_graph, INPUT_NAME, _find_token_tensor(image_graph), INPUT_NAME)
    graph_output = builder.add_named_output(tokens, "tokens", [1, *_find_token_shape(image_graph)])
    return builder.build_model(image_graph.input[0], graph_output)


def extract_image_graph(classifier_graph: GraphProto, arguments: ModelArguments) -> ModelProto:
    """Return the tower in `classifier_graph` with an embedder's interface: one uint8 image to its vector."""
    builder, image_size = GraphBuilder(), arguments["img_size"]
    patches = builder.add_image_patches(INPUT_NAME, image_size, arguments["patch_size"])
    source, target = _find_patch_tensor(classifier_graph), _find_pooled_tensor(classifier_graph)
    pooled = builder.add_subgraph(classifier_graph, source, target, patches)
    return builder.build_model(
        describe_image_input(image_size), builder.add_vector_output(pooled, arguments["embed_dim"])
    )


def extract_last_layers(classifier_graph: GraphProto) -> ModelProto:
    """Return the part of `classifier_graph` from one image's tokens, (1, count, dim), to its vector."""
    builder, (token_count, dim) = GraphBuilder(), _find_token_shape(classifier_graph)
    source, target = _find_token_tensor(classifier_graph), _find_pooled_tensor(classifier_graph)
    pooled = builder.add_subgraph(classifier_graph, source, target, INPUT_NAME)
    return builder.build_model(
        describe_float_tensor(INPUT_NAME, [1, token_count, dim]), builder.add_vector_output(pooled, dim)
    )


def is_quantised(graph: GraphProto) -> bool:
    """Return whether `graph` has 8-bit matrix products."""
    return bool(_list_first_inputs(graph, "DynamicQuantizeMatMul"))


def _list_first_inputs(graph: GraphProto, op_type: str) -> list[str]:
    return [node.input[0] for node in graph.node if node.op_type == op_type]


def _find_patch_tensor(graph: GraphProto) -> str:
    return _list_first_inputs(graph, "MatMul")[0]


def _find_token_tensor(graph: GraphProto) -> str:
    """The last layers have four layer norms: two in the block, one after it and one in the pooling head."""
    return _list_first_inputs(graph, "LayerNormalization")[-4]


def _find_pooled_tensor(classifier_graph: GraphProto) -> str:
    return _list_first_inputs(classifier_graph, "MatMul")[-1]


def _find_token_shape(graph: GraphProto) -> tuple[int, ...]:
    """Return the shape of the position embedding, which is added to the patches' matrix product."""
    product = next(node.output[0] for node in graph.node if node.op_type == "MatMul")
    name = next(node.input[1] for node in graph.node if node.op_type == "Add" and node.input[0] == product)
    return numpy_helper.to_array(next(tensor for tensor in graph.initializer if tensor.name == name)).shape
