"""No-reference image quality measures: contrast, sharpness and collage seams."""

import cv2
import numpy as np

from foodcurate.curation.layout_descriptor import Array, find_content_box

SEAM_MARGIN_FRACTION = 0.18  # A seam nearer an edge than this fraction of the image is a border or caption.


def measure_contrast(greyscale: Array) -> float:
    """Return the range of grey levels, after downsampling to suppress noise."""
    return float(np.ptp(cv2.resize(greyscale, (48, 48), interpolation=cv2.INTER_AREA)))


def measure_sharpness(greyscale: Array) -> float:
    """Return the ratio of peak gradient magnitude before and after a blur. Near 1, nothing is in focus."""
    pixels = greyscale.astype(np.float32)
    fine_gradient, coarse_gradient = (
        _measure_peak_gradient(cv2.GaussianBlur(pixels, (0, 0), sigma)) for sigma in (0.7, 3)
    )
    return fine_gradient / max(coarse_gradient, 1e-3)


def count_seams(greyscale: Array) -> int:
    """Return the number of straight discontinuities that span the content, with texture on both sides."""
    left, top, right, bottom = find_content_box(greyscale)
    content = greyscale[top:bottom, left:right].astype(np.float32)
    return _count_horizontal_seams(content) + _count_horizontal_seams(content.T)


def _measure_peak_gradient(pixels: Array) -> float:
    magnitudes = cv2.magnitude(cv2.Sobel(pixels, cv2.CV_32F, 1, 0), cv2.Sobel(pixels, cv2.CV_32F, 0, 1))
    return float(np.percentile(magnitudes, 99.5))


def _count_horizontal_seams(pixels: Array) -> int:
    margin = round(SEAM_MARGIN_FRACTION * len(pixels))
    if margin < 8:
        return 0
    gradients = np.abs(pixels[2:] - pixels[:-2])
    rows = np.arange(margin, len(gradients) - margin)
    # Along a seam, the vertical gradient exceeds those 3 rows above and below; at a gutter, one of the two.
    above, below = gradients[rows - 3], gradients[rows + 3]
    is_cut = (gradients[rows] > 1.5 * np.maximum(above, below) + 2).mean(axis=1) > 0.55
    is_gutter_edge = (gradients[rows] > 3 * np.minimum(above, below) + 12).mean(axis=1) > 0.75
    textured_fractions = (gradients > 3).mean(axis=1)
    seam_rows: list[int] = []
    for row in rows[is_cut | is_gutter_edge]:
        texture_above = np.median(textured_fractions[row - margin : row - 4])
        texture_below = np.median(textured_fractions[row + 4 : row + margin])
        if min(texture_above, texture_below) > 0.25 and (not seam_rows or row - seam_rows[-1] > margin):
            seam_rows.append(row)
    return len(seam_rows)
