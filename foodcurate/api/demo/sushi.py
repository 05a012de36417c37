"""Draws the demo's sushi in top view."""

import cmath
import math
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
from foodcurate.api.demo.tableware import draw_board

_FISH_COLOURS = (("#ee6a35", "#ff9a62"), ("#ee6a35", "#ff9a62"), ("#b3243a", "#e04b5c"))


def draw_sushi(canvas: Canvas, rng: Random) -> None:
    """Draw a board of maki and nigiri, with chopsticks and soy sauce."""
    canvas = canvas.transform(0, cmath.rect(1.05, rng.uniform(-0.7, 0.7)) * rng.choice((1, -1)))
    draw_board(canvas, rng, rng.uniform(0.64, 0.72))
    rows = (
        [_draw_maki] * 3 + [_draw_wasabi],
        [*rng.choices((_draw_maki, _draw_nigiri), (1, 2), k=3), _draw_ginger],
    )
    for y, draw_functions in zip((-0.3j, 0.3j), rows, strict=True):
        rng.shuffle(draw_functions)
        for x, draw_piece in zip((-0.69, -0.23, 0.23, 0.69), draw_functions, strict=True):
            draw_piece(canvas.transform(x + y + sample_point(rng, 0.05), rng.uniform(0.18, 0.23)), rng)
    for _ in range(rng.randint(70, 110)):
        seed_canvas = canvas.transform(
            complex(rng.uniform(-0.88, 0.88), rng.uniform(-0.56, 0.56)), sample_direction(rng)
        )
        seed_canvas.fill_shape(make_ellipse(0.016, 0.008), rng.choice(("#241c18", "#241c18", "#fff3d6")))
    _draw_chopsticks(canvas.transform(0.82j), rng)
    _draw_soy_sauce(canvas.transform(rng.uniform(-0.5, 0.5) - 0.92j, rng.uniform(0.15, 0.2)), rng)


def _draw_maki(canvas: Canvas, rng: Random) -> None:
    canvas = canvas.transform(0, sample_direction(rng))
    roll = perturb_outline(make_ellipse(1, rng.uniform(0.88, 1), rng.uniform(0, 0.25)), rng, 0.025)
    canvas.draw_shadow(roll, 0.16, 0.55)
    canvas.fill_shape(roll - canvas.light_direction * 0.1, "#111a12")
    canvas.fill_shape(roll, "#22301f")
    canvas.fill_shape(perturb_outline(roll * rng.uniform(0.83, 0.9), rng, 0.015, (4, 7, 11)), "#e4ddcd")
    for _ in range(44):
        _draw_rice_grain(canvas.transform(rng.uniform(0.45, 0.74) * sample_direction(rng)), rng)
    filling_colours = [rng.choice(_FISH_COLOURS), ("#5f9a35", "#b6d66a"), ("#e8b02a", "#ffdc62")][
        : rng.randint(1, 3)
    ]
    for index, (edge_colour, highlight_colour) in enumerate(filling_colours):
        centre = cmath.rect(0.11 * (len(filling_colours) - 1), math.tau * index / len(filling_colours))
        filling_canvas = canvas.transform(centre, (0.5 - 0.07 * len(filling_colours)) * sample_direction(rng))
        filling_canvas.fill_gradient(
            perturb_outline(make_ellipse(1, 0.9, 0.35), rng, 0.06),
            edge_colour,
            highlight_colour,
            step_count=3,
        )


def _draw_nigiri(canvas: Canvas, rng: Random) -> None:
    canvas = canvas.transform(0, cmath.rect(1, rng.uniform(-0.45, 0.45)))
    width, length = rng.uniform(0.58, 0.76), rng.uniform(1.15, 1.4)
    rice = perturb_outline(make_ellipse(width + 0.17, length - 0.08, 0.3), rng, 0.025, (9, 14, 19))
    canvas.draw_shadow(rice, 0.14, 0.5)
    canvas.fill_shape(rice, "#ece6d8")
    for point in rng.sample(list(rice * 0.93), 30):
        _draw_rice_grain(canvas.transform(point), rng)
    edge_colour, highlight_colour = rng.choice(_FISH_COLOURS)
    canvas.fill_gradient(
        perturb_outline(make_ellipse(width, length, 0.45), rng, 0.035),
        edge_colour,
        highlight_colour,
        step_count=4,
    )
    x, slope = np.linspace(-0.8, 0.8, 7) * width, rng.uniform(-0.5, 0.5)
    for y in np.linspace(-0.7, 0.6, rng.randint(4, 7)) * length:
        fat_line = x + 1j * (y + rng.uniform(-0.08, 0.08) + slope * x + 0.4 * x**2)
        canvas.draw_line(fat_line, rng.uniform(0.04, 0.08), mix_colours(highlight_colour, "#fff0e0", 0.5))


def _draw_chopsticks(canvas: Canvas, rng: Random) -> None:
    colour = rng.choice(("#b3301f", "#2a211e", "#ecd29f"))
    outline = np.array([-0.9 - 0.009j, 0.9 - 0.022j, 0.9 + 0.022j, -0.9 + 0.009j])
    for y in (-0.04j, 0.04j):
        chopstick_canvas = canvas.transform(
            y + rng.uniform(-0.1, 0.1), cmath.rect(1, rng.uniform(-0.04, 0.04))
        )
        chopstick_canvas.draw_shadow(outline, 0.02)
        chopstick_canvas.fill_shape(outline, colour)


def _draw_rice_grain(canvas: Canvas, rng: Random) -> None:
    half_length = 0.07 * sample_direction(rng)
    canvas.draw_line([-half_length, half_length], 0.12, rng.choice(("#ffffff", "#faf6ec")))


def _draw_wasabi(canvas: Canvas, rng: Random) -> None:
    outline = perturb_outline(UNIT_CIRCLE * 0.55, rng, 0.09)
    canvas.draw_shadow(outline, 0.1)
    canvas.fill_gradient(outline, "#749e38", "#bcd975", step_count=5)


def _draw_ginger(canvas: Canvas, rng: Random) -> None:
    for _ in range(5):
        slice_canvas = canvas.transform(sample_point(rng, 0.4), 0.55 * sample_direction(rng))
        slice_canvas.fill_gradient(
            perturb_outline(make_ellipse(1, 0.65), rng, 0.1), "#e8908c", "#fbcdc0", step_count=3
        )


def _draw_soy_sauce(canvas: Canvas, rng: Random) -> None:
    canvas.draw_shadow(UNIT_CIRCLE, 0.16)
    canvas.draw_dot(0, 1, rng.choice(("#f8f4ea", "#b3301f", "#4f8f9c")))
    canvas.fill_gradient(UNIT_CIRCLE * rng.uniform(0.7, 0.8), "#6b3514", "#26110a", step_count=4)
    canvas.transform(canvas.light_direction * 0.45, canvas.light_direction).fill_shape(
        make_ellipse(0.06, 0.2), "#b08d78"
    )
