"""`crawl --recheck` against loopback sites and APIs, and undoing a crawl."""

import asyncio
import json
from itertools import pairwise
from types import SimpleNamespace
from unittest.mock import AsyncMock
from urllib.parse import urlsplit

import pytest
from typer.testing import CliRunner

from foodcurate import Project
from foodcurate.cli.main import app
from foodcurate.core.annotations import Annotation
from foodcurate.export.exporter import export_dataset
from foodcurate.labelling.annotations import record_annotations
from foodcurate.storage import pipeline_state, source_checks
from foodcurate.storage.photo_inserts import Origin
from foodcurate.storage.source_checks import OriginSelection, SourceStatus
from foodcurate.workflows.recheck import recheck_sources
from foodcurate.workflows.summaries.recheck import format_recheck_summary
from foodcurate_crawlers.spiders.mastodon import MastodonClient
from foodcurate_crawlers.urls import parse_endpoint
from tests.crawlers.fake_services import FakeBluesky, FakeCommons, FakeMastodon
from tests.crawlers.mock_server import MockResponse
from tests.export.support import add_labelled_photos, export_without_curation, read_export_rows

pytestmark = pytest.mark.slow

DELAY_SECONDS = 0.03


def list_page_names(changes):
    return [change.page.rpartition("/")[2] for change in changes]


def read_citation(export_directory):
    return json.loads((export_directory / "croissant.json").read_bytes())["citeAs"]


def test_recheck_of_changed_recipe_site_lists_changes_and_excludes_opt_outs(workspace, site, tmp_path):
    project = Project(workspace.project_directory)
    names = ["same", "deleted", "noai", "header", "disallowed", "relicensed", "broken", "unexported"]
    site.add_page("/", [site.add_recipe(f"/{name}", license="CC BY 4.0") for name in names])
    crawl_run_id = project.crawl(urls=site.url).run
    rows = project.list()
    with workspace.write() as catalog:
        pipeline_state.CURATED_COUNT.save(catalog, len(rows))
    annotations = [Annotation(row["id"], "dosa") for row in rows if "unexported" not in row["origins"][0]]
    record_annotations(workspace, annotations, method="single")
    export_without_curation(project, tmp_path / "before")
    assert recheck_sources(workspace, max_age_days=1).checked == 0
    site.add_recipe("/same", license="https://creativecommons.org/licenses/by/4.0/")
    del site.routes["/deleted"]
    site.add_recipe("/noai", head='<meta name="robots" content="noindex">')
    site.add_photo("/img/header.jpg", {"X-Robots-Tag": "noimageai"})
    site.add_file("/robots.txt", "User-agent: foodcurate\nDisallow: /disallowed")
    site.add_recipe("/relicensed", license="All rights reserved")
    site.add_page("/broken", head='<meta name="robots" content="noindex">')  # A maintenance page.
    site.requests.clear()

    result = project.recheck_sources(delay=DELAY_SECONDS)

    assert result.checked == 7
    assert list_page_names(result.opted_out) == ["disallowed", "header", "noai"]
    assert (list_page_names(result.gone), list_page_names(result.unreachable)) == (["deleted"], ["broken"])
    assert "was CC BY 4.0, now All rights reserved" in format_recheck_summary(result)
    paths = site.get_requested_paths()
    assert len(paths) == len(set(paths))
    assert not {"/disallowed", "/img/disallowed.jpg", "/img/noai.jpg", "/unexported"}.intersection(paths)
    assert all(later.time - earlier.time >= DELAY_SECONDS for earlier, later in pairwise(site.requests))
    for version, directory in ((None, tmp_path / "after"), (1, tmp_path / "again")):
        assert export_dataset(workspace, directory, version=version).left_out == {"that opted out": 3}
        assert {row["licence"] for row in read_export_rows(directory)} == {"CC BY 4.0"}
        assert len(read_export_rows(directory)) == 4
        assert read_citation(directory) != read_citation(tmp_path / "before")

    # Only a source that answers without the opt-out lifts it.
    site.add_recipe("/noai", license="CC BY 4.0")
    del site.routes["/img/header.jpg"]
    outcome = CliRunner().invoke(app, ["-p", str(project.root), "crawl", "--recheck"])
    assert (outcome.exit_code, "1 unreachable" in outcome.output) == (3, True)
    assert [row["reason"] for row in project.list()].count("opted out") == 2

    assert project.undo_run(crawl_run_id).set_aside == len(names)
    assert {row["state"] for row in project.list()} == {"rejected"}


