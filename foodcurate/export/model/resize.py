"""Pillow's resize as ONNX nodes, for an image of any size.

It follows Pillow's Resample.c and gives the same bytes. ONNX's own `Resize` rounds differently, and an 8-bit
network amplifies a difference of one grey level enough to change predictions near a threshold.
"""

from typing import Literal

import numpy as np
from onnx import GraphProto, TensorProto, helper

from foodcurate.models.graph_builder import NodeBuilder, Operand

type Interpolation = Literal["bilinear", "bicubic"]

PRECISION_BITS = 22  # Of Pillow's fixed-point coefficients.
FILTER_SUPPORTS = {"bilinear": 1.0, "bicubic": 2.0}
DIGIT_VALUES = np.array([[1], [1 << 8], [1 << 16]], np.int32)
DIGIT_ZERO_POINT = 128


def add_resize(
    builder: NodeBuilder,
    image: str,
    output_size: int,
    interpolation: Interpolation = "bilinear",
    resized_shape: Operand | None = None,
) -> str:
    """Return the uint8 (`output_size`, `output_size`, 3) centre of the image resized to `resized_shape`.

    `image` has the shape (height, width, 3). `resized_shape` is a float64 (height, width), and is by default
    the output's own.
    """
    add = builder.add_node
    if resized_shape is None:
        resized_shape = np.full(2, output_size, np.float64)
    shape = add("Shape", image, end=2)
    # Pillow rounds to bytes between its two passes, so their order matters. The vertical one is first if the
    # height shrinks, and by more than twice as many pixels as the width.
    reductions = add("Sub", add("Cast", shape, to=TensorProto.DOUBLE), resized_shape)
    height_reduction, width_reduction = add("Split", reductions, output_count=2, num_outputs=2)
    min_reduction = add("Max", add("Add", width_reduction, width_reduction), np.float64(0))
    is_vertical_first = add("Greater", height_reduction, min_reduction)
    axes = add("Where", is_vertical_first, np.array([0, 1]), np.array([1, 0]))
    lengths, new_lengths = (
        add("Split", add("Gather", axis_lengths, axes), output_count=2, num_outputs=2)
        for axis_lengths in (shape, resized_shape)
    )
    # Either branch has the layout (first axis, channel, second axis). A transpose that keeps the channels
    # last would take ten times as long.
    pixels = add(
        "If",
        is_vertical_first,
        then_branch=_build_transpose_branch(builder, image, [0, 2, 1]),
        else_branch=_build_transpose_branch(builder, add("Flatten", image), [1, 0]),
    )
    pixels = _add_resampling(builder, pixels, lengths[0], new_lengths[0], output_size, interpolation)
    pixels = add("Transpose", add("Reshape", pixels, np.array([3 * output_size, -1])))
    pixels = _add_resampling(builder, pixels, lengths[1], new_lengths[1], output_size, interpolation)
    pixels = add("Reshape", pixels, np.array([output_size, output_size, 3]))
    return str(add("Where", is_vertical_first, add("Transpose", pixels, perm=[1, 0, 2]), pixels))


def _build_transpose_branch(builder: NodeBuilder, pixels: str, permutation: list[int]) -> GraphProto:
    """Return a subgraph that transposes `pixels` by `permutation`, and flattens the result to a matrix."""
    branch = NodeBuilder(name := f"{pixels}/branch_{len(builder.nodes)}/")
    output = branch.add_node("Flatten", branch.add_node("Transpose", pixels, perm=permutation))
    return helper.make_graph(
        branch.nodes, name, [], [helper.make_tensor_value_info(output, TensorProto.UINT8, None)]
    )


