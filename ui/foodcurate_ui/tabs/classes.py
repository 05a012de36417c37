"""Routes of the Classes tab: adding, renaming, merging and nesting classes."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from foodcurate.core.config import ClassEntry
from foodcurate.labelling.accounts import Account
from foodcurate.labelling.annotations import undo_request
from foodcurate.labelling.class_edits import (
    build_merge_edit,
    build_remove_edit,
    build_upsert_edit,
)
from foodcurate.labelling.class_tree import build_class_tree
from foodcurate.labelling.unnamed_clusters import UnnamedCluster, list_unnamed_clusters
from foodcurate.workflows.class_edits import (
    ClassEditResult,
    edit_class_with_examples,
    edit_classes,
    undo_class_edit,
)
from foodcurate.workflows.summaries.labelling import format_example_counts
from foodcurate_ui.dependencies import (
    ADMIN_ONLY,
    CurrentAccount,
    CurrentAppState,
    CurrentSession,
    PhotoIds,
    ShortText,
)
from foodcurate_ui.state import AppState

router = APIRouter()


class SaveClassRequest(BaseModel):
    """A class to add or update."""

    name: ShortText
    was: ShortText | None = None  # The previous name, or None for a new class.
    settings: ClassEntry = ClassEntry()
    examples: PhotoIds = []  # Uploaded photos, to be labelled as the class.


class RemoveClassRequest(BaseModel):
    """A class to remove, or to merge `into` another."""

    name: ShortText
    into: ShortText | None = None


class UndoClassRequest(BaseModel):
    """The edit to revert: the `change` of an earlier response."""

    number: int | None  # None if that edit changed no entry.
    example_request: ShortText | None = None


@router.post("/api/classes")
def get_class_tree(session: CurrentSession) -> list[dict[str, Any]]:
    """Return a row per class and group."""
    return build_class_tree(session.workspace)


@router.post("/api/classes/clusters")
def get_unnamed_clusters(session: CurrentSession) -> list[UnnamedCluster]:
    """Return the clusters to name, or none if the embedder knows every class name."""
    return list_unnamed_clusters(session.workspace) if session.scheduler.task_cache.unknown_names else []


@router.post("/api/classes/save", dependencies=ADMIN_ONLY)
def save_class(body: SaveClassRequest, app_state: CurrentAppState, account: CurrentAccount) -> dict[str, Any]:
    """Add or update the class `body.name`, and return the change."""
    session = app_state.session
    edit = build_upsert_edit(body.name, body.was, **body.settings.model_dump(exclude_unset=True))
    result = edit_class_with_examples(
        session.workspace,
        edit,
        body.name,
        body.examples,
        annotator=account.name,
        refresh=session.scheduler.refresh_task_cache,
    )
    return _build_response(result, app_state, account)


@router.post("/api/classes/remove", dependencies=ADMIN_ONLY)
def remove_class(
    body: RemoveClassRequest, app_state: CurrentAppState, account: CurrentAccount
) -> dict[str, Any]:
    """Remove or merge the class `body.name`, and return the change."""
    session = app_state.session
    edit = build_merge_edit(body.name, body.into) if body.into else build_remove_edit(body.name)
    result = edit_classes(session.workspace, edit, refresh=session.scheduler.refresh_task_cache)
    return _build_response(result, app_state, account)


@router.post("/api/classes/undo", dependencies=ADMIN_ONLY)
def undo_class_change(
    body: UndoClassRequest, app_state: CurrentAppState, account: CurrentAccount
) -> dict[str, Any]:
    """Revert the edit `body.number`, and return the change."""
    session = app_state.session
    if body.number is None:
        if body.example_request:
            undo_request(session.workspace, body.example_request, account.name)
            session.scheduler.refresh_task_cache()
        return {"state": app_state.build_client_state(account)}
    result = undo_class_edit(session.workspace, body.number, refresh=session.scheduler.refresh_task_cache)
    return _build_response(result, app_state, account)


def _build_response(result: ClassEditResult, app_state: AppState, account: Account) -> dict[str, Any]:
    return {
        "change": result.change,
        "sent_back": result.sent_back_count,
        "examples": format_example_counts(result.examples) if result.examples else "",
        "state": app_state.build_client_state(account),
    }
