"""The single image decoder behind thumbnails, embedding, training and prediction."""

import io
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, JpegImagePlugin, UnidentifiedImageError

from foodcurate.core.colour import convert_to_srgb
from foodcurate.core.errors import BadPhotoError, OutOfMemoryError
from foodcurate.core.image_metadata import find_upright_transpose, strip_optional_metadata
from foodcurate.core.progressive_jpeg import can_skip_refinement_scans, strip_refinement_scans

MAX_IMAGE_BYTES = 200_000_000
MAX_PIXELS = 210_000_000  # Just above a 200-megapixel phone photo.
MAX_ASPECT_RATIO = 4
IMAGE_FORMATS: tuple[str, ...] = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
IMAGE_SUFFIXES = {
    ".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif", ".heic", ".heif",
}  # fmt: skip

try:
    import pillow_heif
except ModuleNotFoundError:  # A GPU host that runs only the encoding or training loop may lack it.
    pass
else:
    pillow_heif.register_heif_opener()
    IMAGE_FORMATS += ("HEIF",)

# Pillow raises an error at twice its limit, and only warns below that.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings(
    "ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin"
)  # Malformed Exif.
_ALLOCATION_FAILURE = re.compile("out of memory|memory allocation|bad_alloc", re.IGNORECASE)
_AXIS_SWAPS = (
    Image.Transpose.ROTATE_90,
    Image.Transpose.ROTATE_270,
    Image.Transpose.TRANSPOSE,
    Image.Transpose.TRANSVERSE,
)


@dataclass(frozen=True)
class DecodedImage:
    """Decoded pixels, with the format and the upright size of the original, which `image` may be below."""

    image: Image.Image
    format: str
    width: int
    height: int


def validate_image_file_size(byte_count: int) -> None:
    """Raise `BadPhotoError` if `byte_count` is zero or exceeds `MAX_IMAGE_BYTES`."""
    if byte_count == 0:
        raise BadPhotoError("the file is empty")
    if byte_count > MAX_IMAGE_BYTES:
        raise BadPhotoError(f"the file is over the limit of {MAX_IMAGE_BYTES // 10**6} MB")


def read_image_bytes(path: Path) -> bytes:
    """Return the contents of `path`. Raise `BadPhotoError` if it is unreadable, empty or too large."""
    try:
        validate_image_file_size(path.stat().st_size)  # Also rejects pipes and devices, whose size is zero.
        return path.read_bytes()
    except OSError as error:
        raise BadPhotoError(f"the file cannot be read ({error.strerror})") from error


def decode_image(
    source: bytes | Path, *, min_size: int | None = None, fast_decode: bool = False
) -> DecodedImage:
    """Decode the first frame of `source` as upright sRGB, with transparency composited on white.

    With `min_size`, a large image is downscaled during decoding, but neither dimension falls below it.
    With `fast_decode` as well, it may lose detail that is too fine to be visible in a thumbnail.
    """
    data = read_image_bytes(source) if isinstance(source, Path) else source
    validate_image_file_size(len(data))
    try:
        try:
            return _decode_bytes(data, min_size, fast_decode)
        except (OSError, SyntaxError, ValueError):  # Pillow rejects a file for one malformed metadata block.
            if len(stripped_data := strip_optional_metadata(data)) == len(data):
                raise
            return _decode_bytes(stripped_data, min_size, fast_decode)
    except Image.DecompressionBombError as error:
        raise BadPhotoError(f"the photo is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise BadPhotoError(
            f"it is not an image in any of these formats: {', '.join(IMAGE_FORMATS)}"
        ) from error
    except Exception as error:  # Each decoder raises its own exception types for a corrupt file.
        if isinstance(error, MemoryError) or _ALLOCATION_FAILURE.search(str(error)):
            prefix = f"{source}: " if isinstance(source, Path) else ""
            raise OutOfMemoryError(
                f"{prefix}decoding it ran out of memory; free some, and try again"
            ) from error
        raise BadPhotoError(f"the image is damaged or cut short ({error})") from error


def _decode_bytes(data: bytes, min_size: int | None, fast_decode: bool) -> DecodedImage:
    image = Image.open(stream := io.BytesIO(data), formats=IMAGE_FORMATS)
    image_format, (width, height) = image.format or "", image.size
    # Only a JPEG's draft is made from the photo's own pixels. HEIF's is an embedded thumbnail.
    if min_size and isinstance(image, JpegImagePlugin.JpegImageFile):
        if fast_decode and can_skip_refinement_scans(image, min_size):
            image = Image.open(io.BytesIO(strip_refinement_scans(data, stream.tell())), formats=IMAGE_FORMATS)
        image.draft(None, (min_size, min_size))
        image.load()
    else:
        image.load()  # TIFF is made upright as it loads.
        width, height = image.size
    transpose, srgb_image = find_upright_transpose(image), convert_to_srgb(image, min_size)
    if transpose in _AXIS_SWAPS:
        width, height = height, width
    return DecodedImage(
        srgb_image if transpose is None else srgb_image.transpose(transpose), image_format, width, height
    )


def crop_to_max_aspect_ratio(image: Image.Image) -> Image.Image:
    """Centre-crop `image` to `MAX_ASPECT_RATIO`, which bounds its size after a resize by the shorter edge."""
    width, height = (min(length, MAX_ASPECT_RATIO * min(image.size)) for length in image.size)
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))


def encode_jpeg(image: Image.Image, quality: int) -> bytes:
    """Return `image` encoded as a JPEG of the given `quality`."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
