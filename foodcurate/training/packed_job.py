"""A training job as a directory that another machine runs offline."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import replace_directory_atomically
from foodcurate.core.images import encode_jpeg
from foodcurate.core.parallel import map_in_threads
from foodcurate.core.progress import create_progress_bar
from foodcurate.models.devices import select_device
from foodcurate.models.encoder import DECODE_OVERSAMPLING
from foodcurate.models.hub import load_timm_model
from foodcurate.models.model_files import LOCAL_PREFIX, WEIGHTS_FILE, is_siglip_tower, read_model_config
from foodcurate.training.checkpoint import claim_directory, save_weights
from foodcurate.training.data import STORED_SCALE, load_training_image
from foodcurate.training.distributed import join_torchrun_group
from foodcurate.training.job import TowerHead, TrainingJob
from foodcurate.training.loop import train_classifier

MANIFEST_FILE, TARGETS_FILE = "job.json", "targets.npz"
BACKBONE_DIRECTORY, MODEL_DIRECTORY = "backbone", "model"
TOKEN_DIRECTORY = f"{MODEL_DIRECTORY}/tokens"  # Deleted once the model is trained.
FORMAT_VERSION = 2  # Format 1 is the same, without towers.
JPEG_QUALITY = 95


def write_packed_job(job: TrainingJob, fingerprint: str, job_directory: Path) -> None:
    """Write `job` to `job_directory`, with its pretrained weights and its photos scaled down."""
    backbone = load_timm_model(job.backbone)
    # A tower's vectors change with JPEG artefacts, unless a later resize averages them out.
    short_side = round(
        backbone.pretrained_cfg["input_size"][-1] * (DECODE_OVERSAMPLING if job.head else STORED_SCALE)
    )
    sources = [*(("train", path) for path in job.train_paths), *(("val", path) for path in job.val_paths)]
    names = [f"{split}/{path.stem}.jpg" for split, path in sources]
    with replace_directory_atomically(job_directory) as directory:
        save_weights(backbone, job.backbone, directory / BACKBONE_DIRECTORY)

        def write_photo(index: int) -> None:
            image = load_training_image(sources[index][1], short_side)
            scale = min(1, short_side / min(image.size))
            size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
            (path := directory / names[index]).parent.mkdir(exist_ok=True)
            path.write_bytes(encode_jpeg(image.resize(size), quality=JPEG_QUALITY))

        list(
            create_progress_bar(
                "Packing", len(names), iterable=map_in_threads(write_photo, range(len(names)))
            )
        )
        arrays: dict[str, Any] = {"targets": job.targets, "hints": job.teacher_embeddings}
        if job.head:
            arrays |= {"head_weights": job.head.weights, "head_bias": job.head.bias}
        np.savez(directory / TARGETS_FILE, **arrays)
        manifest = {
            "format": FORMAT_VERSION,
            "fingerprint": fingerprint,
            "classes": job.classes,
            "epochs": job.epochs,
            "embedder": job.head.embedder if job.head else None,
            "train": names[: len(job.train_paths)],
            "val": dict(zip(names[len(job.train_paths) :], job.val_targets, strict=True)),
        }
        (directory / MANIFEST_FILE).write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def read_job_manifest(job_directory: Path) -> dict[str, Any]:
    """Return the content of job.json in `job_directory`, after checking its format version."""
    try:
        manifest: dict[str, Any] = json.loads((job_directory / MANIFEST_FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise FoodcurateError(
            f"{job_directory} is not a training job. Make one with `foodcurate retrain --pack JOB`."
        ) from error
    if manifest.get("format") not in (1, FORMAT_VERSION):
        raise FoodcurateError(
            f"{job_directory} has job format {manifest.get('format')}, and this version of foodcurate reads "
            f"{FORMAT_VERSION}. Install the same version on both machines."
        )
    return manifest


def train_packed_job(job_directory: Path, device_name: str = "auto") -> bool:
    """Train the job in `job_directory` unless it is finished. Return whether this is the primary process."""
    manifest, arrays = read_job_manifest(job_directory), np.load(job_directory / TARGETS_FILE)
    device, backbone_directory = select_device(device_name), job_directory / BACKBONE_DIRECTORY
    embedder_name, token_directory = manifest.get("embedder"), job_directory / TOKEN_DIRECTORY
    uses_tokens = device.type != "cuda" and is_siglip_tower(
        read_model_config(backbone_directory)["pretrained_cfg"]
    )
    job = TrainingJob(
        backbone=f"{LOCAL_PREFIX}{backbone_directory}",
        classes=manifest["classes"],
        epochs=manifest["epochs"],
        train_paths=[job_directory / name for name in manifest["train"]],
        targets=arrays["targets"],
        teacher_embeddings=arrays["hints"],
        val_paths=[job_directory / name for name in manifest["val"]],
        val_targets=list(manifest["val"].values()),
        head=TowerHead(embedder_name, arrays["head_weights"], arrays["head_bias"]) if embedder_name else None,
        token_directory=token_directory if uses_tokens else None,
    )
    model_directory = job_directory / MODEL_DIRECTORY
    with join_torchrun_group(device) as context:
        if context.is_primary:
            claim_directory(model_directory, manifest["fingerprint"])
        if not context.broadcast_scalar((model_directory / WEIGHTS_FILE).exists()):
            train_classifier(job, model_directory, context)
        if context.is_primary:
            shutil.rmtree(token_directory, ignore_errors=True)
        return context.is_primary
