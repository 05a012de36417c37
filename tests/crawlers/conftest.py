"""Fixtures for crawler tests: mock servers, and an empty project to crawl into."""

import os
import threading

import pytest

from foodcurate.storage import photos
from foodcurate.storage.workspace import Workspace
from tests.crawlers.mock_server import MockServer

CONFIG_TEXT = """
[classes]
dosa = { aliases = ["thosai"] }
idli = {}
pav_bhaji = {}

[crawl]
delay = 0.0
contact = "crawls@example.org"
"""


@pytest.fixture(autouse=True)
def no_real_credentials_or_proxies(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("BLUESKY_", "REDDIT_", "FLICKR_", "MASTODON_")) or name.upper().endswith(
            "_PROXY"
        ):
            monkeypatch.delenv(name)


@pytest.fixture
def start_server():
    """A function that starts a MockServer, which serves HTTPS if given an `ssl_context`."""
    servers = []

    def start_mock_server(ssl_context=None):
        server = MockServer()
        if ssl_context:
            server.socket = ssl_context.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http:", "https:")
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start_mock_server
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def site(start_server):
    return start_server()


@pytest.fixture
def workspace(tmp_path):
    project_directory = tmp_path / "project"
    project_directory.mkdir()
    (project_directory / "foodcurate.toml").write_text(CONFIG_TEXT)
    return Workspace(project_directory)


@pytest.fixture
def load_origins(workspace):
    """A function that returns every origin in the catalog."""

    def load_all_origins():
        with workspace.read() as catalog:
            origins_by_photo = photos.load_origins(catalog, range(photos.load_totals(catalog).photos))
        return [origin for origins in origins_by_photo.values() for origin in origins]

    return load_all_origins


@pytest.fixture
def load_captions(load_origins):
    """A function that returns the sorted captions of all origins."""
    return lambda: sorted(origin["caption"] for origin in load_origins())
