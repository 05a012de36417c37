"""Converting photos to upright sRGB JPEG with no personal metadata.

Most photos need no decoding, so Pillow is imported only for those that do.
"""

import re
import struct
from functools import lru_cache

JPEG_QUALITY = 95
MAX_JPEG_SIZE = 65_500  # Pixels, in either dimension.
_START_OF_SCAN, _END_OF_IMAGE, _COMMENT, _APPLICATION_MARKERS = 0xDA, 0xD9, 0xFE, range(0xE0, 0xF0)
_EXIF_OR_XMP, _ICC_PROFILE, _ORIENTATION_TAG = 0xE1, 0xE2, 0x0112
_SUPPORTED_FRAME_MARKERS = (0xC0, 0xC1, 0xC2)  # Some decoders lack the lossless and arithmetic codings.
# JFIF and Adobe segments define the colour space. At these lengths they have no room for other data.
_REQUIRED_SEGMENT_PREFIXES = (b"\xff\xe0\x00\x10JFIF\x00", b"\xff\xee\x00\x0eAdobe")
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_XMP_NON_UPRIGHT_ORIENTATION = re.compile(rb'tiff:Orientation(="|>)[2-8]')


def clean_jpeg(data: bytes, target_size: tuple[int, int] | None = None) -> bytes:
    """Return the image `data` as a JPEG without metadata, resized to `target_size` if that is given.

    An upright sRGB JPEG keeps its compressed pixels unless it is resized. Anything else is re-encoded.
    """
    if not target_size and data.startswith(b"\xff\xd8") and (stripped_data := _strip_metadata(data)):
        return stripped_data
    from PIL import Image

    from foodcurate.core.images import decode_image, encode_jpeg

    image = decode_image(data, min_size=2 * min(target_size) if target_size else None).image
    if target_size:
        image = image.resize(target_size, Image.Resampling.LANCZOS)
    image.thumbnail((MAX_JPEG_SIZE, MAX_JPEG_SIZE))
    return encode_jpeg(image, JPEG_QUALITY)


def _strip_metadata(data: bytes) -> bytes | None:
    """Return `data` without application segments, comments, or trailing data such as a phone's video clip.

    Return None if that would change how the photo looks, or if some decoders could not read it.
    """
    chunks: list[bytes] = []
    chunk_start, chunk_end = 0, 2  # The contiguous range of `data` that is being retained.
    is_8_bit_colour, icc_profile = False, b""
    match = _MARKER.search(data, chunk_end)
    while match:
        start = match.start()
        marker = data[start + 1]
        end = start + 2 + (0 if marker == _END_OF_IMAGE else int.from_bytes(data[start + 2 : start + 4]))
        match = None if marker == _END_OF_IMAGE else _MARKER.search(data, end)
        is_metadata = marker in _APPLICATION_MARKERS or marker == _COMMENT
        if is_metadata and not data.startswith(_REQUIRED_SEGMENT_PREFIXES, start):
            if marker == _EXIF_OR_XMP and _may_need_rotation(data[start + 4 : end]):
                return None
            if marker == _ICC_PROFILE and data.startswith(b"ICC_PROFILE\0", start + 4):
                icc_profile += data[start + 18 : end]
            continue
        if start != chunk_end:
            chunks.append(data[chunk_start:chunk_end])
            chunk_start = start
        chunk_end = match.start() if match and marker == _START_OF_SCAN else end
        if marker in _SUPPORTED_FRAME_MARKERS:
            is_8_bit_colour = data[start + 4 : start + 10 : 5] == b"\x08\x03"  # Precision and channel count.
        elif (
            marker == _END_OF_IMAGE
            and is_8_bit_colour
            and not (icc_profile and _needs_colour_conversion(icc_profile))
        ):
            return b"".join([*chunks, data[chunk_start:chunk_end]])
    return None


def _may_need_rotation(segment: bytes) -> bool:
    """Return whether the Exif or XMP `segment` is unparsable, or has an orientation other than upright.

    Pillow takes longer to parse it than the photo takes to copy. Some cameras write 0 for upright.
    """
    if not segment.startswith(b"Exif\0\0"):
        return bool(_XMP_NON_UPRIGHT_ORIENTATION.search(segment))
    byte_order = "<" if segment[6:8] == b"II" else ">"
    try:
        ifd_offset = 6 + struct.unpack_from(f"{byte_order}I", segment, 10)[0]
        (tag_count,) = struct.unpack_from(f"{byte_order}H", segment, ifd_offset)
        tag_data = segment[ifd_offset + 2 : ifd_offset + 2 + 12 * tag_count]
        tags = struct.iter_unpack(f"{byte_order}H6xHH", tag_data)
    except struct.error:
        return True
    return any(tag == _ORIENTATION_TAG and max(values) > 1 for tag, *values in tags)


@lru_cache(256)
def _needs_colour_conversion(icc_profile: bytes) -> bool:
    from foodcurate.core.colour import needs_colour_conversion

    return needs_colour_conversion(icc_profile)
