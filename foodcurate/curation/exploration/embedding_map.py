"""`foodcurate map`: 2D coordinates of the photos' embeddings, and a thumbnail mosaic of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import write_atomic
from foodcurate.core.images import decode_image, encode_jpeg
from foodcurate.curation.exploration.active_photos import load_active_photos
from foodcurate.curation.exploration.projection import project_to_2d
from foodcurate.storage import blobs
from foodcurate.storage.workspace import Workspace

MAX_GRID_SIZE = 40  # Cells along each axis.
MIN_CELL_SIZE = 56  # Pixels.


def compute_embedding_map(workspace: Workspace, image_path: Path | None = None) -> list[dict[str, Any]]:
    """Return the `id`, `x`, `y` and `cluster` of each active photo, and write a mosaic to `image_path`."""
    if image_path and (image_path.exists() or image_path.suffix.lower() not in (".jpg", ".jpeg")):
        raise FoodcurateError(f"Cannot write the map to {image_path}. Name a new file that ends in .jpg.")
    active_photos = load_active_photos(workspace)
    photo_ids, cluster_ids = (active_photos.table[column].to_pylist() for column in ("id", "cluster"))
    coordinates = project_to_2d(active_photos.embeddings).tolist()
    rows = [
        {"id": photo_id, "x": round(x, 4), "y": round(y, 4), "cluster": cluster_id}
        for photo_id, cluster_id, (x, y) in zip(photo_ids, cluster_ids, coordinates, strict=True)
    ]
    if image_path:
        write_atomic(image_path, encode_jpeg(_render_mosaic(workspace, rows), quality=88))
    return rows


def _render_mosaic(workspace: Workspace, rows: Sequence[dict[str, Any]]) -> Image.Image:
    """Return a grid with one thumbnail in each cell that contains a photo."""
    grid_size = min(MAX_GRID_SIZE, 2 + round(1.5 * len(rows) ** 0.5))
    cell_size = MAX_GRID_SIZE * MIN_CELL_SIZE // max(grid_size, 16)
    mosaic = Image.new("RGB", (grid_size * cell_size,) * 2, "white")
    photo_ids_by_cell = {
        (round(row["x"] * (grid_size - 1)), round(row["y"] * (grid_size - 1))): row["id"] for row in rows
    }
    for (cell_x, cell_y), photo_id in photo_ids_by_cell.items():
        image = decode_image(blobs.select_image_file(workspace, photo_id), min_size=cell_size).image
        thumbnail = ImageOps.fit(image, (cell_size - 2,) * 2)
        mosaic.paste(thumbnail, (cell_x * cell_size + 1, cell_y * cell_size + 1))
    return mosaic
