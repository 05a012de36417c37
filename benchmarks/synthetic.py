"""A large cached project that is fast to build. Its catalog is real, and its vectors mix real ones.

Each row derives from a photo of indian40, and shows that photo. Two rows share a page,
half the pages name their class, and one row in twenty is a duplicate of an earlier one.
"""

import json
import os
import shutil
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import load_labelled_project
from benchmarks.planted_duplicates import sample_original_indices
from foodcurate import Project
from foodcurate.core.arrays import l2_normalise
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.core.files import replace_directory_atomically
from foodcurate.core.presets import load_presets
from foodcurate.curation.candidates import DuplicateCandidateIndex
from foodcurate.curation.layout_descriptor import CROP_SCALES
from foodcurate.models.hub import get_cache_directory
from foodcurate.storage import blobs, photos, pipeline_state
from foodcurate.storage.vectors import LAYOUT_MODEL_NAME, VectorFile

CLASS_COUNT = 100
# The weight of the source photo's residual from its class mean. Four other photos supply the remainder.
SOURCE_PHOTO_WEIGHT = 0.7
DUPLICATE_INTERVAL = 20
BATCH_SIZE = 50_000
# A larger project's originals are hard links, so it cannot be exported or checked.
MAX_DISTINCT_FILES = 100_000
FULL_MATCH_REGION = {"box": [0, 0, 1, 1], "cropped": False, "overlaid": False, "sharper_by": 1.0}
_MODEL_NAMES = (DEFAULT_EMBEDDER, LAYOUT_MODEL_NAME)
_IMAGE_DIRECTORIES = ("photos", "thumbnails")


def create_synthetic_project(project_directory, photo_count, *, link_files=False):
    """Return a curated, unlabelled copy of the cached project, and the true label of each photo id.

    With `link_files`, each image file is hard-linked. Otherwise the copy uses the cached project's image
    directories, so it must not forget any photo.
    """
    cache_directory = get_cache_directory("benchmarks") / f"synthetic {photo_count}"
    if not cache_directory.exists():
        with replace_directory_atomically(cache_directory) as temporary_directory:
            _build_project(temporary_directory, photo_count)
    project = Project(cache_directory)
    project.curate()
    DuplicateCandidateIndex(*(VectorFile(project.workspace, name) for name in _MODEL_NAMES), photo_count)
    shutil.copytree(
        cache_directory,
        project_directory,
        ignore=shutil.ignore_patterns(*_IMAGE_DIRECTORIES),
        dirs_exist_ok=True,
    )
    for name in _IMAGE_DIRECTORIES:
        if link_files:
            shutil.copytree(cache_directory / name, Path(project_directory) / name, copy_function=os.link)
        else:
            (Path(project_directory) / name).symlink_to(cache_directory / name)
    project = Project(project_directory)
    with project.workspace.read() as catalog:
        photo_ids = photos.load_photo_ids(catalog)
    true_labels = json.loads((cache_directory / "truth.json").read_text())
    return project, dict(zip(photo_ids, true_labels, strict=True))


def _build_project(project_directory, photo_count):
    source_project, rng = load_labelled_project("indian40"), np.random.default_rng(0)
    listing = source_project.list()
    source_indices = [index for index, row in enumerate(listing) if row["state"] == "active" and row["label"]]
    source_indices = np.setdiff1d(source_indices, sample_original_indices(listing))
    source_ids = [listing[index]["id"] for index in source_indices]
    source_labels = np.array([listing[index]["label"] for index in source_indices], object)
    class_names = list(dict.fromkeys([*source_project.classes, *load_presets()["food-101"].classes]))
    workspace = Project.init(project_directory, class_names[:CLASS_COUNT]).workspace

    # A row's components are its source photo, then the four others.
    components = rng.integers(len(source_indices), size=(photo_count, 5))
    components[1::2, 0] = components[:-1:2, 0]
    duplicate_indices = np.arange(DUPLICATE_INTERVAL - 1, photo_count, DUPLICATE_INTERVAL)
    original_indices = rng.integers(duplicate_indices) // 2 * 2
    components[duplicate_indices] = components[original_indices]
    for model_name in _MODEL_NAMES:
        source_vectors = VectorFile(source_project.workspace, model_name).read_vectors()[source_indices]
        _write_mixed_vectors(VectorFile(workspace, model_name), source_vectors, source_labels, components)

    true_labels = source_labels[components[:, 0]]
    photo_ids = _write_image_files(workspace, source_project.workspace, source_ids, components[:, 0])
    _insert_catalog_rows(workspace, photo_ids, true_labels, original_indices, duplicate_indices)
    (project_directory / "truth.json").write_text(json.dumps(true_labels.tolist()))


