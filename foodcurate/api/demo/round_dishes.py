"""Draws the demo's round dishes in top view, each with its plate, within a radius of about 1."""

import cmath
import math
from random import Random

import numpy as np

from foodcurate.api.demo import toppings
from foodcurate.api.demo.canvas import (
    UNIT_CIRCLE,
    Canvas,
    make_ellipse,
    make_ring,
    mix_colours,
    perturb_outline,
    sample_direction,
    sample_point,
    sample_spaced_points,
)
from foodcurate.api.demo.tableware import draw_plate, draw_skillet

_ICING_COLOURS = ("#f27fa8", "#f27fa8", "#5a2f1c", "#5a2f1c", "#fdf1dc", "#7fd0cf", "#b892dc", "#f6cf56")
_SPRINKLE_COLOURS = ("#ffffff", "#ffd23f", "#3fb6e8", "#ee4266", "#6cd06b", "#9b5de5")
_DARK_PLATE_COLOURS = ("#4f8f9c", "#31507c", "#a9c4a4", "#d9866c", "#e8bd5c")


def draw_pizza(canvas: Canvas, rng: Random) -> None:
    """Draw a sliced pizza with random toppings on a plate."""
    canvas = canvas.transform(0, sample_direction(rng))
    draw_plate(canvas, rng)
    canvas = canvas.transform(sample_point(rng, 0.03), rng.uniform(0.84, 0.93))
    crust = perturb_outline(UNIT_CIRCLE, rng, 0.01, (2, 3, 7, 11))
    canvas.draw_shadow(crust, 0.035)
    canvas.fill_gradient(
        crust, mix_colours("#b26a28", "#cf8f42", rng.random()), "#f2c57c", crust * 0.91, step_count=5
    )
    for _ in range(26):
        char_canvas = canvas.transform(0, sample_direction(rng)).transform(
            rng.uniform(0.9, 0.95), rng.uniform(0.008, 0.022)
        )
        char_canvas.fill_shape(
            make_ellipse(1, rng.uniform(1, 2.5)), mix_colours("#d9a055", "#7c4019", rng.random())
        )
    canvas.fill_shape(perturb_outline(crust * 0.85, rng, 0.012, (5, 9, 14)), "#c8391f")
    canvas.fill_gradient(
        perturb_outline(crust * 0.77, rng, 0.025, (4, 7, 11, 16)),
        "#f2a93b",
        "#fbdc82",
        crust * 0.66,
        step_count=4,
    )
    for point in sample_spaced_points(rng, 45, 0.7, 0.08):
        cheese_canvas = canvas.transform(point, rng.uniform(0.02, 0.07))
        cheese_canvas.fill_shape(
            perturb_outline(UNIT_CIRCLE, rng, 0.16), rng.choice(("#fdecb4", "#fdecb4", "#f0b24e", "#e2762f"))
        )
    cut_count = rng.choice((3, 4))
    for cut_index in range(cut_count):
        end = cmath.rect(0.96, math.pi * cut_index / cut_count + rng.uniform(-0.08, 0.08))
        canvas.draw_line([end, -end], 0.009, "#b5622a")
    draw_main_topping = rng.choice(
        (toppings.draw_pepperoni, toppings.draw_pepperoni, toppings.draw_tomato, toppings.draw_mushroom)
    )
    for point in sample_spaced_points(rng, rng.randint(9, 15), 0.64, 0.27):
        draw_main_topping(canvas.transform(point, rng.uniform(0.1, 0.13) * sample_direction(rng)), rng)
    for draw_extra_topping in rng.sample(
        (toppings.draw_basil, toppings.draw_olive, toppings.draw_green_pepper), rng.randint(1, 2)
    ):
        for point in sample_spaced_points(rng, rng.randint(5, 9), 0.68, 0.25):
            draw_extra_topping(canvas.transform(point, rng.uniform(0.09, 0.13) * sample_direction(rng)), rng)
    toppings.draw_seasoning(canvas, rng, 0.75, "#55702b")


def draw_donut(canvas: Canvas, rng: Random) -> None:
    """Draw one to three iced donuts on a plate."""
    canvas = canvas.transform(0, sample_direction(rng))
    draw_plate(canvas, rng)
    donut_count = rng.choice((1, 1, 2, 3))
    distance, radius = {1: (0.04, 0.68), 2: (0.44, 0.46), 3: (0.48, 0.42)}[donut_count]
    for index in range(donut_count):
        centre = cmath.rect(distance, math.tau * index / donut_count) + sample_point(rng, 0.03)
        _draw_iced_ring(
            canvas.transform(centre, radius * rng.uniform(0.94, 1.04) * sample_direction(rng)), rng
        )


