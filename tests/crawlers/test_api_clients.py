"""Each API source against a fake of its service."""

from datetime import UTC, datetime, timedelta

import pytest

from foodcurate.core.config import Config, load_config, write_config
from foodcurate.core.errors import FoodcurateError
from foodcurate_crawlers.credentials import FLICKR_CREDENTIAL, AccessError, create_mastodon_credential
from foodcurate_crawlers.runner import run_crawl
from tests.crawlers.fake_services import (
    CREDENTIALS,
    FakeBluesky,
    FakeCommons,
    FakeFlickr,
    FakeMastodon,
    FakeReddit,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def credentials(monkeypatch):
    for name, value in CREDENTIALS.items():
        monkeypatch.setenv(name, value)


def append_config(workspace, text):
    with workspace.config_path.open("a") as config_file:
        config_file.write(text)


def find_origin(origins, caption):
    (origin,) = (origin for origin in origins if origin["caption"] == caption)
    return {key: origin[key] for key in ("source", "page", "author", "licence", "details")}


def assert_no_secret_leaked(workspace, *outputs):
    paths = [path for path in workspace.project_directory.rglob("*") if path.is_file()]
    assert not [path for path in paths if b"S3CRET" in path.read_bytes()]
    assert "S3CRET" not in repr(outputs)


def test_mastodon_several_servers_stores_permitted_posts(
    start_server, workspace, load_origins, load_captions, monkeypatch
):
    mastodon, pixelfed, restricted, disallowed, rate_limited = (
        FakeMastodon(start_server()) for _ in range(5)
    )
    pixelfed.required_token, restricted.access_level = "S3CRET-pixelfed", "authenticated"
    token_variable = f"MASTODON_TOKEN_127_0_0_1_{pixelfed.server.server_port}"
    monkeypatch.setenv(token_variable, f"{pixelfed.required_token}\n")
    disallowed.server.add_file("/robots.txt", "User-agent: *\nDisallow: /api/v1/timelines/")
    pixelfed.posts["dosa"].append(mastodon.add_post("dosa", "federated"))
    pixelfed.add_post("pavbhaji", "pixelfed")
    pixelfed.add_post("pavbhaji", "followers", visibility="private")
    mastodon.add_post("thosai", "alias")
    mastodon.add_post("dosa", "sensitive", sensitive=True)
    mastodon.add_post("dosa", "warned", spoiler_text="Food")
    bio = '<p><a href="/tags/nobot">#<span>NoBot</span></a></p>'
    opt_out_flags = ({"noindex": True}, {"indexable": False}, {"discoverable": False}, {"note": bio})
    for index, flags in enumerate(opt_out_flags):
        mastodon.add_post("dosa", f"opted-out-{index}", account=mastodon.build_account(**flags))
    video = {"type": "gifv", "url": mastodon.add_image("video")}
    mastodon.add_post("dosa", "video", media_attachments=[video])
    proxied_image = {
        "url": f"{mastodon.url}/media_proxy/1",
        "remote_url": mastodon.add_image("origin"),
        "type": "image",
        "description": "Alt",
    }
    mastodon.add_post("dosa", "remote", media_attachments=[proxied_image])
    mastodon.add_post("dosa", "malformed", account=None)
    mastodon.add_post("dosa", "script", url="javascript:alert(1)")
    reset_time = datetime.now(UTC) + timedelta(hours=1)
    quota_headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset_time.isoformat()}
    rate_limited.injected_responses.append(
        rate_limited.build_response({"error": "Too many requests"}, 429, quota_headers)
    )
    urls = [f"{mastodon.url}/tags/dosa", pixelfed.url, restricted.url, disallowed.url, rate_limited.url]

    result = run_crawl(workspace, "mastodon", urls=urls)

    assert load_captions() == ["Alt remote", "alias", "federated", "pixelfed"]
    assert find_origin(load_origins(), "alias") == {
        "source": "mastodon",
        "page": f"{mastodon.url}/posts/alias",
        "author": f"asha@{mastodon.url.removeprefix('http://')}",
        "licence": "unknown",
        "details": {"author_id": f"{mastodon.url}/@asha", "tags": ["food"], "query": "thosai"},
    }
    assert {reason: count for reason, count in result.skipped.items() if reason.startswith("post")} == {
        "post: its author opted out": 4,
        "post: marked sensitive": 2,
        "post: could not be read": 2,
        "post: no photo": 1,
        "post: not public": 1,
    }
    image_paths = sorted(mastodon.server.get_requested_paths("/img"))
    assert image_paths == ["/img/alias", "/img/federated", "/img/origin"]
    assert not mastodon.server.get_requested_paths("/media_proxy") + disallowed.calls
    assert f"MASTODON_TOKEN_127_0_0_1_{restricted.server.server_port}" in result.unreachable[restricted.url]
    assert "robots.txt" in result.unreachable[disallowed.url]
    assert "pause" in result.unreachable[rate_limited.url]
    assert len(rate_limited.calls) == 1
    non_api_requests = [request for request in pixelfed.server.requests if request not in pixelfed.calls]
    assert all(request.headers["Authorization"] is None for request in non_api_requests)
    assert_no_secret_leaked(workspace, result)


