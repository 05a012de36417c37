"""foodcurate's suggester and fine-tuned classifier, as systems to compare."""

import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from foodcurate.core.arrays import FloatArray, log_softmax
from foodcurate.core.errors import BadPhotoError
from foodcurate.experiments.compare.architectures import move_to_device
from foodcurate.experiments.compare.split import TrainingData
from foodcurate.experiments.compare.system import (
    TIMING_SAMPLE_SIZE,
    EncoderWithHead,
    RuntimeEstimate,
    System,
    TrainedModel,
    measure_seconds_after_warm_up,
    measure_seconds_per_prediction,
    translate_missing_weights_error,
)
from foodcurate.models.classifier import load_classifier
from foodcurate.models.devices import enable_mixed_precision, get_memory_format
from foodcurate.models.embedders import load_embedder, measure_embedder_bytes
from foodcurate.models.hub import load_timm_model
from foodcurate.models.model_files import WEIGHTS_FILE
from foodcurate.models.token_cache import encode_with_tower, list_cached_photos
from foodcurate.models.tower import is_tower_model, load_tower_encoder, load_tower_head
from foodcurate.storage import models, photos
from foodcurate.storage.pipeline_state import TrainingRunMetadata
from foodcurate.training.checkpoint import copy_model, has_fingerprint
from foodcurate.training.distributed import DistributedContext
from foodcurate.training.history import HISTORY_FILE, HistoryLogger
from foodcurate.training.job import TrainingJob
from foodcurate.training.job_builder import build_training_job
from foodcurate.training.preparation import resolve_backbone, run_training_job
from foodcurate.training.recipes import compute_image_sizes

TRAINING_TO_INFERENCE_COST_RATIO = 3
LAST_LAYER_COST_RATIO = 0.2  # Of training on a photo's tokens once, to embedding it.


@dataclass(frozen=True, kw_only=True)
class SuggesterSystem(System):
    """The suggester, without captions. It is fast to refit, so only its history is stored."""

    def get_fingerprint_inputs(self, data: TrainingData) -> object:
        config, dataset = data.workspace.load_config(), data.embedding_dataset
        examples = [
            array.tolist()
            for array in (dataset.labelled_indices, dataset.targets, dataset.unlabelled_indices)
        ]
        return [config.curate.embedder, config.class_list.aliases, data.classes, examples]

    def list_training_files(self, data: TrainingData) -> list[Path]:
        return []  # No weights are stored, so `forget` has nothing to delete.

    def estimate_runtime(self, data: TrainingData) -> RuntimeEstimate:
        embedder = load_embedder(data.workspace.load_config().curate.embedder)
        return RuntimeEstimate(0, measure_seconds_per_prediction(data, embedder))

    def train_model(self, data: TrainingData, run_directory: Path) -> None:
        history = HistoryLogger("cpu")
        data.embedding_dataset.fit_suggester()
        history.save(run_directory)

    def load_model(self, data: TrainingData, run_directory: Path) -> TrainedModel:
        embedder_name, dataset = data.workspace.load_config().curate.embedder, data.embedding_dataset
        suggester, label_indices = dataset.fit_suggester(), dataset.get_label_indices(data.classes)

        def score_embeddings(embeddings: FloatArray) -> FloatArray:
            return suggester.predict_log_probabilities(embeddings)[:, label_indices]

        def score_stored_photos(photo_ids: list[str]) -> FloatArray:
            with data.workspace.read() as catalog:
                index_by_id = {
                    photo_id: index for index, photo_id in enumerate(photos.load_photo_ids(catalog))
                }
            return score_embeddings(dataset.embeddings[[index_by_id[photo_id] for photo_id in photo_ids]])

        size_bytes = measure_embedder_bytes(embedder_name) + len(pickle.dumps(suggester))
        encoder = EncoderWithHead(load_embedder(embedder_name), score_embeddings, len(label_indices))
        return TrainedModel(encoder, size_bytes, score_stored_photos)


