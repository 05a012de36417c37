"""Fixtures that serve a project's app and open it in the browser."""

from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect

from tests.browser import Annotator
from tests.ui.support import PASSWORD

LOCAL_URL_PREFIXES = ("http://127.0.0.1:", "data:", "blob:")

expect.set_options(timeout=60_000)


@pytest.fixture
def serve_project():
    """A function that starts a project's app and returns its URL."""
    with ExitStack() as servers:
        yield lambda project, **options: servers.enter_context(closing(project.ui(port=0, **options))).url


@pytest.fixture
def open_app(serve_project, page):
    """A function that opens a project's app. A script error or a request to another host fails the test."""
    errors = []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on(
        "request", lambda request: request.url.startswith(LOCAL_URL_PREFIXES) or errors.append(request.url)
    )
    yield lambda project: Annotator(page, serve_project(project, annotator="tester"))
    assert errors == []


@pytest.fixture
def project_with_accounts(curated_project):
    """A curated project with the admin "lead" and the annotator "first"."""
    for name in ("lead", "first"):
        curated_project.accounts().add(name, PASSWORD)
    return curated_project
