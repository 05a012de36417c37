"""`foodcurate demo`, end to end."""

import os
import subprocess
import sys
import zipfile

import pytest
from torchvision.datasets import ImageFolder

from foodcurate import Project
from tests.support import REPOSITORY, SHARED_DATA, require_shared_data

pytestmark = pytest.mark.slow

# The command line, with a quarter of the demo's images. Each goes through the tower up to twice.
SHORT_DEMO_SCRIPT = """
from foodcurate.api.demo import run
from foodcurate.cli.main import main
run.IMAGES_PER_CLASS = 15
main()
"""


def test_demo_from_built_wheel_trains_and_exports(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=REPOSITORY,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert all(name.startswith("foodcurate") for name in wheel.namelist())
        wheel.extractall(tmp_path / "installed")
    (tmp_path / "foodcurate-demo").mkdir()
    (tmp_path / "foodcurate-demo" / "user_file.txt").write_text("content")

    result = subprocess.run(
        [sys.executable, "-c", SHORT_DEMO_SCRIPT, "demo", "--no-ui"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "installed")},
        capture_output=True,
        encoding="utf-8",
    )

    assert result.returncode == 0, result.stderr
    assert "drawn by foodcurate's own code" in result.stderr
    assert [path.name for path in (tmp_path / "foodcurate-demo").iterdir()] == ["user_file.txt"]
    project = Project(tmp_path / "foodcurate-demo-2")
    status = project.status()
    assert (status.photos, status.duplicates, status.rejected) == (85, 10, {})
    assert list(status.label_methods) == ["scripted"]
    assert status.unlabelled > 25
    assert status.model["test"]["classifier"]["accuracy"] > 0.9
    assert ImageFolder(f"{status.export}/train").classes == sorted(project.classes)


@require_shared_data("food101_three")
def test_demo_with_user_photos_trains_on_their_classes(tmp_path):
    for dish in ("pizza", "steak", "sushi"):
        (tmp_path / "user_photos" / dish).mkdir(parents=True)
        for path in sorted((SHARED_DATA / "food101_three" / "train" / dish).iterdir())[:8]:
            path.copy_into(tmp_path / "user_photos" / dish)
    status = Project.demo(tmp_path / "demo", photos=tmp_path / "user_photos").status()
    assert (status.photos, status.model["classes"]) == (24, ["pizza", "steak", "sushi"])
    assert status.unlabelled > 6
