"""`run_crawl`: argument validation, error reporting, and interruption of the worker process."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest
from PIL import Image

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.images import encode_jpeg
from foodcurate_crawlers import runner
from foodcurate_crawlers.messages import CrawlResult
from foodcurate_crawlers.runner import run_crawl
from tests.crawlers.mock_server import MockResponse

pytestmark = pytest.mark.slow

PARENT_SCRIPT = """
import signal, sys
from pathlib import Path
from foodcurate.storage.workspace import Workspace
from foodcurate_crawlers.runner import run_crawl
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores SIGINT.
assert "scrapy" not in sys.modules
run_crawl(Workspace(Path(sys.argv[1])), "recipes", urls=[sys.argv[2]])
"""


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"source": "recipe"}, "Choose from: recipes"),
        ({}, "no sites to crawl"),
        ({"urls": ["file:///tmp"]}, "not a web address"),
        ({"source": "mastodon"}, r"no servers to crawl.*\[sources.mastodon\]"),
        ({"source": "urls"}, "no lists to crawl"),
        ({"source": "bluesky"}, "BLUESKY_HANDLE and BLUESKY_APP_PASSWORD in the environment.*app-passwords"),
        ({"source": "reddit"}, "REDDIT_CLIENT_ID and .*prefs/apps"),
        ({"source": "flickr"}, "FLICKR_API_KEY in the environment.*apps/create"),
        ({"source": "social"}, "No social network is set up.*servers.*BLUESKY.*REDDIT.*FLICKR"),
        ({"source": "commons", "urls": ["localhost:1", "localhost:2"]}, "Give --url once"),
        ({"limit": 0}, "1 or more"),
        ({"delay": float("nan")}, "0 or more"),
    ],
)
def test_run_crawl_invalid_arguments_raises_before_starting_worker(
    workspace, arguments, expected_message, monkeypatch
):
    monkeypatch.setattr(runner, "_run_worker", lambda *_: pytest.fail("The worker started."))
    with pytest.raises(FoodcurateError, match=expected_message):
        run_crawl(workspace, **{"source": "recipes"} | arguments)


@pytest.mark.parametrize(
    ("url", "contact", "expects_warning"),
    [("a.test", "", True), ("a.test", "me@a.test", False), ("localhost", "", False)],
)
def test_run_crawl_remote_site_without_contact_warns(
    workspace, monkeypatch, capsys, url, contact, expects_warning
):
    monkeypatch.setattr(runner, "_run_worker", lambda job, _: CrawlResult(job.source))
    run_crawl(workspace, "recipes", urls=url, contact=contact)
    assert ("--contact" in capsys.readouterr().err) is expects_warning


def test_run_crawl_no_reachable_site_raises(site, workspace):
    site.shutdown()
    site.socket.close()
    with pytest.raises(FoodcurateError, match=r"No site could be crawled.*connection refused"):
        run_crawl(workspace, "recipes", urls=[site.url])


def test_run_crawl_configured_sites_ignores_scrapy_files_in_working_directory(site, workspace, monkeypatch):
    site.add_page("/", [site.add_recipe("/a")])
    with workspace.config_path.open("a") as config_file:
        config_file.write(f'[sources.recipes]\nsites = ["{site.url}"]')
    (workspace.project_directory / "scrapy.py").write_text("raise SystemExit(3)")
    (workspace.project_directory / "scrapy.cfg").write_text("[settings]\ndefault = missing")
    monkeypatch.chdir(workspace.project_directory)
    assert run_crawl(workspace, "recipes").photos == 1


def test_run_crawl_disk_error_raises_and_next_crawl_stores_photo(site, workspace):
    site.add_page("/", [site.add_recipe("/a")])
    photos_path = workspace.project_directory / "photos"
    photos_path.write_text("not a directory")
    with pytest.raises(FoodcurateError, match="Cannot write to the project"):
        run_crawl(workspace, "recipes", urls=[site.url])
    photos_path.unlink()
    assert run_crawl(workspace, "recipes", urls=[site.url]).photos == 1


def test_run_crawl_corrupt_catalog_raises(site, workspace):
    workspace.catalog_path.write_bytes(b"not a database" * 1000)
    with pytest.raises(FoodcurateError, match=r"catalog.duckdb is damaged"):
        run_crawl(workspace, "recipes", urls=[site.url])


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize(
    ("kill_function", "signal_name"),
    [("killpg", "SIGINT"), ("killpg", "SIGKILL"), ("kill", "SIGKILL")],
    ids=["ctrl-c", "kill-both", "kill-parent"],
)
def test_run_crawl_interrupted_by_signal_stops_and_resumes(
    site, workspace, load_captions, kill_function, signal_name
):
    recipe_paths = [site.add_recipe(f"/r{index:02}") for index in range(20)]
    site.add_page("/", recipe_paths)
    response_unblocked, blocked_response = threading.Event(), site.routes["/img/r07.jpg"]
    site.routes["/img/r07.jpg"] = lambda: response_unblocked.wait(60) and blocked_response
    parent_process = subprocess.Popen(
        [sys.executable, "-c", PARENT_SCRIPT, workspace.project_directory, site.url],
        start_new_session=True,
        stderr=subprocess.DEVNULL,
    )
    try:
        wait_until(lambda: len(load_captions()) == 19)
    finally:
        getattr(os, kill_function)(parent_process.pid, getattr(signal, signal_name))
    assert parent_process.wait(30) != 0
    if (kill_function, signal_name) != ("killpg", "SIGKILL"):
        log_path = workspace.project_directory / "logs" / "crawl-recipes.log"
        wait_until(lambda: "Spider closed (stopped)" in log_path.read_text())
    response_unblocked.set()

    assert run_crawl(workspace, "recipes", urls=[site.url]).photos == 1
    assert load_captions() == recipe_paths
    request_counts = Counter(site.get_requested_paths(("/r0", "/r1", "/img")))
    assert {path for path, count in request_counts.items() if count > 1} == {"/r07", "/img/r07.jpg"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_run_crawl_sigint_during_decoding_records_origin_of_every_file(site, workspace, load_captions):
    large_jpeg = encode_jpeg(Image.effect_noise((2_000, 2_000), 60), quality=90)
    site.add_page("/", [site.add_recipe(f"/r{index}", image=f"/large/{index}.jpg") for index in range(500)])
    site.fallback_handler = lambda path: (
        path.startswith("/large/") and MockResponse(large_jpeg + path.encode())
    )
    project_directory = workspace.project_directory
    with subprocess.Popen(
        [sys.executable, "-c", PARENT_SCRIPT, project_directory, site.url]
    ) as parent_process:
        try:
            wait_until(lambda: any(project_directory.glob("photos/*/*")))
        finally:
            parent_process.send_signal(signal.SIGINT)
    assert 0 < len(load_captions()) == len(list(project_directory.glob("photos/*/*"))) < 500