def test_bluesky_searches_and_accounts_stores_permitted_posts(
    site, workspace, load_origins, load_captions, credentials
):
    api = FakeBluesky(site)
    append_config(workspace, '[sources.bluesky]\naccounts = ["@cook.test"]')
    search_results = [f"result-{index}" for index in range(9)]
    for name in search_results:
        api.add_post("pav bhaji", name)
    image = {
        "$type": "app.bsky.embed.gallery#viewImage",
        "fullsize": f"{api.url}/img/missing",
        "thumbnail": api.add_image("thumb"),
    }
    gallery = {"$type": "app.bsky.embed.gallery#view", "items": [image]}
    api.add_post("dosa", "quoting", embed={"$type": "app.bsky.embed.recordWithMedia#view", "media": gallery})
    api.add_post("dosa", "link", embed={"$type": "app.bsky.embed.external#view"})
    api.add_post(
        "dosa", "negated", labels=[{"val": "nudity", "src": "a"}, {"val": "nudity", "src": "a", "neg": True}]
    )
    api.add_post(
        "dosa", "labelled", labels=[{"val": "gore", "src": "a"}, {"val": "gore", "src": "b", "neg": True}]
    )
    opted_out_author = {"did": "did:plc:xyz", "labels": [{"val": "!no-unauthenticated"}]}
    api.add_post("dosa", "opted-out", author=opted_out_author)
    api.add_post("cook.test", "reposted", reposted=True)
    authored_post = api.add_post("cook.test", "authored")

    result = run_crawl(workspace, "bluesky", urls=api.url)

    assert load_captions() == ["authored", "negated", "quoting", *search_results]
    assert result.skipped == {
        "post: no photo": 1,
        "post: marked sensitive": 1,
        "post: its author opted out": 1,
    }
    assert find_origin(load_origins(), "authored") == {
        "source": "bluesky",
        "page": f"https://bsky.app/profile/did:plc:abc/post/{authored_post['uri'][-4:]}",
        "author": "asha.test",
        "licence": "unknown",
        "details": {"author_id": "did:plc:abc", "feed": "account @cook.test"},
    }
    session_methods = [path.rpartition(".")[2] for path in site.get_requested_paths("/xrpc/com.atproto")]
    assert session_methods == ["createSession", "refreshSession", "refreshSession"]
    assert not site.get_requested_paths("/img/small")
    assert_no_secret_leaked(workspace, result)


