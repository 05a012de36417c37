"""Routes of the Review tab: labels that need adjudication, and photos that curation excluded."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from foodcurate.core.choices import ReviewQueue
from foodcurate.curation.overrides import undo_restore
from foodcurate.labelling.review import ReviewItem
from foodcurate.workflows import review
from foodcurate_ui.dependencies import ADMIN_ONLY, CurrentSession, PhotoRequest

MAX_REVIEW_ITEMS = 600
EXCLUDED_PHOTOS_PER_PAGE = 60
router = APIRouter(dependencies=ADMIN_ONLY)


class ReviewQueueRequest(BaseModel):
    """The review queue to list."""

    queue: ReviewQueue


class ExcludedPhotosRequest(BaseModel):
    """A page of the photos in `state`, from the offset `start`."""

    state: Literal["duplicate", "rejected"]
    start: Annotated[int, Field(ge=0, lt=2**31)] = 0


class PhotoLink(BaseModel):
    """A duplicate or same-scene link between two photo indices."""

    first: int
    second: int
    kind: str


class UndoRestoreRequest(PhotoRequest):
    """A photo's exclusion state before it was restored."""

    restored: bool
    links: list[PhotoLink]


@router.post("/api/review/counts")
def count_review_items(session: CurrentSession) -> dict[str, int]:
    """Return the sizes of the review queues and of the lists of excluded photos."""
    return review.count_review_items(session.workspace)


@router.post("/api/review/cases")
def list_review_items(body: ReviewQueueRequest, session: CurrentSession) -> list[ReviewItem]:
    """Return the first `MAX_REVIEW_ITEMS` items of `body.queue`."""
    if not session.has_active_photos:
        return []
    return review.list_review_items(session.workspace, body.queue, curate=False)[:MAX_REVIEW_ITEMS]


@router.post("/api/review/aside")
def list_excluded_photos(body: ExcludedPhotosRequest, session: CurrentSession) -> dict[str, Any]:
    """Return one page of the photos in `body.state`, and their total count."""
    rows, total_count = review.list_excluded_photos(
        session.workspace, body.state, body.start, EXCLUDED_PHOTOS_PER_PAGE
    )
    return {"photos": rows, "total": total_count}


@router.post("/api/review/restore")
def restore_photo(body: PhotoRequest, session: CurrentSession) -> dict[str, Any]:
    """Restore the photo `body.id`, and return the `UndoRestoreRequest` that reverts this."""
    previous_state = review.read_exclusion_state(session.workspace, body.id)
    review.restore_photos(session.workspace, [body.id], curate=False)
    session.notify_photos_changed()
    return {"id": body.id, **previous_state}


@router.post("/api/review/undo-restore")
def undo_photo_restore(body: UndoRestoreRequest, session: CurrentSession) -> None:
    """Return the photo `body.id` to the exclusion state in `body`."""
    undo_restore(session.workspace, body.id, body.restored, [link.model_dump() for link in body.links])
    session.notify_photos_changed()
