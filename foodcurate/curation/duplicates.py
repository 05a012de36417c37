"""Classifies a pair of images as near-duplicates, two shots of the same scene, or unrelated."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from foodcurate.curation.alignment import Alignment, ImageFeatures, propose_alignments
from foodcurate.curation.boxes import Box, compute_area, compute_intersection_area
from foodcurate.curation.layout_descriptor import Array, find_content_box
from foodcurate.curation.overlap import GRID_SIZE, Overlap, measure_overlap

MATCH_CORRELATION = 0.7  # A cell matches above this correlation.
MISMATCH_CORRELATION = 0.25  # A cell mismatches below it.
CENTRAL_CELLS = np.s_[2:-2, 2:-2]
MIN_OVERLAP_FRACTION = 0.4  # Of the area of at least one image.
MAX_TILT = 0.012  # Edits rotate by multiples of 90 degrees. A hand-held camera does not.
MIN_CENTRAL_INLIERS = 8
MIN_UNIFORM_FRACTION = 0.4  # A cell with this fraction of one grey level is a graphic, not a photograph.


@dataclass(frozen=True)
class MatchRegion:
    """One image's part in a match. The field names are stored in `links.details`."""

    box: Box  # The overlap in this image.
    cropped: bool  # The other image shows more of the scene.
    overlaid: bool  # This image adds a border, a caption or an app's interface.
    sharper_by: float  # This image's resolution divided by the other's.


@dataclass(frozen=True)
class ImageMatch:
    """A verified match. `kind` is "copy" for a near-duplicate, or "shot" for the same scene."""

    kind: Literal["copy", "shot"]
    regions: tuple[MatchRegion, MatchRegion]


def compare_images(first: ImageFeatures, second: ImageFeatures) -> ImageMatch | None:
    """Return how `first` and `second` match, or None if they are unrelated."""
    same_scene_match = None
    for alignment in propose_alignments(first, second):
        overlap = measure_overlap(first, second, alignment.matrix)
        if overlap is None or max(map(compute_area, overlap.boxes)) < MIN_OVERLAP_FRACTION:
            continue
        if _is_duplicate(alignment, overlap):
            return ImageMatch("copy", _build_match_regions((first, second), overlap))
        if _is_same_scene(alignment, overlap):
            same_scene_match = ImageMatch("shot", _build_match_regions((first, second), overlap))
    return same_scene_match


def _is_duplicate(alignment: Alignment, overlap: Overlap) -> bool:
    """Cells must match or lie under an overlay. A shared overlay alone is not evidence."""
    correlation = overlap.correlation
    valid_cells = ~np.isnan(correlation)
    if valid_cells.sum() < GRID_SIZE or not valid_cells[CENTRAL_CELLS].any():
        return False
    matching_cells = correlation > MATCH_CORRELATION
    if matching_cells.sum() >= 0.97 * valid_cells.sum() and np.nanmedian(correlation) > 0.97:
        return True
    graphic_cells = _find_graphic_cells(overlap.patches[0]) | _find_graphic_cells(overlap.patches[1])
    photo_cells = ~graphic_cells & valid_cells
    mismatching_cells = (correlation < MISMATCH_CORRELATION) & photo_cells
    linear = alignment.matrix[:, :2]
    tilt = min(np.hypot(*np.diag(linear)), np.hypot(*np.diag(linear[::-1]))) / np.linalg.norm(linear)
    return bool(
        tilt < MAX_TILT
        and (matching_cells & photo_cells).sum() >= max(0.3 * valid_cells.sum(), 0.6 * photo_cells.sum())
        and mismatching_cells.sum() <= 0.1 * photo_cells.sum()
        and mismatching_cells[CENTRAL_CELLS].sum() <= 2
        and matching_cells[CENTRAL_CELLS].sum() >= 0.45 * valid_cells[CENTRAL_CELLS].sum()
        and np.median(correlation[matching_cells]) > 0.93
    )


def _is_same_scene(alignment: Alignment, overlap: Overlap) -> bool:
    """The centres must match in both keypoints and low frequencies, which excludes watermarks and frames."""
    distances_to_centre = np.linalg.norm(alignment.normalise_inliers(overlap.boxes[0]) - 0.5, axis=1)
    if np.sum(distances_to_centre < 0.28) < MIN_CENTRAL_INLIERS:
        return False
    first_centre, second_centre = (
        np.asarray(cv2.resize(patch, (24, 24), interpolation=cv2.INTER_AREA)[6:-6, 6:-6], float).ravel()
        for patch in overlap.patches
    )
    has_contrast = min(first_centre.std(), second_centre.std()) > 1
    return bool(has_contrast and np.corrcoef(first_centre, second_centre)[0, 1] > 0.7)


def _build_match_regions(
    images: tuple[ImageFeatures, ImageFeatures], overlap: Overlap
) -> tuple[MatchRegion, MatchRegion]:
    content_areas, margin_areas = zip(
        *(_measure_area_outside(images[index].greyscale, overlap.boxes[index]) for index in (0, 1)),
        strict=True,
    )
    differing_cells = overlap.correlation < MATCH_CORRELATION
    overlay_counts = [int((_find_graphic_cells(patch) & differing_cells).sum()) for patch in overlap.patches]
    first_region, second_region = (
        MatchRegion(
            box=overlap.boxes[index],
            cropped=content_areas[1 - index] > 0.06,
            overlaid=margin_areas[index] > 0.06 or overlay_counts[index] >= overlay_counts[1 - index] + 3,
            sharper_by=overlap.resolution_ratio ** (1 - 2 * index),
        )
        for index in (0, 1)
    )
    return first_region, second_region


def _measure_area_outside(greyscale: Array, box: Box) -> tuple[float, float]:
    """Return the fractions of the image that are content outside `box`, and margin outside `box`."""
    left, top, right, bottom = np.divide(find_content_box(greyscale), greyscale.shape[::-1] * 2).tolist()
    content_box = left, top, right, bottom
    content_area = compute_area(content_box) - compute_intersection_area(content_box, box)
    return content_area, 1 - compute_area(box) - content_area


def _find_graphic_cells(patch: Array) -> Array:
    """Return a mask of the cells in which `MIN_UNIFORM_FRACTION` of the pixels have one grey level."""
    cell_size = len(patch) // GRID_SIZE
    cells = patch.reshape(GRID_SIZE, cell_size, GRID_SIZE, cell_size).swapaxes(1, 2)
    levels = np.sort(cells.reshape(GRID_SIZE, GRID_SIZE, -1))
    window = round(MIN_UNIFORM_FRACTION * cell_size * cell_size)
    return np.asarray((levels[..., window:] - levels[..., :-window]).min(axis=-1) < 2.5)
