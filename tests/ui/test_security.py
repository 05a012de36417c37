"""Tests of authentication, authorisation, the route allowlist and HTTPS."""

import pytest

from foodcurate import FoodcurateError
from foodcurate_ui import labels, photos
from foodcurate_ui.app import TAB_MODULES
from tests.browser import DESKTOP_VIEWPORT, Annotator
from tests.ui.support import PASSWORD, HttpClient

pytestmark = pytest.mark.slow

ROUTES = [route for module in (photos, labels, *TAB_MODULES.values()) for route in module.router.routes]
POST_PATHS = [route.path.removeprefix("/") for route in ROUTES if route.methods == {"POST"}]
ANNOTATOR_ROUTES = {"origins", "state", "save", "page", "singles", "find", "map", "clusters", "classes"}
ANNOTATOR_ROUTES |= {"upload", "withdraw", "progress", "curve", "history", "try", "meal", "classes/clusters"}


def test_server_without_accounts_serves_only_photos_and_only_to_loopback(curated_project, serve_project):
    with pytest.raises(FoodcurateError, match="First add an account"):
        curated_project.ui(host="0.0.0.0")
    client = HttpClient(serve_project(curated_project))
    photo_path = f"photos/{curated_project.list()[0]['id']}"
    photo_paths = (photo_path, f"{photo_path}?large=true", f"photos/{'0' * 64}")
    assert [client.get_status(path) for path in photo_paths] == [200, 200, 404]
    assert client.get_status(photo_path, Host="rebound.example") == 403
    assert client.get_status(photo_path, Origin="http://other.example") == 403
    for path in (
        f"file={curated_project.workspace.catalog_path}",
        f"file={client.url}",
        f"proxy={client.url}",
        "upload",
    ):
        assert client.get_status(f"gradio_api/{path}") == 404
    assert client.get_status("api/upload?name=a", {}, **{"Content-Length": "30000001"}) == 413


def test_server_with_accounts_enforces_login_and_role_on_every_route(project_with_accounts, serve_project):
    project = project_with_accounts
    url, photo_id = serve_project(project), project.list()[0]["id"]
    photo_path = f"photos/{photo_id}"
    anonymous, annotator, admin = HttpClient(url), HttpClient(url, "first"), HttpClient(url, "lead")
    assert b"Log in" in anonymous.send_request("")[1]
    assert {anonymous.get_status(path) for path in (photo_path, "config", "gradio_api/info")} == {401}
    assert {anonymous.get_status(path, {}) for path in POST_PATHS} == {401}
    permitted_paths = [path for path in POST_PATHS if annotator.get_status(path, {}) != 403]
    assert {path.removeprefix("api/") for path in permitted_paths} == ANNOTATOR_ROUTES
    for file_name in ("accounts.json", "catalog.duckdb", "foodcurate.toml"):
        paths = (
            file_name,
            f"gradio_api/file={project.root / file_name}",
            f"static/{project.root / file_name}",
            f"assets/../{file_name}",
        )
        assert {admin.get_status(path) for path in paths} <= {403, 404}

    review_entry = {
        "window": "0",
        "project": admin.call_api("state", window="0")["project"],
        "request": "0" * 32,
        "method": "review",
        "answers": [{"id": photo_id, "label": "pizza"}],
    }
    assert annotator.get_status("api/save", review_entry | {"annotator": "first"}) == 403
    assert annotator.get_status("api/save", review_entry | {"annotator": "lead"}) == 409
    assert project.label_history() == []
    assert admin.get_status("api/save", review_entry | {"annotator": "lead"}) == 200

    admin.call_api("logout")
    project.accounts().remove("first")
    assert annotator.get_status(photo_path) == admin.get_status(photo_path) == 401


def test_login_after_ten_failures_is_rate_limited(project_with_accounts, serve_project):
    client = HttpClient(serve_project(project_with_accounts))
    assert {client.get_status("api/login", {"name": "lead", "password": "guess"}) for _ in range(10)} == {401}
    assert client.get_status("api/login", {"name": "lead", "password": PASSWORD}) == 429


def test_server_with_certificate_saves_labels_over_https_with_secure_cookie(
    project_with_accounts, serve_project, page, certificate
):
    url = serve_project(project_with_accounts, certificate=certificate)
    page = page.context.browser.new_page(viewport=DESKTOP_VIEWPORT, ignore_https_errors=True)
    annotator = Annotator(page, url, login=("first", PASSWORD))
    annotator.open_tab("Decide")
    annotator.press_key("1")
    annotator.wait_until_saved()
    assert url.startswith("https://")
    assert [row["annotator"] for row in project_with_accounts.list() if row["label"]] == ["first"]
    assert [cookie["secure"] for cookie in page.context.cookies()] == [True]


def test_server_invalid_certificate_error_names_the_file(curated_project):
    with pytest.raises(FoodcurateError, match=r"foodcurate\.toml.*PEM"):
        curated_project.ui(certificate=curated_project.workspace.config_path)
