"""Seeded synthetic images of dishes, so that the demo neither ships nor downloads photos."""

from collections.abc import Callable
from random import Random

from PIL import Image

from foodcurate.api.demo.canvas import Canvas, sample_point
from foodcurate.api.demo.hamburger import draw_hamburger
from foodcurate.api.demo.round_dishes import draw_donut, draw_fried_egg, draw_pizza
from foodcurate.api.demo.sushi import draw_sushi
from foodcurate.api.demo.tableware import draw_background

IMAGE_SIZE = 384
_SUPERSAMPLING = 2  # Pillow draws without anti-aliasing.

_DRAW_FUNCTIONS: dict[str, Callable[[Canvas, Random], None]] = {
    "pizza": draw_pizza,
    "hamburger": draw_hamburger,
    "sushi": draw_sushi,
    "donut": draw_donut,
    "fried_egg": draw_fried_egg,
}
DISHES: tuple[str, ...] = tuple(_DRAW_FUNCTIONS)


def draw_dish(dish: str, seed: int) -> Image.Image:
    """Return an RGB image of `dish`. It is fixed by `seed`, and is no duplicate of another seed's."""
    if dish not in _DRAW_FUNCTIONS:
        raise ValueError(f"Unknown dish {dish!r}. Choose from: {', '.join(DISHES)}.")
    rng = Random(f"{dish}/{seed}")
    size = IMAGE_SIZE * _SUPERSAMPLING
    image = Image.new("RGB", (size, size))
    canvas = Canvas(image, origin=complex(size, size) / 2, unit=size / 2)
    draw_background(canvas, rng)
    _DRAW_FUNCTIONS[dish](canvas.transform(sample_point(rng, 0.1), rng.uniform(0.78, 0.95)), rng)
    return image.reduce(_SUPERSAMPLING)
