"""The registered systems: training, loading, resuming and early stopping."""

from copy import deepcopy
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from torch import nn

from foodcurate import Project
from foodcurate.cli.compare import SYSTEMS_HELP
from foodcurate.experiments.compare import architectures, networks
from foodcurate.experiments.compare.networks import NetworkSystem
from foodcurate.experiments.compare.registry import SYSTEMS, select_systems
from foodcurate.experiments.compare.split import DatasetSplit, load_splits
from foodcurate.experiments.compare.system import PaperSystem
from foodcurate.experiments.compare.trainer import Trainer
from foodcurate.training.evaluation import predict_scores
from foodcurate.training.history import read_history
from foodcurate.training.job_builder import compute_fingerprint
from tests.support import REPOSITORY, SMALL_EMBEDDER

FROZEN_SYSTEM = NetworkSystem(
    architecture=SMALL_EMBEDDER, freeze_backbone=True, has_dense_convolutions=False, image_size=96
)
FRUIT_CNN = SYSTEMS["fruit-cnn"].system


@pytest.fixture(scope="module")
def splits(labelled_project_directory):
    return load_splits(Project(labelled_project_directory).workspace)


@pytest.fixture(scope="module")
def two_photo_data(splits):
    """Two classes with one training photo each, and one validation photo."""
    data, _ = splits
    photo_ids = [data.train.ids[data.train.targets.index(target)] for target in (0, 1)]
    return replace(
        data,
        classes=data.classes[:2],
        train=DatasetSplit(photo_ids, [0, 1]),
        val=DatasetSplit(photo_ids[:1], [0]),
    )


@pytest.fixture
def feature_extraction_calls(monkeypatch):
    """The photo count and view of each pass through a frozen backbone."""
    calls, load_batches = [], networks._load_batches_with_progress

    def record_call(dataset, photo_count, view):
        calls.append((photo_count, view))
        return load_batches(dataset, photo_count, view)

    monkeypatch.setattr(networks, "_load_batches_with_progress", record_call)
    return calls


def read_weight_bytes(run_directory):
    return (run_directory / "model.safetensors").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SYSTEMS if isinstance(SYSTEMS[name].system, PaperSystem)])
def test_paper_system_after_one_epoch_predicts_finite_scores(name, two_photo_data, tmp_path, monkeypatch):
    create_random_model = cache(timm.create_model)  # Random weights need no download.
    monkeypatch.setattr(
        architectures,
        "load_timm_model",
        lambda *arguments, **options: deepcopy(create_random_model(*arguments, **options)),
    )
    (entry,) = select_systems(name, epochs=1).values()
    entry.system.train_model(two_photo_data, tmp_path)
    model = entry.system.load_model(two_photo_data, tmp_path)
    scores = predict_scores(two_photo_data.workspace, model.encoder, two_photo_data.train.ids, "")
    assert scores.shape == (2, 2)
    assert np.isfinite(scores).all()
    assert isinstance(entry.system, NetworkSystem) or scores.argmax(axis=1).tolist() == [0, 1]
    assert model.size_bytes >= 0.8 * len(read_weight_bytes(tmp_path)) - 300
    assert {path.name for path in tmp_path.iterdir()} == {"history.json", "model.safetensors"}


@pytest.mark.parametrize(
    ("name", "expected_prefix"),
    [("fruit-cnn", "bbba678154c62714"), ("resnet50-svm", "40fae0b7985b0592"), ("lbp", "f244b8efcbed65f5")],
)
def test_fingerprint_of_unchanged_system_matches_stored_runs(name, expected_prefix):
    data = SimpleNamespace(
        classes=["pizza", "sushi"], train=DatasetSplit(["a", "b"], [0, 1]), val=DatasetSplit(["c"], [1])
    )
    assert compute_fingerprint(SYSTEMS[name].system.get_fingerprint_inputs(data)).startswith(expected_prefix)


def test_registered_systems_all_appear_in_help_and_docs():
    docs = (REPOSITORY / "docs" / "comparing.md").read_text(encoding="utf-8")
    assert [name for name in SYSTEMS if f"`{name}`" not in docs or f" {name}" not in SYSTEMS_HELP] == []


