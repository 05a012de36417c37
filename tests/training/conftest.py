import numpy as np
import pytest
import torch
import transformers

from foodcurate.core.files import write_atomic
from foodcurate.models import siglip_onnx, siglip_timm
from foodcurate.models.encoder import encode_files
from foodcurate.models.hub import get_cache_directory
from foodcurate.models.siglip_graph import build_image_graph
from foodcurate.training.job import TowerHead, TrainingJob

TINY_EMBEDDER = "tiny/siglip"


@pytest.fixture
def tiny_tower(tmp_path, monkeypatch):
    """A SigLIP image tower with random weights, installed in an empty cache as `TINY_EMBEDDER`."""
    monkeypatch.setenv("FOODCURATE_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)
    config = transformers.SiglipVisionConfig(
        hidden_size=48, intermediate_size=100, num_hidden_layers=3, num_attention_heads=4, image_size=66
    )
    tower, cache_directory = transformers.SiglipVisionModel(config).eval(), get_cache_directory(TINY_EMBEDDER)
    graph_path = cache_directory / siglip_onnx.ONNX_FORMAT / siglip_onnx.IMAGE_GRAPH_FILE
    write_atomic(graph_path, build_image_graph(tower, int8=True))
    siglip_timm.write_timm_tower(tower, cache_directory / siglip_timm.TIMM_FORMAT)
    return tower


@pytest.fixture
def tower_job(tiny_tower, photo_directory, tmp_path):
    """Two epochs of the tiny tower's last layers on 12 photos, under a head of their class means."""
    paths = []
    for index, source_path in enumerate(sorted(photo_directory.glob("*/[1-4].jpg"))):
        write_atomic(path := tmp_path / "photos" / f"{index}.jpg", source_path.read_bytes())
        paths.append(path)
    vectors = np.array(list(encode_files(siglip_onnx.load_siglip_embedder(TINY_EMBEDDER), paths)))
    targets = np.eye(3, 4, dtype=np.float32).repeat(4, axis=0)
    weights = np.column_stack([5 * vectors.T @ targets[:, :3], np.zeros((48, 2))])  # And other food.
    head = TowerHead(TINY_EMBEDDER, weights.astype(np.float32), np.zeros(5, np.float32))
    return TrainingJob(
        TINY_EMBEDDER, ["a", "b", "c"], 2, paths, targets, vectors, [], [], head, tmp_path / "tokens"
    )
