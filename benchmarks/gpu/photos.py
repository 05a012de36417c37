"""Generated JPEG files of the size that recipe sites serve."""

from pathlib import Path

import numpy as np
from PIL import Image

from foodcurate.core.parallel import map_in_threads

PHOTO_SIZES = ((1200, 800), (1200, 1200), (1200, 1800), (1600, 900), (800, 600), (2048, 1365))
CLASS_TINTS = np.array([[24, 0, 0], [0, 24, 0], [0, 0, 24], [-16, -16, -16]])


def write_photos(directory: Path, photo_count: int) -> tuple[list[Path], list[int]]:
    """Write `photo_count` files of fractal noise to `directory`. Return them and their classes."""

    def write_photo(index: int) -> Path:
        rng = np.random.default_rng(index)
        width, height = PHOTO_SIZES[rng.integers(len(PHOTO_SIZES))]
        noise = (rng.integers(0, 256, (cells, cells, 3), np.uint8) for cells in (4, 16, 64, 256))
        octaves = [
            Image.fromarray(cells).resize((width // 4, height // 4), Image.Resampling.BICUBIC)
            for cells in noise
        ]
        pixels = np.mean(octaves, axis=0) + CLASS_TINTS[index % len(CLASS_TINTS)]
        image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).resize((width, height))
        image.save(path := directory / f"{index}.jpg", quality=85)
        return path

    paths = list(map_in_threads(write_photo, range(photo_count)))
    return paths, [index % len(CLASS_TINTS) for index in range(photo_count)]
