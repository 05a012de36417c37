"""`foodcurate compare`: plans the runs, executes the unfinished ones and writes the report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.progress import log_message
from foodcurate.experiments.compare.registry import build_ablation_variants, select_systems
from foodcurate.experiments.compare.report import (
    PROJECT_DIRECTORY_NAME,
    REPORT_FILE,
    create_output_directory,
    write_report,
)
from foodcurate.experiments.compare.results import ComparisonEstimate, ComparisonResult, SystemResult
from foodcurate.experiments.compare.split import load_splits
from foodcurate.experiments.compare.summary import format_estimate_summary
from foodcurate.experiments.compare.system import NotMeasuredError, PaperSystem, RuntimeEstimate, System
from foodcurate.experiments.compare.system_run import SystemRun
from foodcurate.models.devices import retain_freed_memory, translate_oom_error
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.curation import run_curation

LOG_ESTIMATE_ABOVE_SECONDS = 30


def prepare_comparison_directory(output_directory: Path, systems: str | Sequence[str]) -> Path:
    """Return the path in `output_directory` for the project of `compare FOLDER`.

    Both arguments are validated here, before the slow import of the photos.
    """
    select_systems(systems)
    create_output_directory(output_directory)
    return output_directory / PROJECT_DIRECTORY_NAME


class ComparisonPlan:
    """The runs needed to compare `systems` on the labelled photos in `workspace`."""

    def __init__(
        self,
        workspace: Workspace,
        systems: str | Sequence[str],
        *,
        ablate: bool = False,
        robustness: bool = False,
        epochs: int | None = None,
        views: int | None = None,
        all_layers: bool = False,
        retime: bool = False,
    ) -> None:
        self._entries = select_systems(systems, epochs=epochs, views=views, all_layers=all_layers)
        self._variants = {
            run_name: build_ablation_variants(run_name, entry) if ablate else {}
            for run_name, entry in self._entries.items()
        }
        if ablate and not any(self._variants.values()):
            raise FoodcurateError("Only the papers' systems take preprocessing steps. Name one to ablate.")
        run_curation(workspace)
        self._data, self._evaluation_data = load_splits(workspace)
        test_split = self._evaluation_data.test
        self._runs: dict[str, SystemRun] = {}
        for run_name, entry in self._entries.items():
            self._runs[run_name] = SystemRun(
                run_name, entry.system, self._data, test_split, robustness=robustness, retime=retime
            )
            for variant_name, variant in self._variants[run_name].values():
                self._runs.setdefault(
                    variant_name, SystemRun(variant_name, variant.system, self._data, test_split)
                )

    def estimate_runtime(self) -> ComparisonEstimate:
        """Return the expected seconds of each unfinished run, or the reason that it cannot start."""
        runtimes: dict[System, RuntimeEstimate | str] = {}
        estimate = ComparisonEstimate({}, {})
        for run_name, run in self._runs.items():
            if run.is_trained and not run.count_remaining_predictions():
                continue
            system = run.system
            if isinstance(system, PaperSystem):  # Its ablation variants share one timing.
                system = replace(system, preprocessing_steps=())
            runtime = runtimes[system] = runtimes.get(system) or self._time_system(system)
            if isinstance(runtime, str):
                estimate.not_measured[run_name] = runtime
            else:
                estimate.seconds[run_name] = run.estimate_remaining_seconds(runtime)
        return estimate

    def run_comparison(self, output_directory: Path | None) -> ComparisonResult:
        """Finish every run, shortest first, and write the report and tables to `output_directory`."""
        output_directory = output_directory or self._data.workspace.comparison_directory
        create_output_directory(output_directory)
        comparison = ComparisonResult(
            report=str(output_directory / REPORT_FILE),
            classes=self._data.classes,
            train=len(self._data.train.ids),
            val=len(self._data.val.ids),
            test=len(self._evaluation_data.test.ids),
            unlabelled_test=self._evaluation_data.unlabelled_count,
            scripted=self._evaluation_data.scripted_count,
            shortfall=self._evaluation_data.label_shortfall,
            rows=self._measure_systems(),
        )
        write_report(comparison, output_directory)
        return comparison

    def _measure_systems(self) -> list[SystemResult]:
        estimate = self.estimate_runtime()
        if sum(estimate.seconds.values()) > LOG_ESTIMATE_ABOVE_SECONDS:
            log_message(format_estimate_summary(estimate))
        measurements, failure_reasons = {}, dict(estimate.not_measured)
        runnable_names = self._runs.keys() - failure_reasons
        for run_name in sorted(runnable_names, key=lambda name: estimate.seconds.get(name, 0)):
            if run_name in estimate.seconds:
                log_message(f"Running {run_name}")
            try:
                measurements[run_name] = self._runs[run_name].train_and_evaluate()
            except NotMeasuredError as error:
                failure_reasons[run_name] = str(error)
        if not measurements:
            raise FoodcurateError(
                f"Nothing was measured, since {next(iter(failure_reasons.values()))}. "
                "Fix that error, or name other systems."
            )
        return [
            SystemResult(
                run_name,
                entry.title,
                entry.source,
                measurements.get(run_name),
                failure_reasons.get(run_name),
                {
                    step_name: measurements[variant_name].scores
                    for step_name, (variant_name, _) in self._variants[run_name].items()
                    if variant_name in measurements
                },
            )
            for run_name, entry in self._entries.items()
        ]

    def _time_system(self, system: System) -> RuntimeEstimate | str:
        """Return the runtime of `system`, or the reason that it cannot run."""
        try:
            with retain_freed_memory(), translate_oom_error():
                return system.estimate_runtime(self._data)
        except NotMeasuredError as error:
            return str(error)
