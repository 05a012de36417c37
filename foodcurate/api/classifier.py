"""The `Project` methods that train the classifier and predict with it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foodcurate.api.base import ProjectBase, resolve_path

if TYPE_CHECKING:
    from foodcurate.core.image_inputs import ImageInput
    from foodcurate.storage.pipeline_state import ModelVersion
    from foodcurate.workflows.model_export import ModelExportResult
    from foodcurate.workflows.retraining.results import PackResult, RetrainResult


class ClassifierMixin(ProjectBase):
    """Fine-tuning (locally, on a Ray cluster or in a packed job), rollback, prediction and model export."""

    def retrain(
        self, *, backbone: str | None = None, epochs: int | None = None, cluster: str | None = None
    ) -> RetrainResult:
        """Fine-tune `backbone` for `epochs`, and return the model's evaluation and whether it was promoted.

        It is promoted if it is no worse on validation. Suggestions are then refreshed and the next export is
        written. `cluster` is the HOST:PORT of a Ray cluster that embeds and trains.
        """
        from foodcurate.workflows.retraining.retrain import retrain_classifier

        return retrain_classifier(self.workspace, backbone=backbone, epochs=epochs, cluster_address=cluster)

    def watch(
        self, *, every_labels: int | None = None, every_minutes: float | None = None, **options: Any
    ) -> Iterator[RetrainResult]:
        """Return an endless iterator of the results of `retrain`, which is called with `options`.

        It retrains after `every_labels` new labels, or after `every_minutes` if there are any.
        """
        from foodcurate.workflows.retraining.watch import watch_and_retrain

        cluster_address = options.pop("cluster", None)
        return watch_and_retrain(
            self.workspace,
            every_labels=every_labels,
            every_minutes=every_minutes,
            cluster_address=cluster_address,
            **options,
        )

    def pack(self, job: str | Path, *, backbone: str | None = None, epochs: int | None = None) -> PackResult:
        """Write the directory `job`, and return its photo counts.

        `Project.train` runs it offline on any machine, to fine-tune `backbone` for `epochs`.
        """
        from foodcurate.workflows.retraining.retrain import pack_training_job

        return pack_training_job(self.workspace, resolve_path(job), backbone=backbone, epochs=epochs)

    @staticmethod
    def train(job: str | Path, *, device: str = "auto") -> bool:
        """Train the packed `job` on `device`, and return True. Under torchrun, only rank 0 returns True."""
        from foodcurate.training.packed_job import train_packed_job

        return train_packed_job(resolve_path(job), device)

    @staticmethod
    def node(address: str, *, head: bool = False, cpus: int | None = None) -> None:
        """Offer `cpus` cores to the Ray cluster at `address` until interrupted. With `head`, be its head."""
        from foodcurate.workflows.ray_cluster.node import run_node

        run_node(address, is_head=head, cpu_count=cpus)

    def retrain_from(self, job: str | Path) -> RetrainResult:
        """Return the result of `retrain` for the model that was already trained in the packed `job`."""
        from foodcurate.workflows.retraining.retrain import import_trained_job

        return import_trained_job(self.workspace, resolve_path(job))

    def rollback(self, to: int | None = None) -> ModelVersion:
        """Make model number `to`, or else the previous model, the project's classifier, and return it."""
        from foodcurate.workflows.retraining.promotion import roll_back_model

        return roll_back_model(self.workspace, to)

    def predict(
        self,
        *paths: str | ImageInput,
        portion: str | float | Sequence[str | float] | None = None,
        classifier_only: bool = False,
        collect: bool = False,
    ) -> list[dict[str, Any]]:
        """Return a row with the predicted class and its nutrition for each photo in `paths`.

        Each is a file, a directory, a PIL image, or a uint8 RGB array of shape (height, width, 3). `portion`
        is 2, "150 g" or "2 large", or a list with one per photo. With `classifier_only`, the trained model
        always names a class. With `collect`, the photos that the model is uncertain of join the project.
        """
        from foodcurate.api.notebook import PredictionRows
        from foodcurate.workflows.prediction import predict_photos

        portions = [portion] if isinstance(portion, str | int | float) else portion or []
        rows = predict_photos(
            self.workspace, paths, portions=portions, classifier_only=classifier_only, collect=collect
        )
        return PredictionRows(rows, paths)

    def export_model(self, path: str | Path, *, model: int | None = None) -> ModelExportResult:
        """Write the model that `predict` uses, or else number `model`, to the .onnx file `path`.

        It needs only ONNX Runtime. Its card is written beside it, with the suffix .md.
        """
        from foodcurate.workflows.model_export import export_model, validate_model_path

        validate_model_path(self.workspace, output_path := resolve_path(path))
        return export_model(self.workspace, output_path, model_number=model)
