"""The result of `evaluate`. The field names are keys of `--json`."""

from dataclasses import dataclass

from foodcurate.core.display import Displayable
from foodcurate.core.metrics import Accuracy, ClassificationMetrics
from foodcurate.training.predictions import ModelComparison, PhotoPrediction


@dataclass(frozen=True)
class EvaluatedPhoto(PhotoPrediction):
    """A prediction, with the id of any training photo that the photo duplicates."""

    copy_of: str | None
    same_scene_as: str | None


@dataclass(frozen=True)
class EvaluationResult(ClassificationMetrics, Displayable):
    """The metrics of `model` on the labelled photos in `path`, with the label that `predict` would give."""

    model: str
    path: str
    report: str  # The path of the HTML report.
    rejected: int  # Photos of a class that are predicted as other food or junk.
    without_rejections: Accuracy | None  # On the photos of a class, when the model must choose a class.
    scripted: int  # Labels that a program made.
    training_copies: int
    training_scenes: int  # Photos that are another shot of a training photo's scene.
    without_copies: Accuracy | None  # On the photos that are neither.
    columns: dict[str, dict[str, Accuracy]]  # By column, then by value.
    left_out: dict[str, int]  # File counts by reason.
    unknown_labels: dict[str, int]  # Photo counts by label that names no class.
    failed: dict[str, str]  # The cause of each unreadable photo, by location.
    comparison: ModelComparison | None
    baseline_issues: dict[str, int]  # Counts of what a file of predictions lacks or has wrong.
    mistakes: list[PhotoPrediction]  # The most confident errors.
    predictions: list[EvaluatedPhoto]