def test_reddit_searches_and_listings_stores_permitted_posts(
    site, workspace, load_origins, load_captions, credentials
):
    api = FakeReddit(site)
    append_config(workspace, '[sources.reddit]\nsubreddits = ["r/food", "nosuch"]')
    site.add_file("/robots.txt", "User-agent: *\nDisallow: /\nAllow: /img/\nDisallow: /img/hidden")
    for name in ("searched", "hidden"):
        api.add_post("idli", name)
    api.add_post("top", "top")
    api.add_post("new", "adult", over_18=True)
    api.add_post("new", "removed", removed_by_category="moderator")
    api.add_post("new", "unlisted", is_robot_indexable=False)
    api.add_post("new", "text", post_hint="self")
    media = {
        "a": {"status": "valid", "e": "Image", "s": {"u": api.add_image("a?w=9&s=b").replace("&", "&amp;")}},
        "b": {"status": "valid", "e": "AnimatedImage", "s": {}},
        "c": {"status": "failed"},
    }
    gallery_data = {"items": [{"media_id": media_id, "caption": "Plated"} for media_id in media]}
    api.add_post("new", "gallery", is_gallery=True, gallery_data=gallery_data, media_metadata=media)
    api.add_post("new", "emptied", is_gallery=True, gallery_data=None, media_metadata=None)
    quota_headers = {"X-Ratelimit-Remaining": "0.0", "X-Ratelimit-Reset": "1"}
    api.injected_responses.append(api.build_response({"access_token": "S3CRET-expired"}, 200, quota_headers))

    result = run_crawl(workspace, "reddit", urls=api.url)

    assert load_captions() == ["Plated gallery", "searched", "top"]
    assert find_origin(load_origins(), "searched")["page"] == "https://www.reddit.com/r/food/comments/1000/"
    assert result.skipped == {
        "query: no such subreddit": 6,
        "post: no photo": 2,
        "post: removed": 1,
        "post: its author opted out": 1,
        "post: marked sensitive": 1,
        "photo: disallowed by robots.txt": 1,
    }
    assert api.calls[1].time - api.calls[0].time >= 1
    for request in api.calls:
        assert request.user_agent.startswith("python:foodcurate:")
        assert "(by /u/tester)" in request.user_agent
    assert_no_secret_leaked(workspace, result)


def test_flickr_search_over_result_limit_stores_every_accepted_photo(
    site, workspace, load_origins, load_captions, credentials
):
    api = FakeFlickr(site)
    site.add_file("/robots.txt", "User-agent: *\nDisallow: /\nAllow: /img/")
    titles = [api.add_post("dosa", f"result-{index:02}")["title"] for index in range(19)]
    api.add_post("idli", "reserved", license=0)
    # The first two queries, for the classes with the largest targets, receive these.
    api.injected_responses += [
        api.build_response({"stat": "fail", "code": 105, "message": "Service currently unavailable"}),
        api.build_response({}),
        *[api.build_response({}, 500)] * 3,
    ]
    config_text = workspace.config_path.read_text()
    workspace.config_path.write_text(
        config_text.replace("pav_bhaji = {}", "pav_bhaji = { target = 700 }\nvada = { target = 600 }")
    )

    result = run_crawl(workspace, "flickr", urls=api.url)

    assert load_captions() == titles
    assert find_origin(load_origins(), "result-00") == {
        "source": "flickr",
        "page": "https://www.flickr.com/photos/12@N00/1000",
        "author": "Asha",
        "licence": "CC BY 4.0",
        "details": {
            "author_id": "12@N00",
            "tags": ["food", "lunch"],
            "description": "Crisp",
            "query": "dosa",
        },
    }
    assert result.skipped == {
        "query: the reply is not what this API sends": 1,
        "query: HTTP 500": 1,
        "post: licence not accepted": 1,
    }
    assert result.exhausted == {"idli": 500, "dosa": 481}
    assert all(request.path.startswith("/services/rest/?") for request in api.calls)
    assert "api_key=[hidden]" in (workspace.project_directory / "logs" / "crawl-flickr.log").read_text()
    assert_no_secret_leaked(workspace, result)


