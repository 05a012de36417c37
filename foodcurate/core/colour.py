"""Converts decoded pixels of any mode, bit depth and colour space to 8-bit sRGB."""

import io
from functools import lru_cache
from itertools import product

import numpy as np
from PIL import ExifTags, Image, ImageCms

_SRGB_PROFILE = ImageCms.createProfile("sRGB")
_ROUNDING_TOLERANCE = 1  # In 8-bit levels.
# CIE xy of red, green and blue, by their ITU-T H.273 code: sRGB, BT.2020 and Display P3. White is D65.
_PRIMARIES = {
    1: ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06)),
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
}
_SRGB_PRIMARIES_CODE, _D65_XY = 1, (0.3127, 0.3290)
_ROWS_PER_BLOCK = 256


def convert_to_srgb(image: Image.Image, min_size: int | None = None) -> Image.Image:
    """Return the loaded `image` as RGB in sRGB, on white, and with no metadata.

    With `min_size`, it is first reduced by the largest whole factor that keeps both dimensions above that.
    """
    profile, primaries = (
        image.info.get("icc_profile"),
        image.info.get("nclx_profile", {}).get("color_primaries"),
    )
    is_greyscale = Image.getmodebase(image.mode) == "L" and image.mode != "P"
    if image.mode.startswith(("I", "F")):
        image = _reduce_bit_depth(image)
    if image.has_transparency_data:
        rgba_image = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(rgba_image, mask=rgba_image)
    mode = "L" if is_greyscale else "CMYK" if image.mode == "CMYK" else "RGB"
    image = image if image.mode == mode else image.convert(mode)
    if min_size and (reduction_factor := min(image.size) // min_size) > 1:
        image = image.reduce(reduction_factor)
    if isinstance(profile, bytes) and (transform := _build_srgb_transform(profile, mode)):
        image = transform.apply(image)
    elif mode == "RGB" and primaries in _PRIMARIES.keys() - {_SRGB_PRIMARIES_CODE}:
        image = _convert_primaries(image, primaries)
    image = image.convert("RGB")  # Always a new image, since a decoder's own depends on its `info`.
    image.info = {}
    return image


def needs_colour_conversion(profile: bytes) -> bool:
    """Return whether `convert_to_srgb` changes the pixel values of an RGB image with this ICC `profile`."""
    return _build_srgb_transform(profile, "RGB") is not None


def _reduce_bit_depth(image: Image.Image) -> Image.Image:
    """Return deep greyscale in 8 bits. Pillow's own conversion clips at 255 instead of scaling."""
    levels = np.asarray(image)
    if image.mode == "F":  # By convention 1 is white, but Pillow itself writes levels up to 255.
        levels = np.nan_to_num(levels)
        scaled_levels = np.round(levels * 255 if levels.max() <= 2 else levels)
    else:
        (bit_depth,) = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))
        if bit_depth == 32:  # Pillow reads these as signed, and such files often hold fewer bits.
            levels = levels.view(np.uint32)
            bit_depth = next(depth for depth in (8, 16, 32) if int(levels.max()) < 2**depth)
        scaled_levels = np.where(levels == image.info.get("transparency", -1), 255, levels >> (bit_depth - 8))
    return Image.fromarray(scaled_levels.clip(0, 255).astype(np.uint8))


@lru_cache(maxsize=16)
def _build_srgb_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Return the transform from `profile` to sRGB, or None if it is invalid or is the identity.

    A profile's name says nothing: sRGB goes by many, and Android's Display P3 has "sRGB" in its own.
    """
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), _SRGB_PROFILE, mode, "RGB")
    except ImageCms.PyCMSError:
        return None  # Browsers also ignore a profile that does not match the pixel format.
    if mode != "RGB":
        return transform
    sample_colours = np.array([list(product(range(0, 256, 17), repeat=3))], np.uint8)
    differences = np.abs(np.asarray(transform.apply(Image.fromarray(sample_colours)), int) - sample_colours)
    return transform if differences.max() > _ROUNDING_TOLERANCE else None


def _convert_primaries(image: Image.Image, primaries: int) -> Image.Image:
    """Return `image`, whose HEIF file names its `primaries` in place of a profile, in those of sRGB."""
    matrix = np.linalg.solve(_compute_xyz_matrix(_SRGB_PRIMARIES_CODE), _compute_xyz_matrix(primaries))
    levels = np.arange(256) / 255
    linear_levels = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    thresholds, pixels = (linear_levels[1:] + linear_levels[:-1]) / 2, np.array(image)
    for start in range(0, len(pixels), _ROWS_PER_BLOCK):
        block = pixels[start : start + _ROWS_PER_BLOCK]
        block[:] = np.searchsorted(thresholds, linear_levels[block] @ matrix.T)
    return Image.fromarray(pixels)


def _compute_xyz_matrix(primaries: int) -> np.ndarray:
    """Return the matrix from linear RGB with these `primaries` to CIE XYZ."""
    *columns, white = ((x / y, 1, (1 - x - y) / y) for x, y in (*_PRIMARIES[primaries], _D65_XY))
    matrix = np.transpose(columns)
    return np.asarray(matrix * np.linalg.solve(matrix, white))
