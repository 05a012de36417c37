"""Runs classifiers and duplicate detection over labelled files, reading each file once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foodcurate.core.arrays import FloatArray
from foodcurate.core.errors import BadPhotoError
from foodcurate.core.progress import create_progress_bar
from foodcurate.inference.classifier import Classifier
from foodcurate.inference.model_vectors import load_encoder
from foodcurate.inference.predictor import predict_images
from foodcurate.models.encoder import Encoder
from foodcurate.storage.blobs import compute_photo_id
from foodcurate.storage.workspace import Workspace
from foodcurate.training.predictions import ScoredPhotos, compute_log_probabilities
from foodcurate.workflows.evaluation.labelled_files import LabelledFile
from foodcurate.workflows.evaluation.training_copies import TrainingCopyDetector, TrainingMatch

MAX_BATCH_PHOTOS, MAX_BATCH_BYTES = 128, 200_000_000


@dataclass(frozen=True)
class ScoredFiles:
    """The readable `files`, with one entry of `matches` for each, and one of `scores` for each classifier."""

    files: list[LabelledFile]
    matches: list[TrainingMatch | None]
    scores: list[ScoredPhotos]
    failed: dict[str, str]  # The cause of each failure, by file location.


class _RecordingEncoder:
    """An `Encoder` that keeps the vectors of `encoder`, which the search for copies needs too."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self.image_size, self.output_dim = encoder.image_size, encoder.output_dim
        self.batch_size = encoder.batch_size
        self.vectors: list[FloatArray] = []

    def preprocess_image(self, image: Image.Image) -> NDArray[Any]:
        return self._encoder.preprocess_image(image)

    def encode_batch(self, batch: NDArray[Any]) -> FloatArray:
        vectors = self._encoder.encode_batch(batch)
        self.vectors.extend(vectors)
        return vectors


def score_files(
    workspace: Workspace, classifiers: Sequence[Classifier], files: Sequence[LabelledFile]
) -> ScoredFiles:
    """Return the scores of `classifiers` on `files`, and the training photo that each file duplicates."""
    encoders = [load_encoder(workspace, classifier) for classifier in classifiers]
    copy_detector = TrainingCopyDetector(workspace)
    failed: dict[str, str] = {}
    scored_files, photo_ids, matches = [], [], []
    probabilities: list[list[FloatArray]] = [[] for _ in classifiers]
    with create_progress_bar("Evaluating", len(files)) as progress_bar:
        for batch in _read_batches(files, failed):
            embeddings: list[FloatArray] | None = None
            images, is_decoded = [image for _, image in batch], []
            for classifier, encoder, rows in zip(classifiers, encoders, probabilities, strict=True):
                results = list(predict_images(classifier, recorder := _RecordingEncoder(encoder), images))
                rows += [result for result in results if not isinstance(result, BadPhotoError)]
                embeddings = recorder.vectors if classifier.model_number is None else embeddings
            for (file, _), result in zip(batch, results, strict=True):
                is_decoded.append(not isinstance(result, BadPhotoError))
                if not is_decoded[-1]:
                    failed[file.record.entry.location] = str(result)
            decoded_batch = list(compress(batch, is_decoded))
            batch_ids = [file.record.exported_id or compute_photo_id(image) for file, image in decoded_batch]
            matches += copy_detector.find_matches(list(compress(images, is_decoded)), batch_ids, embeddings)
            scored_files += [file for file, _ in decoded_batch]
            photo_ids += batch_ids
            progress_bar.update(len(scored_files) + len(failed) - progress_bar.n)
    label_names = classifiers[0].labels
    index_by_label = {label: index for index, label in enumerate(label_names)}
    scores = [
        ScoredPhotos(
            classifier.name,
            label_names,
            photo_ids,
            np.array([index_by_label[file.label] for file in scored_files], np.intp),
            compute_log_probabilities(np.array(rows, np.float32).reshape(-1, len(label_names))),
            paths=["/".join(file.record.entry.parts) for file in scored_files],
        )
        for classifier, rows in zip(classifiers, probabilities, strict=True)
    ]
    return ScoredFiles(scored_files, matches, scores, failed)


def _read_batches(
    files: Sequence[LabelledFile], failed: dict[str, str]
) -> Iterator[list[tuple[LabelledFile, bytes]]]:
    """Yield batches of `files` with their contents. Add the files that cannot be read to `failed`."""
    batch, byte_count = [], 0
    for file in files:
        try:
            image = file.record.entry.read_bytes()
        except BadPhotoError as error:
            failed[file.record.entry.location] = str(error)
            continue
        batch.append((file, image))
        byte_count += len(image)
        if len(batch) == MAX_BATCH_PHOTOS or byte_count >= MAX_BATCH_BYTES:
            yield batch
            batch, byte_count = [], 0
    if batch:
        yield batch
