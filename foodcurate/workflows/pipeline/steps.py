"""The steps of a pass. Each does only what is still missing, so that a killed pass resumes."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from foodcurate.core.config import Config
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import move_with_retry
from foodcurate.core.formatting import format_count
from foodcurate.storage import labels, pipeline_state, run_history
from foodcurate.storage.class_counts import load_class_counts
from foodcurate.storage.runs import record_run
from foodcurate.storage.workspace import Workspace
from foodcurate.training.readiness import TooFewLabelsError
from foodcurate.workflows.pipeline.commands import run_user_command
from foodcurate.workflows.recheck import RecheckResult, recheck_sources
from foodcurate.workflows.retraining.retention import delete_old_exports, retrain_with_retention
from foodcurate_crawlers.messages import CrawlResult
from foodcurate_crawlers.runner import CrawlError, run_crawl
from foodcurate_crawlers.sources import list_configured_sources

if TYPE_CHECKING:
    from foodcurate.export.exporter import ExportResult
    from foodcurate.workflows.recovery.results import BackupResult
    from foodcurate.workflows.retraining.results import RetrainResult


class StepSkippedError(Exception):
    """A step has nothing to do. The message says why."""


def list_run_sources(config: Config) -> list[str]:
    """Return the sources that a pass crawls."""
    if config.run.sources == "auto":
        return list_configured_sources(config.sources)
    return list(dict.fromkeys(config.run.sources))


def crawl_within_budget(workspace: Workspace, source: str, run_id: int, budget: int) -> CrawlResult:
    """Crawl `source` until the pass `run_id` has `budget` new photos from it. A failure is returned."""
    with workspace.acquire_lock("crawler"), workspace.read() as catalog:  # A killed one may be flushing.
        stored_result, photo_count = run_history.load_crawl_progress(catalog, run_id, source)
    if stored_result:
        return replace(CrawlResult(**stored_result), photos=photo_count)
    if photo_count >= budget:
        return CrawlResult(source, photos=photo_count, reached_limit=True)
    try:
        result = run_crawl(workspace, source, limit=budget - photo_count)
    except CrawlError as error:
        result = error.result
    except FoodcurateError as error:
        result = CrawlResult(source, status="failed", error=str(error))
    result.photos += photo_count
    return result


def recheck_due_sources(workspace: Workspace, config: Config) -> RecheckResult:
    """Revisit the sources of exported photos that were last seen over `run.recheck_days` ago."""
    if not config.run.recheck_limit:
        raise StepSkippedError("run.recheck_limit is 0.")
    return recheck_sources(workspace, max_age_days=config.run.recheck_days, limit=config.run.recheck_limit)


def retrain_if_due(workspace: Workspace, config: Config) -> RetrainResult:
    """Retrain, here or through `run.retrain_command`, if there are `train.every_labels` new labels."""
    if not config.run.retrain:
        raise StepSkippedError("run.retrain is false.")
    with workspace.read() as catalog:
        checkpoint = pipeline_state.LAST_RETRAIN.load(catalog)
        label_count = labels.count_labels_since(catalog, checkpoint.log_length if checkpoint else 0)
    if label_count < config.train.every_labels:
        shutil.rmtree(workspace.remote_job_directory, ignore_errors=True)
        count_text = format_count(label_count, "new label")
        raise StepSkippedError(f"{count_text}, and train.every_labels is {config.train.every_labels:,}.")
    from foodcurate.workflows.retraining.retrain import retrain_classifier  # Imports PyTorch.

    try:
        if config.run.retrain_command:
            return retrain_with_retention(workspace, lambda: _retrain_remotely(workspace, config))
        return retrain_with_retention(workspace, lambda: retrain_classifier(workspace))
    except TooFewLabelsError as error:
        raise StepSkippedError(str(error)) from error


def _retrain_remotely(workspace: Workspace, config: Config) -> RetrainResult:
    """Pack a job, have the user's command train it, and take its model. An interruption keeps the job."""
    from foodcurate.workflows.retraining.retrain import import_trained_job, pack_training_job

    job_directory = workspace.remote_job_directory / "job"
    try:
        if not job_directory.exists():
            shutil.rmtree(workspace.remote_job_directory, ignore_errors=True)
            partial_directory = workspace.remote_job_directory / "partial"
            partial_directory.mkdir(parents=True)
            pack_training_job(workspace, partial_directory)
            move_with_retry(partial_directory, job_directory)
        run_user_command(
            config.run.retrain_command,
            workspace.project_directory,
            config.run.timeout_hours,
            variables={"FOODCURATE_JOB": str(job_directory)},
        )
        result = import_trained_job(workspace, job_directory)
    except Exception:
        shutil.rmtree(workspace.remote_job_directory, ignore_errors=True)
        raise
    shutil.rmtree(workspace.remote_job_directory, ignore_errors=True)
    return result


def export_if_labelled(workspace: Workspace, config: Config) -> ExportResult:
    """Write the current version to exports/NNNN, unless it is there already, and delete older ones."""
    if not config.run.export:
        raise StepSkippedError("run.export is false.")
    class_counts = load_class_counts(workspace)
    if not any(class_counts[name]["labelled"] for name in class_counts.keys() & config.targets.keys()):
        raise StepSkippedError("no photo is labelled with a class yet.")
    from foodcurate.export.exporter import export_current_version

    last_number = workspace.find_last_export_number()
    with record_run(workspace, "export", {}) as run:
        run.result = result = export_current_version(workspace)
        run.summary["photos"] = sum(result.photos.values())
    delete_old_exports(workspace, [result.version] if result.version > last_number else [])
    return result


def back_up_if_configured(workspace: Workspace, config: Config) -> BackupResult:
    """Update the backup in `run.backup`, a path from the project directory."""
    if not config.run.backup:
        raise StepSkippedError("run.backup names no directory.")
    from foodcurate.workflows.recovery.backup import back_up_project

    output_directory = (workspace.project_directory / Path(config.run.backup).expanduser()).resolve()
    return back_up_project(workspace, output_directory)
