import gzip
import json
from ipaddress import ip_address
from pathlib import Path

import pytest
from scrapy.http import HtmlResponse

from benchmarks import recipe_pages
from foodcurate.core.errors import FoodcurateError
from foodcurate_crawlers.frontier import PageKind
from foodcurate_crawlers.middlewares.private_addresses import is_public_address
from foodcurate_crawlers.parsing.links import extract_links
from foodcurate_crawlers.parsing.listings import parse_listing
from foodcurate_crawlers.parsing.opt_outs import find_opt_out_reason, parse_tdm_rules
from foodcurate_crawlers.parsing.recipes import extract_recipes
from foodcurate_crawlers.urls import compute_page_key, parse_start_url

SITE_URL = "https://site.test"
SAVED_PAGES_ARCHIVE = Path(__file__).parents[3] / "shared" / "data" / "recipe_pages.tar.xz"
ARTICLE_TAG = '<meta property="og:type" content="article">'


def build_response(html="", headers=None):
    return HtmlResponse(f"{SITE_URL}/dosa/", body=f"<html>{html}</html>", encoding="utf-8", headers=headers)


def build_json_ld(data):
    return (
        f'<script type="application/ld+json">{data if isinstance(data, str) else json.dumps(data)}</script>'
    )


def build_recipe(**fields):
    return {"@type": "Recipe", "name": "Dosa"} | fields


def build_open_graph_tag(path):
    return f'<meta property="og:image" content="{path}">'


def extract_photo_paths(html):
    return [
        photo.urls[0].removeprefix(SITE_URL)
        for recipe in extract_recipes(build_response(html))
        for photo in recipe.photos
    ]


@pytest.mark.parametrize(
    "html",
    [
        build_json_ld(build_recipe(image="../a.jpg")),
        build_json_ld([build_recipe(image=[{"@type": "ImageObject", "contentUrl": "//site.test/a.jpg"}])]),
        build_json_ld({"@graph": [build_recipe(image={"@id": "#main"}), {"@id": "#main", "url": "/a.jpg"}]}),
        build_json_ld(
            {"mainEntity": build_recipe(image="/a.jpg") | {"@type": ["Article", "http://schema.org/Recipe"]}}
        ),
        build_json_ld(build_recipe(image="#main")) + build_json_ld({"@id": "#main", "url": "/a.jpg"}),
        build_json_ld("{broken")
        + build_json_ld('//<![CDATA[\n{"@type": "Recipe", "name": "a\n\\\'b", "image": "/a.jpg",};'),
        build_json_ld(build_recipe(image={"@id": "#missing"})) + build_open_graph_tag("/a.jpg"),
        build_json_ld(
            build_recipe(image="/a.jpg", recipeInstructions=[{"@type": "HowToStep", "image": "/step.jpg"}])
        ),
        build_json_ld(build_recipe(image="/a.jpg"))
        + build_json_ld(build_recipe(image="/a.jpg"))
        + build_open_graph_tag("/a.jpg?w=600"),
        build_json_ld(build_recipe(image="/a.jpg")) + build_open_graph_tag("/site-logo.png"),
        build_json_ld(build_recipe(image="/a.jpg", publisher={"logo": {"url": "/brand.png"}}))
        + build_open_graph_tag("/brand.png"),
        build_json_ld(build_recipe(image="/a.jpg", author={"@type": "Person", "image": "/me.jpg"}))
        + build_open_graph_tag("/me.jpg"),
        build_json_ld(build_recipe())
        + '<img class="avatar photo" src="/me.jpg"><img alt="Dosa | Site" src="/a.jpg">',
        """<div itemscope itemtype="https://schema.org/Recipe">
            <p itemprop="author" itemscope><img itemprop="image" src="/me.jpg"></p>
            <img itemprop="image" src="data:," data-src="/a.jpg">
            <a href="/idli/"><img itemprop="image" src="/related.jpg"></a></div>""",
        ARTICLE_TAG + build_open_graph_tag("/a.jpg") + "<h2>Zutaten</h2>",
    ],
)
def test_extract_recipes_markup_variant_returns_only_dish_photo(html):
    assert extract_photo_paths(html) == ["/a.jpg"]


