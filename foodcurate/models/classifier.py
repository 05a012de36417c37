"""Loads a fine-tuned classifier from its directory."""

from pathlib import Path
from typing import Any

from foodcurate.core.arrays import log_softmax
from foodcurate.models.devices import select_device
from foodcurate.models.hub import load_timm_model
from foodcurate.models.model_files import LOCAL_PREFIX, translate_damaged_model_error
from foodcurate.models.timm_encoder import TimmEncoder


def load_classifier(model_directory: Path, device_name: str = "auto") -> TimmEncoder:
    """Return the classifier in `model_directory` as an encoder that gives log probabilities."""
    return TimmEncoder(load_classifier_network(model_directory), select_device(device_name), log_softmax)


def load_classifier_network(model_directory: Path, **options: Any) -> Any:
    """Return the timm network in `model_directory`, on the CPU. `options` go to `timm.create_model`."""
    with translate_damaged_model_error(model_directory):
        return load_timm_model(f"{LOCAL_PREFIX}{model_directory}", **options)