def test_api_client_opt_out_header_fails_crawl(site, workspace, credentials):
    api = FakeFlickr(site)
    api.injected_responses += [api.build_response({}, headers={"X-Robots-Tag": "noindex, noimageindex"})] * 3
    with pytest.raises(FoodcurateError, match=r"opted out \(noimageindex\)"):
        run_crawl(workspace, "flickr", urls=api.url)


def test_commons_searches_and_categories_stores_thumbnails_with_attribution(
    site, workspace, load_origins, load_captions
):
    api = FakeCommons(site)
    append_config(workspace, '[sources.commons]\ncategories = ["Street food"]')
    site.add_file("/robots.txt", "User-agent: *\nDisallow: /w/")
    search_results = [f"result-{index}" for index in range(6)]
    for name in search_results:
        api.add_post("dosa", name)
    api.add_post("Category:Street food", "member")
    api.posts["idli"] += [api.build_post("drawing", 1, "image/svg+xml"), api.build_post("no-metadata", 2)]
    del api.posts["idli"][1]["imageinfo"][0]["extmetadata"]
    api.injected_responses.append(api.build_response({"error": {"code": "ratelimited"}}))

    result = run_crawl(workspace, "commons", urls=api.url)

    assert load_captions() == ["member", "no-metadata", *search_results]
    assert find_origin(load_origins(), "result-0") == {
        "source": "commons",
        "page": f"{api.url}/wiki/File:result-0.jpg",
        "author": "Asha",
        "licence": "CC BY-SA 4.0",
        "details": {"query": "dosa"},
    }
    assert find_origin(load_origins(), "no-metadata")["licence"] == "unknown"
    assert (result.skipped, result.notes) == ({"post: no photo": 1}, [])
    assert api.calls[1].time - api.calls[0].time >= 2
    assert all("crawls@example.org" in request.user_agent for request in site.requests)
    assert not site.get_requested_paths("/img/huge")


def test_commons_attribution_and_narrow_file_stores_credit_line_and_original(site, workspace, load_origins):
    api = FakeCommons(site)
    credited_info, narrow_info = (
        api.add_post("dosa", name)["imageinfo"][0] for name in ("credited", "narrow")
    )
    credited_info["width"], narrow_info["width"] = 961, 959
    credited_info["extmetadata"]["Attribution"] = {"value": "<a>Rao &amp; Sons</a> / Wikimedia Commons"}
    narrow_info["extmetadata"] |= {
        "Artist": {"value": 'Unknown author<span style="display: none;">Unknown author</span>'},
        "ObjectName": {"value": {"_type": "lang", "en": "Dosa"}},
    }

    run_crawl(workspace, "commons", urls=api.url)

    assert sorted(site.get_requested_paths("/img")) == ["/img/credited", "/img/huge-narrow"]
    credited_origin = find_origin(load_origins(), "credited")
    assert credited_origin["author"] == "Rao & Sons / Wikimedia Commons"
    assert credited_origin["details"]["artist"] == "Asha"
    assert find_origin(load_origins(), "narrow")["author"] == "Unknown author"


def test_commons_stored_cursor_rejected_with_status_200_restarts_query(site, workspace, load_captions):
    api = FakeCommons(site)
    workspace.config_path.write_text("[classes]\ndosa = {}\n[crawl]\ndelay = 0.0")
    rejection = api.build_response({"error": {"code": "badcontinue"}})
    first_page = {"query": {"pages": [api.build_post("old", 1)]}, "continue": {"gsroffset": 50}}
    api.injected_responses += [api.build_response(first_page), rejection, rejection]
    assert run_crawl(workspace, "commons", urls=api.url).skipped == {"query: Commons' error badcontinue": 1}

    api.add_post("dosa", "new")
    result = run_crawl(workspace, "commons", urls=api.url)

    assert (load_captions(), result.skipped) == (["new", "old"], {})


