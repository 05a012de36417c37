"""Crawler politeness: robots.txt, opt-outs, delays, backoff and rate limits."""

import asyncio
import time
from itertools import pairwise

import pytest
from scrapy.http import Response

from foodcurate_crawlers.rate_limits import RateLimiter, compute_requested_backoff, parse_retry_after
from foodcurate_crawlers.runner import run_crawl
from tests.crawlers.mock_server import MockResponse

pytestmark = pytest.mark.slow


def compute_min_request_interval(server):
    return min(later.time - earlier.time for earlier, later in pairwise(server.requests))


def test_robots_middleware_rules_and_error_statuses_follows_rfc_9309(start_server, workspace, load_captions):
    rules_site, unavailable_site, forbidden_site = sites = [start_server() for _ in range(3)]
    rules_site.add_redirect("/robots.txt", "/rules.txt")
    rules = "\ufeffUser-agent: foodcurate\nDisallow: /no\nAllow: /no/allowed\nDisallow: /img/hidden\n"
    rules_site.add_file("/rules.txt", rules + "User-agent: *\nDisallow: /")
    recipe_paths = map(rules_site.add_recipe, ("/no/disallowed", "/no/allowed-page", "/hidden"))
    rules_site.add_page("/", [*recipe_paths, "/redirect"])
    rules_site.add_redirect("/redirect", rules_site.add_recipe("/no/redirect-target"))
    unavailable_site.add_file("/robots.txt", status=503)
    unavailable_site.add_recipe("/")
    forbidden_site.add_file("/robots.txt", status=403)
    forbidden_site.add_page("/", [forbidden_site.add_recipe("/open")])

    result = run_crawl(workspace, "recipes", urls=[site.url for site in sites])

    assert load_captions() == ["/no/allowed-page", "/open"]
    assert rules_site.get_requested_paths("/no") == ["/no/allowed-page"]
    assert not rules_site.get_requested_paths("/img/hidden")
    assert set(unavailable_site.get_requested_paths()) == {"/robots.txt"}
    assert "robots.txt answers HTTP 503" in result.unreachable[f"{unavailable_site.url}/"]
    assert result.skipped["page: disallowed by robots.txt"] == 2
    for request in rules_site.requests:
        assert request.user_agent.startswith("foodcurate/")
        assert "crawls@example.org" in request.user_agent


def test_opt_out_middleware_directives_and_tdm_reservations_skips_photos(site, workspace, load_captions):
    site.add_file("/.well-known/tdmrep.json", '[{"location": "/tdm/", "tdm-reservation": 1}]')
    recipe_paths = [
        site.add_recipe("/meta", head='<meta name="robots" content="noai">'),
        site.add_recipe("/header", headers={"X-Robots-Tag": "noimageindex"}),
        site.add_recipe("/image", image=site.add_photo("/private.jpg", {"X-Robots-Tag": "NoImageAI"})),
        site.add_recipe("/tdm/reserved"),
        site.add_recipe("/tdm/released", headers={"tdm-reservation": "0"}),
        site.add_recipe("/other-agent", headers={"X-Robots-Tag": "otherbot: noindex"}),
    ]
    site.add_page("/", recipe_paths, head='<meta name="robots" content="noindex, follow">')

    result = run_crawl(workspace, "recipes", urls=[site.url])

    assert load_captions() == ["/other-agent", "/tdm/released"]
    assert sorted(site.get_requested_paths("/img")) == ["/img/other-agent.jpg", "/img/tdm/released.jpg"]
    assert sum(count for reason, count in result.skipped.items() if "opted out" in reason) == 4
    assert len(list(workspace.project_directory.glob("photos/*/*"))) == 2


