import os

import numpy as np
import pytest
import torch
import transformers

from foodcurate import FoodcurateError, Project
from foodcurate.api.demo.synthetic_images import DISHES, draw_dish
from foodcurate.core.arrays import l2_normalise
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.models.embedders import EMBEDDER_FAMILIES, EmbedderFamily, embed_texts
from foodcurate.models.encoder import resize_to_square
from foodcurate.models.hub import load_pretrained
from foodcurate.models.siglip import SiglipEncoder, load_siglip_model
from foodcurate.models.siglip_onnx import IMAGE_GRAPH_FILE, OnnxImageEncoder, get_onnx_directory
from foodcurate.models.siglip_onnx_export import _write_verified_graph
from tests.support import run_cli

pytestmark = pytest.mark.slow


class ThumbnailEmbedder:
    image_size, output_dim, batch_size = 4, 48, 8

    def preprocess_image(self, image):
        return resize_to_square(image, self.image_size).ravel()

    def encode_batch(self, batch):
        return l2_normalise(batch - 127.5)


def test_onnx_and_pytorch_encoders_match_transformers():
    images, texts = [draw_dish(dish, 0) for dish in DISHES], ["Masala Dosa", "पनीर टिक्का"]
    model = load_siglip_model(DEFAULT_EMBEDDER)
    processor = load_pretrained(
        DEFAULT_EMBEDDER, lambda: transformers.AutoProcessor.from_pretrained(DEFAULT_EMBEDDER)
    )
    inputs = processor(
        images=images,
        text=[text.lower() for text in texts],
        padding="max_length",
        max_length=64,
        return_tensors="pt",
    )
    with torch.inference_mode():
        expected = model(**inputs)

    def compute_cosines(encoder):
        vectors = encoder.encode_batch(np.stack([encoder.preprocess_image(image) for image in images]))
        return np.sum(vectors * l2_normalise(expected.image_embeds.numpy()), axis=1)

    assert (
        compute_cosines(OnnxImageEncoder(get_onnx_directory(DEFAULT_EMBEDDER) / IMAGE_GRAPH_FILE)).mean()
        > 0.99
    )
    assert compute_cosines(SiglipEncoder(model.vision_model, torch.device("cpu"))).min() > 0.999
    assert np.sum(embed_texts(DEFAULT_EMBEDDER, texts) * expected.text_embeds.numpy(), axis=1).min() > 0.99


def test_graph_that_disagrees_with_weights_is_rejected(tmp_path):
    path, expected = tmp_path / "graph", np.eye(2, dtype=np.float32)

    def build_graph(int8):
        return b"int8" if int8 else b"float"

    _write_verified_graph(path, build_graph, lambda: expected * (path.read_bytes() == b"float"), expected)
    assert path.read_bytes() == b"float"
    with pytest.raises(FoodcurateError, match=r"cosine 0\.5"):
        _write_verified_graph(path, build_graph, lambda: expected / 2, expected)


def test_curate_with_unavailable_model_names_it(tmp_path, photo_directory):
    project = Project.init(tmp_path / "project", "a,b", embedder="nobody/nothing")
    project.import_photos(photo_directory / "pizza")
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "FOODCURATE_CACHE": str(tmp_path / "cache")}
    process = run_cli("-p", project.root, "curate", env=environment, expect_success=False)
    assert process.returncode == 1
    assert "Cannot load the model 'nobody/nothing'" in process.stderr
    assert "Traceback" not in process.stderr


def test_curate_with_registered_family_uses_its_embedder(tmp_path, photo_directory, monkeypatch):
    monkeypatch.setattr(
        "foodcurate.models.encoder.load_thumbnail_embedder", lambda _: ThumbnailEmbedder(), raising=False
    )
    monkeypatch.setitem(
        EMBEDDER_FAMILIES, "thumbnail/", EmbedderFamily("foodcurate.models.encoder:load_thumbnail_embedder")
    )
    project = Project.init(tmp_path / "project", "a,b", embedder="thumbnail/4")
    project.import_photos(photo_directory / "pizza")
    assert project.curate().embedded == 14