def test_api_clients_html_and_plain_fields_stores_visible_text(
    start_server, workspace, load_captions, credentials
):
    mastodon, reddit = FakeMastodon(start_server()), FakeReddit(start_server())
    append_config(
        workspace,
        f"""[sources]
        mastodon = {{ servers = ["{mastodon.url}"] }}
        reddit = {{ api = "{reddit.url}", login = "{reddit.url}", subreddits = ["food"] }}
        """,
    )
    content = "<p>I &lt;3 <a>#<span>dosa</span></a> &lt;b&gt;</p><p>Hot<br>Crisp</p>"
    mastodon.add_post("dosa", "html", content=content)["media_attachments"][0]["description"] = "<Alt>"
    reddit.add_post("dosa", "plain", title="<Homemade> R&amp;D")

    run_crawl(workspace, "mastodon")
    run_crawl(workspace, "reddit")

    assert load_captions() == ["<Alt> I <3 #dosa <b> Hot Crisp", "<Homemade> R&amp;D"]


def test_commons_status_403_asks_for_contact(site, workspace):
    api = FakeCommons(site)
    api.injected_responses.append(api.build_response({}, 403))
    with pytest.raises(FoodcurateError, match=r"HTTP 403.*--contact"):
        run_crawl(workspace, "commons", urls=api.url, contact="")


def test_social_partly_configured_runs_ready_sources_and_explains_rejections(
    start_server, workspace, load_captions, monkeypatch
):
    mastodon, bluesky, reddit, flickr = (
        service_class(start_server()) for service_class in (FakeMastodon, FakeBluesky, FakeReddit, FakeFlickr)
    )
    append_config(
        workspace,
        f"""[sources]
        mastodon = {{ servers = ["{mastodon.url}"] }}
        bluesky = {{ api = "{bluesky.url}", public_api = "{bluesky.url}" }}
        reddit = {{ api = "{reddit.url}", login = "{reddit.url}" }}
        flickr = {{ api = "{flickr.url}" }}
        """,
    )
    mastodon.add_post("dosa", "status")
    flickr.add_post("dosa", "photo")
    monkeypatch.setenv("FLICKR_API_KEY", CREDENTIALS["FLICKR_API_KEY"])
    result = run_crawl(workspace, "social")
    assert (load_captions(), result.unreachable) == (["photo", "status"], {})
    assert not bluesky.server.requests + reddit.server.requests

    mastodon.required_token = "not in the environment"
    for name in CREDENTIALS:
        monkeypatch.setenv(name, "S3CRET-wrong")
    with pytest.raises(FoodcurateError) as error_info:
        run_crawl(workspace, "social")
    for remedy in ("read:statuses", "app-passwords", "prefs/apps", "apps/create"):
        assert remedy in str(error_info.value)
    assert [len(api.calls) for api in (bluesky, reddit)] == [1, 1]
    assert_no_secret_leaked(workspace, error_info.value)


def test_create_mastodon_credential_server_url_names_per_server_variable():
    credential = create_mastodon_credential("https://pixel-fed.test/")
    assert credential.variables == ("MASTODON_TOKEN_PIXEL_FED_TEST",)


def test_read_values_unencrypted_destination_raises(credentials):
    assert FLICKR_CREDENTIAL.read_values("https://api.test/") == [CREDENTIALS["FLICKR_API_KEY"]]
    with pytest.raises(AccessError, match="https"):
        FLICKR_CREDENTIAL.read_values("http://api.test/")


def test_write_config_default_sources_lists_addresses(tmp_path):
    path, config = tmp_path / "foodcurate.toml", Config(classes={"dosa": {}})
    write_config(path, config)
    assert load_config(path).sources == config.sources
    for line in ("[sources.mastodon]\nservers = []", 'api = "https://commons.wikimedia.org/w/api.php"'):
        assert line in path.read_text()
