"""Times the tables, arrays, own columns and URL lists of the Python API, in processor seconds.

Usage: python -m benchmarks.python_api [PHOTO_COUNT...]

The project has generated rows and random 768-value vectors, and no photo files, so it needs no model or data.
"""

import argparse
import hashlib
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas  # noqa: F401 - Imported here so that no timing includes it.
import pyarrow

from benchmarks.reporting import report_metric
from foodcurate import Project
from foodcurate.core.photo_filter import PhotoFilter
from foodcurate.core.tables.frames import read_frame
from foodcurate.ingestion.grouping import assign_group_keys, plan_group_splits
from foodcurate.ingestion.readers.data_frame import read_frame_records
from foodcurate.storage import derived_state, pipeline_state
from foodcurate.storage.cache_keys import compute_curation_cache_key
from foodcurate.storage.filters import find_browsable_photos
from foodcurate.workflows import torch_dataset  # noqa: F401
from foodcurate_crawlers.parsing.url_lists import read_url_list

CLASS_NAMES = [f"dish {index}" for index in range(30)]
EMBEDDING_DIM = 768
LABEL_INTERVAL = 5  # One photo in this many is labelled.


def create_project(directory, photo_ids):
    """Return a project with a crawled photo for each of `photo_ids`, and no vectors or labels."""
    project = Project.init(directory, CLASS_NAMES, embedder="external/random")
    with project.workspace.write() as catalog:
        catalog.connection.register(
            "generated", pyarrow.table({"id": photo_ids, "n": np.arange(len(photo_ids))})
        )
        catalog.execute("""
            INSERT INTO photos (serial, id, format, width, height, size, split, split_imported, examined)
            SELECT n, id, 'JPEG', 800, 600, 90000,
                coalesce(['val', 'test'][(hash(n) % 10)::INTEGER], 'train'), false, true
            FROM generated;
            INSERT INTO origins (photo, source, location, page, licence, caption, details)
            SELECT n, 'recipes', format('https://site{}.example/{}.jpg', n % 50, n),
                format('https://site{}.example/recipe-{}', n % 50, n), 'unknown', format('Dinner {}', n), '{}'
            FROM generated
        """)
    return project


def mark_curated(project, photo_count):
    """Record that curation has finished, since there are no files for it to read."""
    config = project.workspace.load_config()
    with project.workspace.write() as catalog:
        pipeline_state.CURATED_COUNT.save(catalog, photo_count)
        derived_state.record_curation(catalog, compute_curation_cache_key(catalog, config))


def measure_calls(directory, photo_count):
    """Print and return the processor seconds of each call on a project of `photo_count` photos."""
    durations = {}

    def measure_call(name, function, *arguments, **keywords):
        start_time = time.process_time()
        result = function(*arguments, **keywords)
        durations[name] = time.process_time() - start_time
        print(f"{photo_count:>9,}  {name:<40}{durations[name]:8.2f} s", flush=True)
        return result

    indices = np.arange(photo_count)
    photo_ids = [hashlib.sha256(b"%d" % index).hexdigest() for index in indices]
    project, class_indices = create_project(directory / "project", photo_ids), indices // LABEL_INTERVAL % 30
    workspace, classes = project.workspace, project.workspace.load_config().class_list
    vectors = np.random.default_rng(0).standard_normal((photo_count, EMBEDDING_DIM), np.float32)
    vectors[indices, class_indices] += 20
    columns = {
        "restaurant": [f"Restaurant {index // 40}" for index in indices],
        "grams": indices % 500,
        "visit": [date(2026, 1, 1) + timedelta(index % 365) for index in range(photo_count)],
    }
    labels = {"id": photo_ids, "label": [CLASS_NAMES[index] for index in class_indices]}
    frame = pyarrow.table({"id": photo_ids, **columns})

    def plan_groups():
        records = read_frame_records(read_frame(frame), classes, set(photo_ids))
        return plan_group_splits(workspace, assign_group_keys(records, "restaurant"))

    measure_call("import_embeddings", project.import_embeddings, vectors, photo_ids)
    measure_call("import_photos, 3 columns by id", project.import_photos, frame)
    measure_call("reading that table and planning groups", plan_groups)
    mark_curated(project, photo_count)
    measure_call(
        "label, a fifth, with the refit", project.label, pyarrow.table(labels).take(indices[::LABEL_INTERVAL])
    )
    table = measure_call("to_arrow", project.to_arrow)
    measure_call("to_pandas", table.to_pandas)
    measure_call("to_arrow, filtered", project.to_arrow, split="train", where="grams>=250")
    measure_call("get_embeddings", project.get_embeddings)
    measure_call("get_probabilities", project.get_probabilities)
    measure_call("to_torch_dataset", project.to_torch_dataset, "train")
    rows = measure_call("list", project.list)
    measure_call("gallery, without thumbnails", rows._repr_html_)
    with workspace.read() as catalog:
        measure_call(
            "Explore, by a column", find_browsable_photos, catalog, PhotoFilter(where="grams<9"), classes
        )
    measure_call(
        "export as URLs, a fifth",
        project.export,
        directory / "list",
        format="urls",
        parents=True,
        negatives=True,
    )
    measure_call("reading that list", read_url_list, directory / "list" / "urls.parquet", "list", classes)
    return durations


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo_counts", nargs="*", type=int, default=[1_000, 100_000])
    for photo_count in parser.parse_args().photo_counts:
        with tempfile.TemporaryDirectory() as directory:
            durations = measure_calls(Path(directory), photo_count)
        for name in ("to_arrow", "get_embeddings"):
            report_metric(f"{name} at {photo_count:,} photos, processor seconds", durations[name], at_most=1)


if __name__ == "__main__":
    main()