@pytest.mark.slow
def test_from_scratch_architectures_have_published_layer_shapes():
    def list_weight_shapes(network):
        return [tuple(layer.weight.shape) for layer in network if isinstance(layer, nn.Conv2d | nn.Linear)]

    expected = [(32, 3, 3, 3), (64, 32, 3, 3), (128, 64, 3, 3), (256, 128, 3, 3), (256, 36_864), (13, 256)]
    assert list_weight_shapes(architectures.build_plain_cnn(13)) == expected
    batch_norm_cnn = architectures.build_plain_cnn(13, batch_norm=True)
    assert sum(isinstance(layer, nn.BatchNorm2d) for layer in batch_norm_cnn) == 4
    expected = [(48, 3, 11, 11), (128, 48, 5, 5), (128, 128, 3, 3), (512, 4_608), (43, 512)]
    assert list_weight_shapes(architectures.build_fruit_cnn(43)) == expected


@pytest.mark.slow
def test_frozen_backbone_with_three_views_runs_once_per_view_and_trains_head(
    splits, feature_extraction_calls, tmp_path
):
    data, evaluation_data = splits
    FROZEN_SYSTEM.train_model(data, tmp_path)
    assert [view for _, view in feature_extraction_calls] == [0, None, 1, 2]
    assert len(safetensors.torch.load(read_weight_bytes(tmp_path))) == 4  # Two dense layers.
    encoder = FROZEN_SYSTEM.load_model(data, tmp_path).encoder
    scores = predict_scores(data.workspace, encoder, evaluation_data.test.ids, "")
    assert scores.argmax(axis=1).tolist() == evaluation_data.test.targets


@pytest.mark.slow
def test_frozen_backbone_with_zero_views_runs_once_without_augmentation(
    splits, feature_extraction_calls, tmp_path
):
    data, _ = splits
    replace(FROZEN_SYSTEM, view_count=0).train_model(data, tmp_path)
    assert feature_extraction_calls == [(len(data.train.ids), None), (len(data.val.ids), None)]


def test_select_systems_with_zero_views_renames_only_frozen_systems():
    entries = select_systems("vgg16,mobilenetv3", views=0)
    assert list(entries) == ["vgg16+0-views", "mobilenetv3"]
    assert entries["vgg16+0-views"].title == "VGG16, frozen, not augmented"


def test_select_systems_with_all_layers_unfreezes_backbone():
    ((run_name, entry),) = select_systems("vgg16", all_layers=True).items()
    assert (run_name, entry.title) == ("vgg16+all-layers", "VGG16, all layers")
    assert not entry.system.freeze_backbone


@pytest.mark.slow
def test_training_resumed_after_interrupt_matches_uninterrupted_run(two_photo_data, tmp_path, monkeypatch):
    system = replace(FRUIT_CNN, epochs=3, early_stopping_epochs=None)
    reference_directory, resumed_directory = tmp_path / "reference", tmp_path / "resumed"
    system.train_model(two_photo_data, reference_directory)
    train_epoch, losses = Trainer.train_epoch, []

    def interrupt_second_call(*arguments):
        losses.append(train_epoch(*arguments))
        if len(losses) == 2:
            raise KeyboardInterrupt
        return losses[-1]

    monkeypatch.setattr(Trainer, "train_epoch", interrupt_second_call)
    with pytest.raises(KeyboardInterrupt):
        system.train_model(two_photo_data, resumed_directory)
    system.train_model(two_photo_data, resumed_directory)
    assert len(losses) == 4
    assert read_weight_bytes(reference_directory) == read_weight_bytes(resumed_directory)
    assert read_history(reference_directory).epochs == read_history(resumed_directory).epochs


@pytest.mark.slow
def test_early_stopping_saves_best_epoch_only_with_validation_photos(two_photo_data, tmp_path, monkeypatch):
    system = replace(FRUIT_CNN, epochs=5, early_stopping_epochs=2)
    accuracies, output_biases = iter([0.2, 0.6, 0.6, 0.4]), []

    def return_next_accuracy(trainer, _):
        output_biases.append(trainer._network[0][-1].bias.detach().clone())
        return next(accuracies)

    monkeypatch.setattr(Trainer, "_compute_val_accuracy", return_next_accuracy)
    system.train_model(two_photo_data, tmp_path)
    saved_bias = safetensors.torch.load(read_weight_bytes(tmp_path))["0.14.bias"]
    assert [torch.equal(saved_bias, bias) for bias in output_biases] == [False, True, False, False]
    assert read_history(tmp_path).kept == 2
    system.train_model(replace(two_photo_data, val=DatasetSplit([], [])), tmp_path)
    assert read_history(tmp_path).kept == 5
