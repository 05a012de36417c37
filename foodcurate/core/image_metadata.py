"""Reads an image's orientation, and removes metadata that stops Pillow from reading intact pixels."""

import zlib

from PIL import ExifTags, Image

_TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PNG_SIGNATURE, _JPEG_SIGNATURE = b"\x89PNG\r\n\x1a\n", b"\xff\xd8"
_PNG_PIXEL_CHUNKS, _PNG_APPEARANCE_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"), (b"eXIf", b"iCCP")
_JPEG_METADATA_MARKERS, _JPEG_START_OF_SCAN = (*range(0xE0, 0xF0), 0xFE), 0xDA
_JPEG_APPEARANCE_SEGMENTS = (b"Exif\0\0", b"ICC_PROFILE\0", b"Adobe")
_MIN_JPEG_APPEARANCE_SEGMENT_BYTES = 16


def find_upright_transpose(image: Image.Image) -> Image.Transpose | None:
    """Return the operation that makes the loaded `image` upright. None if it is, or its Exif is malformed."""
    try:
        return _TRANSPOSE_BY_ORIENTATION.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Pillow raises many types for malformed Exif.
        return None


def strip_optional_metadata(data: bytes) -> bytes:
    """Return the PNG or JPEG `data` with only the well-formed metadata that affects its appearance."""
    if data.startswith(_PNG_SIGNATURE):
        return _strip_png_chunks(data)
    return _strip_jpeg_segments(data) if data.startswith(_JPEG_SIGNATURE) else data


def _strip_png_chunks(data: bytes) -> bytes:
    retained, start = bytearray(_PNG_SIGNATURE), len(_PNG_SIGNATURE)
    while (chunk_type := data[start + 4 : start + 8]).isalpha():
        chunk = data[start : start + 12 + int.from_bytes(data[start : start + 4])]
        if chunk_type in _PNG_PIXEL_CHUNKS or (
            chunk_type in _PNG_APPEARANCE_CHUNKS and zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])
        ):
            retained += chunk
        start += len(chunk)
    return bytes(retained)


def _strip_jpeg_segments(data: bytes) -> bytes:
    retained, start = bytearray(_JPEG_SIGNATURE), len(_JPEG_SIGNATURE)
    while start + 4 < len(data) and data[start] == 0xFF and data[start + 1] != _JPEG_START_OF_SCAN:
        segment = data[start : start + 2 + int.from_bytes(data[start + 2 : start + 4])]
        if segment[1] not in _JPEG_METADATA_MARKERS or (
            segment.startswith(_JPEG_APPEARANCE_SEGMENTS, 4)
            and len(segment) >= _MIN_JPEG_APPEARANCE_SEGMENT_BYTES
        ):
            retained += segment
        start += len(segment)
    return bytes(retained + data[start:])
