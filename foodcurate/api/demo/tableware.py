"""Draws the backgrounds, plates, boards and pans of the demo's images.

Every pattern is randomised, since two images with the same one would be detected as duplicates.
"""

from random import Random

import numpy as np

from foodcurate.api.demo.canvas import (
    UNIT_CIRCLE,
    Canvas,
    make_ellipse,
    mix_colours,
    perturb_outline,
    sample_direction,
    sample_point,
)

_WOOD_COLOURS = ("#c99a66", "#a8734a", "#7d5238", "#dfc096", "#5b4034")
_PAINT_COLOURS = (
    "#8fc1b5",
    "#f2c6b4",
    "#f3d27c",
    "#8fb3d6",
    "#35566b",
    "#e9e4da",
    "#b9cf9a",
    "#d98a76",
    "#c3b4d9",
)
_PLATE_COLOURS = ("#fbf8f2", "#fbf8f2", "#f3ead8", "#d5e8ea", "#4f8f9c", "#31507c", "#f0d3cd", "#a9c4a4")
_CLOTH_COLOURS = ("#c8503f", "#f6f0e4", "#3d6591", "#e5b043", "#5f8a6b")


def draw_background(canvas: Canvas, rng: Random) -> None:
    """Fill the whole image with wood or speckled stone, and often add a napkin."""
    rng.choice((_draw_planks, _draw_stone))(canvas.transform(0, sample_direction(rng)), rng)
    if rng.random() < 0.6:
        _draw_napkin(
            canvas.transform(0.75 * sample_direction(rng), rng.uniform(0.5, 0.7) * sample_direction(rng)), rng
        )


def draw_plate(
    canvas: Canvas, rng: Random, tilt: float = 1, colours: tuple[str, ...] = _PLATE_COLOURS
) -> None:
    """Draw a plate of radius 1 in one of `colours`. A `tilt` below 1 foreshortens it vertically."""
    colour = rng.choice(colours)
    rim = perturb_outline(make_ellipse(1, tilt), rng, 0.005)
    inner_outline = rim * rng.uniform(0.76, 0.88)
    canvas.draw_shadow(rim, 0.05)
    canvas.fill_shape(rim, mix_colours(colour, "#ffffff", 0.3))
    canvas.fill_shape(rim * 0.975, colour)
    if rng.random() < 0.5:
        canvas.draw_line(
            rim * rng.uniform(0.91, 0.95),
            rng.uniform(0.008, 0.025),
            mix_colours(colour, rng.choice(_CLOTH_COLOURS), 0.6),
        )
    canvas.fill_gradient(
        inner_outline,
        mix_colours(colour, "#40342c", 0.16),
        colour,
        inner_outline * 0.94 - canvas.light_direction * 0.025 * tilt,
        step_count=3,
    )


def draw_board(canvas: Canvas, rng: Random, half_height: float) -> None:
    """Draw a wooden or slate board with half-axes 1 and `half_height`."""
    colour = rng.choice(("#e3bf88", "#d3a368", "#59636b", "#efe9dd"))
    outline = make_ellipse(1, half_height, rng.uniform(0.8, 0.9))
    canvas.draw_shadow(outline, 0.045)
    canvas.fill_gradient(outline, mix_colours(colour, "#000000", 0.22), colour, outline * 0.97, step_count=3)
    for _ in range(12):
        _draw_wood_grain(
            canvas, rng, rng.uniform(-0.85, 0.85) * half_height, 0.88, mix_colours(colour, "#000000", 0.07)
        )


def draw_skillet(canvas: Canvas, rng: Random) -> None:
    """Draw a frying pan of radius 1."""
    colour = rng.choice(("#2d2d31", "#2d2d31", "#c2452f", "#2f6f84"))
    handle = make_ellipse(0.55, 0.12, 0.6) + 1.42
    canvas.draw_shadow(handle, 0.06)
    canvas.draw_shadow(UNIT_CIRCLE, 0.07, 0.5)
    canvas.fill_gradient(handle, colour, mix_colours(colour, "#ffffff", 0.16), step_count=4)
    canvas.draw_dot(0, 1, mix_colours(colour, "#ffffff", 0.12))
    canvas.fill_gradient(
        UNIT_CIRCLE * 0.95,
        "#17171a",
        "#3c3b3f",
        UNIT_CIRCLE * 0.8 - canvas.light_direction * 0.03,
        step_count=5,
    )


def _draw_planks(canvas: Canvas, rng: Random) -> None:
    base_colour = rng.choice((*_WOOD_COLOURS, rng.choice(_PAINT_COLOURS)))
    top = -1.5
    while top < 1.5:
        width = rng.uniform(0.3, 0.6)
        colour = mix_colours(base_colour, rng.choice(("#ffffff", "#000000")), rng.uniform(0, 0.08))
        canvas.fill_shape(np.array([-1.5, 1.5, 1.5 + width * 1j, -1.5 + width * 1j]) + top * 1j, colour)
        for _ in range(9):
            grain_colour = mix_colours(colour, "#30180a", rng.uniform(0.04, 0.13))
            _draw_wood_grain(canvas, rng, top + rng.uniform(0.05, 0.95) * width, 1.5, grain_colour)
        canvas.draw_line(
            [complex(-1.5, top), complex(1.5, top)], 0.012, mix_colours(base_colour, "#20100a", 0.4)
        )
        top += width


def _draw_wood_grain(canvas: Canvas, rng: Random, y: float, half_length: float, colour: str) -> None:
    x = np.linspace(rng.uniform(-half_length, 0), rng.uniform(0, half_length), 12)
    wave = 0.008 * np.sin(x * rng.uniform(2, 6) + rng.uniform(0, 6))
    canvas.draw_line(x + 1j * (y + wave), rng.uniform(0.004, 0.012), colour)


def _draw_stone(canvas: Canvas, rng: Random) -> None:
    colour = rng.choice(_PAINT_COLOURS)
    canvas.image.paste(colour, (0, 0, *canvas.image.size))
    fleck_colours = [
        mix_colours(colour, tint, fraction) for tint in ("#ffffff", "#40302a") for fraction in (0.08, 0.2)
    ]
    for _ in range(220):
        canvas.draw_dot(sample_point(rng, 1.42), rng.uniform(0.003, 0.013), rng.choice(fleck_colours))


def _draw_napkin(canvas: Canvas, rng: Random) -> None:
    cloth_colour, stripe_colour = rng.sample(_CLOTH_COLOURS, 2)
    outline = perturb_outline(make_ellipse(1, rng.uniform(0.7, 1), 0.93), rng, 0.006)
    canvas.draw_shadow(outline, 0.03, 0.3)
    canvas.fill_shape(outline, cloth_colour)
    half_length = float(outline.imag.max()) - 0.03
    for _ in range(rng.randint(3, 6)):
        x = rng.uniform(-0.85, 0.85)
        canvas.draw_line(
            [complex(x, -half_length), complex(x, half_length)],
            rng.uniform(0.01, 0.04),
            mix_colours(cloth_colour, stripe_colour, 0.6),
        )
