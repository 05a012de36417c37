"""Builds ONNX graphs of SigLIP's two towers, with 8-bit matrix products."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, TensorProto, ValueInfoProto, helper, numpy_helper

from foodcurate.models.graph_builder import CONTRIB_DOMAIN, NodeBuilder
from foodcurate.models.siglip_weights import Weights, convert_to_timm_weights

type Array = NDArray[Any]

INPUT_NAME = "input"
MAX_QUANTISED_WEIGHT = 63  # With 127, sums overflow on x86 processors that lack VNNI.
MAX_NEGATIVE_GELU = 0.17  # GELU is never below minus this.


def build_image_graph(tower: Any, *, int8: bool) -> bytes:
    """Return `tower` as a serialised graph from one image, uint8 of shape (size, size, 3), to its vector."""
    builder, config = _create_builder(tower, int8), tower.config
    patches = builder.add_image_patches(INPUT_NAME, config.image_size, config.patch_size)
    tokens = builder.add_transformer_blocks(builder.add_patch_embedding(patches), config.num_hidden_layers)
    graph_output = builder.add_vector_output(builder.add_attention_pooling(tokens), config.hidden_size)
    model = builder.build_model(describe_image_input(config.image_size), graph_output)
    return bytes(model.SerializeToString())


def build_text_graph(tower: Any, *, int8: bool) -> bytes:
    """Return `tower` as a serialised graph from a text's token embeddings (1, length, dim) to its vector."""
    builder, config = _create_builder(tower, int8), tower.config
    graph_input = describe_float_tensor(INPUT_NAME, [1, config.max_position_embeddings, config.hidden_size])
    tokens = builder.add_node("Add", INPUT_NAME, builder.weights["pos_embed"])
    tokens = builder.add_transformer_blocks(tokens, config.num_hidden_layers)
    last_token = builder.add_node("Gather", tokens, np.array([-1]), axis=1)
    pooled = builder.add_linear(
        builder.add_layer_norm(last_token, "final_layer_norm"), *builder.get_parameters("head")
    )
    model = builder.build_model(graph_input, builder.add_vector_output(pooled, config.projection_size))
    return bytes(model.SerializeToString())


def describe_image_input(image_size: int) -> ValueInfoProto:
    """Return the input of an image graph: one uint8 image that is `image_size` pixels square."""
    return helper.make_tensor_value_info(INPUT_NAME, TensorProto.UINT8, [image_size, image_size, 3])


def describe_float_tensor(name: str, shape: Sequence[int | str]) -> ValueInfoProto:
    """Return the description of the float32 input or output `name`, of `shape`."""
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def _create_builder(tower: Any, int8: bool) -> GraphBuilder:
    weights, config = convert_to_timm_weights(tower.state_dict()), tower.config
    return GraphBuilder(weights, config.num_attention_heads, int8=int8, epsilon=config.layer_norm_eps)


