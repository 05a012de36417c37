"""Routes of the Confirm tab: a page of photos that share a suggestion, or of held-out photos."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from foodcurate.labelling.pages import MAX_PAGE_SIZE
from foodcurate_ui.dependencies import CurrentAccount, CurrentAppState, ShortText, WindowRequest

router = APIRouter()


class PageRequest(WindowRequest):
    """A request for up to `size` photos, preferably suggested as `label`."""

    size: Annotated[int, Field(ge=1, le=MAX_PAGE_SIZE)] = MAX_PAGE_SIZE
    label: ShortText | None = None


@router.post("/api/page")
def assign_page(body: PageRequest, app_state: CurrentAppState, account: CurrentAccount) -> dict[str, Any]:
    """Lease the next page to the window of `body`, and return it with the client state."""
    lease = body.build_lease_request(account)
    page = app_state.session.scheduler.assign_confirm_page(lease, body.size, body.label)
    return {"page": page, "state": app_state.build_client_state(account)}
