"""The `Project` methods that study a dataset: audit, labelling simulation and system comparison."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foodcurate.api.base import ProjectBase, resolve_optional_path, resolve_path

if TYPE_CHECKING:
    from foodcurate.experiments.audit.findings import AuditResult
    from foodcurate.experiments.compare.results import ComparisonEstimate, ComparisonResult
    from foodcurate.experiments.simulate.run import SimulationResult


class ExperimentsMixin(ProjectBase):
    """Dataset audits, labelling simulations and comparisons of recognition systems."""

    @staticmethod
    def audit(
        folder: str | Path,
        out: str | Path | None = None,
        *,
        labels: str | Path | None = None,
        embedder: str | None = None,
    ) -> AuditResult:
        """Return the duplicates, split leaks, wrong labels, junk and imbalance of the dataset in `folder`.

        The HTML report is written to `out`. `labels` is a label file, and `embedder` a model name.
        """
        from foodcurate.experiments.audit.run import audit_dataset

        return audit_dataset(
            resolve_path(folder), resolve_optional_path(out), resolve_optional_path(labels), embedder
        )

    def simulate(
        self, out: str | Path = "simulation", *, seeds: int = 3, known: str | Sequence[str] | None = None
    ) -> SimulationResult:
        """Replay the labels, and return each strategy's learning curve, averaged over `seeds` runs.

        The report is written to the directory `out`. The classes in `known` start fully labelled.
        """
        from foodcurate.experiments.simulate.run import run_simulation
        from foodcurate.ingestion.class_definitions import build_initial_config

        if isinstance(known, str):
            known = [known] if known in self.classes else build_initial_config(known).class_list.names
        return run_simulation(self.workspace, resolve_path(out), seed_count=seeds, known_classes=known or ())

    def compare(
        self, systems: str | Sequence[str] = (), out: str | Path | None = None, **options: Any
    ) -> ComparisonResult:
        """Train and evaluate `systems`, or all, and return their scores. The report is written to `out`.

        `options` may have `ablate`, `robustness`, `epochs`, `views`, `all_layers` and `retime`.
        """
        from foodcurate.experiments.compare.run import ComparisonPlan

        return ComparisonPlan(self.workspace, systems, **options).run_comparison(resolve_optional_path(out))

    def estimate_comparison(self, systems: str | Sequence[str] = (), **options: Any) -> ComparisonEstimate:
        """Return how long `compare` would take on this machine with `systems` and `options`."""
        from foodcurate.experiments.compare.run import ComparisonPlan

        return ComparisonPlan(self.workspace, systems, **options).estimate_runtime()

    @staticmethod
    def folder_for_comparison(out: str | Path, systems: str | Sequence[str] = ()) -> Path:
        """Return the directory in `out` for the project that `from_folder` creates for a comparison.

        `out` and `systems` are validated now, since the import that follows is slow.
        """
        from foodcurate.experiments.compare.run import prepare_comparison_directory

        return prepare_comparison_directory(resolve_path(out), systems)