@pytest.mark.parametrize(
    "html",
    [
        ARTICLE_TAG
        + build_open_graph_tag("/a.jpg")
        + '<a href="/ingredients">Ingredients</a><p>About us</p>',
        build_json_ld({"@type": "Product", "image": "/a.jpg"}) + build_open_graph_tag("/a.jpg"),
        build_json_ld({"@type": "ItemList", "itemListElement": [{"item": build_recipe(image="/a.jpg")}]}),
        build_json_ld([build_recipe(image="/a.jpg"), build_recipe(name="Idli", image="/b.jpg")]),
        build_json_ld("null") + build_json_ld([1, "two", {"@type": {"odd": 1}}]),
    ],
)
def test_extract_recipes_article_or_index_returns_nothing(html):
    assert extract_recipes(build_response(html)) == []


@pytest.mark.parametrize(
    ("images", "expected"),
    [
        (["/a-225x225.jpg", "/a.jpg", "/a-500x375.jpg"], ["/a.jpg"]),
        (["/a-225x225.jpg", "/a-720x540.webp", "/b.jpg"], ["/a-720x540.webp", "/b.jpg"]),
        (["/a.jpg?w=200", "/a.jpg?w=1200"], ["/a.jpg?w=1200"]),
        (["/1x1/photo.jpg", "/4x3/photo.jpg", "/16x9/photo.jpg"], ["/1x1/photo.jpg"]),
        (["/w_300,c_fill/a.jpg", "/w_900,c_fill/a.jpg"], ["/w_900,c_fill/a.jpg"]),
        (["/thumbs/a.jpg", "/large/a.jpg"], ["/large/a.jpg"]),
        (
            [{"url": "/a-small.jpg", "width": 200}, {"url": "/a-large.jpg", "width": "900px"}],
            ["/a-large.jpg"],
        ),
        (["/1/main.jpg", "/2/main.jpg"], ["/1/main.jpg", "/2/main.jpg"]),
        (["/image.php?id=1", "/image.php?id=2"], ["/image.php?id=1", "/image.php?id=2"]),
        (["/dosa-1.jpg", "/dosa-2.jpg"], ["/dosa-1.jpg", "/dosa-2.jpg"]),
    ],
)
def test_extract_recipes_image_variants_returns_largest_of_each_photo(images, expected):
    assert extract_photo_paths(build_json_ld(build_recipe(image=images))) == expected


def test_extract_recipes_larger_srcset_variant_is_preferred():
    image_tag = '<img srcset="/a-300x200.jpg 300w, /a-1024x683.jpg 1024w, /advert.jpg 2000w">'
    assert extract_photo_paths(build_json_ld(build_recipe(image="/a-225x225.jpg")) + image_tag) == [
        "/a-1024x683.jpg"
    ]


def test_extract_recipes_image_licence_overrides_recipe_licence():
    images = [{"url": "/a.jpg", "license": "CC-BY"}, "/b.jpg"]
    html = build_json_ld(
        build_recipe(name="Mac &amp; <b>cheese</b>", image=images, license="CC0")
    ) + build_open_graph_tag("/c.jpg")
    [recipe] = extract_recipes(build_response(html))
    assert recipe.title == "Mac & cheese"
    assert [photo.licence for photo in recipe.photos] == ["CC-BY", "CC0", "unknown"]


@pytest.mark.slow
@pytest.mark.skipif(not SAVED_PAGES_ARCHIVE.exists(), reason="needs shared/data/recipe_pages.tar.xz")
def test_extract_recipes_saved_real_pages_finds_most_photos():
    outcomes = [
        outcome
        for outcome in recipe_pages.evaluate_pages(SAVED_PAGES_ARCHIVE).values()
        if outcome != recipe_pages.OPTED_OUT
    ]
    match_count = outcomes.count(recipe_pages.EXACT) + outcomes.count(recipe_pages.OTHER_SIZE)
    assert match_count / len(outcomes) >= 0.97


