"""An unreachable model hub, GPU out-of-memory errors, a moved project and an incompatible catalog."""

import os
import shutil
import socket
import subprocess
import sys

import duckdb
import numpy as np
import pytest
import torch

from foodcurate import FoodcurateError, Project
from foodcurate.inference.pool_scoring import PoolScorer
from foodcurate.models.embedders import load_embedder
from foodcurate.storage import models
from foodcurate.storage.pipeline_state import ModelVersion
from tests.support import SMALL_EMBEDDER, TINY_NETWORK, generate_jpeg
from tests.workflows.recovery.support import read_durable_state

pytestmark = pytest.mark.slow

CURATE_AND_RETRAIN_SCRIPT = """
import sys, time
from foodcurate import FoodcurateError, Project
time.sleep = lambda seconds: None  # The hub client's retry backoff would take 23 s.
project = Project(sys.argv[1])
print(project.curate().embedded)
try:
    project.retrain(backbone="resnet10t.c3_in1k")
except FoodcurateError as error:
    print(error)
"""


def test_model_loading_with_unreachable_hub_uses_cache_and_names_missing_model(labelled_project, tmp_path):
    (tmp_path / "new.jpg").write_bytes(generate_jpeg("pizza", 77))
    labelled_project.import_photos(tmp_path / "new.jpg")
    initial_state = read_durable_state(labelled_project)
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))  # Bound but not listening, so connections are refused.
        hub_url = f"http://127.0.0.1:{reserved_socket.getsockname()[1]}"
        environment = os.environ | {"HF_ENDPOINT": hub_url, "HF_HUB_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
        output = subprocess.check_output(
            [sys.executable, "-c", CURATE_AND_RETRAIN_SCRIPT, labelled_project.root],
            env=environment,
            text=True,
        )
    assert output.startswith(
        f"1\nCannot load the model 'resnet10t.c3_in1k': it is not on this machine, and {hub_url}"
    )
    assert read_durable_state(labelled_project) == initial_state


def inject_oom_error(should_fail):
    """Raise PyTorch's out-of-memory error in each convolution whose input satisfies `should_fail`."""

    def raise_oom_error(module, inputs):
        if isinstance(module, torch.nn.Conv2d) and should_fail(inputs[0]):
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")

    return torch.nn.modules.module.register_module_forward_pre_hook(raise_oom_error)


def test_encode_batch_after_oom_error_retries_with_smaller_batches(labelled_project):
    encoder = load_embedder(SMALL_EMBEDDER)
    batch = np.random.default_rng(0).integers(0, 256, (7, 64, 64, 3), np.uint8)
    expected = encoder.encode_batch(batch)
    with inject_oom_error(lambda pixels: len(pixels) > 2):
        assert np.allclose(encoder.encode_batch(batch), expected, atol=1e-4)
    with inject_oom_error(lambda _: True), pytest.raises(FoodcurateError, match="GPU ran out of memory"):
        encoder.encode_batch(batch)


def test_model_resumed_after_oom_error_works_after_backup_move_and_repair(labelled_project, tmp_path):
    checkpoint_path = labelled_project.workspace.get_model_directory(1) / "resume.pt"
    options = {"backbone": TINY_NETWORK, "epochs": 2}
    with (
        inject_oom_error(lambda _: checkpoint_path.exists()),
        pytest.raises(FoodcurateError, match=r"GPU ran out of memory.*train\.device"),
    ):
        labelled_project.retrain(**options)
    assert checkpoint_path.exists()
    assert labelled_project.retrain(**options).promoted
    (photo_path := tmp_path / "new.jpg").write_bytes(generate_jpeg("sushi", 99))
    expected_prediction = labelled_project.predict(photo_path, classifier_only=True)
    initial_state = read_durable_state(labelled_project)
    assert labelled_project.backup(tmp_path / "backup").models == 1

    moved_project = Project(labelled_project.root.rename(tmp_path / "l'été à Pondichéry"))
    for project in (moved_project, Project(tmp_path / "backup")):
        assert read_durable_state(project) == initial_state
        assert project.predict(photo_path, classifier_only=True) == expected_prediction
    assert moved_project.retrain(**options).export.path == str(moved_project.root / "exports" / "0001")

    # A photo whose file is missing when the classifier first scores it is scored after its restoration.
    workspace = moved_project.workspace
    score_file, model_directory = models.get_vector_file(workspace, 1), workspace.get_model_directory(1)
    moved_project.import_photos(photo_path)
    for path in moved_project.root.rglob(f"{moved_project.list()[-1]['id']}*"):
        path.unlink()
    moved_project.curate()
    with workspace.write() as catalog:
        models.promote_model(catalog, ModelVersion(1, moved_project.classes, 0.5))
    PoolScorer(workspace).score_next_batch()
    assert not score_file.find_stored_rows(43)[42]
    assert len(moved_project.check().put_back) == 1
    with workspace.write() as catalog:
        models.promote_model(catalog, ModelVersion(1, moved_project.classes, 0.5))
    PoolScorer(workspace).score_next_batch()
    assert score_file.find_stored_rows(43)[42]

    os.truncate(model_directory / "model.safetensors", 1_000)
    assert f"{model_directory} is damaged" in moved_project.check().problems[0]


def test_project_moved_while_open_raises_without_recreating_directory(labelled_project, tmp_path):
    initial_state = read_durable_state(labelled_project)
    moved_project = Project(shutil.move(labelled_project.root, tmp_path / "moved"))
    open_transaction = labelled_project.workspace.write().__enter__
    for run_command in (open_transaction, labelled_project.curate, labelled_project.status):
        with pytest.raises(FoodcurateError, match="was moved or deleted"):
            run_command()
    assert (labelled_project.root.exists(), read_durable_state(moved_project)) == (False, initial_state)


def test_catalog_with_newer_format_is_rejected_unmodified(labelled_project, photo_directory, tmp_path):
    catalog_path = labelled_project.workspace.catalog_path
    with duckdb.connect(catalog_path) as connection:
        connection.execute("UPDATE marks SET value = 999 WHERE name = 'format'")
    catalog_bytes = catalog_path.read_bytes()
    for run_command in [
        labelled_project.status,
        labelled_project.curate,
        labelled_project.check,
        lambda: labelled_project.backup(tmp_path / "backup"),
        lambda: labelled_project.label({"0" * 64: "pizza"}),
        lambda: labelled_project.import_photos(photo_directory),
    ]:
        with pytest.raises(FoodcurateError, match=f"{catalog_path} has format 999.*Upgrade foodcurate"):
            run_command()
    assert catalog_path.read_bytes() == catalog_bytes


def test_catalog_from_newer_duckdb_reports_version_not_corruption(empty_project):
    header = np.memmap(empty_project.workspace.catalog_path, np.uint64, shape=512)
    header.view(np.uint8)[12] = 250  # The storage version follows the checksum and "DUCK".
    header[0] = np.bitwise_xor.reduce(header[1:] * np.uint64(0xBF58476D1CE4E5B9), initial=5381)
    header.flush()
    with pytest.raises(FoodcurateError, match="newer DuckDB"):
        empty_project.status()
