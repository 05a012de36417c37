"""Helpers for tests and benchmarks: synthetic images, shared data, and the command line."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from foodcurate.api.demo.synthetic_images import draw_dish
from foodcurate.core.images import encode_jpeg

REPOSITORY = Path(__file__).resolve().parents[1]
SHARED_DATA = REPOSITORY.parent / "shared" / "data"
SMALL_EMBEDDER = "timm/mobilenetv3_large_100.ra_in1k"
TINY_NETWORK = "mobilenetv3_small_050.lamb_in1k"  # For tests in which accuracy does not matter.
COMMAND = [sys.executable, "-m", "foodcurate"]


def require_shared_data(dataset_name):
    """Return a marker that skips the test if `dataset_name` is not in the shared data directory."""
    is_missing = not (SHARED_DATA / dataset_name).exists()
    return pytest.mark.skipif(is_missing, reason=f"../shared/data/{dataset_name} is absent")


@cache
def generate_jpeg(dish, seed):
    """Return the JPEG bytes of the synthetic image of `dish` for `seed`."""
    return encode_jpeg(draw_dish(dish, seed), quality=90)


def generate_textured_image(seed):
    """Return 480 x 360 multi-scale noise for `seed`, which has texture everywhere, as a photo has."""
    rng = np.random.default_rng(seed)
    layers = (
        Image.fromarray(rng.integers(0, 256, (3 * scale, 4 * scale, 3), np.uint8))
        for scale in (2, 5, 12, 30, 80)
    )
    pixels = np.mean(
        [np.asarray(layer.resize((480, 360), Image.Resampling.BICUBIC)) for layer in layers], axis=0
    )
    return Image.fromarray((2.5 * pixels - 192).clip(0, 255).astype(np.uint8))


def write_photos(directory, dishes, seeds):
    """Write DISH/SEED.jpg under `directory` for all `dishes` and `seeds`, and return `directory`."""
    for dish in dishes:
        (directory / dish).mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            (directory / dish / f"{seed}.jpg").write_bytes(generate_jpeg(dish, seed))
    return directory


def get_true_label(row):
    """Return the name of the directory that the photo of the listing `row` was imported from."""
    return Path(row["origins"][0]).parent.name


def index_rows_by_stem(project):
    """Return the listing rows of `project`, keyed by the file stem of each origin."""
    return {Path(origin).stem: row for row in project.list() for origin in row["origins"]}


def edit_config(project, old_text, new_text):
    """Replace the first `old_text` in the foodcurate.toml of `project` with `new_text`."""
    path = project.workspace.config_path
    config_text = path.read_text(encoding="utf-8")
    assert old_text in config_text
    path.write_text(config_text.replace(old_text, new_text, 1), encoding="utf-8")


def run_cli(*arguments, expect_success=True, **options):
    """Run foodcurate with `arguments`, assert its exit status, and return the completed process."""
    command = [*COMMAND, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert (result.returncode == 0) == expect_success, result.stderr
    return result


def run_cli_json(*arguments, **options):
    """Run foodcurate with `arguments` and --json, and return the parsed lines of its output."""
    return [json.loads(line) for line in run_cli(*arguments, "--json", **options).stdout.splitlines()]
