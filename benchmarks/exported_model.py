"""`python -m benchmarks.exported_model [PROJECT]`: an exported model's agreement, size and speed.

Without `PROJECT`, it exports the suggester of Indian-13. Both speeds are processor time on one thread, from
a decoded photo to the output.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from PIL import Image, ImageOps

from benchmarks.common import DATA_DIRECTORY, list_photo_files, load_labelled_project
from benchmarks.reporting import report_metric
from foodcurate import Project
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.models.encoder import resize_to_square
from foodcurate.models.siglip import load_siglip_model

DATASET_NAMES = (
    "thai31",
    "indian40",
    "fruit_veg",
    "food101_three",
    "fast_food_64px",
    "raw_crawl",
    "not_food",
)


def read_pixels(path):
    return np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))


def measure_speed_ratio(session, images):
    """Return the time of the tower in plain PyTorch over that of `session`, which take turns on `images`."""
    torch.set_num_threads(1)
    tower = load_siglip_model(DEFAULT_EMBEDDER).vision_model

    @torch.inference_mode()
    def run_tower(pixels):
        square = resize_to_square(Image.fromarray(pixels), tower.config.image_size)
        tower(torch.tensor(square).permute(2, 0, 1)[None] / 127.5 - 1)

    seconds = np.zeros((len(images), 2))
    for row, pixels in zip(seconds, images, strict=True):
        for column, run in enumerate((run_tower, lambda pixels: session.run(None, {"image": pixels}))):
            start_time = time.process_time()
            run(pixels)
            row[column] = time.process_time() - start_time
    pytorch_seconds, onnx_seconds = np.median(seconds, axis=0)
    print(f"Median seconds a photo: PyTorch {pytorch_seconds:.3f}, exported {onnx_seconds:.3f}")
    return pytorch_seconds / onnx_seconds


def main(project, photos_per_dataset, timed_count):
    paths = [
        path
        for name in DATASET_NAMES
        for path in random.Random(1).sample(list_photo_files(DATA_DIRECTORY / name), photos_per_dataset)
    ]
    rows = [row for row in project.predict(*paths) if not row["error"]]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as directory:
        result = project.export_model(Path(directory) / "model.onnx")
        session = onnxruntime.InferenceSession(result.path, options)
    outputs = [session.run(None, {"image": read_pixels(row["path"])})[0] for row in rows]
    agrees = [
        result.labels[output.argmax()] == row["label"] for output, row in zip(outputs, rows, strict=True)
    ]
    differences = [abs(output.max() - row["confidence"]) for output, row in zip(outputs, rows, strict=True)]
    print(f"{result.model}: {len(rows)} photos, {sum(row['verdict'] != 'dish' for row in rows)} rejected")
    print(f"Confidence differs by over 0.001 on {sum(difference > 1e-3 for difference in differences)}")
    report_metric("Agreement with predict", np.mean(agrees), at_least=0.99)
    report_metric("Size, MB", result.size_bytes / 1e6, at_most=130)
    images = [read_pixels(row["path"]) for row in random.Random(1).sample(rows, timed_count)]
    report_metric("Speed against plain PyTorch", measure_speed_ratio(session, images), at_least=1.8)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", nargs="?", type=Project)
    parser.add_argument("--photos-per-dataset", type=int, default=100)
    parser.add_argument("--timed-photos", type=int, default=30)
    arguments = parser.parse_args()
    main(
        arguments.project or load_labelled_project("indian-13"),
        arguments.photos_per_dataset,
        arguments.timed_photos,
    )
