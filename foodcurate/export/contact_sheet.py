"""Rendering the contact sheet: one image with sample thumbnails of each class."""

import math
from collections import defaultdict
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from foodcurate.core.images import decode_image, encode_jpeg
from foodcurate.export.dataset import ExportDataset
from foodcurate.storage.blobs import select_image_file
from foodcurate.storage.export_manifest import CONTACT_SHEET_NAME
from foodcurate.storage.workspace import Workspace

COLUMN_COUNT = 12
MAX_TILES = 14 * COLUMN_COUNT
TILES_PER_CLASS_CHOICES = (12, 6, 4, 3, 2, 1)  # The divisors of COLUMN_COUNT, so that no class wraps.
# In pixels.
TILE_SIZE = 96
GAP = 4
CAPTION_HEIGHT = 20
COLUMN_WIDTH = TILE_SIZE + GAP
ROW_HEIGHT = COLUMN_WIDTH + CAPTION_HEIGHT


def write_contact_sheet(dataset: ExportDataset, output_directory: Path) -> None:
    """Write the contact sheet of `dataset` to `output_directory`, with as many tiles per class as fit."""
    photo_ids_by_label: dict[str | None, list[str]] = defaultdict(list)
    for photo in dataset.photos:
        photo_ids_by_label[photo.label].append(photo.id)
    labels = [label for label in (*dataset.class_names, None) if label in photo_ids_by_label][:MAX_TILES]
    tiles_per_class = next(count for count in TILES_PER_CLASS_CHOICES if count * len(labels) <= MAX_TILES)
    row_count = math.ceil(len(labels) * tiles_per_class / COLUMN_COUNT)
    sheet = Image.new("RGB", (COLUMN_COUNT * COLUMN_WIDTH + GAP, row_count * ROW_HEIGHT + GAP), "white")
    for position, label in enumerate(labels):
        row, column = divmod(position * tiles_per_class, COLUMN_COUNT)
        left, top = GAP + column * COLUMN_WIDTH, GAP + row * ROW_HEIGHT
        caption = _render_caption(
            dataset.label_indices.get(label), label, tiles_per_class * COLUMN_WIDTH - GAP
        )
        sheet.paste(caption, (left, top))
        for tile_index, photo_id in enumerate(photo_ids_by_label[label][:tiles_per_class]):
            tile = render_tile(dataset.workspace, photo_id)
            sheet.paste(tile, (left + tile_index * COLUMN_WIDTH, top + CAPTION_HEIGHT))
    (output_directory / CONTACT_SHEET_NAME).write_bytes(encode_jpeg(sheet, quality=85))


def render_tile(workspace: Workspace, photo_id: str) -> Image.Image:
    """Return the centre of `photo_id` as a square of `TILE_SIZE` pixels."""
    thumbnail = decode_image(select_image_file(workspace, photo_id), min_size=TILE_SIZE).image
    return ImageOps.fit(thumbnail, (TILE_SIZE, TILE_SIZE))


def _render_caption(label_index: int | None, label: str | None, width: int) -> Image.Image:
    """Return the caption image. Pillow's default font is ASCII only, so other labels show their index."""
    text = "unlabelled" if label is None else f"{label_index}  {label if label.isascii() else ''}"
    caption = Image.new("RGB", (width, CAPTION_HEIGHT), "white")
    ImageDraw.Draw(caption).text((0, 3), text, fill="black", font=ImageFont.load_default(13))
    return caption
