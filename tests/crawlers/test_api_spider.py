"""The behaviour that API sources share: prioritising classes, resuming, and terminating."""

from collections import Counter

import pytest

from foodcurate.workflows.summaries.crawling import format_crawl_summary
from foodcurate_crawlers.apis.pagination_checkpoint import PaginationCheckpoint
from foodcurate_crawlers.apis.paginator import MAX_PAGES, MAX_STALE_PAGES
from foodcurate_crawlers.apis.spider import MAX_CONSECUTIVE_FAILED_POSTS
from foodcurate_crawlers.runner import run_crawl
from tests.crawlers.fake_services import FakeMastodon

pytestmark = pytest.mark.slow


def test_api_spider_unequal_targets_serves_largest_deficit_first_and_stops_at_targets(
    site, workspace, load_captions
):
    api = FakeMastodon(site)
    workspace.config_path.write_text(
        "[classes]\ndosa.target = 6\nidli.target = 12\nvada.target = 4\nupma.target = 0\n[crawl]\nsurplus = 1"
    )
    for class_name, post_count in (("dosa", 20), ("idli", 20), ("vada", 1), ("upma", 5)):
        for index in range(post_count):
            api.add_post(class_name, f"{class_name}-{index}")
    del site.routes["/img/dosa-18"]

    def count_photos_by_class():
        return Counter(caption.partition("-")[0] for caption in load_captions())

    first_result = run_crawl(workspace, "mastodon", urls=api.url, limit=5, delay=0.001)
    assert count_photos_by_class() == {"idli": 5}
    assert (first_result.reached_limit, first_result.exhausted) == (True, {})

    second_result = run_crawl(workspace, "mastodon", urls=api.url, delay=0)
    assert count_photos_by_class() == {"dosa": 6, "idli": 12, "vada": 1}
    assert "exhausted for vada (3 short).\nTry --source commons." in format_crawl_summary(second_result)
    assert not any("upma" in path for path in site.get_requested_paths())


def test_api_spider_second_crawl_fetches_only_new_and_failed_posts(site, workspace, load_captions):
    api = FakeMastodon(site)
    old_names = [f"old-{index:02}" for index in range(40)]
    for name in old_names:
        api.add_post("idli", name)
    site.add_file("/img/old-17", status=500)
    assert run_crawl(workspace, "mastodon", urls=api.url).exhausted.keys() == {"dosa", "pav_bhaji"}

    site.requests.clear()
    site.add_photo("/img/old-17")
    new_names = [f"new-{index}" for index in range(5)]
    for name in new_names:
        api.add_post("idli", name)
    result = run_crawl(workspace, "social", urls=api.url)

    assert load_captions() == new_names + old_names
    assert sorted(site.get_requested_paths("/img")) == [f"/img/{name}" for name in (*new_names, "old-17")]
    assert len(site.get_requested_paths("/api/v1/timelines/tag/idli")) == 3
    assert result.exhausted["idli"] == 455


def test_api_spider_all_downloads_fail_abandons_service(site, workspace):
    api = FakeMastodon(site)
    workspace.config_path.write_text("[classes]\ndosa = {}")
    for index in range(2 * MAX_CONSECUTIVE_FAILED_POSTS):
        api.add_post("dosa", f"dosa-{index}")
        site.add_file(f"/img/dosa-{index}", status=403)
    result = run_crawl(workspace, "mastodon", urls=api.url, delay=0)
    assert "its photos do not download: HTTP 403" in result.unreachable[api.url]
    assert len(site.get_requested_paths("/img")) < 1.2 * MAX_CONSECUTIVE_FAILED_POSTS


def test_paginator_loops_and_infinite_results_terminates(start_server, workspace):
    apis = fixed_cursor_api, fixed_post_api, infinite_api = [FakeMastodon(start_server()) for _ in range(3)]
    workspace.config_path.write_text("[classes]\ndosa = {}")
    fixed_cursor_api.handle_request = lambda *_: fixed_cursor_api.build_response(
        [fixed_cursor_api.build_post("fixed-cursor", 1)]
    )
    fixed_post_api.handle_request = lambda *_: fixed_post_api.build_response(
        [fixed_post_api.build_post("fixed-post", len(fixed_post_api.calls))]
    )
    infinite_api.handle_request = lambda *_: infinite_api.build_response(
        [infinite_api.build_post(len(infinite_api.calls), len(infinite_api.calls)) | {"sensitive": True}]
    )

    result = run_crawl(workspace, "mastodon", urls=[api.url for api in apis], delay=0)

    assert [len(api.calls) for api in apis] == [2, MAX_STALE_PAGES + 1, MAX_PAGES]
    assert (result.photos, result.exhausted) == (2, {})
    assert result.skipped[f"query: left after {MAX_PAGES} pages"] == 1


@pytest.mark.parametrize("newest_first", [True, False])
@pytest.mark.parametrize("pages_per_crawl", [2, 3, 7])
def test_pagination_checkpoint_interrupted_crawls_of_growing_results_reads_every_post(
    newest_first, pages_per_crawl
):
    post_ids, read_ids, state_json, page_count = list(range(30, 0, -1)), set(), None, 0
    for crawl_index in range(40):
        if crawl_index < 4:
            post_ids = [*range(post_ids[0] + 8, post_ids[0], -1), *post_ids]
        checkpoint = PaginationCheckpoint(state_json, newest_first=newest_first)
        for _ in range(pages_per_crawl):
            if checkpoint.unread_ranges:
                max_id = checkpoint.unread_ranges[0].cursor or 999
                page = [post_id for post_id in post_ids if post_id < max_id][:3]
                read_ids.update(page)
                checkpoint.complete_page(list(map(str, page)), [], page[-1] if page else None)
                state_json, page_count = checkpoint.serialise_state(), page_count + 1
    assert read_ids == set(post_ids)
    assert not newest_first or page_count < 40 + len(post_ids) / 3 + 8
