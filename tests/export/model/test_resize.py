"""The exported model's resize, against Pillow's."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper
from PIL import Image

from foodcurate.export.model.resize import add_resize
from foodcurate.models.graph_builder import NodeBuilder

SHAPES = [(1, 1), (224, 224), (224, 300), (17, 1001), (97, 61), (480, 640), (348, 279), (700, 90), (903, 699)]


def create_resize_session(*arguments):
    builder = NodeBuilder()
    output = add_resize(builder, "image", *arguments)
    values = ([helper.make_tensor_value_info(name, TensorProto.UINT8, None)] for name in ("image", output))
    graph = helper.make_graph(builder.nodes, "resize", *values, builder.initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)
    return onnxruntime.InferenceSession(model.SerializeToString())


@pytest.mark.parametrize(
    ("interpolation", "resized_shape", "box"),
    [("bilinear", (224, 224), (0, 0, 224, 224)), ("bicubic", (341, 256), (58, 16, 282, 240))],
)
def test_add_resize_any_size_gives_pillows_bytes(interpolation, resized_shape, box):
    session = create_resize_session(224, interpolation, np.array(resized_shape[::-1], np.float64))
    for shape in SHAPES:
        pixels = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
        expected = Image.fromarray(pixels).resize(resized_shape, Image.Resampling[interpolation.upper()])
        np.testing.assert_array_equal(session.run(None, {"image": pixels})[0], expected.crop(box), str(shape))
