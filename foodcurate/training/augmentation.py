"""Random crops, flips and lighting for a whole batch, on the device that holds it."""

import torch
from torch.nn import functional

DRAW_COUNT = 7  # Uniform random numbers for each photo.
CROP_AREA_RANGE, MAX_CROP_ASPECT_RATIO = (0.4, 1.0), 4 / 3
JITTER_RANGE = (0.8, 1.2)  # Of brightness and of contrast.
# The draws that give the largest central crop, with no flip and no change of lighting.
NEUTRAL_DRAWS = (1.0, 0.5, 0.5, 0.5, 1.0, 0.5, 0.5)


def augment_pixels(
    pixels: torch.Tensor, aspect_ratios: torch.Tensor, draws: torch.Tensor, image_size: int
) -> torch.Tensor:
    """Return a float32 crop of `image_size` for each of `pixels`, uint8 of shape (batch, size, size, 3).

    Each photo was resized to that square from its entry of `aspect_ratios`, width over height, which the crop
    undoes. `draws` has `DRAW_COUNT` numbers from 0 to 1 for each photo. The result has channels first.
    """
    area, shape, left, top, flip, brightness, contrast = draws.unbind(dim=1)
    area = _interpolate(CROP_AREA_RANGE, area)
    ratio = MAX_CROP_ASPECT_RATIO ** (2 * shape - 1) / aspect_ratios
    # As fractions of the photo's sides, scaled down if the crop does not fit.
    width = torch.minimum((area * ratio).sqrt(), ratio).clamp(max=1)
    height, zeros = width / ratio, torch.zeros_like(width)
    signed_width = torch.where(flip < 0.5, -width, width)
    matrices = torch.stack(
        [signed_width, zeros, (1 - width) * (2 * left - 1), zeros, height, (1 - height) * (2 * top - 1)],
        dim=1,
    )
    grid = functional.affine_grid(
        matrices.view(-1, 2, 3), [len(pixels), 3, image_size, image_size], align_corners=False
    )
    limit = 1 - 1 / pixels.shape[1]  # The outermost pixel centres. MPS has no border padding.
    crops = functional.grid_sample(
        pixels.permute(0, 3, 1, 2).float(), grid.clamp(-limit, limit), align_corners=False
    )
    brightness, contrast = (
        _interpolate(JITTER_RANGE, draw).view(-1, 1, 1, 1) for draw in (brightness, contrast)
    )
    offsets = brightness * (1 - contrast) * crops.mean(dim=(1, 2, 3), keepdim=True)
    return torch.addcmul(offsets, crops, brightness * contrast).clamp_(0, 255)


def _interpolate(bounds: tuple[float, float], fractions: torch.Tensor) -> torch.Tensor:
    return bounds[0] + (bounds[1] - bounds[0]) * fractions
