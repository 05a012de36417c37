"""`run --watch`: a pass each `run.every_hours`. The catalog has the time, so a restart keeps the schedule."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from time import sleep, time

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.progress import log_message
from foodcurate.storage import run_history
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.pipeline.results import PipelineError, PipelineResult
from foodcurate.workflows.pipeline.run import run_pipeline
from foodcurate.workflows.pipeline.steps import list_run_sources

POLL_INTERVAL_SECONDS = 30  # An edit of `run.every_hours` takes effect within this time.


@dataclass(frozen=True)
class ScheduleStatus:
    """The schedule's settings and state, for the app."""

    is_watching: bool  # In any process.
    every_hours: float
    sources: list[str]
    next_at: str | None  # None if a pass is due or running.
    last_status: str | None
    last_error: str | None


def watch_pipeline(workspace: Workspace) -> Iterator[PipelineResult]:
    """Run a pass whenever one is due, and yield its result, also if it failed. It never ends by itself."""
    workspace.load_config()  # A mistake is an error now. Later, it is logged until it is corrected.
    last_pass_time, last_message = -math.inf, None
    with workspace.acquire_lock("schedule"):
        while True:
            workspace.check_project_exists()
            message, delay = None, float(POLL_INTERVAL_SECONDS)
            try:
                if (delay := _compute_delay(workspace, last_pass_time)) > 0:
                    message = f"Next pass at {_format_time_after(delay)[:16].replace('T', ' ')} UTC."
                else:
                    try:
                        result = run_pipeline(workspace)
                    except PipelineError as error:
                        result = error.result
                    last_pass_time = time()
                    yield result
            except (FoodcurateError, OSError) as error:
                message, delay = f"No pass was started: {error}", POLL_INTERVAL_SECONDS
            if message and message != last_message:
                log_message(message)
            last_message = message
            sleep(min(max(delay, 0), POLL_INTERVAL_SECONDS))


def get_schedule_status(workspace: Workspace) -> ScheduleStatus:
    """Return whether `run --watch` is running, what it crawls and when, and how the last pass ended."""
    config, delay = workspace.load_config(), _compute_delay(workspace)
    with workspace.read() as catalog:
        passes = [row for row in run_history.load_runs(workspace, catalog) if row["command"] == "run"]
        with workspace.try_acquire_locks(
            "schedule"
        ) as is_idle:  # In the transaction, so one probe at a time.
            is_watching = not is_idle
    return ScheduleStatus(
        is_watching=is_watching,
        every_hours=config.run.every_hours,
        sources=list_run_sources(config),
        next_at=_format_time_after(delay) if delay > 0 else None,
        last_status=passes[-1]["status"] if passes else None,
        last_error=passes[-1]["error"] if passes else None,
    )


def _compute_delay(workspace: Workspace, last_pass_time: float = -math.inf) -> float:
    """Return the seconds until a pass is due. `last_pass_time` covers a pass that could not be recorded."""
    period = 3600 * workspace.load_config().run.every_hours
    with workspace.read() as catalog:
        elapsed = run_history.get_seconds_since_last_pass(catalog)
    return period - min(math.inf if elapsed is None else elapsed, time() - last_pass_time)


def _format_time_after(seconds: float) -> str:
    return (datetime.now(UTC) + timedelta(seconds=seconds)).strftime(run_history.TIME_FORMAT)
