"""Which sites a crawl reports as failed or stalled, and which as merely having nothing new."""

import pytest

from foodcurate.workflows.history import list_runs
from foodcurate_crawlers.runner import run_crawl
from tests.crawlers.fake_services import FakeMastodon

pytestmark = pytest.mark.slow


def test_run_crawl_broken_sites_reports_each_until_it_is_repaired(start_server, workspace):
    names = ("quiet", "down", "redesigned", "parked", "erroring", "without photos")
    sites = {name: start_server() for name in names}

    def crawl_sites():
        result = run_crawl(workspace, "recipes", urls=[site.url for site in sites.values()])
        return result, {name: result.sites[f"{site.url}/"]["status"] for name, site in sites.items()}

    for site in sites.values():
        site.add_page("/", [site.add_recipe("/recipes/old")])
    assert crawl_sites()[0].status == "finished"

    new_paths = ["/recipes/first", "/recipes/second"]
    for site in sites.values():
        site.add_page("/", ["/recipes/old", "/about", "/contact", *new_paths])
        site.add_page("/about")
        site.add_page("/contact")
    sites["down"].add_file("/robots.txt", status=503)
    sites["parked"].add_page("/")
    for path in new_paths:
        sites["redesigned"].add_page(path)
        sites["erroring"].add_file(path, status=403)
        sites["without photos"].add_recipe(path, image=f"{path}.jpg")
    expected_statuses = dict(
        zip(names, ("ok", "failed", "stalled", "stalled", "failed", "failed"), strict=True)
    )
    result, statuses = crawl_sites()
    assert (statuses, result.status, result.exhausted) == (expected_statuses, "partial", {})

    del sites["down"].routes["/robots.txt"]
    for path in new_paths:
        sites["erroring"].add_recipe(path)
    result, statuses = crawl_sites()
    assert result.photos == 2
    assert {name for name in names if statuses[name] != "ok"} == {"redesigned", "parked"}
    assert [(run["status"], bool(run["error"])) for run in list_runs(workspace)] == [
        ("finished", False),
        ("partial", True),
        ("partial", True),
    ]


def test_api_spider_timeline_that_had_posts_is_empty_reports_stall(site, workspace):
    api = FakeMastodon(site)
    api.add_post("dosa", "dosa")
    assert run_crawl(workspace, "mastodon", urls=api.url).sites[f"{api.url}"]["photos"] == 1
    api.posts.clear()
    assert run_crawl(workspace, "mastodon", urls=api.url).sites[f"{api.url}"]["status"] == "stalled"
