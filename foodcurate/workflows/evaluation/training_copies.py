"""Finding the training photos of which outside photos are duplicates."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np

from foodcurate.core.arrays import FloatArray
from foodcurate.core.blas import limit_blas_threads
from foodcurate.core.errors import BadPhotoError
from foodcurate.core.image_inputs import load_image
from foodcurate.core.images import decode_image
from foodcurate.core.parallel import map_in_threads
from foodcurate.curation.alignment import WORKING_IMAGE_SIZE, ImageFeatures, extract_features
from foodcurate.curation.candidates import DuplicateCandidateIndex
from foodcurate.curation.detection import FEATURE_CACHE_SIZE
from foodcurate.curation.duplicates import compare_images
from foodcurate.curation.layout_descriptor import CROP_SCALES, LayoutEncoder
from foodcurate.inference.predictor import MIN_DECODE_SIZE
from foodcurate.models.embedders import load_embedder
from foodcurate.models.encoder import DECODE_OVERSAMPLING, encode_images
from foodcurate.storage import blobs, curation, evaluation, photos
from foodcurate.storage.vectors import LAYOUT_MODEL_NAME, VectorFile
from foodcurate.storage.workspace import Workspace


class TrainingMatch(NamedTuple):
    """A training photo. `kind` is "copy" for a near-duplicate of it, or "shot" for the same scene."""

    photo_id: str
    kind: Literal["copy", "shot"]


class TrainingCopyDetector:
    """Applies curation's duplicate detection to photos that are not in the project."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        embedding_file = VectorFile(workspace, workspace.load_config().curate.embedder)
        layout_file = VectorFile(workspace, LAYOUT_MODEL_NAME)
        with workspace.acquire_lock("curation"):  # Opening an index may update its file.
            with workspace.read() as catalog:
                curated_count = photos.load_totals(catalog).curated
                training_indices = evaluation.find_training_photos(catalog)
                self._ids_and_sizes = curation.load_image_sizes(
                    catalog, training_indices[training_indices < curated_count].tolist()
                )
            photo_count = min(curated_count, embedding_file.read_shape()[0], layout_file.read_shape()[0])
            self._index = (
                DuplicateCandidateIndex(embedding_file, layout_file, photo_count)
                if photo_count and self._ids_and_sizes
                else None
            )
        self._training_ids = {photo_id for photo_id, _, _ in self._ids_and_sizes.values()}
        self._load_features = lru_cache(FEATURE_CACHE_SIZE)(self._extract_stored_features)

    @limit_blas_threads()
    def find_matches(
        self, images: Sequence[bytes], photo_ids: Sequence[str], embeddings: Sequence[FloatArray] | None
    ) -> list[TrainingMatch | None]:
        """Return the training photo that each of the decodable `images` duplicates, if any.

        `photo_ids` are their ids, and `embeddings` their vectors from the project's embedder, if known.
        """
        if self._index is None or not images:
            return [None] * len(images)
        layouts = np.stack(list(map_in_threads(_compute_layouts, images)))
        if embeddings is None:
            embedder = load_embedder(self._workspace.load_config().curate.embedder)
            vectors = encode_images(embedder, images, partial(load_image, min_size=MIN_DECODE_SIZE))
            embeddings = [vector for vector in vectors if not isinstance(vector, BadPhotoError)]
        neighbours = self._index.find_neighbours(np.stack(embeddings), np.hsplit(layouts, len(CROP_SCALES)))

        def find_match(row_index: int) -> TrainingMatch | None:
            if photo_ids[row_index] in self._training_ids:
                return TrainingMatch(photo_ids[row_index], "copy")
            return self._verify_candidates(images[row_index], neighbours[row_index].tolist())

        return list(map_in_threads(find_match, range(len(images))))

    def _verify_candidates(self, image: bytes, photo_indices: Sequence[int]) -> TrainingMatch | None:
        decoded = decode_image(image, min_size=WORKING_IMAGE_SIZE)
        features, same_scene_match = extract_features(decoded.image, decoded.width), None
        for photo_index in dict.fromkeys(photo_indices):
            stored_features = self._load_features(photo_index) if photo_index in self._ids_and_sizes else None
            if stored_features and (match := compare_images(stored_features, features)):
                training_match = TrainingMatch(self._ids_and_sizes[photo_index][0], match.kind)
                if match.kind == "copy":
                    return training_match
                same_scene_match = same_scene_match or training_match
        return same_scene_match

    def _extract_stored_features(self, photo_index: int) -> ImageFeatures | None:
        photo_id, width, _ = self._ids_and_sizes[photo_index]
        try:
            image = decode_image(blobs.select_image_file(self._workspace, photo_id)).image
        except BadPhotoError:
            return None
        return extract_features(image, width)


def _compute_layouts(image: bytes) -> FloatArray:
    encoder = LayoutEncoder()
    decoded = decode_image(image, min_size=DECODE_OVERSAMPLING * encoder.image_size)
    return encoder.preprocess_image(decoded.image)
