"""The HTTP server, which runs the app in a background thread."""

import html
import ipaddress
import os
import socket
import ssl
import threading
import time
from pathlib import Path

import uvicorn

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.progress import log_message
from foodcurate.workflows.labelling_session import LabellingSession, has_accounts
from foodcurate_ui.state import AppState

DEFAULT_PORTS = range(7860, 7960)

type PemPath = str | Path | None
type IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address


class Server:
    """A running app at `url`. If it listens on all interfaces, other machines reach it at `shared_url`."""

    def __init__(
        self, app_state: AppState, listener: socket.socket, certificate: PemPath, key: PemPath
    ) -> None:
        os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
        from foodcurate_ui.app import create_app

        host, port = listener.getsockname()[:2]
        address, scheme = ipaddress.ip_address(host), "https" if certificate else "http"
        url_host = "localhost" if address.version == 6 else "127.0.0.1"
        if not address.is_unspecified:
            url_host = f"[{host}]" if address.version == 6 else host
        self.url = f"{scheme}://{url_host}:{port}/"
        self.shared_url = f"{scheme}://{socket.gethostname()}:{port}/" if address.is_unspecified else None
        self._session = app_state.session
        config = uvicorn.Config(
            create_app(app_state),
            log_level="error",
            timeout_graceful_shutdown=2,
            ws="none",
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._server.started:
            if not self._thread.is_alive():
                raise FoodcurateError("The app did not start. The log above gives the cause.")
            time.sleep(0.02)

    def __repr__(self) -> str:
        return f"Server({self.url!r})"

    def _repr_html_(self) -> str:
        url = html.escape(self.url)
        return f'The labelling app is running at <a href="{url}" target="_blank">{url}</a>'

    def wait(self) -> None:
        """Block until the server stops."""
        while self._thread.is_alive():
            time.sleep(0.2)  # Unlike `Thread.join`, Ctrl-C interrupts this on every platform.

    def close(self) -> None:
        """Stop the server, and close its labelling session."""
        self._server.should_exit = True
        self._thread.join()
        self._session.close()


def start_server(
    project_directory: Path,
    *,
    host: str,
    port: int | None,
    annotator: str | None,
    certificate: PemPath,
    key: PemPath,
    plain_http: bool = False,
) -> Server:
    """Serve `project_directory` on `host` and `port`, or the first free one of `DEFAULT_PORTS`.

    `annotator` names the user of a project without accounts. `certificate` and `key` enable HTTPS.
    Off loopback, a self-signed certificate is the default, unless `plain_http` is set.
    """
    address = _parse_ip_address(host)
    requires_login = has_accounts(project_directory)
    if not address.is_loopback and not requires_login:
        raise FoodcurateError(
            f"Anyone who can reach {host} could see and change the project. "
            "First add an account with `foodcurate accounts add NAME`."
        )
    if annotator and requires_login:
        raise FoodcurateError(
            "This project has accounts, so labels are recorded under each login's name. Omit --annotator."
        )
    if plain_http and certificate:
        raise FoodcurateError("--plain-http and --certificate contradict each other. Give only one.")
    _validate_certificate(certificate, key)
    if not (certificate or plain_http or address.is_loopback):
        certificate = _load_default_certificate(project_directory, address)
    listener = _open_listener(address, port)
    try:
        # A server that starts with accounts keeps requiring a login, even if every account is removed.
        app_state = AppState(
            LabellingSession(project_directory), annotator, always_require_login=requires_login
        )
        return Server(app_state, listener, certificate, key)
    except BaseException:
        listener.close()
        raise


def _load_default_certificate(project_directory: Path, address: IpAddress) -> Path:
    from foodcurate_ui.certificate import compute_certificate_fingerprint, ensure_self_signed_certificate

    path = ensure_self_signed_certificate(project_directory, address)
    log_message(
        "Serving HTTPS with a self-signed certificate. Each browser warns once: accept it if its SHA-256 "
        f"fingerprint is\n{compute_certificate_fingerprint(path)}"
    )
    return path


def _parse_ip_address(host: str) -> IpAddress:
    try:
        return ipaddress.ip_address("127.0.0.1" if host == "localhost" else host.strip("[]"))
    except ValueError as error:
        raise FoodcurateError(
            f"host {host!r} is not an IP address. Give one of this machine's, or 0.0.0.0 for all."
        ) from error


def _validate_certificate(certificate: PemPath, key: PemPath) -> None:
    if key and not certificate:
        raise FoodcurateError("--key requires --certificate.")
    try:
        if certificate:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError as error:
        raise FoodcurateError(
            f"Cannot serve HTTPS with {certificate}: {error.strerror}. Give a PEM certificate and its key."
        ) from error


def _open_listener(address: IpAddress, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    for candidate_port in DEFAULT_PORTS if port is None else [port]:
        try:
            listener = socket.create_server((str(address), candidate_port), family=family)
        except OSError as error:
            cause = os.strerror(error.errno or 0)
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise FoodcurateError(
        f"Cannot listen on {address}, port {candidate_port}: {cause}. Choose another with --port or --host."
    )
