"""Shape primitives, and a canvas that draws them with gradients and shadows.

A point is a complex number (x + yj, y downwards), so addition translates a shape, and multiplication
scales and rotates it.
"""

import cmath
import math
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFilter

type Shape = NDArray[np.complex128]

_ANGLES = np.linspace(0, math.tau, 73)
UNIT_CIRCLE: Shape = np.exp(1j * _ANGLES)
_LIGHT_DIRECTION = -0.6 - 0.8j
_SHADOW_DOWNSCALE = 6  # Shadows are blurred at a size this many times smaller, for speed.


def make_ellipse(width: float, height: float, squareness: float = 0) -> Shape:
    """Return an ellipse with half-axes `width` and `height`, which is a rectangle at `squareness` 1."""
    x, y = (np.sign(axis) * np.abs(axis) ** (1 - squareness) for axis in (UNIT_CIRCLE.real, UNIT_CIRCLE.imag))
    return np.asarray(width * x + 1j * height * y)


def perturb_outline(
    shape: Shape, rng: Random, amplitude: float, frequencies: tuple[int, ...] = (2, 3, 5)
) -> Shape:
    """Return `shape` with random radial sine waves of relative `amplitude`, one for each of `frequencies`."""
    displacement = sum(
        rng.uniform(0.4, 1) * np.sin(frequency * _ANGLES + rng.uniform(0, math.tau))
        for frequency in frequencies
    )
    return shape * (1 + amplitude * displacement)


def make_ring(outer: Shape, inner: Shape) -> Shape:
    """Return the polygon between the outlines `outer` and `inner`."""
    return np.concatenate([outer, inner[::-1]])


def sample_direction(rng: Random) -> complex:
    """Return a uniformly random unit vector."""
    return cmath.rect(1, rng.uniform(0, math.tau))


def sample_point(rng: Random, radius: float) -> complex:
    """Return a uniformly random point in the disc of `radius`."""
    return radius * math.sqrt(rng.random()) * sample_direction(rng)


def sample_spaced_points(rng: Random, count: int, radius: float, min_distance: float) -> list[complex]:
    """Return up to `count` random points in the disc of `radius`, at least `min_distance` apart."""
    points: list[complex] = []
    for _ in range(count * 8):
        point = sample_point(rng, radius)
        if len(points) < count and all(abs(point - other) >= min_distance for other in points):
            points.append(point)
    return points


def mix_colours(start_colour: str, end_colour: str, fraction: float) -> str:
    """Return the hex colour that is `fraction` of the way from `start_colour` to `end_colour`."""
    channels = zip(ImageColor.getrgb(start_colour), ImageColor.getrgb(end_colour), strict=True)
    return "#" + "".join(f"{round(start + (end - start) * fraction):02x}" for start, end in channels)


@dataclass(frozen=True)
class Canvas:
    """An image with a local coordinate frame, in which 0 maps to `origin` and 1 to `origin + unit`."""

    image: Image.Image
    origin: complex
    unit: complex

    def transform(self, point: complex, scale: complex = 1) -> Canvas:
        """Return a canvas on the same image, translated to `point`, and scaled and rotated by `scale`."""
        return replace(self, origin=self.origin + point * self.unit, unit=self.unit * scale)

    def fill_shape(self, shape: Shape, colour: str) -> None:
        """Fill the polygon `shape` with `colour`."""
        ImageDraw.Draw(self.image).polygon(_flatten_coordinates(self._map_to_pixels(shape)), colour)

    def draw_dot(self, point: complex, radius: float, colour: str) -> None:
        """Draw a disc of `radius` and `colour` at `point`."""
        centre = self.origin + point * self.unit
        ImageDraw.Draw(self.image).circle((centre.real, centre.imag), radius * abs(self.unit), colour)

    def draw_line(self, points: Shape | list[complex], width: float, colour: str) -> None:
        """Draw a polyline through `points`, with round ends."""
        pixels = self._map_to_pixels(np.asarray(points))
        ImageDraw.Draw(self.image).line(
            _flatten_coordinates(pixels), colour, max(1, round(width * abs(self.unit)))
        )
        self.draw_dot(points[0], width / 2, colour)
        self.draw_dot(points[-1], width / 2, colour)

    def fill_gradient(
        self,
        shape: Shape,
        edge_colour: str,
        highlight_colour: str,
        inner_shape: Shape | None = None,
        step_count: int = 7,
    ) -> None:
        """Fill `shape` with a gradient in to `inner_shape`, which by default lies towards the light."""
        if inner_shape is None:
            centre = shape.mean()
            inner_shape = (
                centre + (shape - centre) * 0.4 + self.light_direction * 0.25 * np.abs(shape - centre).min()
            )
        for step in range(step_count):
            fraction = step / (step_count - 1)
            self.fill_shape(
                shape + (inner_shape - shape) * fraction**1.6,
                mix_colours(edge_colour, highlight_colour, fraction),
            )

    def draw_shadow(self, shape: Shape, height: float, opacity: float = 0.4) -> None:
        """Draw the blurred shadow that `shape` casts from `height` above the surface."""
        blur_radius = height * abs(self.unit) / _SHADOW_DOWNSCALE
        points = self._map_to_pixels(shape - self.light_direction * height) / _SHADOW_DOWNSCALE
        margin = 2.5 * blur_radius + 2
        left, top = int(points.real.min() - margin), int(points.imag.min() - margin)
        mask = Image.new("L", (int(points.real.max() + margin) - left, int(points.imag.max() + margin) - top))
        ImageDraw.Draw(mask).polygon(_flatten_coordinates(points - complex(left, top)), round(255 * opacity))
        mask = mask.filter(ImageFilter.GaussianBlur(blur_radius))
        size = (mask.width * _SHADOW_DOWNSCALE, mask.height * _SHADOW_DOWNSCALE)
        corner = (left * _SHADOW_DOWNSCALE, top * _SHADOW_DOWNSCALE)
        self.image.paste("#24120a", corner, mask.resize(size, Image.Resampling.NEAREST))

    @property
    def light_direction(self) -> complex:
        """The unit vector towards the light source, in this frame."""
        return _LIGHT_DIRECTION * abs(self.unit) / self.unit

    def _map_to_pixels(self, shape: Shape) -> Shape:
        return self.origin + shape * self.unit


def _flatten_coordinates(points: Shape) -> list[float]:
    return list(np.ascontiguousarray(points, dtype=np.complex128).view(np.float64).tolist())
