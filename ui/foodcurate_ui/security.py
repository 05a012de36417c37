"""ASGI middleware for authentication, origin checks, the route allowlist and request size limits."""

import re
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foodcurate.core.errors import FoodcurateError
from foodcurate_ui.state import MAX_UPLOAD_BYTES, AppState

# Any port is allowed, so that an SSH tunnel works. Any other host name indicates DNS rebinding.
LOOPBACK_HOST_PATTERN = re.compile(r"(127(\.\d{1,3}){3}|localhost|\[::1\])(:\d+)?")
PUBLIC_PATHS = ("/login", "/api/login")
# Gradio's other routes serve files, accept uploads and fetch URLs, none of which the app needs.
ALLOWED_PATH_PATTERN = re.compile(
    r"/(|login|config|theme\.css|favicon\.ico|(api|photos|assets|static)/[\w./@+~-]+"
    r"|gradio_api/(info|app_id|startup-events))"
)
UPLOAD_PATHS = ("/api/upload", "/api/try")
MAX_BODY_BYTES, MAX_PUBLIC_BODY_BYTES = 4_000_000, 20_000
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'self' http://localhost:* http://127.0.0.1:*",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class SecurityMiddleware:
    """Validates every HTTP request before `app` sees it, and adds `SECURITY_HEADERS` to every response."""

    def __init__(self, app: ASGIApp, app_state: AppState) -> None:
        self._app, self._app_state = app, app_state

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            try:
                rejection = self._authorise_request(Request(scope))
            except FoodcurateError:  # The accounts are unreadable, so every request is rejected.
                rejection = _build_error_response(
                    503, "The server cannot read its accounts. Run `foodcurate accounts` there."
                )
            await (rejection or self._app)(scope, receive, send_with_headers)

    def _authorise_request(self, request: Request) -> Response | None:
        """Set `request.state.account`, and return the response that rejects `request`, if any."""
        app_state, host, path = self._app_state, request.headers.get("host", ""), request.scope["path"]
        if "origin" in request.headers and urlsplit(request.headers["origin"]).netloc != host:
            return _build_error_response(403, "Another site cannot use this app.")
        if not app_state.is_login_required():
            if not LOOPBACK_HOST_PATTERN.fullmatch(host):
                return _build_error_response(403, "Open this app at http://127.0.0.1 or http://localhost.")
            request.state.account = app_state.local_account
        elif account := app_state.session.accounts.find_by_token(
            request.cookies.get(app_state.cookie_name, "")
        ):
            request.state.account = account
        elif path not in PUBLIC_PATHS:
            return RedirectResponse("login") if path == "/" else _build_error_response(401, "Log in first.")
        if not ALLOWED_PATH_PATTERN.fullmatch(path) or ".." in path:
            return _build_error_response(404, "There is no such page.")
        # The server reads no more than Content-Length bytes, so a limit on that header limits the body.
        if "transfer-encoding" in request.headers:
            return _build_error_response(411, "The request needs a Content-Length header.")
        max_bytes = _get_max_body_bytes(path)
        if int(request.headers.get("content-length", 0)) > max_bytes:
            return _build_error_response(413, f"The request is over the limit of {max_bytes / 10**6:g} MB.")
        return None


def _get_max_body_bytes(path: str) -> int:
    if path in PUBLIC_PATHS:
        return MAX_PUBLIC_BODY_BYTES
    return MAX_UPLOAD_BYTES if path in UPLOAD_PATHS else MAX_BODY_BYTES


def _build_error_response(status_code: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status_code)
