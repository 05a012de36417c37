"""Image edits that produce near-duplicates, and a helper that imports and curates images."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from tests.support import index_rows_by_stem


def import_and_curate(project, directory, split=None, **images):
    """Save `images` under `directory`, import and curate them, and return all rows by file stem."""
    for name, image in images.items():
        (directory / name).mkdir(parents=True)
        image.save(directory / name / f"{name}.jpg", quality=88)
    project.import_photos(directory, split=split)
    project.curate()
    return index_rows_by_stem(project)


def add_caption(image):
    image = image.copy()
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, image.width, image.height // 5), "darkred")
    draw.text((10, 10), "EASY RECIPE", "white", ImageFont.load_default(44))
    return image


def make_screenshot(image):
    screen = Image.new("RGB", (image.width, 2 * image.width), "white")
    screen.paste(image, (0, 150))
    ImageDraw.Draw(screen).text((10, 600), "lunch today\nso good", "black", ImageFont.load_default(20))
    return screen


def make_collage(*images):
    return Image.fromarray(np.hstack(images))


EDITS = {
    "thumbnail": lambda image: ImageOps.fit(image, (64, 64)),
    "crop": lambda image: ImageOps.mirror(image.crop((60, 30, 420, 330))),
    "rotated": lambda image: ImageOps.expand(image.rotate(90, expand=True), 40, "black"),
    "captioned": add_caption,
    "screenshot": make_screenshot,
}
