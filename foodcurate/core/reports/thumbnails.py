"""Encodes thumbnails for embedding in an HTML report."""

import base64
from pathlib import Path

from PIL import Image

from foodcurate.core.images import decode_image, encode_jpeg

THUMBNAIL_SIZE = 200


def encode_image_as_data_url(source: bytes | Path, max_size: int) -> str:
    """Return a data URL of the photo `source`, padded to a square. A crop could hide what matters."""
    image = decode_image(source, min_size=max_size).image
    image.thumbnail((max_size, max_size))
    canvas = Image.new("RGB", (max(image.size),) * 2, "#f0eeec")
    canvas.paste(image, ((canvas.width - image.width) // 2, (canvas.height - image.height) // 2))
    return "data:image/jpeg;base64," + base64.b64encode(encode_jpeg(canvas, quality=78)).decode()
