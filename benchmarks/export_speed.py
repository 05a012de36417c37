"""The wall-clock time of a class-directory export, as a whole process, against `cp -r` of the same photos.

Usage: python -m benchmarks.export_speed [--photos 50000] [--source DIR] [--runs 3] [--scratch DIR]

The source photos are repeated, each with a different JPEG comment that the export must strip. They are
inserted into the catalog as crawled, curated and labelled, with no embeddings. One label changes before each
export, so that each records a new version.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from itertools import batched, cycle
from pathlib import Path
from statistics import median

from benchmarks.common import DATA_DIRECTORY, list_photo_files, report_metric
from foodcurate import Project
from foodcurate.core.annotations import Annotation
from foodcurate.core.images import decode_image
from foodcurate.storage import pipeline_state
from foodcurate.storage.blobs import compute_photo_id
from foodcurate.storage.cache_keys import compute_curation_cache_key
from foodcurate.storage.labels import append_annotations
from foodcurate.storage.photo_inserts import Blob, NewPhoto, Origin, insert_photos
from tests.support import COMMAND

CLASSES = [f"dish {index}" for index in range(80)]


def write_unique_photo(workspace, index, jpeg_bytes, image_size):
    """Store `jpeg_bytes` as an original with `index` in a JPEG comment, and return its `NewPhoto`."""
    data = jpeg_bytes[:2] + b"\xff\xfe\x00\x0a%08d" % index + jpeg_bytes[2:]
    blob = Blob(compute_photo_id(data), "JPEG", *image_size, len(data))
    path = workspace.get_original_path(blob.id)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    page_url, title = f"https://site{index % 50}.example/recipe-{index}", f"How to cook dish number {index}"
    return NewPhoto(blob, Origin("recipes", f"{page_url}.jpg", page_url, "A cook", "CC0", title))


def label_photos(workspace, photo_ids, class_offset):
    """Assign classes to `photo_ids` round-robin, starting at `class_offset`."""
    annotations = [
        Annotation(photo_id, CLASSES[index % len(CLASSES)])
        for index, photo_id in enumerate(photo_ids, class_offset)
    ]
    request_id = f"{photo_ids[0]} {class_offset}"
    with workspace.write() as catalog:
        append_annotations(catalog, annotations, request_id, "script", "csv")


def populate_project(workspace, source_directory, photo_count):
    """Add `photo_count` labelled photos, mark them as curated, and return their ids."""
    sources = [(path.read_bytes(), decode_image(path)) for path in list_photo_files(source_directory)[:1000]]
    jpegs = cycle([(data, (image.width, image.height)) for data, image in sources if image.format == "JPEG"])
    config, photo_ids = workspace.load_config(), []
    for indices in batched(range(photo_count), 10_000, strict=False):
        new_photos = [write_unique_photo(workspace, index, *next(jpegs)) for index in indices]
        with workspace.write() as catalog:
            insert_photos(catalog, new_photos, config.splits)
        photo_ids += [photo.blob.id for photo in new_photos]
    label_photos(workspace, photo_ids, 0)
    with workspace.write() as catalog:
        pipeline_state.CURATED_COUNT.save(catalog, photo_count)
        pipeline_state.CURATION_CACHE_KEY.save(catalog, compute_curation_cache_key(catalog, config))
    return photo_ids


def time_command(*command):
    """Return the seconds that `command` takes, after flushing pending writes."""
    os.sync()
    start_time = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start_time


def main(photo_count, source_directory, run_count, scratch_directory):
    with tempfile.TemporaryDirectory(dir=scratch_directory) as temporary_directory:
        project_directory = Path(temporary_directory, "project")
        output_directory = Path(temporary_directory, "output")
        workspace = Project.init(project_directory, CLASSES).workspace
        photo_ids = populate_project(workspace, source_directory, photo_count)
        byte_count = sum(workspace.get_original_path(photo_id).stat().st_size for photo_id in photo_ids)
        print(f"{photo_count:,} photos, {byte_count / 1e9:.2f} GB")
        export_command = [*COMMAND, "-p", project_directory, "export", output_directory / "export"]
        time_command(*export_command)  # Creates the contact sheet's thumbnails, as an import would have.
        copy_seconds, export_seconds = [], []
        for run_number in range(1, run_count + 1):
            shutil.rmtree(output_directory)
            output_directory.mkdir()
            label_photos(workspace, photo_ids[:1], run_number)
            copy_seconds.append(
                time_command("cp", "-r", project_directory / "photos", output_directory / "copy")
            )
            export_seconds.append(time_command(*export_command))
            assert sum(1 for _ in output_directory.glob("export/*/*/*.jpg")) == photo_count
            print(f"cp -r {copy_seconds[-1]:.2f} s, export {export_seconds[-1]:.2f} s", flush=True)
    slowdown = median(export_seconds) / median(copy_seconds)
    print(f"The export takes {slowdown:.2f} times as long.")
    report_metric("export speed, as a fraction of cp's", 1 / slowdown, at_least=0.5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--photos", dest="photo_count", type=int, default=50_000)
    parser.add_argument(
        "--source", dest="source_directory", type=Path, default=DATA_DIRECTORY / "food101_three"
    )
    parser.add_argument("--runs", dest="run_count", type=int, default=3)
    parser.add_argument("--scratch", dest="scratch_directory", type=Path)
    main(**vars(parser.parse_args()))
