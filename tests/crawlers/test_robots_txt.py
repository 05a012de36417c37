"""Group matching in robots.txt, and content signals."""

import pytest

from foodcurate_crawlers.parsing.opt_outs import CONTENT_SIGNAL_REASON
from foodcurate_crawlers.parsing.robots_txt import RobotsRules
from foodcurate_crawlers.runner import run_crawl

PATHS = ("/a", "/a/b", "/c")


@pytest.mark.parametrize(
    ("text", "expected_disallowed_paths"),
    [
        ("User-agent: foodcurate/0.1.0\nDisallow: /a", ["/a", "/a/b"]),
        ("USER-AGENT: FoodCurate (collects food photos) # Comment\rDisallow: /c", ["/c"]),
        ("User agent foodcurate*\nDissallow /c", ["/c"]),
        ("User-agent: food\nAllow: /\nUser-agent: *\nDisallow: /c", ["/c"]),
        ("User-agent: foodcurate-news\nUser-agent: *bot\nUser-agent:\nDisallow: /", []),
        ("User-agent: foodcurate/1\nDisallow: /a/\nUser-agent: foodcurate\nDisallow: /c", ["/a/b", "/c"]),
        ("User-agent: *\nDisallow: /\nUser-agent: foodcurate", []),
        ("User-agent: foodcurate\nDisallow:\nUser-agent: *\nDisallow: /", []),
        ("User-agent: foodcurate\nCrawl-delay: 1\nSitemap: /s\n\nUser-agent: other\nDisallow: /c", ["/c"]),
        ("Disallow: /a\nUser-agent: *\nDisallow: /c", ["/c"]),
    ],
)
def test_robots_rules_user_agent_lines_selects_groups_by_product_token(text, expected_disallowed_paths):
    rules = RobotsRules(text)
    assert [path for path in PATHS if not rules.can_fetch(path)] == expected_disallowed_paths


def test_robots_rules_records_of_other_agent_keeps_only_its_sitemaps():
    rules = RobotsRules("User-agent: *\nCrawl-delay: 2\nUser-agent: other\nCrawl-delay: 900\nSitemap: /s.xml")
    assert (rules.crawl_delay, rules.sitemaps) == (2, ["/s.xml"])


@pytest.mark.parametrize(
    ("text", "expected_reserved_paths"),
    [
        ("User-Agent: *\nContent-signal: search=yes,ai-train=no\nAllow: /", PATHS),
        ("Content-Signal: AI-Train = No", PATHS),
        ("User-agent: *\nContent-Signal: ai-train=no\nContent-Signal: /* ai-train=yes", PATHS),
        ("User-agent: *\nContent-Signal: /a ai-train=no\nContent-Signal: /a/ ai-train=yes", ("/a",)),
        ("User-agent: *\nContent-Signal: ai-train=no\nContent-Signal: /a ai-train=yes", ("/c",)),
        ("User-agent: *\nContent-Signal: search=no, ai-input=no\n# Content-Signal: ai-train=no", ()),
        ("User-agent: other\nContent-Signal: ai-train=no\nUser-agent: *\nAllow: /", ()),
    ],
)
def test_robots_rules_content_signal_reserves_matching_paths(text, expected_reserved_paths):
    rules = RobotsRules(text)
    assert tuple(path for path in PATHS if not rules.can_train(path)) == expected_reserved_paths
    assert rules.reserves_whole_host == (expected_reserved_paths == PATHS)
    assert all(map(rules.can_fetch, PATHS))


@pytest.mark.slow
def test_run_crawl_content_signals_skips_reserved_photos(start_server, workspace, load_captions):
    site, reserved_site = start_server(), start_server()
    reserved_site.add_file("/robots.txt", "User-agent: *\nContent-Signal: search=yes, ai-train=no\nAllow: /")
    reserved_site.add_recipe("/", [reserved_site.add_recipe("/linked")])
    site.add_file("/robots.txt", "User-agent: *\nContent-Signal: /reserved ai-train=no")
    header = {"Content-Signal": "search=yes, ai-train=no"}
    recipe_paths = [
        site.add_recipe("/reserved"),
        site.add_recipe("/page-header", headers=header),
        site.add_recipe("/photo-header", image=site.add_photo("/photo.jpg", header)),
        site.add_recipe("/photo-host", image=reserved_site.url + reserved_site.add_photo("/photo.jpg")),
        site.add_recipe("/allowed", headers={"Content-Signal": "ai-train=yes, search=no"}),
    ]
    site.add_page("/", recipe_paths)

    result = run_crawl(workspace, "recipes", urls=[site.url, reserved_site.url])

    assert load_captions() == ["/allowed"]
    assert result.skipped[f"page: {CONTENT_SIGNAL_REASON}"] == 4
    assert result.skipped[f"photo: {CONTENT_SIGNAL_REASON}"] == 2
    assert reserved_site.get_requested_paths() == ["/robots.txt", "/"]
