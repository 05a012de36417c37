"""Draws the demo's hamburger in side view.

Each layer has a random size and rotation, because two burgers would otherwise be detected as duplicates.
"""

import cmath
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
    sample_spaced_points,
)
from foodcurate.api.demo.tableware import draw_plate


def draw_hamburger(canvas: Canvas, rng: Random) -> None:
    """Draw a hamburger with fries on a plate."""
    draw_plate(canvas.transform(0.45j, rng.uniform(1, 1.15)), rng, tilt=rng.uniform(0.42, 0.56))
    x_sign = rng.choice((-1, 1))
    base = complex(x_sign * rng.uniform(0.05, 0.25), rng.uniform(0.36, 0.46))
    _draw_layers(canvas.transform(base, cmath.rect(rng.uniform(0.58, 0.68), rng.uniform(-0.08, 0.08))), rng)
    for _ in range(rng.randint(12, 20)):
        point = complex(-x_sign * rng.uniform(0.2, 0.78), rng.uniform(0.48, 0.76))
        fry_canvas = canvas.transform(point, cmath.rect(1, rng.uniform(-0.9, 0.9)))
        fry_canvas.fill_gradient(
            make_ellipse(rng.uniform(0.14, 0.26), 0.034, 0.8), "#b06c14", "#ffdb70", step_count=4
        )


def _draw_layers(canvas: Canvas, rng: Random) -> None:
    crust_colour = mix_colours("#b5621e", "#d2852f", rng.random())
    bottom_bun = make_ellipse(rng.uniform(0.86, 1.02), rng.uniform(0.24, 0.34), rng.uniform(0.2, 0.45))
    canvas.draw_shadow(bottom_bun * 1.05, 0.08, 0.5)
    canvas.fill_gradient(perturb_outline(bottom_bun, rng, 0.02), crust_colour, "#f3be6e")
    meat_layers = [_draw_patty, _draw_cheese] if rng.random() < 0.7 else [_draw_patty]
    salad_layers = [_draw_lettuce, *rng.sample((_draw_tomato, _draw_onion), rng.randint(1, 2))]
    rng.shuffle(salad_layers)
    height = 0.12
    for draw_layer in (
        [_draw_lettuce] * rng.randint(0, 1) + meat_layers * rng.choice((1, 1, 2)) + salad_layers
    ):
        scale = cmath.rect(rng.uniform(0.9, 1.1), rng.uniform(-0.06, 0.06))
        height += draw_layer(canvas.transform(complex(rng.uniform(-0.08, 0.08), -height), scale), rng)
    scale = cmath.rect(rng.uniform(0.9, 1.06), rng.uniform(-0.1, 0.1))
    _draw_top_bun(
        canvas.transform(complex(rng.uniform(-0.08, 0.08), -height - 0.05), scale), rng, crust_colour
    )


def _draw_top_bun(canvas: Canvas, rng: Random, crust_colour: str) -> None:
    dome_height = rng.uniform(0.55, 0.85)
    dome = np.where(
        UNIT_CIRCLE.imag < 0,
        make_ellipse(1, dome_height, rng.uniform(0, 0.2)),
        make_ellipse(1, rng.uniform(0.14, 0.22), 0.3),
    )
    canvas.draw_shadow(make_ellipse(0.85, 0.15), 0.04)
    canvas.fill_gradient(
        perturb_outline(dome, rng, 0.018),
        crust_colour,
        "#f7c573",
        make_ellipse(0.3, 0.12) - 0.22 - 0.6j * dome_height,
        step_count=14,
    )
    seed_colours = ["#fff8e4"] * rng.randint(2, 6) + ["#3a2418"]
    for point in sample_spaced_points(rng, rng.randint(60, 110), 0.88, 0.11):
        if point.imag < -0.05:
            seed_canvas = canvas.transform(
                complex(point.real, point.imag * dome_height), sample_direction(rng)
            )
            seed_canvas.fill_shape(make_ellipse(0.04, 0.02), rng.choice(seed_colours))


# Each layer function returns the height that it adds to the stack.


def _draw_patty(canvas: Canvas, rng: Random) -> float:
    thickness = rng.uniform(0.2, 0.3)
    canvas = canvas.transform(-0.4j * thickness)
    outline = perturb_outline(make_ellipse(1, thickness, rng.uniform(0.25, 0.5)), rng, 0.025, (3, 7, 13, 22))
    canvas.fill_gradient(outline, "#4a2716", "#7d472b", step_count=4)
    for _ in range(70):
        point = complex(rng.uniform(-0.85, 0.85), thickness * rng.uniform(-0.5, 0.7))
        canvas.draw_dot(point, rng.uniform(0.01, 0.028), rng.choice(("#341a0f", "#a0633c", "#4f2917")))
    return thickness


def _draw_cheese(canvas: Canvas, rng: Random) -> float:
    canvas.fill_shape(make_ellipse(0.92, 0.1, 0.4), "#fbb823")
    for _ in range(rng.randint(3, 6)):
        drip_shape = (
            make_ellipse(rng.uniform(0.05, 0.16), rng.uniform(0.08, 0.18)) + rng.uniform(-0.8, 0.8) + 0.08j
        )
        canvas.fill_shape(drip_shape, "#fbb823")
    return 0.06


def _draw_lettuce(canvas: Canvas, rng: Random) -> float:
    canvas.fill_shape(make_ellipse(0.9, 0.1, 0.4), "#4a992c")
    for x in rng.sample(list(np.linspace(-0.92, 0.92, 11)), 11):
        outline = perturb_outline(make_ellipse(0.17, 0.11), rng, 0.11, (3, 5, 8))
        leaf_canvas = canvas.transform(
            x + 0.06j * (1 - x**2) + sample_point(rng, 0.06), rng.uniform(0.7, 1.3)
        )
        leaf_canvas.fill_gradient(outline, "#3f8f27", "#93d14f", step_count=3)
    return 0.11


def _draw_tomato(canvas: Canvas, rng: Random) -> float:
    thickness, joint_x = rng.uniform(0.11, 0.17), rng.uniform(-0.4, 0.4)
    for end_x in (-0.9, 0.9):
        slice_canvas = canvas.transform((joint_x + end_x) / 2, cmath.rect(1, rng.uniform(-0.08, 0.08)))
        slice_canvas.fill_gradient(
            make_ellipse(abs(end_x - joint_x) / 2 + 0.08, thickness, 0.4), "#bd2316", "#f2553a", step_count=4
        )
    return thickness


def _draw_onion(canvas: Canvas, rng: Random) -> float:
    for x in (-0.48, 0.48, 0):
        slice_canvas = canvas.transform(
            x + sample_point(rng, 0.06), cmath.rect(rng.uniform(0.8, 1.2), rng.uniform(-0.15, 0.15))
        )
        slice_canvas.fill_gradient(make_ellipse(0.42, 0.11, 0.3), "#8c3a80", "#f6e4f2", step_count=3)
    return 0.09
