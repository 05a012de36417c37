"""The result types of retraining and of packing a training job."""

from dataclasses import dataclass

from foodcurate.core.display import Displayable
from foodcurate.export.exporter import ExportResult
from foodcurate.training.evaluation import SplitEvaluation


@dataclass(frozen=True)
class RetrainResult(Displayable):
    """A trained model, its evaluation on the held-out splits, and whether it was promoted."""

    model: int
    path: str
    backbone: str
    device: str
    trained_on: int  # The number of labelled training photos.
    soft_labels: int  # The number of unlabelled photos whose targets came from the suggester.
    classes: list[str]
    shortfall: str  # The labels that the omitted classes still need.
    val: SplitEvaluation
    test: SplitEvaluation
    previous_model: int | None
    promoted: bool
    current_model: int
    weight: float  # The current model's ensemble weight in suggestions.
    onnx_error: str | None
    predictor: str  # What `predict` now uses: "suggester", or "model N".
    decision: str  # A sentence on why the model was or was not promoted.
    # These are None for a job that was packed before they were recorded.
    dataset_version: int | None  # The version that the model was trained on.
    trained_at: str | None
    seed: int | None
    foodcurate_version: str | None
    export: ExportResult | None = None


@dataclass(frozen=True)
class PackResult:
    """A packed training job, with its photo counts in `train` and `val`."""

    path: str
    backbone: str
    train: int
    val: int
