"""Training jobs, and the models that `retrain` writes."""

from pathlib import Path

import onnxruntime
import pytest
import timm
import torch
from PIL import Image

from foodcurate import FoodcurateError
from foodcurate.core.annotations import Annotation
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.labelling.annotations import record_annotations
from foodcurate.models.encoder import encode_files
from foodcurate.models.hub import load_timm_model
from foodcurate.models.token_cache import encode_with_tower, list_cached_photos
from foodcurate.models.tower import load_tower_encoder
from foodcurate.training.job_builder import build_training_job
from tests.support import TINY_NETWORK, generate_jpeg, get_true_label

pytestmark = pytest.mark.slow


def test_retrain_with_too_few_labels_reports_shortfall(empty_project, photo_directory):
    empty_project.import_photos(photo_directory)
    pizza_ids = [
        row["id"]
        for row in empty_project.list()
        if get_true_label(row) == "pizza" and row["split"] == "train"
    ]
    empty_project.label(dict.fromkeys(pizza_ids, "pizza"))
    with pytest.raises(FoodcurateError, match="2 more of donut"):
        empty_project.retrain()


def test_retrain_with_labels_writes_model_that_timm_and_onnx_runtime_load(labelled_project, tmp_path):
    result = labelled_project.retrain(epochs=1)
    assert (result.trained_on, result.test.labelled, result.test.photos) == (36, 3, 3)
    assert (result.promoted, result.test.classifier.accuracy) == (True, 1)
    assert result.export.photos == {"train": 36, "val": 3, "test": 3}

    photo_path = tmp_path / "new.jpg"
    photo_path.write_bytes(generate_jpeg("sushi", 99))
    network = timm.create_model(f"local-dir:{result.path}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    probabilities = network(transform(Image.open(photo_path))[None]).softmax(1)[0].detach()
    (prediction,) = labelled_project.predict(photo_path, classifier_only=True)
    assert prediction["label"] == network.pretrained_cfg["label_names"][probabilities.argmax()] == "sushi"
    assert prediction["confidence"] == pytest.approx(float(probabilities.max()), abs=0.05)

    pixels = transform(Image.open(photo_path))[None].repeat(2, 1, 1, 1).numpy()
    (logits,) = onnxruntime.InferenceSession(f"{result.path}/model.onnx").run(None, {"pixels": pixels})
    assert torch.tensor(logits[1]).softmax(0) == pytest.approx(probabilities, abs=1e-3)

    pretrained_network = load_timm_model(result.backbone)
    assert not torch.equal(network.conv_stem.weight, pretrained_network.conv_stem.weight)
    assert labelled_project.retrain(epochs=1) == result
    assert labelled_project.workspace.find_last_export_number() == 1


def test_training_job_with_partial_labels_pseudo_labels_only_unannotated_train_photos(curated_project):
    train_rows = {row["id"]: row for row in curated_project.list() if row["split"] == "train"}
    curated_project.label(
        {photo_id: get_true_label(row) for photo_id, row in train_rows.items() if photo_id < "8"}
    )
    rejected_id = next(photo_id for photo_id in train_rows if photo_id > "8")
    negative_annotation = Annotation(rejected_id, get_true_label(train_rows.pop(rejected_id)), "is_not")
    record_annotations(curated_project.workspace, [negative_annotation], method="grid")

    for backbone, gpu, expected_epochs in ((None, False, 3), (None, True, 10), (TINY_NETWORK, False, 10)):
        job, metadata = build_training_job(curated_project.workspace, backbone, None, gpu=gpu)
        assert (job.epochs, bool(job.head)) == (expected_epochs, backbone is None)
        assert bool(job.token_directory) == (expected_epochs == 3)
        assert 0 < metadata.labelled == curated_project.status().labelled < len(job.train_paths)
        assert [job.classes[class_index] for class_index in job.targets.argmax(axis=1)] == [
            get_true_label(train_rows[path.stem]) for path in job.train_paths
        ]


def test_retrain_with_siglip_trains_last_layers_from_tokens_that_forget_erases(curated_project):
    project, workspace = curated_project, curated_project.workspace
    project.label({row["id"]: get_true_label(row) for row in project.list()})
    result = project.retrain(epochs=1)
    assert (result.backbone, result.promoted) == (DEFAULT_EMBEDDER, True)
    assert result.test.classifier.accuracy == 1
    assert sum(path.stat().st_size for path in Path(result.path).iterdir()) < 310e6

    photo_id = min(list_cached_photos(workspace))
    (cached_vector,) = encode_with_tower(workspace, Path(result.path), [photo_id])
    (vector,) = encode_files(load_tower_encoder(Path(result.path)), [workspace.get_original_path(photo_id)])
    assert cached_vector @ vector > 0.999
    project.forget([photo_id])
    assert list_cached_photos(workspace)
    assert not list(project.root.rglob(f"{photo_id}*"))
