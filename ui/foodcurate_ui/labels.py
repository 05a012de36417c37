"""Routes that save annotations and return the client state."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from foodcurate.core.annotations import Annotation
from foodcurate.labelling.annotations import drop_unknown_class_annotations
from foodcurate_ui.dependencies import (
    MAX_PHOTOS_PER_REQUEST,
    CurrentAccount,
    CurrentAppState,
    PhotoId,
    ShortText,
    WindowRequest,
    require_admin,
)

router = APIRouter()


class AnnotationPayload(BaseModel):
    """The fields of `Annotation` that the browser may set."""

    id: PhotoId
    label: ShortText
    verdict: Literal["is", "is_not"] = "is"
    suggested: ShortText | None = None
    check: bool = False


class OutboxEntry(WindowRequest):
    """An entry of the browser's outbox: a batch of annotations, or the undo of an earlier entry."""

    project: ShortText
    annotator: ShortText
    request: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    method: Literal["grid", "single", "sort", "selection", "review", "undo"]
    answers: Annotated[list[AnnotationPayload], Field(max_length=MAX_PHOTOS_PER_REQUEST)] = []
    salvage: bool = False  # The annotator chose to discard the annotations whose class was removed.


@router.post("/api/state")
def renew_lease(body: WindowRequest, app_state: CurrentAppState, account: CurrentAccount) -> dict[str, Any]:
    """Renew the window's lease, and return the client state."""
    app_state.session.scheduler.renew_lease(body.build_lease_request(account))
    return app_state.build_client_state(account)


@router.post("/api/save")
def save_outbox_entry(
    entry: OutboxEntry, app_state: CurrentAppState, account: CurrentAccount
) -> dict[str, Any]:
    """Write `entry` durably, and return the client state."""
    if (entry.project, entry.annotator) != (app_state.project_key, account.name):
        raise HTTPException(409, "These answers are for another project or login, and are kept for it.")
    if entry.method == "review":
        require_admin(account)
    session = app_state.session
    if entry.method == "undo":
        session.scheduler.undo_annotations(entry.request, entry.build_lease_request(account))
    else:
        annotations = [Annotation(**payload.model_dump()) for payload in entry.answers]
        if entry.salvage:
            annotations = drop_unknown_class_annotations(session.workspace, annotations, entry.method)
        session.scheduler.save_annotations(annotations, entry.method, account.name, entry.request)
    session.notify_labels_changed()
    return {"state": app_state.build_client_state(account)}
