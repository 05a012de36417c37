import socket
import ssl
from ipaddress import ip_address

import httpx
import pytest

from foodcurate_ui import server
from foodcurate_ui.certificate import CERTIFICATE_NAME, ensure_self_signed_certificate


def test_certificate_is_private_and_reused_until_address_changes(tmp_path):
    path = ensure_self_signed_certificate(tmp_path, ip_address("0.0.0.0"))
    first_certificate = path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600
    assert ensure_self_signed_certificate(tmp_path, ip_address("0.0.0.0")).read_bytes() == first_certificate
    assert ensure_self_signed_certificate(tmp_path, ip_address("127.0.0.2")).read_bytes() != first_certificate


@pytest.mark.slow
@pytest.mark.parametrize(("plain_http", "scheme"), [(False, "https"), (True, "http")])
def test_server_off_loopback_uses_https_by_default(empty_project, monkeypatch, plain_http, scheme):
    monkeypatch.setattr(server, "_open_listener", lambda *_: socket.create_server(("127.0.0.1", 0)))
    empty_project.accounts().add("lead", "a long password")
    app_server = empty_project.ui(host="0.0.0.0", plain_http=plain_http)
    try:
        context = ssl.create_default_context(
            cafile=None if plain_http else empty_project.root / CERTIFICATE_NAME
        )
        response = httpx.get(f"{app_server.url}login", verify=context, trust_env=False)
    finally:
        app_server.close()
    assert (response.url.scheme, response.status_code) == (scheme, 200)
