"""Routes of the Progress tab: counts, accuracy, agreement, history, training jobs and the download."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Path
from fastapi.responses import FileResponse
from pydantic import BaseModel
from starlette.background import BackgroundTask

from foodcurate.export.formats import FORMATS
from foodcurate.labelling.agreement import compute_agreement
from foodcurate.labelling.learning_curve import LearningCurve, compute_confusion_counts
from foodcurate.workflows.history import compute_growth, list_runs
from foodcurate.workflows.labelling_session import ARCHIVE_NAME
from foodcurate.workflows.pipeline.schedule import get_schedule_status
from foodcurate.workflows.status import compute_status, count_project
from foodcurate.workflows.summaries.figures import format_labelling_advice
from foodcurate.workflows.summaries.labelling import format_agreement_summary
from foodcurate.workflows.summaries.status import format_model_summary, format_schedule_summary
from foodcurate_ui.dependencies import ADMIN_ONLY, CurrentSession, ShortText

TRAINING_JOB_ARGUMENTS = {"retrain": ("retrain",), "watch": ("retrain", "--watch"), "run": ("run", "--watch")}
MAX_LISTED_RUNS = 8
router = APIRouter()


class TrainingControlRequest(BaseModel):
    """A request to start `job` if `on`, or else to stop it. Without `job`, it only polls the status."""

    job: Literal["retrain", "watch", "run"] | None = None
    on: bool = False


class ExportRequest(BaseModel):
    """The format of the dataset to download."""

    format: ShortText


@router.post("/api/progress")
def get_progress(session: CurrentSession) -> dict[str, Any]:
    """Return the counts, agreement and confusion counts that the tab displays."""
    status, agreement = count_project(session.workspace), compute_agreement(session.workspace)
    settings = session.workspace.load_config().train
    return {
        "classes": list(status.classes.items()),
        "splits": status.splits,
        "model": f"model {status.model['model']} and the suggester"
        if status.model and status.model["weight"]
        else "the suggester",
        "people": agreement.people,
        "agreement": format_agreement_summary(agreement),
        "confusion": compute_confusion_counts(session.workspace),
        "formats": list(FORMATS),
        "rule": f"after {settings.every_labels} new labels, or {settings.every_minutes:g} minutes with any",
    }


@router.post("/api/curve")
def get_accuracy_figures(session: CurrentSession) -> dict[str, Any]:
    """Return the suggester's learning curve, and the sentences of `status` on the model and on labelling."""
    status = compute_status(session.workspace)
    return {
        "points": LearningCurve(session.workspace).compute_points() if status.accuracy else [],
        "model": [line.replace("`predict`", "Prediction") for line in format_model_summary(status)],
        "advice": format_labelling_advice(status.advice) if status.advice else [],
    }


@router.post("/api/history")
def get_history(session: CurrentSession) -> dict[str, Any]:
    """Return each source's cumulative yield, and the latest runs without their arguments or errors."""
    runs = [run for run in reversed(list_runs(session.workspace)) if run["parent"] is None]
    return {
        "growth": compute_growth(session.workspace),
        "runs": [
            {key: run[key] for key in ("started_at", "command", "status")}
            | {key: sum(counts[key] for counts in run["yield"].values()) for key in ("fetched", "kept")}
            for run in runs[:MAX_LISTED_RUNS]
        ],
    }


@router.post("/api/training", dependencies=ADMIN_ONLY)
def control_training(body: TrainingControlRequest, session: CurrentSession) -> dict[str, Any]:
    """Start or stop `body.job`, and return the status of the jobs and of the schedule."""
    if body.job and body.on:
        session.jobs[body.job].start(*TRAINING_JOB_ARGUMENTS[body.job])
    elif body.job:
        session.jobs[body.job].stop()
    statuses = {name: session.jobs[name].read_status() for name in TRAINING_JOB_ARGUMENTS}
    schedule = get_schedule_status(session.workspace)
    is_external = schedule.is_watching and not statuses["run"]["running"]
    return statuses | {
        "schedule": {
            "is_watching": schedule.is_watching,
            "is_external": is_external,
            "next_at": schedule.next_at,
            "last_run": schedule.last_status,
            "period": f"every {schedule.every_hours:g} hours",
            "description": format_schedule_summary(schedule, is_external=is_external),
        }
    }


@router.post("/api/export", dependencies=ADMIN_ONLY)
def export_archive(body: ExportRequest, session: CurrentSession) -> dict[str, str]:
    """Export the dataset in `body.format`, and return its download URL and summary."""
    archive_id, summary = session.export_archive(body.format)
    return {"url": f"api/export/{archive_id}", "summary": summary}


@router.get("/api/export/{archive_id}", dependencies=ADMIN_ONLY)
def download_archive(
    archive_id: Annotated[str, Path(pattern="^[0-9a-f]{32}$")], session: CurrentSession
) -> FileResponse:
    """Send the archive `archive_id`, then delete it."""
    path = session.get_archive_path(archive_id)
    if not path.exists():
        raise HTTPException(404, "That download has expired. Export again.")
    return FileResponse(path, filename=ARCHIVE_NAME, background=BackgroundTask(path.unlink, missing_ok=True))
