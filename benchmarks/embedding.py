"""Times files to stored vectors, beside the same model in plain PyTorch float32.

Usage: python -m benchmarks.embedding [PHOTOS_PER_SET]
"""

import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from torch.utils.data import DataLoader

from benchmarks.common import DATA_DIRECTORY, list_photo_files
from benchmarks.reporting import report_metric
from foodcurate import Project
from foodcurate.core.arrays import l2_normalise
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.models.devices import select_device
from foodcurate.models.embedders import load_embedder
from foodcurate.models.siglip import load_siglip_model
from foodcurate.models.vector_cache import encode_missing_photos
from foodcurate.storage.vectors import VectorFile

DATASET_NAMES = ("indian40", "fruit_veg", "food101_three", "fast_food_64px", "raw_crawl", "not_food")


class BaselineEmbedder:
    def __init__(self):
        self.device = select_device()
        self.vision_model = load_siglip_model(DEFAULT_EMBEDDER).vision_model.to(self.device)
        self.processor = transformers.AutoImageProcessor.from_pretrained(DEFAULT_EMBEDDER)

    def embed_files(self, paths, output_path):
        """Return the unit vectors of `paths`, after saving them to `output_path`."""

        def collate_batch(batch):
            return self.processor(
                [Image.open(path).convert("RGB") for path in batch], return_tensors="pt"
            ).pixel_values

        with torch.inference_mode():
            batches = DataLoader(paths, batch_size=16, collate_fn=collate_batch)
            vectors = torch.cat(
                [self.vision_model(pixels.to(self.device)).pooler_output.cpu() for pixels in batches]
            )
        np.save(output_path, vectors)
        return l2_normalise(vectors.numpy())


def main(photos_per_dataset):
    baseline, encoder = BaselineEmbedder(), load_embedder(DEFAULT_EMBEDDER)
    baseline_seconds = seconds = total_count = 0
    for name in DATASET_NAMES:
        with tempfile.TemporaryDirectory() as directory:
            (photo_directory := Path(directory) / "photos").mkdir()
            for index, path in enumerate(
                random.Random(1).sample(list_photo_files(DATA_DIRECTORY / name), photos_per_dataset)
            ):
                path.copy(photo_directory / f"{index}{path.suffix}")
            project = Project.init(Path(directory) / "project", "a,b")
            photo_count = project.import_photos(photo_directory).photos
            vector_file = VectorFile(project.workspace, DEFAULT_EMBEDDER)
            paths = [row["origins"][0] for row in project.list()]
            baseline_start = time.perf_counter()
            expected = baseline.embed_files(paths, Path(directory) / "baseline.npy")
            baseline_end = time.perf_counter()
            encode_missing_photos(vector_file, lambda: encoder, photo_count, name)
            seconds += time.perf_counter() - baseline_end
            baseline_seconds += baseline_end - baseline_start
            total_count += photo_count
            mean_cosine = float(np.sum(vector_file.read_vectors() * expected, axis=1).mean())
            report_metric(f"{name}: mean cosine", mean_cosine, at_least=0.99)
    device_type, speeds = baseline.device.type, (total_count / baseline_seconds, total_count / seconds)
    print(f"{device_type}: plain {speeds[0]:.1f} photos/s, foodcurate {speeds[1]:.1f}")
    report_metric("speed ratio", baseline_seconds / seconds, at_least=2.5 if device_type == "cpu" else 2)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 64)