def draw_fried_egg(canvas: Canvas, rng: Random) -> None:
    """Draw one or two fried eggs in a skillet or on a plate."""
    canvas = canvas.transform(0, sample_direction(rng))
    if rng.random() < 0.55:
        draw_skillet(canvas, rng)
    else:
        draw_plate(canvas, rng, colours=_DARK_PLATE_COLOURS)
    if rng.random() < 0.6:
        _draw_egg(canvas.transform(sample_point(rng, 0.08), rng.uniform(0.58, 0.68)), rng)
    else:
        for x_offset in (-0.35, 0.35):
            _draw_egg(canvas.transform(x_offset + sample_point(rng, 0.08), rng.uniform(0.42, 0.48)), rng)
    draw_garnish = rng.choice((toppings.draw_basil, toppings.draw_tomato))
    for _ in range(rng.randint(0, 3)):
        draw_garnish(
            canvas.transform(0.68 * sample_direction(rng), rng.uniform(0.09, 0.12) * sample_direction(rng)),
            rng,
        )
    for _ in range(rng.randint(22, 36)):
        centre, half_length = sample_point(rng, 0.68), rng.uniform(0.008, 0.03) * sample_direction(rng)
        canvas.draw_line(
            [centre - half_length, centre + half_length], 0.02, rng.choice(("#3c7d2b", "#5da23c"))
        )
    toppings.draw_seasoning(canvas, rng, 0.55, rng.choice(("#3a2c22", "#b8431f")))


def _draw_iced_ring(canvas: Canvas, rng: Random) -> None:
    outer, hole = (
        perturb_outline(UNIT_CIRCLE, rng, 0.012),
        perturb_outline(UNIT_CIRCLE * rng.uniform(0.24, 0.31), rng, 0.03),
    )
    highlight_shape = make_ring(outer * 0.7, outer * 0.54) + canvas.light_direction * 0.04
    canvas.draw_shadow(make_ring(outer, hole), 0.08, 0.5)
    canvas.fill_gradient(make_ring(outer, hole), "#bd762e", "#fbdca0", highlight_shape)
    icing_colour = rng.choice(_ICING_COLOURS)
    icing_shape = make_ring(
        perturb_outline(outer * 0.85, rng, 0.024, (5, 8, 11)),
        perturb_outline(hole * 1.3, rng, 0.045, (3, 5, 7)),
    )
    canvas.fill_gradient(
        icing_shape,
        mix_colours(icing_colour, "#40181c", 0.16),
        mix_colours(icing_colour, "#ffffff", 0.16),
        highlight_shape,
    )
    reflection = (
        canvas.light_direction
        * 0.7
        * np.exp(1j * np.linspace(-rng.uniform(0.2, 0.5), rng.uniform(0.2, 0.5), 12))
    )
    canvas.draw_line(reflection, 0.05, mix_colours(icing_colour, "#ffffff", 0.5))
    colours = rng.sample(_SPRINKLE_COLOURS, rng.randint(2, 6))
    for _ in range(rng.randint(35, 70)):
        centre, half_length = (
            rng.uniform(0.46, 0.76) * sample_direction(rng),
            rng.uniform(0.02, 0.05) * sample_direction(rng),
        )
        canvas.draw_line([centre - half_length, centre + half_length], 0.034, rng.choice(colours))


def _draw_egg(canvas: Canvas, rng: Random) -> None:
    white_outline = perturb_outline(UNIT_CIRCLE, rng, 0.055, (2, 3, 4, 6))
    edge_outline = perturb_outline(white_outline * 1.05, rng, 0.016, (9, 14, 23))
    canvas.draw_shadow(edge_outline, 0.035)
    canvas.fill_gradient(edge_outline, "#a9621f", "#efc77e", white_outline * 0.98, step_count=3)
    canvas.fill_gradient(
        perturb_outline(white_outline * 0.98, rng, 0.01, (8, 13)),
        "#f4e6c8",
        "#fffefa",
        white_outline * 0.78,
        step_count=5,
    )
    for point in rng.sample(list(white_outline), 22):
        canvas.draw_dot(
            point * rng.uniform(0.82, 0.98), rng.uniform(0.008, 0.024), rng.choice(("#e6c48a", "#cf9548"))
        )
    yolk_canvas = canvas.transform(sample_point(rng, 0.22), rng.uniform(0.33, 0.41))
    outline = perturb_outline(UNIT_CIRCLE, rng, 0.015)
    yolk_canvas.draw_shadow(outline, 0.12, 0.25)
    yolk_canvas.fill_gradient(
        outline, mix_colours("#ee8208", "#f5a30c", rng.random()), "#ffcb35", step_count=10
    )
    reflection = perturb_outline(make_ellipse(rng.uniform(0.06, 0.12), rng.uniform(0.14, 0.28)), rng, 0.1)
    yolk_canvas.transform(
        yolk_canvas.light_direction * 0.5 + sample_point(rng, 0.15), yolk_canvas.light_direction
    ).fill_shape(reflection, "#ffe9a0")