def _write_mixed_vectors(vector_file, source_vectors, source_labels, components):
    source_vectors = np.asarray(source_vectors, np.float32)
    class_means = np.array([source_vectors[source_labels == label].mean(axis=0) for label in source_labels])
    residuals = source_vectors - class_means
    primary_terms = class_means + SOURCE_PHOTO_WEIGHT * residuals
    secondary_terms = np.sqrt(1 - SOURCE_PHOTO_WEIGHT**2) / 2 * residuals
    segment_count = 1 if vector_file.model_name == DEFAULT_EMBEDDER else len(CROP_SCALES)
    for start in range(0, len(components), BATCH_SIZE):
        primary_column, *secondary_columns = components[start : start + BATCH_SIZE].T
        vectors = primary_terms[primary_column] + sum(secondary_terms[column] for column in secondary_columns)
        segments = [l2_normalise(segment) for segment in np.hsplit(vectors, segment_count)]
        vector_file.write_vectors(start, np.hstack(segments))


def _insert_catalog_rows(workspace, photo_ids, labels, original_indices, duplicate_indices):
    with workspace.write() as catalog:
        catalog.connection.register(
            "generated_photos",
            {"n": np.arange(len(labels)), "id": np.array(photo_ids, object), "label": labels},
        )
        catalog.connection.register("pairs", {"first": original_indices, "second": duplicate_indices})
        catalog.execute("""
            INSERT INTO photos (serial, id, format, width, height, size, split, split_imported, examined)
            SELECT n, id, 'JPEG', 224, 224, 10000,
                coalesce(['val', 'test'][(hash(n // 2) % 10)::INTEGER], 'train'), false, true
            FROM generated_photos;
            INSERT INTO origins (photo, source, location, page, licence, caption, details)
            SELECT n, 'recipes', format('https://site{}.example/{}.jpg', n // 2 % 50, n),
                format('https://site{}.example/recipe-{}', n // 2 % 50, n // 2), 'CC0-1.0',
                format('Easy {} at home, part {}', if(n // 2 % 2 = 0, label, 'dinner'), n // 2), '{}'
            FROM generated_photos
        """)
        catalog.execute(
            "INSERT INTO links SELECT first, second, 'copy', ? FROM pairs",
            json.dumps([FULL_MATCH_REGION] * 2),
        )
        pipeline_state.ANALYSIS_EMBEDDER.save(catalog, DEFAULT_EMBEDDER)


def _write_image_files(workspace, source_workspace, source_ids, source_positions):
    """Write a photo for each of `source_positions` and return the ids. A JPEG comment makes each unique."""
    thumbnail_paths = [blobs.select_image_file(source_workspace, photo_id) for photo_id in source_ids]
    jpegs, photo_ids = [path.read_bytes() for path in thumbnail_paths], []
    for directory_name, prefix in product(_IMAGE_DIRECTORIES, range(256)):
        (workspace.project_directory / directory_name / f"{prefix:02x}").mkdir(parents=True)
    for photo_index, position in enumerate(source_positions.tolist()):
        if len(source_positions) <= MAX_DISTINCT_FILES:
            data = jpegs[position][:2] + b"\xff\xfe\x00\x0a%08d" % photo_index + jpegs[position][2:]
            photo_id = blobs.compute_photo_id(data)
            workspace.get_original_path(photo_id).write_bytes(data)
        else:
            photo_id = blobs.compute_photo_id(b"%d" % photo_index)
            source_path = source_workspace.get_original_path(source_ids[position])
            os.link(source_path, workspace.get_original_path(photo_id))
        os.link(thumbnail_paths[position], workspace.get_thumbnail_path(photo_id))
        photo_ids.append(photo_id)
    return photo_ids