class GraphBuilder(NodeBuilder):
    """Each `add_` method appends nodes, taking and returning the names of tensors.

    `weights` has timm's names. `epsilon` is that of the layer norms.
    """

    def __init__(
        self, weights: Weights | None = None, head_count: int = 0, *, int8: bool = True, epsilon: float = 1e-6
    ) -> None:
        super().__init__()
        self.weights, self._head_count, self._int8, self._epsilon = weights or {}, head_count, int8, epsilon

    def add_subgraph(self, graph: GraphProto, source: str, target: str, replacement: str) -> str:
        """Copy the nodes of `graph` from its tensor `source` to `target`, with `replacement` for `source`."""
        required_names, nodes = {target}, []
        for node in reversed(graph.node):
            if source not in node.output and required_names.intersection(node.output):
                required_names.update(node.input)
                nodes.append(node)
        new_names = {source: replacement}
        for initializer in graph.initializer:
            if initializer.name in required_names:
                new_names[initializer.name] = self.add_initializer(numpy_helper.to_array(initializer))
        for node in reversed(nodes):
            self.add_node(
                node.op_type, *map(new_names.__getitem__, node.input), output_count=len(node.output)
            )
            self.nodes[-1].attribute.extend(node.attribute)
            new_names.update(zip(node.output, self.nodes[-1].output, strict=True))
        return new_names[target]

    def get_parameters(self, layer_name: str) -> tuple[Array, Array]:
        return self.weights[f"{layer_name}.weight"], self.weights[f"{layer_name}.bias"]

    def add_layer_norm(self, tokens: str, layer_name: str) -> Any:
        parameters = self.get_parameters(layer_name)
        return self.add_node("LayerNormalization", tokens, *parameters, epsilon=self._epsilon)

    def add_attention(self, *query_key_value: str | Array) -> Any:
        return self.add_node("MultiHeadAttention", *query_key_value, num_heads=self._head_count)

    def add_linear(self, tokens: str, weight: Array, bias: Array) -> Any:
        return self.add_node("Add", self.add_node("MatMul", tokens, weight.T.copy()), bias)

    def add_quantised_linear(
        self, tokens: str, weight: Array, bias: Array, *, after_gelu: bool = False
    ) -> Any:
        """Scale each token by its maximum first, since outlier tokens ruin the per-tensor scale."""
        if not self._int8:
            return self.add_linear(tokens, weight, bias)
        magnitudes = tokens if after_gelu else self.add_node("Abs", tokens)
        min_scale = np.array(MAX_NEGATIVE_GELU if after_gelu else 1e-6, np.float32)
        token_scales = self.add_node("Max", self.add_node("ReduceMax", magnitudes, np.array([-1])), min_scale)
        weight_scales = np.maximum(np.abs(weight).max(axis=1), 1e-12) / MAX_QUANTISED_WEIGHT
        quantised_weight = np.round(weight / weight_scales[:, None]).astype(np.int8).T.copy()
        scaled_tokens = self.add_node("Div", tokens, token_scales)
        product = self.add_node("DynamicQuantizeMatMul", scaled_tokens, quantised_weight, weight_scales)
        return self.add_node("Add", self.add_node("Mul", product, token_scales), bias)

    def add_image_patches(self, pixels: str, image_size: int, patch_size: int) -> Any:
        """Split `pixels`, one image or a batch with channels last, into float32 (batch, patch, value)."""
        grid_size = image_size // patch_size
        ends = np.array([grid_size * patch_size] * 2)
        pixels = self.add_node("Slice", pixels, np.array([0, 0]), ends, np.array([-3, -2]))
        patches = self.add_node("Reshape", pixels, np.array([-1, patch_size, grid_size, patch_size * 3]))
        patches = self.add_node("Transpose", patches, perm=[0, 2, 1, 3])
        patches = self.add_node("Reshape", patches, np.array([-1, grid_size**2, patch_size**2 * 3]))
        return self.add_node("Cast", patches, to=TensorProto.FLOAT)

    def add_patch_embedding(self, patches: str) -> Any:
        weight, bias = self.get_parameters("patch_embed.proj")
        weight = weight.transpose(0, 2, 3, 1).reshape(len(weight), -1)
        # The scaling of pixels from [0, 255] to [-1, 1] is folded into the weight and bias.
        return self.add_linear(
            patches, weight / 127.5, bias - weight.sum(axis=1) + self.weights["pos_embed"][0]
        )

    def add_transformer_blocks(self, tokens: str, block_count: int) -> str:
        for index in range(block_count):
            tokens = self.add_transformer_block(tokens, index)
        return tokens

    def add_transformer_block(self, tokens: str, index: int) -> Any:
        name = f"blocks.{index}"
        normalised = self.add_layer_norm(tokens, f"{name}.norm1")
        fused_qkv = self.add_quantised_linear(normalised, *self.get_parameters(f"{name}.attn.qkv"))
        attended = self.add_attention(
            *self.add_node("Split", fused_qkv, output_count=3, num_outputs=3, axis=-1)
        )
        residual = self.add_quantised_linear(attended, *self.get_parameters(f"{name}.attn.proj"))
        tokens = self.add_node("Add", tokens, residual)
        normalised = self.add_layer_norm(tokens, f"{name}.norm2")
        hidden = self.add_node(
            "FastGelu", self.add_quantised_linear(normalised, *self.get_parameters(f"{name}.mlp.fc1"))
        )
        residual = self.add_quantised_linear(hidden, *self.get_parameters(f"{name}.mlp.fc2"), after_gelu=True)
        return self.add_node("Add", tokens, residual)

    def add_attention_pooling(self, tokens: str, *, is_batched: bool = False) -> Any:
        """The pooling head is small and sensitive to quantisation, so it stays in float32."""
        tokens = self.add_layer_norm(tokens, "norm")
        query_weight, query_bias = self.get_parameters("attn_pool.q")
        query = self.weights["attn_pool.latent"] @ query_weight.T + query_bias
        if is_batched:
            batch_shape = self.add_node(
                "Concat", self.add_node("Shape", tokens, end=1), np.array([1, 1]), axis=0
            )
            query = self.add_node("Expand", query, batch_shape)
        weights, biases = (np.split(array, 2) for array in self.get_parameters("attn_pool.kv"))
        attended = self.add_attention(
            query, *(self.add_linear(tokens, weights[index], biases[index]) for index in (0, 1))
        )
        pooled = self.add_linear(attended, *self.get_parameters("attn_pool.proj"))
        hidden = self.add_linear(
            self.add_layer_norm(pooled, "attn_pool.norm"), *self.get_parameters("attn_pool.mlp.fc1")
        )
        residual = self.add_linear(
            self.add_node("FastGelu", hidden), *self.get_parameters("attn_pool.mlp.fc2")
        )
        return self.add_node("Add", pooled, residual)

    def add_vector_output(self, tensor: str, output_dim: int) -> ValueInfoProto:
        """Flatten `tensor` to `output_dim` values, and return that as a graph output."""
        return describe_float_tensor(self.add_node("Reshape", tensor, np.array([-1])), [output_dim])

    def add_named_output(self, tensor: str, name: str, shape: Sequence[int | str]) -> ValueInfoProto:
        """Return `tensor` as the graph output `name`, of `shape`."""
        self.nodes.append(helper.make_node("Identity", [tensor], [name]))
        return describe_float_tensor(name, shape)

    def build_model(self, graph_input: ValueInfoProto, graph_output: ValueInfoProto) -> ModelProto:
        return helper.make_model(
            helper.make_graph(self.nodes, "siglip", [graph_input], [graph_output], self.initializers),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB_DOMAIN, 1)],
            ir_version=10,
        )
