"""FastAPI dependencies, request field types and error handlers that the routes share.

Tabs call plain routes, because Gradio's server functions cannot report an expired login to the page.
"""

from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from foodcurate.core.errors import FoodcurateError
from foodcurate.labelling.accounts import Account
from foodcurate.labelling.leases import LeaseRequest
from foodcurate.workflows.labelling_session import LabellingSession
from foodcurate_ui.state import AppState

PHOTO_ID_PATTERN = "^[0-9a-f]{64}$"
MAX_PHOTOS_PER_REQUEST = 5_000
PhotoId = Annotated[str, Field(pattern=PHOTO_ID_PATTERN)]
PhotoIds = Annotated[list[PhotoId], Field(max_length=MAX_PHOTOS_PER_REQUEST)]
ShortText = Annotated[str, Field(max_length=1_000)]


class PhotoRequest(BaseModel):
    """A request about one photo."""

    id: PhotoId


class WindowRequest(BaseModel):
    """A request that identifies its browser window, and the photos that the window still has leased."""

    window: Annotated[str, Field(pattern="^[0-9a-f]{1,32}$")]
    holding: PhotoIds = []

    def build_lease_request(self, account: Account) -> LeaseRequest:
        """Return the request that renews this window's lease for `account`."""
        return LeaseRequest(account.name, self.window, self.holding)


def require_admin(account: Account) -> None:
    """Raise HTTP 403 unless `account` is an admin."""
    if account.role != "admin":
        raise HTTPException(403, "Only an admin can do this.")


async def _get_app_state(request: Request) -> AppState:
    app_state: AppState = request.app.state.app_state
    return app_state


async def _get_session(request: Request) -> LabellingSession:
    return (await _get_app_state(request)).session


async def _get_account(request: Request) -> Account:
    account: Account = request.state.account
    return account


async def _require_admin_request(request: Request) -> None:
    require_admin(await _get_account(request))


CurrentAppState = Annotated[AppState, Depends(_get_app_state)]
CurrentSession = Annotated[LabellingSession, Depends(_get_session)]
CurrentAccount = Annotated[Account, Depends(_get_account)]
ADMIN_ONLY = [Depends(_require_admin_request)]


def register_error_handlers(app: FastAPI) -> None:
    """Make `app` report user, disk and validation errors as JSON with a `detail` message."""

    async def handle_user_error(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400)

    async def handle_disk_error(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse(
            {"detail": f"The server's disk failed: {getattr(error, 'strerror', error)}."}, 503
        )

    async def handle_validation_error(_: Request, error: Exception) -> JSONResponse:
        assert isinstance(error, RequestValidationError)
        first_error = error.errors()[0]
        return JSONResponse({"detail": f"{first_error['loc'][-1]}: {first_error['msg']}."}, 400)

    app.add_exception_handler(FoodcurateError, handle_user_error)
    app.add_exception_handler(OSError, handle_disk_error)
    app.add_exception_handler(RequestValidationError, handle_validation_error)
