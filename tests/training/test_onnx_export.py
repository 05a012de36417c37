import sys

import numpy as np
import onnxruntime
import pytest
import timm
import torch

from foodcurate.training.onnx_export import convert_to_onnx

pytestmark = pytest.mark.slow


def test_convert_with_cached_graph_uses_each_networks_own_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("FOODCURATE_CACHE", str(tmp_path))
    for batch_size in (1, 3):
        network = timm.create_model("test_resnet", num_classes=3, zero_init_last=False)
        pixels = torch.randn(batch_size, *network.pretrained_cfg["input_size"])
        network(pixels)  # Gives each network its own batch statistics.
        model_bytes = convert_to_onnx(network.eval())
        (logits,) = onnxruntime.InferenceSession(model_bytes).run(["logits"], {"pixels": pixels.numpy()})
        np.testing.assert_allclose(logits, network(pixels).detach(), atol=1e-4)
        assert sys.prefix.encode() not in model_bytes
    (cached_graph,) = tmp_path.rglob("*.onnx")
    assert cached_graph.stat().st_size < len(model_bytes) / 4
