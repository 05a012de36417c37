"""Fine-tuning a SigLIP tower, and the forms in which it is saved."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import safetensors.numpy
import timm
import torch
from PIL import Image

from foodcurate.core.arrays import l2_normalise
from foodcurate.models import token_store
from foodcurate.models.encoder import encode_files
from foodcurate.models.siglip import SiglipEncoder
from foodcurate.models.siglip_timm import get_timm_directory
from foodcurate.models.token_cache import cache_tokens
from foodcurate.models.tower import load_tower_encoder, load_tower_head
from foodcurate.training import packed_job, recipes
from foodcurate.training.checkpoint import save_onnx
from foodcurate.training.distributed import DistributedContext
from foodcurate.training.history import read_history
from foodcurate.training.preparation import resolve_backbone, run_training_job
from foodcurate.training.trainer import Trainer

pytestmark = pytest.mark.slow

CPU_CONTEXT = DistributedContext(torch.device("cpu"))


def encode_photos(encoder, paths):
    return np.array(list(encode_files(encoder, paths)))


def list_changed_layers(job, model_directory):
    initial_weights, weights = (
        safetensors.numpy.load_file(directory / "model.safetensors")
        for directory in (get_timm_directory(job.backbone), model_directory)
    )
    return {
        ".".join(name.split(".")[: 1 + name.startswith("blocks")])
        for name, array in initial_weights.items()
        if not np.array_equal(array, weights[name])
    }


@pytest.mark.parametrize("trains_all_layers", [False, True])
def test_trained_tower_agrees_in_timm_onnx_and_encoder(tower_job, tmp_path, monkeypatch, trains_all_layers):
    monkeypatch.setattr(recipes, "TOWER_LEARNING_RATE", 3e-3)
    job = replace(tower_job, token_directory=None) if trains_all_layers else tower_job
    run_training_job(job, directory := tmp_path / "model", CPU_CONTEXT)
    assert save_onnx(directory) is None
    earlier_blocks = {"blocks.0", "blocks.1"} if trains_all_layers else set()
    assert list_changed_layers(job, directory) == {"blocks.2", "norm", "attn_pool"} | earlier_blocks

    network = timm.create_model(f"local-dir:{directory}", pretrained=True).eval().requires_grad_(False)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    pixels = torch.stack([transform(Image.open(path)) for path in job.train_paths])
    session = onnxruntime.InferenceSession(directory / "model.onnx")
    (logits,) = session.run(None, {"pixels": pixels.numpy()})
    assert (network.pretrained_cfg["label_names"], session.get_outputs()[0].name) == (job.classes, "logits")
    np.testing.assert_allclose(logits, network(pixels), atol=0.3)

    vectors = encode_photos(load_tower_encoder(directory, "cpu"), job.train_paths)
    expected = l2_normalise(network.forward_head(network.forward_features(pixels), pre_logits=True).numpy())
    assert np.sum(vectors * expected, axis=1).min() > 0.995
    weights, _, component_labels = load_tower_head(directory)
    assert component_labels.tolist() == [0, 1, 2, 3, 3]
    np.testing.assert_allclose(l2_normalise(vectors @ weights[:, :3]), l2_normalise(logits), atol=0.03)


def test_tower_worse_than_its_start_on_validation_keeps_embedders_weights(
    tower_job, tiny_tower, tmp_path, monkeypatch
):
    accuracies = iter([0.9, 0.89, 0.89])
    monkeypatch.setattr(Trainer, "compute_validation_accuracy", lambda *_: next(accuracies))
    job = replace(tower_job, val_paths=tower_job.train_paths[:1], val_targets=[0])
    run_training_job(job, directory := tmp_path / "model", CPU_CONTEXT)
    history = read_history(directory)
    assert (len(history.epochs), history.kept, list_changed_layers(job, directory)) == (2, 0, set())
    vectors = encode_photos(load_tower_encoder(directory, "cpu"), job.train_paths)
    expected = encode_photos(SiglipEncoder(tiny_tower, torch.device("cpu")), job.train_paths)
    assert np.sum(vectors * expected, axis=1).min() > 0.995


def test_packed_tower_on_cpu_trains_last_layers_and_deletes_its_tokens(tower_job, tmp_path):
    job = replace(tower_job, val_paths=tower_job.train_paths[:1], val_targets=[0])
    packed_job.write_packed_job(resolve_backbone(job), "fingerprint", job_directory := tmp_path / "job")
    assert packed_job.train_packed_job(job_directory, "cpu")
    assert list_changed_layers(job, job_directory / "model") <= {"blocks.2", "norm", "attn_pool"}
    assert load_tower_head(job_directory / "model")[0].tolist() == job.head.weights.tolist()
    assert not list(job_directory.rglob("*.npy"))


def test_cache_tokens_at_capacity_evicts_other_photos_and_replaces_truncated_file(tower_job, monkeypatch):
    directory, paths = tower_job.token_directory, tower_job.train_paths

    def cache_photos(paths):
        cache_tokens(tower_job.backbone, directory, paths, {path.stem for path in paths})

    cache_photos(paths[:4])
    expected_bytes = (directory / "3.npy").read_bytes()
    monkeypatch.setattr(token_store, "MAX_CACHE_BYTES", 5 * len(expected_bytes))
    (directory / "3.npy").write_bytes(expected_bytes[:200])
    cache_photos(paths[3:7])
    assert token_store.list_stored_ids(directory) == set("03456")
    assert (directory / "3.npy").read_bytes() == expected_bytes
