"""Runs junk detection and pairwise duplicate detection once on each new photo."""

from dataclasses import asdict
from functools import lru_cache
from itertools import batched, chain
from typing import Any

import numpy as np

from foodcurate.core.blas import limit_blas_threads
from foodcurate.core.errors import BadPhotoError
from foodcurate.core.images import decode_image
from foodcurate.core.parallel import map_in_threads
from foodcurate.core.progress import create_progress_bar
from foodcurate.curation.alignment import ImageFeatures, extract_features
from foodcurate.curation.candidates import DuplicateCandidateIndex
from foodcurate.curation.duplicates import compare_images
from foodcurate.curation.junk import JunkDetection, JunkDetector
from foodcurate.storage import blobs, curation
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace

FEATURE_CACHE_SIZE = 3_000  # Images, at about 300 kB each.
PHOTOS_PER_COMMIT = 256
UNREADABLE = JunkDetection("unreadable", is_confident=True)


@limit_blas_threads()
def detect_duplicates_and_junk(
    workspace: Workspace, embedding_file: VectorFile, layout_file: VectorFile, photo_count: int
) -> None:
    """Store the junk detection and the links of each unanalysed photo among the first `photo_count`."""
    config = workspace.load_config()
    with workspace.write() as catalog:
        photo_indices = curation.find_unanalysed_photos(catalog, photo_count, config.curate.embedder)
    if not photo_indices:
        return
    candidates = DuplicateCandidateIndex(embedding_file, layout_file, photo_count).find_candidate_pairs(
        np.array(photo_indices)
    )
    junk_detector = JunkDetector(config.curate.embedder, config.class_list)
    embeddings = embedding_file.read_vectors()
    with workspace.read() as catalog:
        ids_and_sizes = curation.load_image_sizes(catalog, {*photo_indices, *chain(*candidates.values())})

    @lru_cache(FEATURE_CACHE_SIZE)
    def load_features(photo_index: int) -> ImageFeatures | None:
        photo_id, width, _ = ids_and_sizes[photo_index]
        try:
            return extract_features(decode_image(blobs.select_image_file(workspace, photo_id)).image, width)
        except BadPhotoError:
            return None

    def analyse_photo(photo_index: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """Return the photo's detection row, and a link row for each candidate that matches it."""
        features = load_features(photo_index)
        if features is None or not embeddings[photo_index].any():
            return _build_detection_row(photo_index, UNREADABLE), []
        links = []
        for first, second in (sorted((photo_index, candidate)) for candidate in candidates[photo_index]):
            if (
                (first_features := load_features(first))
                and (second_features := load_features(second))
                and (match := compare_images(first_features, second_features))
            ):
                regions = [asdict(region) for region in match.regions]
                links.append({"first": first, "second": second, "kind": match.kind, "details": regions})
        shorter_edge = min(ids_and_sizes[photo_index][1:])
        detection = junk_detector.detect_junk(features.greyscale, shorter_edge, embeddings[photo_index])
        return _build_detection_row(photo_index, detection), links

    results = create_progress_bar(
        "Finding copies and junk", len(photo_indices), iterable=map_in_threads(analyse_photo, candidates)
    )
    for batch in batched(results, PHOTOS_PER_COMMIT, strict=False):
        detection_rows, link_lists = zip(*batch, strict=True)
        with workspace.write() as catalog:
            curation.save_detections(catalog, detection_rows, list(chain(*link_lists)))


def _build_detection_row(photo_index: int, detection: JunkDetection | None) -> dict[str, Any]:
    if detection is None:
        return {"serial": photo_index}
    return {"serial": photo_index, "reason": detection.reason, "sure": detection.is_confident}
