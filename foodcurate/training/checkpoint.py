"""A model directory: the checkpoint of an unfinished run, weights in timm's `local-dir:` form, and ONNX."""

import io
import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import safetensors.torch
import torch

from foodcurate.core.files import open_atomic_file, write_atomic
from foodcurate.models.classifier import load_classifier_network
from foodcurate.models.hub import format_error_cause
from foodcurate.models.model_files import (
    CONFIG_FILE,
    HEAD_FILE,
    LOCAL_PREFIX,
    ONNX_FILE,
    WEIGHTS_FILE,
    is_siglip_tower,
    read_model_config,
)
from foodcurate.training.history import HISTORY_FILE, PHOTO_IDS_FILE, HistoryLogger
from foodcurate.training.job import TrainingJob
from foodcurate.training.onnx_export import convert_to_onnx

FINGERPRINT_FILE, RESUME_FILE = "fingerprint.txt", "resume.pt"
SAVED_CONFIG_KEYS = (
    "input_size", "fixed_input_size", "interpolation", "crop_pct", "crop_mode", "mean", "std",
    "first_conv", "classifier", "license", "tag",
)  # fmt: skip


class Stateful(Protocol):
    """A module, optimiser or gradient scaler."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: Any, /) -> object: ...


class TrainingCheckpoint:
    """The state of `components` and `history` after the last whole epoch, in a file in `directory`."""

    def __init__(self, directory: Path, components: Mapping[str, Stateful], history: HistoryLogger) -> None:
        self._path, self._components = directory / RESUME_FILE, {**components, "history": history}

    def restore(self) -> dict[str, Any] | None:
        """Load the components' state. Return the `extra_state` saved with it, or None if there is no file."""
        if not self._path.exists():
            return None
        state: dict[str, Any] = torch.load(self._path, map_location="cpu")
        for name, component in self._components.items():
            if component_state := state.pop(name):  # A disabled gradient scaler saves none.
                component.load_state_dict(component_state)
        return state

    def save(self, extra_state: Mapping[str, Any]) -> None:
        """Write the components' state, and `extra_state`."""
        state = {name: component.state_dict() for name, component in self._components.items()}
        torch.save({**extra_state, **state}, buffer := io.BytesIO())
        write_atomic(self._path, buffer.getvalue())

    def delete(self) -> None:
        """Remove any file, once the run's weights are saved."""
        self._path.unlink(missing_ok=True)


def save_model(network: Any, job: TrainingJob, model_directory: Path) -> None:
    """Write the `network` that `job` trained, and its head if it is a tower, to `model_directory`."""
    extra_config: dict[str, Any] = {"label_names": job.classes}
    if job.head:
        with open_atomic_file(model_directory / HEAD_FILE) as file:
            np.savez(file, weights=job.head.weights, bias=job.head.bias)
        extra_config |= {"embedder": job.head.embedder, "frozen_trunk": bool(job.token_directory)}
    save_weights(network, job.backbone, model_directory, extra_config)


def save_weights(
    network: Any, backbone: str, model_directory: Path, extra_config: Mapping[str, Any] | None = None
) -> None:
    """Write `network`, loaded from `backbone`, to `model_directory`, with `extra_config` in config.json.

    The weights go last, so their presence marks the model as complete.
    """
    pretrained_config = network.pretrained_cfg
    saved_config = {key: pretrained_config[key] for key in SAVED_CONFIG_KEYS if key in pretrained_config}
    config = {
        "architecture": pretrained_config["architecture"],
        "num_classes": network.num_classes,
        **(extra_config or {}),
        "pretrained_cfg": saved_config | {"num_classes": network.num_classes},
    }
    if backbone.startswith(LOCAL_PREFIX):
        config["model_args"] = read_model_config(Path(backbone.removeprefix(LOCAL_PREFIX))).get(
            "model_args", {}
        )
    write_atomic(model_directory / CONFIG_FILE, json.dumps(config, indent=2).encode())
    dtype = torch.float16 if is_siglip_tower(pretrained_config) else None
    weights = {name: tensor.to("cpu", dtype).contiguous() for name, tensor in network.state_dict().items()}
    write_atomic(model_directory / WEIGHTS_FILE, safetensors.torch.save(weights))


def save_onnx(model_directory: Path) -> str | None:
    """Write model.onnx for the weights in `model_directory`. Return the cause if they cannot be exported."""
    if (onnx_path := model_directory / ONNX_FILE).exists():
        return None
    if is_siglip_tower(read_model_config(model_directory)["pretrained_cfg"]):
        from foodcurate.models.siglip_tower_export import export_tower

        export_tower(model_directory)
        return None
    try:
        write_atomic(onnx_path, convert_to_onnx(load_classifier_network(model_directory).eval()))
    except torch.onnx.OnnxExporterError as error:
        return format_error_cause(error.__cause__ or error)
    return None


def has_fingerprint(directory: Path, fingerprint: str) -> bool:
    """Return whether `directory` belongs to the run with `fingerprint`."""
    path = directory / FINGERPRINT_FILE
    return path.exists() and path.read_text() == fingerprint


def claim_directory(directory: Path, fingerprint: str) -> None:
    """Assign `directory` to the run with `fingerprint`, emptying it if it belongs to another."""
    if not has_fingerprint(directory, fingerprint):
        shutil.rmtree(directory, ignore_errors=True)
        write_atomic(directory / FINGERPRINT_FILE, fingerprint.encode())


def copy_model(source_directory: Path, output_directory: Path) -> None:
    """Copy a finished model from `source_directory` to `output_directory`, with the weights last."""
    head_files = [HEAD_FILE] if (source_directory / HEAD_FILE).exists() else []
    for name in (*head_files, PHOTO_IDS_FILE, HISTORY_FILE, CONFIG_FILE, WEIGHTS_FILE):
        write_atomic(output_directory / name, (source_directory / name).read_bytes())


def write_photo_ids(directory: Path, paths: Iterable[Path]) -> None:
    """Record in `directory` the ids of `paths`, the model's training and validation photos, one a line."""
    write_atomic(directory / PHOTO_IDS_FILE, "".join(f"{path.stem}\n" for path in paths).encode())
