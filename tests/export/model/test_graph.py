"""The exported graph against `Classifier`, with a linear map in place of the encoder."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper
from PIL import Image

from foodcurate.core.arrays import l2_normalise
from foodcurate.export.model.encoders import EncoderGraph
from foodcurate.export.model.graph import build_model
from foodcurate.inference.predictor import predict_images
from foodcurate.models.encoder import resize_to_square
from foodcurate.models.graph_builder import NodeBuilder
from tests.inference.classifiers import EMBEDDING_DIM, create_random_classifier


class CentredPixelEncoder:
    """Its vector is an image's 2 x 2 pixels, less mid-grey."""

    image_size, output_dim, batch_size = 2, EMBEDDING_DIM, 8

    def preprocess_image(self, image):
        return resize_to_square(image, 2).ravel() - 127.5

    def encode_batch(self, batch):
        return l2_normalise(batch)

    def build_graph(self):
        builder = NodeBuilder()
        vector = builder.add_node(
            "Sub", builder.add_node("Cast", "input", to=TensorProto.FLOAT), np.float32(127.5)
        )
        inputs = [helper.make_tensor_value_info("input", TensorProto.UINT8, [2, 2, 3])]
        outputs = [helper.make_tensor_value_info(vector, TensorProto.FLOAT, [2, 2, 3])]
        graph = helper.make_graph(builder.nodes, "pixels", inputs, outputs, builder.initializers)
        return EncoderGraph(
            helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10), None
        )


@pytest.mark.slow
@pytest.mark.parametrize("changes", [{}, {"junk_prompts": None}])
def test_build_model_random_images_match_predict(changes):
    classifier, encoder, rng = (
        create_random_classifier(**changes),
        CentredPixelEncoder(),
        np.random.default_rng(0),
    )
    model = build_model(classifier, encoder.build_graph(), {})
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    images = [
        np.asarray(
            Image.fromarray(rng.integers(0, 256, (2, 2, 3), np.uint8)).resize(
                rng.integers(60, 200, 2).tolist()
            )
        )
        for _ in range(60)
    ]
    images += [np.full((1, 1, 3), 9, np.uint8), rng.integers(120, 130, (90, 300, 3), np.uint8)]
    expected = np.array(list(predict_images(classifier, encoder, images)))
    assert set(expected.argmax(axis=1)) == {0, 1, 2, 3, 4}
    assert expected[-2:].argmax(axis=1).tolist() == [4, 4]
    assert np.array([session.run(None, {"image": image})[0] for image in images]) == pytest.approx(
        expected, abs=1e-4
    )
