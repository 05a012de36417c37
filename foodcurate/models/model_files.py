"""The files of a model directory, which is in timm's `local-dir:` form."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foodcurate.core.errors import FoodcurateError

CONFIG_FILE, WEIGHTS_FILE, ONNX_FILE = "config.json", "model.safetensors", "model.onnx"
HEAD_FILE = "head.npz"  # Only a fine-tuned tower has one.
LOCAL_PREFIX = "local-dir:"
SIGLIP_TAG = "siglip_embedder"  # In `pretrained_cfg`, it marks a tower converted from a SigLIP embedder.


def is_siglip_tower(pretrained_config: Mapping[str, Any]) -> bool:
    """Return whether `pretrained_config` is that of a SigLIP embedder's image tower."""
    return pretrained_config.get("tag") == SIGLIP_TAG


def read_model_config(model_directory: Path) -> dict[str, Any]:
    """Return the content of config.json in `model_directory`."""
    with translate_damaged_model_error(model_directory):
        config: dict[str, Any] = json.loads((model_directory / CONFIG_FILE).read_bytes())
    return config


@contextmanager
def translate_damaged_model_error(model_directory: Path) -> Iterator[None]:
    """Turn a failure to read a file of `model_directory` into a `FoodcurateError` that gives the remedy."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Each file format's library has its own exception types.
        raise FoodcurateError(
            f"The model in {model_directory} is damaged ({error.__cause__ or error}). "
            "Copy it again, or delete that directory and retrain."
        ) from error
