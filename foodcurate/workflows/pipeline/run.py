"""One pass: crawl, recheck, curate, retrain, export and back up, then the hooks."""

import json
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime

from foodcurate.core.config import Config
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.progress import log_message
from foodcurate.storage.run_history import TIME_FORMAT
from foodcurate.storage.runs import record_run
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.pipeline import steps
from foodcurate.workflows.pipeline.commands import run_user_command
from foodcurate.workflows.pipeline.results import OverlapError, PipelineError, PipelineResult


def run_pipeline(workspace: Workspace) -> PipelineResult:
    """Run one pass, or resume the one that was killed, and return its result.

    A step that fails does not stop those that can run without it, and `PipelineError` is raised at the end.
    """
    config = workspace.load_config()
    with workspace.try_acquire_locks("run") as is_acquired:
        if not is_acquired:
            raise OverlapError(
                "Another `foodcurate run` is in progress in this project. Nothing was started."
            )
        result = PipelineResult(started_at=datetime.now(UTC).strftime(TIME_FORMAT))
        with _record_outcome(result, "run"), record_run(workspace, "run", {}) as run:
            result.id = run.id
            _run_steps(workspace, config, result, run.id)
            if result.status != "failed":
                _run_hook(workspace, config, result, "on_finish")
            run.status, run.error = result.status, result.describe_failures()
        if result.status != "finished":
            _run_hook(workspace, config, result, "on_failure")
    if result.status == "failed":
        raise PipelineError(result)
    return result


def _run_steps(workspace: Workspace, config: Config, result: PipelineResult, run_id: int) -> None:
    with _record_outcome(result, "crawl"):
        if not (sources := steps.list_run_sources(config)):
            raise steps.StepSkippedError("no source is set up under [sources], or named in run.sources.")
        for source in sources:
            result.sources[source] = steps.crawl_within_budget(workspace, source, run_id, config.run.budget)
            if result.sources[source].status != "finished":
                result.status = "partial"
    with _record_outcome(result, "recheck"):
        result.recheck = steps.recheck_due_sources(workspace, config)
        if result.recheck.is_mostly_unreachable and result.status == "finished":
            result.status = "partial"
    with _record_outcome(result, "curate"):
        from foodcurate.workflows.curation import curate_project

        result.curation = curate_project(workspace)
    if result.curation:
        with _record_outcome(result, "retrain"):
            result.retrain = steps.retrain_if_due(workspace, config)
        with _record_outcome(result, "export"):
            result.export = steps.export_if_labelled(workspace, config)
    else:
        result.skipped |= dict.fromkeys(("retrain", "export"), "curation failed.")
    with _record_outcome(result, "backup"):
        result.backup = steps.back_up_if_configured(workspace, config)
        if result.backup.missing or result.backup.damaged:
            raise FoodcurateError("The backup lacks files that are lost or damaged. Run `foodcurate check`.")


def _run_hook(workspace: Workspace, config: Config, result: PipelineResult, hook_name: str) -> None:
    if command := getattr(config.run, hook_name):
        with _record_outcome(result, hook_name):
            input_text = json.dumps(asdict(result)) + "\n"
            run_user_command(
                command, workspace.project_directory, config.run.timeout_hours, input_text=input_text
            )


@contextmanager
def _record_outcome(result: PipelineResult, step_name: str) -> Iterator[None]:
    """Record in `result` why the block was skipped or failed. Only an interruption propagates."""
    try:
        yield
    except steps.StepSkippedError as reason:
        result.skipped[step_name] = str(reason)
    except (FoodcurateError, OSError) as error:
        result.record_error(step_name, str(error))
    except Exception as error:  # An unattended pass must still back up, and call `on_failure`.
        log_message(traceback.format_exc())
        result.record_error(step_name, repr(error))