@dataclass(frozen=True, kw_only=True)
class ClassifierSystem(System):
    """The classifier that `retrain` would train with the project's current labels and settings."""

    epochs: int | None = None

    def get_fingerprint_inputs(self, data: TrainingData) -> object:
        _, metadata = self._build_job(data)
        return metadata.fingerprint

    def list_training_files(self, data: TrainingData) -> list[Path]:
        job, _ = self._build_job(data)
        return job.train_paths + job.val_paths

    def estimate_runtime(self, data: TrainingData) -> RuntimeEstimate:
        job, metadata = self._build_job(data)
        if model_directory := _find_retrained_model(data, metadata.fingerprint):
            classifier = self.load_model(data, model_directory).encoder
            return RuntimeEstimate(0, measure_seconds_per_prediction(data, classifier))
        if job.token_directory:
            seconds = measure_seconds_per_prediction(data, load_embedder(job.backbone))
            photo_ids = {path.stem for path in job.train_paths + job.val_paths}
            uncached_count = len(photo_ids - list_cached_photos(data.workspace))
            return RuntimeEstimate(
                seconds * (uncached_count + LAST_LAYER_COST_RATIO * job.epochs * len(photo_ids)), seconds
            )
        with translate_missing_weights_error(job.backbone):
            network = load_timm_model(resolve_backbone(job).backbone)
        image_sizes = compute_image_sizes(job, network)
        full_size, network = image_sizes[-1], move_to_device(network, data.device).eval()
        pixels = torch.rand(TIMING_SAMPLE_SIZE, 3, full_size, full_size, device=data.device)

        def run_training_step() -> float:
            with enable_mixed_precision(data.device):
                logit_sum = network(pixels.contiguous(memory_format=get_memory_format(data.device))).sum()
            logit_sum.backward()
            return float(next(network.parameters()).sum().item())  # `item` synchronises with a GPU.

        seconds_per_photo = measure_seconds_after_warm_up(run_training_step) / TIMING_SAMPLE_SIZE
        full_size_epochs = np.square(np.divide(image_sizes, full_size)).sum()
        photos_per_epoch = len(job.train_paths) + len(job.val_paths) / TRAINING_TO_INFERENCE_COST_RATIO
        return RuntimeEstimate(
            seconds_per_photo * full_size_epochs * photos_per_epoch,
            seconds_per_photo / TRAINING_TO_INFERENCE_COST_RATIO,
        )

    def train_model(self, data: TrainingData, run_directory: Path) -> None:
        job, metadata = self._build_job(data)
        if model_directory := _find_retrained_model(data, metadata.fingerprint):
            copy_model(model_directory, run_directory)
        else:
            run_training_job(job, run_directory, DistributedContext(data.device))

    def load_model(self, data: TrainingData, run_directory: Path) -> TrainedModel:
        if not is_tower_model(run_directory):
            classifier = load_classifier(run_directory, data.device.type)
            return TrainedModel(classifier, (run_directory / WEIGHTS_FILE).stat().st_size)
        # A tower also has outputs for the classes that have too few labels to be compared.
        job, _ = self._build_job(data)
        weights = load_tower_head(run_directory)[0][:, list(map(job.classes.index, data.classes))]
        tower = load_tower_encoder(run_directory, data.device.type)

        def score_vectors(vectors: FloatArray) -> FloatArray:
            return log_softmax(vectors @ weights)

        def score_stored_photos(photo_ids: list[str]) -> FloatArray:
            results = encode_with_tower(data.workspace, run_directory, photo_ids, store_tokens=True)
            vectors = np.empty((len(photo_ids), tower.output_dim), np.float32)
            for index, result in enumerate(results):
                if isinstance(result, BadPhotoError):
                    raise data.workspace.build_corrupt_photo_error(photo_ids[index], result)
                vectors[index] = result
            return score_vectors(vectors)

        encoder = EncoderWithHead(tower, score_vectors, len(data.classes))
        return TrainedModel(encoder, tower.weight_bytes + weights.nbytes, score_stored_photos)

    def _build_job(self, data: TrainingData) -> tuple[TrainingJob, TrainingRunMetadata]:
        return build_training_job(
            data.workspace,
            None,
            self.epochs,
            gpu=data.device.type == "cuda",
            trial_dataset=data.embedding_dataset,
        )


def _find_retrained_model(data: TrainingData, fingerprint: str) -> Path | None:
    """Return the directory of the finished model with `fingerprint` that `retrain` wrote, if any."""
    with data.workspace.read() as catalog:
        directory = data.workspace.get_model_directory(models.resolve_model_number(catalog, fingerprint))
    is_finished = all((directory / file_name).exists() for file_name in (WEIGHTS_FILE, HISTORY_FILE))
    return directory if is_finished and has_fingerprint(directory, fingerprint) else None
