"""Axis-aligned bounding boxes in normalised image coordinates."""

type Box = tuple[float, float, float, float]  # Left, top, right, bottom, as fractions of width and height.


def compute_area(box: Box) -> float:
    """Return the area of `box`, or 0 if it is empty."""
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def compute_intersection_area(first: Box, second: Box) -> float:
    """Return the area that `first` and `second` have in common."""
    left, top = max(first[0], second[0]), max(first[1], second[1])
    right, bottom = min(first[2], second[2]), min(first[3], second[3])
    return compute_area((left, top, right, bottom))
