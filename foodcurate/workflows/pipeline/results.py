"""The result of one pass. Its field names are keys of `--json`, and of the hooks' input."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from foodcurate.core.display import Displayable
from foodcurate.core.errors import FoodcurateError

if TYPE_CHECKING:
    from foodcurate.export.exporter import ExportResult
    from foodcurate.workflows.curation import CurationResult
    from foodcurate.workflows.recheck import RecheckResult
    from foodcurate.workflows.recovery.results import BackupResult
    from foodcurate.workflows.retraining.results import RetrainResult
    from foodcurate_crawlers.messages import CrawlResult


@dataclass
class PipelineResult(Displayable):
    """What each step of a pass did. A step that has no result is named in `skipped` or in `errors`."""

    started_at: str
    id: int | None = None  # In `history`. None only if the catalog could not be written.
    command: str = "run"
    status: Literal["finished", "partial", "failed"] = "finished"  # "partial" if only sources failed.
    sources: dict[str, CrawlResult] = field(default_factory=dict)
    recheck: RecheckResult | None = None
    curation: CurationResult | None = None
    retrain: RetrainResult | None = None
    export: ExportResult | None = None
    backup: BackupResult | None = None
    skipped: dict[str, str] = field(default_factory=dict)  # Reasons, by step.
    errors: dict[str, str] = field(default_factory=dict)  # Messages, by step or hook.

    def record_error(self, step_name: str, message: str) -> None:
        """Record that `step_name` failed with `message`, and so did the pass."""
        self.status, self.errors[step_name] = "failed", message

    def describe_failures(self) -> str | None:
        """Return the causes of the failed steps and sources, or None if there are none."""
        causes = self.errors | {name: crawl.error for name, crawl in self.sources.items() if crawl.error}
        if self.recheck and self.recheck.is_mostly_unreachable:
            causes["recheck"] = f"{len(self.recheck.unreachable):,} of {self.recheck.checked:,} unreachable"
        return "\n".join(f"{name}: {cause}" for name, cause in causes.items()) or None


class PipelineError(FoodcurateError):
    """A step or a hook of a pass failed. `result` has what the other steps did."""

    def __init__(self, result: PipelineResult) -> None:
        super().__init__(result.describe_failures())
        self.result = result


class OverlapError(FoodcurateError):
    """Another pass is running in the project."""