def test_host_throttle_delay_and_crawl_delay_applies_longer_one_per_host(start_server, workspace):
    slow_site, fast_site, excessive_delay_site = sites = [start_server() for _ in range(3)]
    for site, crawl_delay in zip(sites, (0.3, 0.01, 86_400), strict=True):
        site.add_file("/robots.txt", f"User-agent: *\nCrawl-delay: {crawl_delay}")
        site.add_page("/", [site.add_recipe("/a"), site.add_recipe("/b")])

    result = run_crawl(workspace, "recipes", urls=[site.url for site in sites], delay=0.1)

    assert result.photos == 4
    assert compute_min_request_interval(slow_site) >= 0.3
    assert compute_min_request_interval(fast_site) >= 0.1
    assert fast_site.requests[-1].time < slow_site.requests[-1].time
    assert excessive_delay_site.get_requested_paths() == ["/robots.txt"]
    assert "pause" in result.unreachable[f"{excessive_delay_site.url}/"]


def test_host_throttle_retry_after_header_pauses_whole_host(site, workspace):
    site.add_page("/", [site.add_recipe("/busy"), site.add_recipe("/other")])
    responses = iter([MockResponse(status=429, headers={"Retry-After": "1"}), site.routes["/busy"]])
    site.routes["/busy"] = lambda: next(responses)

    assert run_crawl(workspace, "recipes", urls=[site.url], delay=0.01).photos == 2

    rejected_index = site.get_requested_paths().index("/busy")
    assert site.requests[rejected_index + 1].time - site.requests[rejected_index].time >= 1


def test_host_throttle_consecutive_failures_abandons_host(site, workspace):
    site.add_page("/", [f"/down/{index}" for index in range(200)])
    site.fallback_handler = lambda path: path.startswith("/down") and MockResponse(status=503)

    result = run_crawl(workspace, "recipes", urls=[site.url])

    assert len(site.get_requested_paths("/down")) < 40
    assert result.skipped["page: host stopped answering"] > 150


@pytest.mark.parametrize(
    ("header", "expected_seconds"),
    [("120", 120), ("Thu, 01 Jan 1970 00:01:00 GMT", 50), ("-5", 0), ("soon", None), ("", None)],
)
def test_parse_retry_after_duration_or_date_returns_seconds(header, expected_seconds):
    assert parse_retry_after(header, now=10) == expected_seconds


@pytest.mark.parametrize(
    ("status", "headers", "expected_seconds"),
    [
        (200, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "2026-05-01T10:02:00.500Z"}, 120.5),
        (200, {"X-RateLimit-Remaining": "1", "X-RateLimit-Reset": "2026-05-01T10:02:00.500Z"}, None),
        (429, {"X-RateLimit-Reset": "2026-05-01T10:00:09Z"}, 9),
        (200, {"RateLimit-Remaining": "0", "RateLimit-Reset": "1777629630"}, 30),
        (429, {"RateLimit-Remaining": "0", "RateLimit-Reset": "1777629630", "Retry-After": "45"}, 45),
        (200, {"X-Ratelimit-Remaining": "0.0", "X-Ratelimit-Reset": "42"}, 42),
        (200, {"X-Ratelimit-Remaining": "99.0", "X-Ratelimit-Reset": "42"}, None),
        (200, {"X-Ratelimit-Remaining": "0", "X-Ratelimit-Reset": "soon"}, None),
    ],
)
def test_compute_requested_backoff_rate_limit_headers_uses_server_clock(status, headers, expected_seconds):
    headers = headers | {"Date": "Fri, 01 May 2026 10:00:00 GMT"}
    response = Response("http://api.test/", status=status, headers=headers)
    assert compute_requested_backoff(response) == expected_seconds


def test_rate_limiter_burst_over_limit_delays_next_call():
    async def record_call_times():
        rate_limiter, call_times = RateLimiter(max_calls=3, window_seconds=0.2), []
        for _ in range(4):
            await rate_limiter.wait_for_capacity()
            call_times.append(time.monotonic())
            rate_limiter.record_call()
        return call_times

    first_time, _, third_time, fourth_time = asyncio.run(record_call_times())
    assert third_time - first_time < 0.19 < fourth_time - first_time
