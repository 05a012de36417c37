"""Draws the toppings of the demo's dishes, each within a radius of about 1."""

from random import Random

import numpy as np

from foodcurate.api.demo.canvas import (
    UNIT_CIRCLE,
    Canvas,
    make_ellipse,
    make_ring,
    perturb_outline,
    sample_point,
    sample_spaced_points,
)


def draw_pepperoni(canvas: Canvas, rng: Random) -> None:
    """Draw a slice of pepperoni."""
    canvas.draw_dot(-canvas.light_direction * 0.1, 1.04, "#d98b32")
    canvas.fill_gradient(perturb_outline(UNIT_CIRCLE, rng, 0.025), "#962016", "#cc4029", step_count=4)
    for point in sample_spaced_points(rng, 8, 0.75, 0.3):
        canvas.draw_dot(point, rng.uniform(0.05, 0.12), rng.choice(("#e8845e", "#8f2015")))


def draw_tomato(canvas: Canvas, rng: Random) -> None:
    """Draw a slice of tomato with its seeds."""
    canvas.fill_gradient(
        perturb_outline(UNIT_CIRCLE, rng, 0.025), "#c92a1b", "#f4664a", UNIT_CIRCLE * 0.75, step_count=3
    )
    for direction in UNIT_CIRCLE[: -1 : rng.choice((18, 24))]:
        chamber_canvas = canvas.transform(0.46 * direction, direction)
        chamber_canvas.fill_shape(make_ellipse(0.26, 0.33), "#cf301d")
        for _ in range(3):
            chamber_canvas.draw_dot(sample_point(rng, 0.2), 0.05, "#fbd070")


def draw_mushroom(canvas: Canvas, rng: Random) -> None:
    """Draw a slice of mushroom."""
    cap = perturb_outline(
        np.where(UNIT_CIRCLE.imag < 0, make_ellipse(1, 0.9), make_ellipse(1, 0.25)), rng, 0.04
    )
    canvas.fill_gradient(cap, "#7c5335", "#e0c6a0", cap * 0.75, step_count=3)
    canvas.fill_gradient(make_ellipse(0.3, 0.55, 0.5) + 0.35j, "#b08e66", "#e6d0ad", step_count=3)


def draw_basil(canvas: Canvas, rng: Random) -> None:
    """Draw a basil leaf."""
    leaf = perturb_outline(make_ellipse(1.1, 0.6) - 0.3j * UNIT_CIRCLE.imag * UNIT_CIRCLE.real, rng, 0.04)
    canvas.fill_gradient(leaf, "#2a6b26", "#5aa841", step_count=4)
    canvas.draw_line([-1.2, 0.8], 0.07, "#96cf72")


def draw_olive(canvas: Canvas, rng: Random) -> None:
    """Draw a ring of black olive."""
    outline = perturb_outline(make_ellipse(0.5, 0.42), rng, 0.04)
    canvas.fill_shape(make_ring(outline, outline * 0.45), "#2c2227")


def draw_green_pepper(canvas: Canvas, rng: Random) -> None:
    """Draw a strip of green pepper."""
    strip = UNIT_CIRCLE[: rng.randint(20, 32)] - 0.7j
    canvas.draw_line(strip, 0.28, "#2f7d2b")
    canvas.draw_line(strip * 0.95, 0.1, "#86c45a")


def draw_seasoning(canvas: Canvas, rng: Random, radius: float, colour: str) -> None:
    """Draw specks of `colour` at random points within `radius`."""
    for _ in range(rng.randint(30, 70)):
        canvas.draw_dot(sample_point(rng, radius), rng.uniform(0.003, 0.009), colour)
