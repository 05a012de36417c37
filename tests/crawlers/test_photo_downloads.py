"""Photo downloads that a browser would complete, and the reasons under which failures are counted."""

import os

import pytest
from scrapy.exceptions import DownloadTimeoutError

from foodcurate_crawlers.fetch_errors import translate_download_error
from foodcurate_crawlers.header_limit import MAX_HEADER_BYTES
from foodcurate_crawlers.runner import run_crawl
from tests.crawlers.fake_services import FakeCommons

pytestmark = pytest.mark.slow

# Makes the worker process run out of memory on its first photo.
OUT_OF_MEMORY_SCRIPT = """
from foodcurate.core.errors import OutOfMemoryError
from foodcurate.storage import blobs

def fail_once(*args, decode_image=blobs.decode_image, **kwargs):
    blobs.decode_image = decode_image
    raise OutOfMemoryError("out of memory")

blobs.decode_image = fail_once
"""


def test_run_crawl_truncated_or_empty_photo_is_retried_but_damaged_one_is_not(site, workspace, load_captions):
    api = FakeCommons(site)
    for name in ("truncated", "empty", "damaged"):
        api.add_post("dosa", name)
        del site.routes[f"/img/huge-{name}"]  # The fallback size fails permanently.
    truncated_body = site.routes["/img/truncated"].body[:-60]
    site.add_file("/img/truncated", truncated_body, headers={"Content-Length": None, "Connection": "close"})
    site.add_file("/img/empty")
    site.add_file("/img/damaged", truncated_body)
    assert run_crawl(workspace, "commons", urls=api.url).skipped == {
        "photo: reply cut short, or not a usable photo": 1,
        "photo: not a usable photo": 1,
        "photo: HTTP 404": 1,
    }

    for name in ("truncated", "empty", "damaged"):
        site.add_photo(f"/img/{name}")
    run_crawl(workspace, "commons", urls=api.url)

    assert load_captions() == ["empty", "truncated"]


def test_run_crawl_out_of_memory_skips_photo_until_next_crawl(site, workspace, tmp_path, monkeypatch):
    site.add_page("/", [site.add_recipe("/a"), site.add_recipe("/b")])
    (tmp_path / "sitecustomize.py").write_text(OUT_OF_MEMORY_SCRIPT)
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        result = run_crawl(workspace, "recipes", urls=site.url, limit=1)
    assert (result.photos, result.skipped["photo: out of memory"]) == (1, 1)
    assert run_crawl(workspace, "recipes", urls=site.url).photos == 1


def test_run_crawl_redirects_and_large_headers_behaves_as_browser(
    site, start_server, workspace, load_captions
):
    cdn = start_server()
    cdn.add_redirect("/old.jpg", cdn.add_photo("/new.jpg"))
    recipe_paths = [
        site.add_recipe("/redirected", image=f"{cdn.url}/old.jpg"),
        site.add_recipe("/large", headers={"Content-Security-Policy": "x" * (MAX_HEADER_BYTES - 100)}),
        site.add_recipe("/oversized", headers={"Content-Security-Policy": "x" * MAX_HEADER_BYTES}),
    ]
    site.add_page("/", recipe_paths)

    result = run_crawl(workspace, "recipes", urls=[site.url, cdn.url])

    assert load_captions() == ["/large", "/redirected"]
    referers = [request.headers["Referer"] for request in cdn.requests if request.path.endswith(".jpg")]
    assert referers == [f"{site.url}/redirected"] * 2
    assert result.skipped["page: reply header over 256 KiB"] == 1


def test_translate_download_error_timeout_of_url_with_word_certificate_is_timeout():
    error = DownloadTimeoutError("Getting https://cook.test/gift-certificate took longer than 30 seconds.")
    assert translate_download_error(error).reason == "timed out"
