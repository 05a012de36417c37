"""Faster thumbnail decoding of progressive JPEGs, by skipping their most expensive refinement scans."""

import re
from statistics import fmean

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

# About quality 75. With coarser quantisation, the loss of the lowest bit is visible.
MAX_MEAN_QUANTISATION_STEP = 30
# The header of the scan that adds the lowest bit to the luma's AC coefficients (ITU T.81, B.2.3).
_REFINEMENT_SCAN_HEADER = re.compile(rb"\xff\xda\x00\x08\x01\x01.[^\x00].\x10", re.DOTALL)
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7]")


def can_skip_refinement_scans(image: Image.Image, min_size: int) -> bool:
    """Return whether skipping them alters `image`, downscaled to `min_size`, less than JPEG encoding does."""
    return (
        type(image) is JpegImageFile
        and bool(image.info.get("progressive"))
        and min(image.size) >= 2 * min_size
        and fmean(image.quantization.get(0, [255])) <= MAX_MEAN_QUANTISATION_STEP
    )


def strip_refinement_scans(data: bytes, first_scan_offset: int) -> bytes:
    """Return the JPEG `data` without the payload of the lowest-bit luma scans after `first_scan_offset`.

    The scan headers remain, or libjpeg would treat the image as incomplete and smooth it. An unterminated
    scan remains too, so that a truncated file is still rejected.
    """
    segments, offset = [data[:first_scan_offset]], first_scan_offset
    while (scan_header := _REFINEMENT_SCAN_HEADER.search(data, offset)) and (
        next_marker := _MARKER.search(data, scan_header.end())
    ):
        segments.append(data[offset : scan_header.end()])
        offset = next_marker.start()
    return b"".join([*segments, data[offset:]])