def test_recheck_of_posts_asks_their_apis_and_no_unnamed_private_host(
    workspace, site, start_server, tmp_path, monkeypatch
):
    project, unnamed_server = Project(workspace.project_directory), start_server()
    monkeypatch.setenv("FLICKR_API_KEY", "key")
    monkeypatch.setenv(f"MASTODON_TOKEN_127_0_0_1_{site.server_port}", "token")
    with workspace.config_path.open("a") as file:
        file.write(f'[sources.flickr]\napi = "{site.url}"\n[sources.bluesky]\npublic_api = "{site.url}"\n')
    mastodon, bluesky, commons = FakeMastodon(site), FakeBluesky(site), FakeCommons(site)
    opted_out_author = {"did": "did:plc:abc", "labels": [{"val": "!no-unauthenticated"}]}
    payloads_by_post = {
        "1": mastodon.build_post("a", 1)
        | {"account": mastodon.build_account(note="#nobot"), "sensitive": True},
        "3": {"photo": {"license": "0"}},
        "4": {"stat": "fail", "code": 1},
        "5": {
            "posts": [bluesky.build_post("b", 5) | {"author": opted_out_author, "labels": [{"val": "gore"}]}]
        },
        "6": {"posts": []},
        "File:7": {"query": {"pages": [commons.build_post("c", 7)]}},
        "File:8": {"query": {"pages": [{"title": "File:8", "missing": True}]}},
    }

    def answer_api_call(request):
        query = request.query
        key = query.get("photo_id") or query.get("titles") or query.get("uris") or urlsplit(request.path).path
        payload = payloads_by_post.get(key.rpartition("/")[2])
        return payload and MockResponse(json.dumps(payload).encode())

    site.api_handler = answer_api_call
    for source, page_prefix, numbers in (
        ("mastodon", f"{site.url}/@asha/", (1, 2)),
        ("flickr", "https://www.flickr.com/photos/12@N00/", (3, 4)),
        ("bluesky", "https://bsky.app/profile/did:plc:abc/post/", (5, 6)),
        ("commons", f"{site.url}/wiki/File:", (7, 8)),
    ):
        for number in numbers:
            photo_url = site.url + site.add_photo(f"/img/{number}")
            origin = Origin(source, photo_url, f"{page_prefix}{number}", licence="CC0")
            add_labelled_photos(project, [("dosa", "train")], origin=origin)
    add_labelled_photos(project, [("dosa", "train")], origin=Origin("urls", f"{unnamed_server.url}/9.jpg"))
    export_without_curation(project, tmp_path / "dataset")

    result = project.recheck_sources()

    assert sorted(list_page_names(result.opted_out)) == ["1", "5"]
    assert sorted(list_page_names(result.gone)) == ["2", "4", "6", "File:8"]
    assert {change.detail for change in result.licence_changed} == {"All rights reserved", "CC BY-SA 4.0"}
    assert [change.detail for change in result.unreachable] == [
        "photo: private address that you did not name"
    ]
    assert not unnamed_server.requests
    authorized_paths = [request.path for request in site.requests if request.headers["Authorization"]]
    assert sorted(authorized_paths) == ["/api/v1/statuses/1", "/api/v1/statuses/2"]


def test_fetch_status_from_unnamed_server_with_same_variable_sends_no_token(monkeypatch):
    monkeypatch.setenv("MASTODON_TOKEN_A_B_EXAMPLE", "token")
    fetch_url = AsyncMock(return_value=SimpleNamespace(meta={"opt_out_reason": None}, body=b"{}"))
    spider = SimpleNamespace(fetch_url=fetch_url, trusted_endpoints={parse_endpoint("https://a.b.example")})

    for base_url in ("https://a.b.example", "https://a-b.example"):
        asyncio.run(MastodonClient(spider, base_url).fetch_status("1"))

    assert [call.args[1].get("Authorization") for call in fetch_url.call_args_list] == ["Bearer token", None]


def test_queue_origins_after_interruption_keeps_results_and_then_takes_oldest(workspace, tmp_path):
    project, selection = Project(workspace.project_directory), OriginSelection([], ["a.example"], 0, 2)
    for url in (
        "https://a.example/0",
        "https://b.example/1",
        "https://www.a.example/2",
        "https://a.example/3",
    ):
        add_labelled_photos(project, [("dosa", "train")], origin=Origin("recipes", f"{url}.jpg", url))
    export_without_curation(project, tmp_path / "dataset")
    for page_url in ("https://a.example/unexported", "https://a.example/0"):
        add_labelled_photos(
            project, [("dosa", "train")], origin=Origin("recipes", f"{page_url}.png", page_url)
        )

    def check_first_origin(run_id):
        """Return the photo indices that are queued for `run_id`, and store a result for the first."""
        with workspace.write() as catalog:
            source_checks.queue_origins(catalog, run_id, selection)
            origins = source_checks.load_queued_origins(catalog)
            source_checks.save_checks(catalog, [(origins[0], SourceStatus.UNCHANGED, "")])
        return [origin.photo for origin in origins]

    assert [check_first_origin(run_id) for run_id in (1, 1, 2)] == [[0, 2], [2], [3, 5]]
