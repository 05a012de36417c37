import numpy as np
import pytest
import timm
import torch
from PIL import Image

from foodcurate import FoodcurateError
from foodcurate.training import data
from foodcurate.training.augmentation import DRAW_COUNT, NEUTRAL_DRAWS, augment_pixels
from foodcurate.training.job import TrainingJob
from tests.support import generate_textured_image

CPU, IMAGE_SIZE = torch.device("cpu"), 32


@pytest.fixture(scope="module")
def network():
    overlay = {"input_size": (3, IMAGE_SIZE, IMAGE_SIZE), "mean": (0.5,) * 3, "std": (0.25,) * 3}
    return timm.create_model("test_resnet", pretrained_cfg_overlay=overlay)


def create_inputs(paths, network):
    job = TrainingJob("", [], 1, paths, np.empty(0), np.empty(0), paths, [])
    return data.PixelInputs(job, network, CPU, range(len(paths)))


@pytest.mark.parametrize("max_bytes", [0, 40_000, 10**9])
def test_pixel_inputs_with_any_cache_size_keep_order_and_normalisation(
    tmp_path, network, monkeypatch, max_bytes
):
    monkeypatch.setattr(data, "MAX_HOST_CACHE_BYTES", max_bytes)
    paths = [tmp_path / f"{index}.png" for index in range(20)]
    for index, path in enumerate(paths):
        Image.new("RGB", (70, 50), (10 * index, 0, 255)).save(path)
    inputs, batch_indices = create_inputs(paths, network), [torch.tensor([19, 3, 7]), torch.arange(20)]
    batches = [
        *inputs.iterate_training_batches(batch_indices, None, IMAGE_SIZE),
        *inputs.iterate_validation_batches(20, IMAGE_SIZE),
    ]
    for pixels, indices in zip(batches, [*batch_indices, torch.arange(20)], strict=True):
        expected = torch.tensor([[(10 * index / 255 - 0.5) / 0.25, -2, 2] for index in indices.tolist()])
        torch.testing.assert_close(pixels, expected[:, :, None, None].expand(-1, -1, IMAGE_SIZE, IMAGE_SIZE))


@pytest.mark.parametrize("size", [(120, 90), (20, 900), (1, 1)])
def test_augmentation_depends_only_on_seed_and_index(tmp_path, network, size):
    generate_textured_image(0).resize(size).save(path := tmp_path / "photo.png")
    inputs, indices = create_inputs([path] * 20, network), torch.arange(20)

    def load_pixels(seed, indices):
        return next(inputs.iterate_training_batches([indices], seed, IMAGE_SIZE))

    pixels = load_pixels(0, indices)
    torch.testing.assert_close(pixels.flip(0), load_pixels(0, indices.flip(0)))
    assert not torch.equal(pixels, load_pixels(1, indices))
    assert len(pixels.unique(dim=0)) > 10


def test_augment_pixels_with_wide_photo_crops_its_central_square_and_flips():
    ramp = torch.arange(0, 256, 4, dtype=torch.uint8).view(1, 1, 64, 1).expand(2, 64, 64, 3)
    draws = torch.tensor(NEUTRAL_DRAWS).expand(2, DRAW_COUNT).clone()
    draws[1, 4] = 0
    crops = augment_pixels(ramp, torch.tensor([2.0, 2.0]), draws, 32)
    torch.testing.assert_close(crops[0, 0, 0], torch.arange(64.0, 192, 4))
    torch.testing.assert_close(crops[1], crops[0].flip(-1))


def test_pixel_inputs_with_corrupt_file_raise_error_naming_it(tmp_path, network):
    (path := tmp_path / "corrupt.jpg").write_bytes(b"text")
    with pytest.raises(FoodcurateError, match=r"Cannot train on .*corrupt\.jpg"):
        create_inputs([path], network)
