"""Login and logout routes. Tokens are stored with the accounts, so they persist across restarts."""

import time
from collections import defaultdict, deque

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from foodcurate.labelling.accounts import TOKEN_LIFETIME_SECONDS
from foodcurate_ui.dependencies import CurrentAppState, ShortText
from foodcurate_ui.static_files import read_asset

MAX_FAILED_ATTEMPTS, RATE_LIMIT_WINDOW_SECONDS = 10, 60  # Per client address.
router = APIRouter()


class Credentials(BaseModel):
    """The body of a login request."""

    name: ShortText
    password: ShortText


class LoginRateLimiter:
    """Limits password attempts per address, and the threads and memory that password hashing can use."""

    def __init__(self) -> None:
        self.hashing_limiter = CapacityLimiter(2)
        self.attempt_times: defaultdict[str, deque[float]] = defaultdict(
            lambda: deque(maxlen=MAX_FAILED_ATTEMPTS)
        )


@router.get("/login")
def get_login_page() -> HTMLResponse:
    """Return the login form."""
    return HTMLResponse(read_asset("login.html"))


@router.post("/api/login")
async def log_in(
    credentials: Credentials, request: Request, response: Response, app_state: CurrentAppState
) -> None:
    """Set the login cookie on `response` if `credentials` are valid and the client is not rate-limited."""
    if not hasattr(request.app.state, "rate_limiter"):
        request.app.state.rate_limiter = LoginRateLimiter()
    rate_limiter: LoginRateLimiter = request.app.state.rate_limiter
    attempt_times = rate_limiter.attempt_times[request.client.host if request.client else ""]
    now = time.monotonic()
    if len(attempt_times) == MAX_FAILED_ATTEMPTS and now - attempt_times[0] < RATE_LIMIT_WINDOW_SECONDS:
        raise HTTPException(429, "Too many wrong passwords. Wait a minute.")
    attempt_times.append(now)
    token = await to_thread.run_sync(
        app_state.session.accounts.log_in,
        credentials.name,
        credentials.password,
        limiter=rate_limiter.hashing_limiter,
    )
    if not token:
        raise HTTPException(401, "The name or the password is wrong.")
    if now in attempt_times:
        attempt_times.remove(now)
    is_https = request.url.scheme == "https"
    response.set_cookie(
        app_state.cookie_name, token, TOKEN_LIFETIME_SECONDS, httponly=True, samesite="lax", secure=is_https
    )


@router.post("/api/logout")
def log_out(request: Request, response: Response, app_state: CurrentAppState) -> None:
    """Revoke the login token of `request`, and delete its cookie."""
    if token := request.cookies.get(app_state.cookie_name):
        app_state.session.accounts.log_out(token)
    response.delete_cookie(app_state.cookie_name)
