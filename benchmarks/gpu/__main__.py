"""Usage: python -m benchmarks.gpu [--photos 3072] [--epochs 10] [--tiny]

It checks the device's results against the CPU's, and times both loops against DataLoader loops. It needs only
torch, torchvision, timm and transformers, and no network: the weights are random and the photos generated.
"""

import argparse
import copy
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch
import transformers

from benchmarks.gpu.baselines import embed_with_data_loader, train_with_data_loader
from benchmarks.gpu.photos import CLASS_TINTS, write_photos
from benchmarks.reporting import report_metric
from foodcurate.core.arrays import FloatArray, l2_normalise
from foodcurate.core.parallel import CPU_COUNT
from foodcurate.models.classifier import load_classifier
from foodcurate.models.devices import select_device
from foodcurate.models.encoder import Encoder, encode_files
from foodcurate.models.model_files import LOCAL_PREFIX, WEIGHTS_FILE
from foodcurate.models.siglip import SiglipEncoder
from foodcurate.models.siglip_timm import write_timm_tower
from foodcurate.training.distributed import DistributedContext
from foodcurate.training.history import read_history
from foodcurate.training.job import TowerHead, TrainingJob
from foodcurate.training.loop import train_classifier

CPU = torch.device("cpu")
CHECKED_PHOTOS = 64  # Compared between the device and the CPU, and used to warm up.
CHECKED_BATCH_SIZE, CHECKED_EPOCHS = 16, 2
MAX_FLOAT32_EPOCHS = 2  # The slowest baseline is timed on fewer epochs.
HEAD_LOGIT_RANGE = 4  # The standard deviation of the initial logits.
TARGET_SPEED_RATIO = 2
TINY_SIGLIP = {"hidden_size": 48, "intermediate_size": 96, "num_hidden_layers": 2, "patch_size": 56}


def measure_rate(photo_count: int, function: Callable[[], object]) -> float:
    """Return the photos per second of one call of `function`, which processes `photo_count`."""
    start_time = time.perf_counter()
    function()
    return photo_count / (time.perf_counter() - start_time)


def report_speed(task: str, rate: float, measure_baseline: Callable[[bool], float]) -> None:
    """Report `rate` against `measure_baseline(autocast)`, in float32 and with autocast."""
    print(f"{task}, foodcurate: {rate:,.0f} photos/s", flush=True)
    for precision, autocast in (("float32", False), ("autocast", True)):
        baseline_rate = measure_baseline(autocast)
        print(f"{task}, DataLoader in {precision}: {baseline_rate:,.0f} photos/s")
        report_metric("  speed ratio", rate / baseline_rate, at_least=TARGET_SPEED_RATIO)


def encode_photos(encoder: Encoder, paths: list[Path]) -> FloatArray:
    """Return the vectors of `paths`, stacked."""
    return np.array(list(encode_files(encoder, paths)), np.float32)


def benchmark_encoding(vision_model: Any, paths: list[Path], device: torch.device) -> FloatArray:
    """Report the agreement and speed of `vision_model` on `device`, and return the vectors of `paths`."""
    checked_paths = paths[:CHECKED_PHOTOS]
    expected = l2_normalise(embed_with_data_loader(vision_model, checked_paths, CPU, autocast=False).numpy())
    encoder = SiglipEncoder(copy.deepcopy(vision_model), device)
    # Random weights map all photos close together, so only the centred vectors can show a fault.
    actual, expected = (
        l2_normalise(vectors - expected.mean(axis=0))
        for vectors in (encode_photos(encoder, checked_paths), expected)
    )
    report_metric(
        "Embedding, least centred cosine to the CPU's",
        float(np.sum(actual * expected, axis=1).min()),
        at_least=0.99,
    )
    run_baseline = partial(embed_with_data_loader, vision_model.to(device), device=device)
    for autocast in (False, True):
        run_baseline(checked_paths, autocast=autocast)
    results: list[FloatArray] = []
    report_speed(
        "Embedding",
        measure_rate(len(paths), lambda: results.append(encode_photos(encoder, paths))),
        lambda autocast: measure_rate(len(paths), partial(run_baseline, paths, autocast=autocast)),
    )
    return results[0]


def build_job(
    tower_directory: Path, paths: list[Path], labels: list[int], vectors: FloatArray, epochs: int
) -> TrainingJob:
    """Return a job that fine-tunes all of the tower, under a head of the class means of `vectors`."""
    targets, mean = np.eye(len(CLASS_TINTS), dtype=np.float32)[labels], l2_normalise(vectors.mean(axis=0))
    weights = vectors.T @ targets / targets.sum(axis=0)
    weights -= np.outer(mean, mean @ weights)  # The classes' components have no bias to cancel the mean.
    weights *= HEAD_LOGIT_RANGE / (vectors @ weights).std()
    head = TowerHead("random", weights, np.zeros(len(CLASS_TINTS), np.float32))
    classes = list(map(str, range(len(CLASS_TINTS))))
    return TrainingJob(
        f"{LOCAL_PREFIX}{tower_directory}", classes, epochs, paths, targets, vectors, [], [], head
    )


