"""The `Project` methods that run the whole pipeline, and list what has run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from foodcurate.api.base import ProjectBase

if TYPE_CHECKING:
    from foodcurate.workflows.pipeline.results import PipelineResult


class PipelineMixin(ProjectBase):
    """Unattended passes, and the history of runs."""

    def run_pipeline(self) -> PipelineResult:
        """Crawl, curate, retrain, export and back up once, as `[run]` in foodcurate.toml says.

        The result's `status` is "partial" if a source failed or stopped yielding. If another step failed, the
        `FoodcurateError` that is raised has the result as its `result`.
        """
        from foodcurate.workflows.pipeline.run import run_pipeline

        return run_pipeline(self.workspace)

    def watch_pipeline(self) -> Iterator[PipelineResult]:
        """Return an endless iterator that runs a pass each `run.every_hours`, and yields its result."""
        from foodcurate.workflows.pipeline.schedule import watch_pipeline

        return watch_pipeline(self.workspace)

    def list_runs(self) -> list[dict[str, Any]]:
        """Return a row for each crawl, import, label file, retrain, export and pass, oldest first."""
        from foodcurate.workflows.history import list_runs

        return list_runs(self.workspace)
