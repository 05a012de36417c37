"""Builds test sets with planted near-duplicates and hard negatives from any photos."""

import csv
import importlib.util
import random

from PIL import Image, ImageDraw, ImageFont, ImageOps

from benchmarks.common import SHARED_DIRECTORY

_spec = importlib.util.spec_from_file_location("make_copies", SHARED_DIRECTORY / "tools" / "make_copies.py")
make_copies = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(make_copies)

WORDS = "lunch today so good homemade recipe in bio weekend cooking spicy crisp family favourite yum".split()  # noqa: SIM905


def apply_two_edits(image, rng):
    for apply_edit in rng.sample(make_copies.EDITS, 2):
        image = apply_edit(image, rng)
    return image


def make_screenshot(image, rng):
    """Return `image` as a post in a phone's feed: status bar, account, photo, buttons and comments."""
    background, foreground = rng.choice([("white", "black"), ("black", "white")])
    screen = Image.new("RGB", (540, 1170), background)
    draw, font = ImageDraw.Draw(screen), ImageFont.load_default(20)
    top = rng.randint(150, 260)
    photo = ImageOps.fit(image, (540, int(min(675, max(360, 540 * image.height / image.width)))))
    bottom = top + photo.height
    screen.paste(photo, (0, top))
    draw.text((24, 14), f"{rng.randint(1, 12)}:{rng.randint(10, 59)}", foreground, font)
    draw.rounded_rectangle((470, 16, 515, 36), 5, foreground)
    draw.ellipse((16, top - 58, 62, top - 12), "tomato")
    draw.text((76, top - 46), "_".join(rng.sample(WORDS, 2)), foreground, font)
    for left in (20, 80, 140, 485):
        draw.ellipse((left, bottom + 16, left + 32, bottom + 48), outline=foreground, width=3)
    for line_top in range(bottom + 66, 1060, 42):
        draw.text((20, line_top), " ".join(rng.sample(WORDS, rng.randint(3, 6))), foreground, font)
    for left in range(38, 540, 108):
        draw.rounded_rectangle((left, 1105, left + 34, 1139), 8, outline=foreground, width=3)
    return screen


def make_thumbnail(image, rng):
    size = rng.randint(64, 110)
    return rng.choice([ImageOps.contain, ImageOps.fit])(image, (size, size))


HARD_EDITS = {"two_edits": apply_two_edits, "screenshot": make_screenshot, "tiny": make_thumbnail}


def add_watermark(image, _background):
    image = ImageOps.fit(image, (480, 480))
    draw = ImageDraw.Draw(image, "RGBA")
    for top in range(30, 480, 95):
        draw.text((40, top), "stockphotos.example", (255, 255, 255, 170), ImageFont.load_default(42))
    return image


def add_caption(image, _background):
    image = ImageOps.fit(image, (480, 480))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 320, 480, 480), "darkred")
    caption = "The Weekend Kitchen\nquick family recipes\nkitchen.example"
    draw.text((20, 330), caption, "white", ImageFont.load_default(38))
    return image


def add_frame(image, background):
    frame = ImageOps.fit(background, (480, 480))
    frame.paste(ImageOps.fit(image, (320, 320)), (80, 80))
    return frame


def paste_on_plate(image, background):
    """Return `image` on a plate and `background` that are identical for every image."""
    composite = ImageOps.fit(background, (480, 480)).rotate(180)
    ImageDraw.Draw(composite).ellipse((70, 70, 410, 410), "white", "navy", 10)
    mask = Image.new("L", (260, 260))
    ImageDraw.Draw(mask).ellipse((0, 0, 260, 260), 255)
    composite.paste(ImageOps.fit(image, (260, 260)), (110, 110), mask)
    return composite


def make_collage(images, rng):
    grid_shapes = {2: rng.choice([(2, 1), (1, 2)]), 3: rng.choice([(3, 1), (1, 3)]), 4: (2, 2), 6: (3, 2)}
    column_count, row_count = grid_shapes[len(images)]
    gap, panel_size = rng.choice([0, 0, 6, 12]), 300
    stride = panel_size + gap
    collage = Image.new("RGB", (column_count * stride - gap, row_count * stride - gap), "white")
    for index, image in enumerate(images):
        row, column = divmod(index, column_count)
        collage.paste(ImageOps.fit(image, (panel_size, panel_size)), (column * stride, row * stride))
    return collage


def build_hard_set(photo_paths, output_directory, original_count, seed):
    """Like `make_copies.build`, with `HARD_EDITS`. The hard negatives share an overlay or form collages."""
    rng = random.Random(seed)
    shuffled_paths = rng.sample(photo_paths, len(photo_paths))
    images = [ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in shuffled_paths]
    background = images.pop()
    plain_count = len(images) - original_count // 2
    samples = []  # Image, group, edit name and JPEG quality.
    for group, image in enumerate(images):
        if group >= plain_count:
            add_overlay = (add_watermark, add_caption, add_frame, paste_on_plate)[group % 4]
            samples.append((add_overlay(image, background), group, "original", 85))
            continue
        samples.append((image, group, "original", 92))
        if group < original_count:
            for edit_name in rng.sample(list(HARD_EDITS), 2):
                samples.append((HARD_EDITS[edit_name](image, rng), group, edit_name, rng.randint(50, 85)))
    for collage_index in range(original_count // 8):
        panels = rng.sample(images[:plain_count], rng.choice([2, 3, 4, 6]))
        samples.append((make_collage(panels, rng), f"collage {collage_index}", "original", 85))
    (output_directory / "images").mkdir(parents=True)
    with (output_directory / "truth.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("file", "group", "edit"))
        for image, group, edit_name, quality in samples:
            file_name = f"{rng.getrandbits(48):012x}.jpg"
            image.save(output_directory / "images" / file_name, quality=quality)
            writer.writerow((file_name, group, edit_name))
