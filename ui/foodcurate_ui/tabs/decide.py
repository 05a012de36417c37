"""Routes of the Decide tab: the most informative photos, one at a time."""

from typing import Any

from fastapi import APIRouter

from foodcurate_ui.dependencies import CurrentAccount, CurrentAppState, PhotoIds, WindowRequest

BATCH_SIZE = 6
router = APIRouter()


class SinglePhotosRequest(WindowRequest):
    """A request for the next photos, other than those that the annotator `skipped`."""

    skipped: PhotoIds = []


@router.post("/api/singles")
def assign_single_photos(
    body: SinglePhotosRequest, app_state: CurrentAppState, account: CurrentAccount
) -> dict[str, Any]:
    """Lease up to `BATCH_SIZE` photos to the window of `body`, and return them with the client state."""
    lease = body.build_lease_request(account)
    page = app_state.session.scheduler.assign_single_photos(lease, BATCH_SIZE, set(body.skipped))
    return {"tiles": page.tiles, "state": app_state.build_client_state(account)}
