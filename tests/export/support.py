"""Constants and helpers for inspecting exports."""

import json
from pathlib import PurePosixPath

from PIL import Image

from foodcurate.core.annotations import Annotation
from foodcurate.core.images import encode_jpeg
from foodcurate.export.exporter import export_dataset
from foodcurate.export.formats import FORMATS
from foodcurate.export.options import ExportOptions
from foodcurate.storage import blobs, labels, photos, pipeline_state
from foodcurate.storage.photo_inserts import NewPhoto, Origin, insert_photos

CLASSES = ["Fish/Chips 2.0", "crème brûlée", "डोसा", "a test."]
PHOTO_FORMATS = [name for name, export_format in FORMATS.items() if export_format.has_photos]
CAPTION = '=HYPERLINK("x"), दो\nlines'


def add_labelled_photos(project, specs, method="single", origin=None):
    """Add a photo for each (label, split) in `specs`, marked as curated, and return their ids."""
    workspace, config, photo_ids = project.workspace, project.workspace.load_config(), []
    with workspace.write() as catalog:
        for index, (label, split) in enumerate(specs, photos.load_totals(catalog).photos):
            image = Image.new("RGB", (32 + index, 32), (index * 40 % 256, 0, 0))
            blob = blobs.store_photo(workspace, encode_jpeg(image, 90))
            new_photo = NewPhoto(blob, origin or Origin("import", f"{index}.jpg"), split, True)
            insert_photos(catalog, [new_photo], config.splits)
            annotations = [Annotation(blob.id, label)]
            labels.append_annotations(catalog, annotations, str(index), "someone", method)
            photo_ids.append(blob.id)
        pipeline_state.CURATED_COUNT.save(catalog, photos.load_totals(catalog).photos)
    return photo_ids


def export_without_curation(project, output_directory, format_name="folders", **options):
    return export_dataset(project.workspace, output_directory, format_name, ExportOptions(**options))


def read_label_indices_by_class(export_directory):
    return {row["label"]: row["label_index"] for row in read_export_rows(export_directory)}


def read_directory_contents(directory):
    """Return the bytes of each file under `directory`, by relative path."""
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def read_export_rows(export_directory):
    return [json.loads(line) for line in (export_directory / "metadata.jsonl").read_bytes().splitlines()]


def index_export_rows(export_directory):
    """Return the metadata rows of an export, by the file stem of their origin."""
    return {PurePosixPath(row["origin"]).stem: row for row in read_export_rows(export_directory)}


def index_photo_ids(project):
    """Return the photo ids of `project`, by the file stem of their first origin."""
    return {PurePosixPath(row["origins"][0]).stem: row["id"] for row in project.list()}