def load_weights(model_directory: Path) -> FloatArray:
    """Return the weights of the transformer blocks in `model_directory`, as one vector."""
    weights = safetensors.numpy.load_file(model_directory / WEIGHTS_FILE)
    return np.concatenate(
        [weights[name].ravel() for name in sorted(weights) if name.startswith("blocks.")], dtype=np.float32
    )


def check_training(job: TrainingJob, directory: Path, device: torch.device) -> None:
    """Train on the same batches of `job` on the CPU and on `device`, and compare the results."""
    short_job = replace(
        job,
        epochs=CHECKED_EPOCHS,
        train_paths=job.train_paths[:CHECKED_PHOTOS],
        targets=job.targets[:CHECKED_PHOTOS],
        teacher_embeddings=job.teacher_embeddings[:CHECKED_PHOTOS],
    )
    losses, predictions, updates = [], [], []
    initial_weights = load_weights(Path(job.backbone.removeprefix(LOCAL_PREFIX)))
    for name, checked_device in (("reference", CPU), ("checked", device)):
        train_classifier(short_job, directory / name, DistributedContext(checked_device), CHECKED_BATCH_SIZE)
        history, classifier = (
            read_history(directory / name),
            load_classifier(directory / name, checked_device.type),
        )
        losses.append(np.array([metrics.loss for metrics in history.epochs]))
        predictions.append(encode_photos(classifier, job.train_paths[-CHECKED_PHOTOS:]).argmax(axis=1))
        accuracy = np.mean(predictions[-1] == job.targets[-CHECKED_PHOTOS:].argmax(axis=1))
        print(f"On {checked_device.type}: losses {losses[-1].round(4)}, accuracy {accuracy:.3f}")
        weights = load_weights(directory / name)
        updates.append(l2_normalise(weights - initial_weights))
    report_metric(
        "Training, cosine of the weight update to the CPU's",
        float(np.sum(updates[0] * updates[1])),
        at_least=0.8,
    )
    report_metric(
        "Training, largest relative difference from the CPU's loss",
        float(np.abs(losses[1] / losses[0] - 1).max()),
        at_most=0.05,
    )
    report_metric(
        "Training, predictions equal to the CPU's", float(np.mean(np.equal(*predictions))), at_least=0.9
    )


def time_training(job: TrainingJob, directory: Path, device: torch.device) -> None:
    """Report the speed of `job` on `device`, from loading the tower to saving it."""
    paths, labels = job.train_paths, job.targets.argmax(axis=1).tolist()
    run_baseline = partial(train_with_data_loader, job.backbone, device=device)

    def measure_baseline(autocast: bool) -> float:
        run_baseline(paths[:CHECKED_PHOTOS], labels[:CHECKED_PHOTOS], 1, autocast=autocast)
        epochs = job.epochs if autocast else min(job.epochs, MAX_FLOAT32_EPOCHS)
        return measure_rate(
            epochs * len(paths), partial(run_baseline, paths, labels, epochs, autocast=autocast)
        )

    # Unlike the baselines, it also validates after each epoch.
    job = replace(job, val_paths=paths[:CHECKED_PHOTOS], val_targets=labels[:CHECKED_PHOTOS])
    run_job = partial(train_classifier, job, directory / "timed", DistributedContext(device))
    epoch_rate = measure_rate(len(paths), run_job)
    report_speed("Training", epoch_rate * len(read_history(directory / "timed").epochs), measure_baseline)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=3072)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--tiny", action="store_true", help="Use a tiny tower, to try it on a CPU.")
    options, device, start_time = parser.parse_args(), select_device(), time.perf_counter()
    torch.manual_seed(0)
    device_name = torch.cuda.get_device_name() if device.type == "cuda" else device.type
    print(f"{device_name}, {CPU_COUNT} cores, PyTorch {torch.__version__}", flush=True)
    config = transformers.SiglipVisionConfig(**(TINY_SIGLIP if options.tiny else {}))
    vision_model = transformers.SiglipVisionModel(config).eval()
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        write_timm_tower(vision_model, directory / "tower")
        paths, labels = write_photos(directory, options.photos)
        mean_bytes = np.mean([path.stat().st_size for path in paths])
        print(f"{len(paths):,} photos, of {mean_bytes / 1000:.0f} kB on average", flush=True)
        vectors = benchmark_encoding(vision_model, paths, device)
        job = build_job(directory / "tower", paths, labels, vectors, options.epochs)
        check_training(job, directory, device)
        time_training(job, directory, device)
    print(f"Finished in {time.perf_counter() - start_time:.0f} s")


if __name__ == "__main__":
    main()
