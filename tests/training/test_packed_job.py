import os
import shutil
import socket
import subprocess
import sys

import pytest

from foodcurate import FoodcurateError
from foodcurate.training.backbones import SMALL_BACKBONE

pytestmark = pytest.mark.slow

LOOPBACK_INTERFACE = "lo0" if sys.platform == "darwin" else "lo"


def test_packed_job_trained_offline_in_two_processes_is_promoted(labelled_project, empty_project, tmp_path):
    project = labelled_project
    project.pack(tmp_path / "job", backbone=SMALL_BACKBONE, epochs=1)
    job_directory = shutil.move(tmp_path / "job", tmp_path / "elsewhere")
    test_rows = [row for row in project.list() if row["split"] == "test"]
    assert not {row["id"] for row in test_rows} & {path.stem for path in job_directory.rglob("*.jpg")}
    with pytest.raises(FoodcurateError, match="no finished model"):
        project.retrain_from(job_directory)

    offline_environment = os.environ | {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "no models"),
        "GLOO_SOCKET_IFNAME": LOOPBACK_INTERFACE,
    }
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    process = subprocess.run(
        [sys.executable, "-m", *torchrun, "-m", "foodcurate", "train", job_directory],
        env=offline_environment,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout.count("The model is in") == 1

    project.label({test_rows[0]["id"]: "junk"})  # Labelling has continued meanwhile.
    result = project.retrain_from(job_directory)
    assert (result.promoted, result.trained_on, result.test.classifier.photos) == (True, 36, 2)
    assert result.val.classifier.accuracy == 1
    recorded_ids = (project.workspace.get_model_directory(result.model) / "photos.txt").read_text().split()
    assert set(recorded_ids) == {row["id"] for row in project.list() if row["split"] != "test"}
    (job_directory / "model" / "fingerprint.txt").write_text("of an older job")
    with pytest.raises(FoodcurateError, match="no finished model"):
        project.retrain_from(job_directory)
    with pytest.raises(FoodcurateError, match="another project"):
        empty_project.retrain_from(job_directory)
    with pytest.raises(FoodcurateError, match="not empty"):
        project.pack(job_directory)