def _add_resampling(
    builder: NodeBuilder,
    pixels: str,
    length: str,
    new_length: str,
    output_length: int,
    interpolation: Interpolation,
) -> str:
    """Resample `pixels`, as `length` rows, to `new_length` rows, and return the central `output_length`."""
    add = builder.add_node
    indices, coefficients = _add_coefficients(
        builder, add("Squeeze", length), new_length, output_length, interpolation
    )
    taps = add("Gather", add("Reshape", pixels, add("Concat", length, np.array([-1]), axis=0)), indices)
    # Each coefficient is split into three bytes, so that an 8-bit matrix product gives the exact sums.
    biased = add(
        "Add",
        add("Unsqueeze", coefficients, np.array([1])),
        DIGIT_ZERO_POINT * DIGIT_VALUES.sum(dtype=np.int32),
    )
    digits = add("Cast", add("Mod", add("Div", biased, DIGIT_VALUES), np.int32(256)), to=TensorProto.UINT8)
    products = add("MatMulInteger", digits, taps, np.uint8(DIGIT_ZERO_POINT))
    low, middle, high = add(
        "Split", add("Mul", products, DIGIT_VALUES), output_count=3, num_outputs=3, axis=1
    )
    sums = add("Add", add("Add", low, middle), add("Add", high, np.int32(1 << PRECISION_BITS - 1)))
    levels = add("Clip", add("Div", sums, np.int32(1 << PRECISION_BITS)), np.int32(0), np.int32(255))
    return str(add("Cast", levels, to=TensorProto.UINT8))


def _add_coefficients(
    builder: NodeBuilder, length: str, new_length: str, output_length: int, interpolation: Interpolation
) -> tuple[str, str]:
    """Return each tap's input index and fixed-point coefficient, both (`output_length`, tap_count)."""
    add, half, one = builder.add_node, np.float64(0.5), np.float64(1)

    def to_double(value: str) -> str:
        return str(add("Cast", value, to=TensorProto.DOUBLE))

    def truncate(value: str) -> str:
        return str(add("Cast", value, to=TensorProto.INT64))

    scale = add("Div", to_double(length), new_length)
    filter_scale = add("Max", scale, one)
    support = add("Mul", filter_scale, np.float64(FILTER_SUPPORTS[interpolation]))
    crop_offset = add("Round", add("Mul", add("Sub", new_length, np.float64(output_length)), half))
    centres = add("Mul", add("Add", crop_offset, np.arange(output_length)[:, None] + 0.5), scale)
    first_indices = add("Max", truncate(add("Add", add("Sub", centres, support), half)), np.array(0))
    tap_count = add("Add", truncate(add("Add", support, support)), np.array(1))
    indices = add("Add", first_indices, add("Range", np.array(0), tap_count, np.array(1)))
    offsets = add("Add", add("Sub", to_double(indices), centres), half)
    distances = add("Abs", add("Mul", offsets, add("Div", one, filter_scale)))
    weights = add(
        "Mul", _add_filter(builder, distances, interpolation), to_double(add("Less", indices, length))
    )
    weights = add("Div", weights, add("ReduceSum", weights, np.array([1])))
    scaled_weights = add("Mul", weights, np.float64(1 << PRECISION_BITS))
    rounded_weights = add("Add", scaled_weights, add("Mul", add("Sign", weights), half))
    last_index = add("Sub", length, np.array(1))
    return add("Min", indices, last_index), add("Cast", rounded_weights, to=TensorProto.INT32)


def _add_filter(builder: NodeBuilder, distances: str, interpolation: Interpolation) -> str:
    """Return the triangle filter at `distances`, or Keys' cubic filter with a = -0.5."""
    add = builder.add_node
    distances = add("Min", distances, np.float64(FILTER_SUPPORTS[interpolation]))  # Both are 0 there.

    def add_polynomial(*coefficients: float) -> str:
        value: Operand = np.array(coefficients[0], np.float64)
        for coefficient in coefficients[1:]:
            value = add("Add", add("Mul", value, distances), np.float64(coefficient))
        return str(value)

    if interpolation == "bilinear":
        return add_polynomial(-1, 1)
    is_inner = add("Less", distances, np.float64(1))
    return str(add("Where", is_inner, add_polynomial(1.5, -2.5, 0, 1), add_polynomial(-0.5, 2.5, -4, 2)))
