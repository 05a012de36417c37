"""Result types of a comparison. Their field names are keys of `--json` and of comparison.json."""

from dataclasses import dataclass, field

from foodcurate.core.display import Displayable
from foodcurate.core.metrics import ClassificationMetrics
from foodcurate.training.history import TrainingHistory

FOODCURATE_SOURCE = "foodcurate"


@dataclass(frozen=True)
class InferenceCost:
    """A model's size and latency."""

    size: int  # In bytes.
    latency: float  # Median seconds from one decoded photo to its scores.


@dataclass(frozen=True)
class RunMeasurements:
    """The measurements of one finished run."""

    scores: ClassificationMetrics
    history: TrainingHistory
    speed: InferenceCost
    robustness: dict[str, list[float]]  # By corruption: the clean accuracy, then the accuracy at each level.


@dataclass(frozen=True)
class SystemResult:
    """One system's row of the results table."""

    name: str
    title: str
    source: str  # A key of PAPER_TITLES, or FOODCURATE_SOURCE.
    measured: RunMeasurements | None = None
    not_measured: str | None = None  # The reason that `measured` is None.
    ablation: dict[str, ClassificationMetrics] = field(default_factory=dict)  # By preprocessing step.

    @property
    def error_count(self) -> int:
        """The number of misclassified test photos."""
        assert self.measured
        return round(self.measured.scores.photos * (1 - self.measured.scores.accuracy))


@dataclass(frozen=True)
class ComparisonResult(Displayable):
    """The split sizes and each system's result."""

    report: str
    classes: list[str]
    train: int
    val: int
    test: int
    unlabelled_test: int
    scripted: int  # Test labels whose method is "scripted".
    shortfall: str  # The labels that the excluded classes need to become trainable.
    rows: list[SystemResult]

    @property
    def measured(self) -> dict[str, RunMeasurements]:
        """The measurements of the systems that ran, by title."""
        return {row.title: row.measured for row in self.rows if row.measured}

    def find_best_row(self, *, is_foodcurate: bool) -> SystemResult | None:
        """Return the most accurate of foodcurate's rows if `is_foodcurate`, or else of the papers' rows."""
        rows = [
            row for row in self.rows if row.measured and (row.source == FOODCURATE_SOURCE) == is_foodcurate
        ]
        return min(rows, key=lambda row: row.error_count, default=None)


@dataclass(frozen=True)
class ComparisonEstimate:
    """The expected duration of a comparison, by run name."""

    seconds: dict[str, float]  # For each unfinished run.
    not_measured: dict[str, str]  # The reason, for each run that cannot start.