@pytest.mark.parametrize(
    "body",
    [
        b'\xef\xbb\xbf <?xml version="1.0"?><!-- <b> --><urlset xmlns="x" xmlns:i="y">'
        b"<url><i:image><i:loc>/a.jpg</i:loc></i:image><loc> /a </loc></url></urlset>",
        gzip.compress(b"<urlset><url><loc>/a</loc></url><url><loc>file:///a</loc></url><url/>"),
        b"<rss><channel><link>/</link><item><link><![CDATA[/a]]></link></item></channel></rss>",
        b'<feed xmlns="x"><entry><link rel="edit" href="/b"/><link href="/a"/></entry></feed>',
        b"https://site.test/a\n",
    ],
    ids=["sitemap", "gzip", "rss", "atom", "text"],
)
def test_parse_listing_each_format_returns_page_urls(body):
    assert [link.url for link in parse_listing(body, SITE_URL).links] == [f"{SITE_URL}/a"]


def test_extract_links_mixed_anchors_returns_followable_pages():
    html = """<a href="/a"><img alt="Idli"></a><a href="/a#top">recipe</a><a href="/x" rel="next"></a>
        <a href="/b" rel="nofollow"></a><a href="/c.pdf"></a><a href="mailto:a@site.test"></a>"""
    links = [
        (link.url.removeprefix(SITE_URL), link.text, link.kind)
        for link in extract_links(build_response(html))
    ]
    assert links == [("/a", "Idli recipe", PageKind.PLAIN), ("/x", "", PageKind.HUB)]
    assert extract_links(build_response('<meta name="robots" content="nofollow">' + html)) == []


@pytest.mark.parametrize(
    ("html", "headers", "is_opted_out"),
    [
        ('<meta name="ROBOTS" content="index, NoAI">', {}, True),
        ('<meta name="robots" content="none">', {}, True),
        ('<meta name="robots" content="max-image-preview: none">', {}, False),
        ('<meta name="foodcurate" content="noindex">', {}, True),
        ('<meta name="otherbot" content="noindex">', {}, False),
        ("", {"X-Robots-Tag": "foodcurate: nofollow, noimageai"}, True),
        ("", {"X-Robots-Tag": "otherbot: nofollow, noindex"}, False),
        ("", {"X-Robots-Tag": ["otherbot: nofollow", "max-snippet: 20, noindex"]}, True),
        ('<meta name="tdm-reservation" content="1">', {"tdm-reservation": "0"}, True),
        ('<meta name="tdm-reservation" content="0">', {"tdm-reservation": "1"}, False),
    ],
)
def test_find_opt_out_reason_meta_tags_and_headers_apply_to_agent(html, headers, is_opted_out):
    assert bool(find_opt_out_reason(build_response(html, headers))) == is_opted_out


@pytest.mark.parametrize(("location", "is_opted_out"), [("/d*/$", False), ("/dosa$", True), ("/idli", True)])
def test_find_opt_out_reason_several_tdm_rules_uses_first_match(location, is_opted_out):
    rules = [{"location": location, "tdm-reservation": 0}, "junk", {"location": "/", "tdm-reservation": 1}]
    assert (
        bool(find_opt_out_reason(build_response(), parse_tdm_rules(json.dumps(rules).encode())))
        == is_opted_out
    )


def test_parse_start_url_raw_input_normalises_or_raises():
    assert parse_start_url(" Site.test ") == f"{SITE_URL}/"
    assert parse_start_url("site.test:8443/a b#c") == f"{SITE_URL}:8443/a%20b"
    for invalid_url in (
        "",
        "two words",
        "ftp://site.test",
        "http://",
        "site.test:99999",
        "http://me:secret@site.test",
    ):
        with pytest.raises(FoodcurateError, match="not a web address") as exception_info:
            parse_start_url(invalid_url)
        assert "secret" not in str(exception_info.value)


def test_compute_page_key_www_and_scheme_are_ignored():
    assert compute_page_key("http://www.site.test/a/?y=2&x=1&utm_source=z") == compute_page_key(
        f"{SITE_URL}/a?x=1&y=2"
    )
    assert compute_page_key(f"{SITE_URL}:8443/a") != compute_page_key(f"{SITE_URL}/a")


def test_is_public_address_reserved_range_returns_false():
    assert is_public_address(ip_address("11.0.0.1"))
    reserved_addresses = (
        "127.0.0.1",
        "10.0.0.1",
        "169.254.0.1",
        "100.64.0.1",
        "224.0.0.1",
        "::1",
        "::ffff:127.0.0.1",
    )
    assert not any(is_public_address(ip_address(address)) for address in reserved_addresses)
