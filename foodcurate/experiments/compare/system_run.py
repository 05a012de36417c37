"""Trains and evaluates one system, caching each result in the run's directory."""

import statistics
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from foodcurate.core.arrays import FloatArray
from foodcurate.core.files import write_atomic
from foodcurate.core.metrics import ClassificationMetrics, compute_metrics
from foodcurate.experiments.compare.corruptions import CORRUPTIONS, CorruptedEncoder
from foodcurate.experiments.compare.results import InferenceCost, RunMeasurements
from foodcurate.experiments.compare.split import DatasetSplit, TrainingData
from foodcurate.experiments.compare.system import RuntimeEstimate, System, TrainedModel
from foodcurate.models.devices import retain_freed_memory, translate_oom_error
from foodcurate.models.encoder import DECODE_OVERSAMPLING
from foodcurate.training.checkpoint import claim_directory, has_fingerprint, write_photo_ids
from foodcurate.training.data import load_training_image
from foodcurate.training.evaluation import predict_scores
from foodcurate.training.history import read_history
from foodcurate.training.job_builder import compute_fingerprint

FINISHED_MARKER_FILE = "finished.txt"
MAX_ROBUSTNESS_PHOTOS = 500
LATENCY_SAMPLE_SIZE = 20


class SystemRun:
    """The run of `system` that is stored under `name`. With `retime`, its latency is measured again."""

    def __init__(
        self,
        name: str,
        system: System,
        data: TrainingData,
        test_split: DatasetSplit,
        *,
        robustness: bool = False,
        retime: bool = False,
    ) -> None:
        self.name, self.system, self._data, self._test_split = name, system, data, test_split
        self._directory = data.workspace.comparison_runs_directory / name
        self._retime = retime
        self._corruptions = CORRUPTIONS if robustness else {}
        self._training_fingerprint = compute_fingerprint(system.get_fingerprint_inputs(data))
        self._test_fingerprint = compute_fingerprint(self._training_fingerprint, asdict(test_split))[:16]
        self._model: TrainedModel | None = None

    @property
    def is_trained(self) -> bool:
        """Whether the run's directory holds a finished model with the current fingerprint."""
        return (
            has_fingerprint(self._directory, self._training_fingerprint)
            and (self._directory / FINISHED_MARKER_FILE).exists()
        )

    def count_remaining_predictions(self) -> int:
        """Return the number of predictions needed for the results that are not cached."""
        test_count = len(self._test_split.ids)
        prediction_counts = {"scores": test_count} | {
            name: min(test_count, MAX_ROBUSTNESS_PHOTOS) * len(corruption.levels)
            for name, corruption in self._corruptions.items()
        }
        return sum(
            count for name, count in prediction_counts.items() if not self._get_cache_path(name).exists()
        )

    def estimate_remaining_seconds(self, runtime: RuntimeEstimate) -> float:
        """Return the expected duration of `train_and_evaluate`, given the system's `runtime`."""
        training_seconds = 0 if self.is_trained else runtime.training_seconds
        return training_seconds + self.count_remaining_predictions() * runtime.seconds_per_prediction

    def train_and_evaluate(self) -> RunMeasurements:
        """Return the run's measurements, computing only the model and results that are not cached."""
        # One lock per run name, so that several processes can execute different runs at once.
        run_lock = self._data.workspace.acquire_lock(f"run of {self.name}")
        with run_lock, retain_freed_memory(), translate_oom_error():
            if not self.is_trained:
                claim_directory(self._directory, self._training_fingerprint)
                write_photo_ids(self._directory, self.system.list_training_files(self._data))
                self.system.train_model(self._data, self._directory)
                write_atomic(self._directory / FINISHED_MARKER_FILE, b"")
            measurements = RunMeasurements(
                self._load_or_compute("scores", ClassificationMetrics, self._evaluate_test_split),
                read_history(self._directory),
                self._load_or_compute(
                    "speed", InferenceCost, self._measure_inference_cost, recompute=self._retime
                ),
                {name: self._measure_robustness(name) for name in self._corruptions},
            )
        self._model = None
        return measurements

    def _get_cache_path(self, result_name: str) -> Path:
        return self._directory / f"{result_name} {self._test_fingerprint}.json"

    def _load_or_compute[T](
        self, result_name: str, result_type: type[T], compute: Callable[[], T], *, recompute: bool = False
    ) -> T:
        cache_path, adapter = self._get_cache_path(result_name), TypeAdapter(result_type)
        if recompute or not cache_path.exists():
            write_atomic(cache_path, adapter.dump_json(compute()))
        return adapter.validate_json(cache_path.read_bytes())

    def _load_model(self) -> TrainedModel:
        self._model = self._model or self.system.load_model(self._data, self._directory)
        return self._model

    def _evaluate_test_split(self) -> ClassificationMetrics:
        model, photo_ids = self._load_model(), self._test_split.ids
        if model.score_stored_photos:
            logits = model.score_stored_photos(photo_ids)
        else:
            logits = predict_scores(self._data.workspace, model.encoder, photo_ids, "Scoring")
        return self._compute_split_metrics(self._test_split, logits)

    def _compute_split_metrics(self, split: DatasetSplit, logits: FloatArray) -> ClassificationMetrics:
        metrics = compute_metrics(np.array(split.targets), logits, self._data.classes)
        assert metrics  # `load_splits` rejects an empty test split.
        return metrics

    def _measure_inference_cost(self) -> InferenceCost:
        model, latencies = self._load_model(), []
        paths = self._data.list_image_paths(self._test_split.take_first(LATENCY_SAMPLE_SIZE))
        for path in [paths[0], *paths]:  # The first call is a warm-up.
            image = load_training_image(path, DECODE_OVERSAMPLING * model.encoder.image_size)
            start_time = time.perf_counter()
            model.encoder.encode_batch(model.encoder.preprocess_image(image)[None])
            latencies.append(time.perf_counter() - start_time)
        return InferenceCost(model.size_bytes, statistics.median(latencies[1:]))

    def _measure_robustness(self, corruption_name: str) -> list[float]:
        """Return the clean accuracy, followed by the accuracy at each level of the corruption."""
        corruption, split = CORRUPTIONS[corruption_name], self._test_split.take_first(MAX_ROBUSTNESS_PHOTOS)

        def compute_accuracy(level: float | None = None) -> float:
            encoder = CorruptedEncoder(self._load_model().encoder, corruption, level)
            description = f"Scoring with {corruption_name}"
            logits = predict_scores(self._data.workspace, encoder, split.ids, description)
            return self._compute_split_metrics(split, logits).accuracy

        corrupted_accuracies = self._load_or_compute(
            corruption_name, list[float], lambda: list(map(compute_accuracy, corruption.levels))
        )
        return [self._load_or_compute("unharmed", float, compute_accuracy), *corrupted_accuracies]
