import numpy as np
import pytest
import safetensors.torch
import timm
import torch

from foodcurate.training import loop, recipes
from foodcurate.training.distillation import DistillationModel
from foodcurate.training.distributed import DistributedContext
from foodcurate.training.history import read_history
from foodcurate.training.job import TrainingJob
from foodcurate.training.trainer import Trainer

pytestmark = pytest.mark.slow

CPU_CONTEXT = DistributedContext(torch.device("cpu"))


@pytest.fixture
def build_job(photo_directory):
    def build_job_with_epochs(epochs):
        paths = sorted(photo_directory.glob("*/[12].jpg"))
        targets = np.eye(3, dtype=np.float32).repeat(2, axis=0)
        return TrainingJob(
            "mobilenetv3_large_100.ra_in1k", ["a", "b", "c"], epochs, paths, targets, targets, paths[:1], [0]
        )

    return build_job_with_epochs


def read_weights(model_directory):
    return (model_directory / "model.safetensors").read_bytes()


def test_train_interrupted_and_resumed_equals_uninterrupted(build_job, tmp_path, monkeypatch):
    uninterrupted_directory, resumed_directory = tmp_path / "uninterrupted", tmp_path / "resumed"
    monkeypatch.setattr(Trainer, "compute_validation_accuracy", lambda *_: 1)
    loop.train_classifier(build_job(2), uninterrupted_directory, CPU_CONTEXT)
    compute_factor, progress_values = recipes.compute_learning_rate_factor, []

    def interrupt_second_epoch_once(progress):
        progress_values.append(progress)
        if len(progress_values) == 2:
            raise KeyboardInterrupt
        return compute_factor(progress)

    monkeypatch.setattr(recipes, "compute_learning_rate_factor", interrupt_second_epoch_once)
    with pytest.raises(KeyboardInterrupt):
        loop.train_classifier(build_job(2), resumed_directory, CPU_CONTEXT)
    loop.train_classifier(build_job(2), resumed_directory, CPU_CONTEXT)
    assert progress_values == [0.25, 0.75, 0.75]
    assert read_weights(uninterrupted_directory) == read_weights(resumed_directory)
    assert read_history(uninterrupted_directory).epochs == read_history(resumed_directory).epochs


def test_train_with_falling_accuracy_stops_early_and_saves_best_epoch(build_job, tmp_path, monkeypatch):
    stem_weights = []

    def drop_accuracy_after_second_epoch(trainer, epoch):
        stem_weights.append(trainer.network.conv_stem.weight.detach().clone())
        return float(epoch < 2)

    monkeypatch.setattr(Trainer, "compute_validation_accuracy", drop_accuracy_after_second_epoch)
    loop.train_classifier(build_job(30), tmp_path, CPU_CONTEXT)
    assert (len(stem_weights), read_history(tmp_path).kept) == (2 + loop.EARLY_STOPPING_EPOCHS, 2)
    saved_weight = safetensors.torch.load(read_weights(tmp_path))["conv_stem.weight"]
    assert [torch.equal(saved_weight, weight) for weight in stem_weights[:3]] == [False, True, False]


@pytest.mark.parametrize(
    "backbone", ["test_vit", "levit_128s", "efficientvit_m0", "deit_tiny_distilled_patch16_224"]
)
def test_distillation_model_after_fitting_gives_logits_of_saved_network(backbone):
    model = DistillationModel(timm.create_model(backbone, num_classes=3), embedding_dim=2).eval()
    pixels, targets = torch.randn(3, *model.network.pretrained_cfg["input_size"]), torch.eye(3)
    model.fit_heads(model.extract_features(pixels).detach(), targets, targets[:, :2], torch.ones(3))
    logits, embeddings = model(pixels)
    assert torch.equal(logits, model.network(pixels))
    assert embeddings.shape == (3, 2)
