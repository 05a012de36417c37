"""Systems that train a linear SVM on fixed features."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.svm import LinearSVC

from foodcurate.core.arrays import FloatArray, l2_normalise
from foodcurate.core.files import write_atomic
from foodcurate.core.parallel import map_in_threads
from foodcurate.experiments.compare.architectures import (
    count_weight_bytes,
    load_pretrained_backbone,
    move_to_device,
)
from foodcurate.experiments.compare.image_dataset import ImageTransform, NetworkEncoder
from foodcurate.experiments.compare.split import TrainingData
from foodcurate.experiments.compare.system import (
    EncoderWithHead,
    PaperSystem,
    RuntimeEstimate,
    TrainedModel,
    measure_seconds_per_prediction,
)
from foodcurate.experiments.compare.visual_words import LOCAL_DESCRIPTORS, HistogramEncoder, fit_codebook
from foodcurate.models.encoder import DECODE_OVERSAMPLING
from foodcurate.models.model_files import WEIGHTS_FILE
from foodcurate.training.data import load_training_image
from foodcurate.training.evaluation import predict_scores
from foodcurate.training.history import HistoryLogger

type SvmWeights = dict[str, FloatArray]  # The keys are tensor names in the stored weights file.

C_VALUES = (1.0, 0.1, 10.0)  # Selected by validation accuracy. The earlier value wins a tie.
CODEBOOK_SAMPLE_SIZE = 400


@dataclass(frozen=True, kw_only=True)
class SvmSystem(PaperSystem):
    """A one-versus-rest linear SVM on centred, L2-normalised features."""

    @abstractmethod
    def build_feature_extractor(self, data: TrainingData, codebooks: list[FloatArray]) -> TrainedModel:
        """Return the model that maps a photo to the SVM's features."""

    def fit_codebooks(self, data: TrainingData, photo_count: int) -> list[FloatArray]:
        """Return the codebooks that the features need, fitted on the first `photo_count` training photos."""
        return []

    def create_estimator(self, c_value: float, photo_count: int) -> Any:
        """Return an unfitted scikit-learn SVM with C = `c_value`, for `photo_count` training photos."""
        return LinearSVC(C=c_value, random_state=0)

    def estimate_runtime(self, data: TrainingData) -> RuntimeEstimate:
        extractor = self.build_feature_extractor(data, self.fit_codebooks(data, 1))
        seconds_per_photo = measure_seconds_per_prediction(data, extractor.encoder)
        train_count = len(data.train.ids)
        extraction_count = train_count + min(train_count, CODEBOOK_SAMPLE_SIZE) + len(data.val.ids)
        return RuntimeEstimate(seconds_per_photo * extraction_count, seconds_per_photo)

    def train_model(self, data: TrainingData, run_directory: Path) -> None:
        history = HistoryLogger(data.device.type)
        codebooks = self.fit_codebooks(data, CODEBOOK_SAMPLE_SIZE)
        encoder = self.build_feature_extractor(data, codebooks).encoder
        train_features, val_features = (
            predict_scores(data.workspace, encoder, split.ids, "Extracting features")
            for split in (data.train, data.val)
        )

        def count_correct_predictions(weights: SvmWeights) -> int:
            predictions = _compute_decision_scores(weights, val_features).argmax(axis=1)
            return int(np.sum(predictions == data.val.targets))

        c_values = C_VALUES if len(val_features) else C_VALUES[:1]
        candidates = [self._fit_svm(train_features, data.train.targets, c_value) for c_value in c_values]
        arrays = max(candidates, key=count_correct_predictions) | {
            f"codebook {index}": codebook for index, codebook in enumerate(codebooks)
        }
        tensors = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
        write_atomic(run_directory / WEIGHTS_FILE, safetensors.numpy.save(tensors))
        history.save(run_directory)

    def load_model(self, data: TrainingData, run_directory: Path) -> TrainedModel:
        weights = safetensors.numpy.load((run_directory / WEIGHTS_FILE).read_bytes())
        codebooks = [weights[name] for name in sorted(weights) if "codebook" in name]
        extractor = self.build_feature_extractor(data, codebooks)
        return TrainedModel(
            EncoderWithHead(extractor.encoder, partial(_compute_decision_scores, weights), len(data.classes)),
            extractor.size_bytes + sum(array.nbytes for array in weights.values()),
        )

    def _fit_svm(self, features: FloatArray, targets: list[int], c_value: float) -> SvmWeights:
        feature_mean, estimator = features.mean(axis=0), self.create_estimator(c_value, len(targets))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            estimator.fit(l2_normalise(features - feature_mean), targets)
        coefficients, bias = estimator.coef_, estimator.intercept_
        if len(coefficients) == 1:  # A binary problem has one decision function.
            coefficients, bias = np.vstack([-coefficients, coefficients]), np.hstack([-bias, bias])
        return {"centre": feature_mean, "slopes": coefficients, "bias": bias}


@dataclass(frozen=True, kw_only=True)
class DeepFeatureSvm(SvmSystem):
    """An SVM trained by SGD on the features of a pretrained timm model."""

    architecture: str

    def build_feature_extractor(self, data: TrainingData, codebooks: list[FloatArray]) -> TrainedModel:
        network, feature_dim = load_pretrained_backbone(self.architecture)
        transform = ImageTransform(224, None, self.preprocessing_steps)
        encoder = NetworkEncoder(move_to_device(network, data.device), feature_dim, transform, data.device)
        return TrainedModel(encoder, count_weight_bytes(network))

    def create_estimator(self, c_value: float, photo_count: int) -> Any:
        alpha = 1 / (c_value * photo_count)
        return SGDClassifier(loss="hinge", alpha=alpha, max_iter=30, tol=None, random_state=0)


@dataclass(frozen=True, kw_only=True)
class HandcraftedFeatureSvm(SvmSystem):
    """An SVM on histograms of visual words or of colours."""

    descriptor_name: str  # A key of LOCAL_DESCRIPTORS, or "colours".

    def build_feature_extractor(self, data: TrainingData, codebooks: list[FloatArray]) -> TrainedModel:
        return TrainedModel(HistogramEncoder(self.descriptor_name, self.preprocessing_steps, codebooks), 0)

    def fit_codebooks(self, data: TrainingData, photo_count: int) -> list[FloatArray]:
        if self.descriptor_name not in LOCAL_DESCRIPTORS:
            return []
        encoder = HistogramEncoder(self.descriptor_name, self.preprocessing_steps)
        decode_size = DECODE_OVERSAMPLING * encoder.image_size
        descriptors_by_photo = map_in_threads(
            lambda path: encoder.extract_descriptors(load_training_image(path, decode_size)),
            data.list_image_paths(data.train.take_first(photo_count)),
        )
        return [
            fit_codebook(np.concatenate(descriptors))
            for descriptors in zip(*descriptors_by_photo, strict=True)
        ]


def _compute_decision_scores(weights: SvmWeights, features: FloatArray) -> FloatArray:
    return np.asarray(l2_normalise(features - weights["centre"]) @ weights["slopes"].T + weights["bias"])
