"""Extraction of the photo, text and links that a browser displays, from the markup that sites use."""

import gzip
import html
import json

import pytest
from scrapy.http import HtmlResponse

from foodcurate_crawlers.parsing.links import extract_links
from foodcurate_crawlers.parsing.listings import parse_listing
from foodcurate_crawlers.parsing.markup import strip_markup
from foodcurate_crawlers.parsing.recipes import extract_recipes

SITE_URL = "https://site.test"
HEADING = "<title>Masala dosa | Site</title><h1>Masala dosa</h1>"
INGREDIENT_LIST = "<ul><li>2 cups rice</li><li>½ tsp salt</li><li>100 g urad dal</li></ul>"
INGREDIENTS = f"<h2>Ingredients</h2>{INGREDIENT_LIST}"
OPEN_GRAPH_TAG = '<meta property="og:image" content="/a.jpg">'


def build_response(markup, encoding="utf-8"):
    headers = {"Content-Type": f"text/html; charset={encoding}"}
    return HtmlResponse(f"{SITE_URL}/dosa/", body=markup.encode(encoding), headers=headers)


def build_script(text):
    return f'<script type="application/ld+json">{text}</script>'


def build_recipe_script(image, **fields):
    return build_script(json.dumps({"@type": "Recipe", "name": "Masala dosa", "image": image} | fields))


def build_microdata(content):
    return f'<div itemscope itemtype="https://schema.org/Recipe">{content}</div>'


def extract_photo_paths(markup, encoding="utf-8"):
    recipes = extract_recipes(build_response(markup, encoding))
    return [photo.urls[0].removeprefix(SITE_URL) for recipe in recipes for photo in recipe.photos]


@pytest.mark.parametrize(
    "element",
    [
        '<img itemprop="image" src="/wait.jpg" data-original="/a.jpg">',
        '<img itemprop="image" src="/wait.jpg" data-lazy="true" data-low-src="/b.jpg" data-x-src="/a.jpg">',
        '<img itemprop="image" src="/wait.jpg" data-srcset="/b.jpg 300w,/a.jpg 900w">',
        '<img itemprop="image" src="/wait.jpg" srcset="/b.jpg, /a.jpg 2x">',
        '<img itemprop="image" src="/a.jpg" srcset="data:image/gif;base64,R0lG" data-src="/{width}.jpg">',
        '<img itemprop="image" class="lazy" src="/wait.jpg"><noscript><img src="/a.jpg"></noscript>',
        '<picture><source srcset="/a.jpg"><img itemprop="image" src="/blank.gif"></picture>',
        '<p itemprop="image"><img src="/1x1.trans.gif"><noscript><img src="/a.jpg"></noscript></p>',
        '<p itemprop="image" style="background-image: url(\'/a.jpg\')"></p>',
        '<p itemprop="image" itemscope itemtype="https://schema.org/ImageObject"><img src="/a.jpg"></p>',
        '<base href="/"><a href="/dosa"><img itemprop="image" src="/a.jpg"></a>',
        '<img itemprop="image" src="/no-image.png">' + OPEN_GRAPH_TAG,
    ],
)
def test_extract_recipes_lazy_loaded_image_returns_displayed_photo(element):
    assert extract_photo_paths(build_microdata(element)) == ["/a.jpg"]


@pytest.mark.parametrize(
    "path", ["/image.jpg", "/dosa/1200x800.jpg", "/clear-soup.jpg", "/dosa/16x9.jpg", "/1x1/a.jpg"]
)
def test_extract_recipes_file_name_resembling_placeholder_returns_photo(path):
    assert extract_photo_paths(build_recipe_script(path)) == [path]


@pytest.mark.parametrize(
    ("declared_path", "other_path"),
    [
        ("/photo.jpg?id=1&w=800", "/photo.jpg?id=2&w=1200"),
        ("/photo.jpg?id=aB&w=800", "/photo.jpg?id=Ab&w=1200"),
        ("/photo.jpg?17&w=800", "/photo.jpg?18&w=1200"),
        ("/photo.jpg?hash=a&w=800", "/photo.jpg?hash=b&w=1200"),
        ("/get?id=1&name=a.jpg&w=800", "/get?id=2&name=a.jpg&w=1200"),
        ("/index.php?q=dosa&w=800", "/index.php?q=idli&w=1200"),
        ("/1/featured-image.jpg?w=800", "/2/featured-image.jpg?w=1200"),
        ("/%E0%E1.jpg?w=800", "/%E2%E3.jpg?w=1200"),
    ],
)
def test_extract_recipes_larger_image_of_other_dish_is_ignored(declared_path, other_path):
    markup = build_recipe_script(declared_path) + f'<img src="{html.escape(other_path)}">'
    assert extract_photo_paths(markup) == [declared_path]


def test_extract_recipes_query_ids_groups_sizes_by_id():
    paths = ["/a.jpg?id=1&w=400", "/a.jpg?w=900&id=1", "/a.jpg?id=2&w=400"]
    assert extract_photo_paths(build_recipe_script(paths)) == paths[1:]


@pytest.mark.parametrize(
    "markup",
    [
        build_script(html.escape('{"@type": "Recipe", "image": "/a.jpg"}')),
        build_script('{"@type": "Recipe", "name": "The "best", crisp 9" dosa", "image": "/a.jpg"}'),
        build_script('{"@type": "Recipe"\n "author": {"name": "A"}\n "yield": , /* x */ "image": "/a.jpg"}'),
        build_recipe_script("&#x2F;a.jpg"),
        build_recipe_script({"@id": f"{SITE_URL}/a.jpg"}),
        build_recipe_script("/a.jpg") + build_recipe_script("/b.jpg", name="Idli") + HEADING,
        '<div typeof="schema:Recipe"><img property="schema:image" typeof="foaf:Image" src="/a.jpg"></div>',
        '<div class="h-recipe"><img class="u-photo" src="//site.test/a.jpg"></div>',
        '<div class="wprm-recipe"><div class="wprm-recipe-image"><img data-lazy-src="/a.jpg"></div></div>',
        build_recipe_script(None) + '<meta name="twitter:image" content="/a.jpg">',
        OPEN_GRAPH_TAG + INGREDIENTS,
        OPEN_GRAPH_TAG + "<title>Dosa recipe</title>" + INGREDIENT_LIST,
        HEADING + '<img src="/b.jpg" width="40"><p class="author"><img src="/c.jpg"></p><img src="/a.jpg">'
        f'{INGREDIENTS}<img src="/d.jpg">',
        f'<body class="has-sidebar"><div style="background: url(/a.jpg)">{HEADING}</div>{INGREDIENTS}',
    ],
)
def test_extract_recipes_malformed_or_untyped_recipe_returns_dish_photo(markup):
    assert extract_photo_paths(markup) == ["/a.jpg"]


@pytest.mark.parametrize(
    "markup",
    [
        OPEN_GRAPH_TAG + '<meta property="og:type" content="product">' + INGREDIENTS,
        OPEN_GRAPH_TAG + "<h2>Ingredients</h2><p>Aqua</p><h2>Directions</h2><p>Apply daily</p>",
        OPEN_GRAPH_TAG + INGREDIENTS * 5,
        HEADING + f'<img src="/resize?url=%2Fmedia%2FdishFallback.jpg">{INGREDIENTS}',
        HEADING + f'<a href="/idli"><img src="/b.jpg"></a>{INGREDIENTS}<img src="/c.jpg">',
    ],
)
def test_extract_recipes_product_archive_or_unrelated_image_returns_no_photo(markup):
    assert extract_photo_paths(markup) == []


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<p>Dosa</p><p>Rested<br>Baked</p>Hot<ul><li>a<li>b</ul>", "Dosa Rested Baked Hot a b"),
        ('<a title="a > b">#<span>dosa</span></a><!-- x -->s', "#dosas"),
        ("I &lt;3 dosa &gt; idli &amp;amp; 1 < 2", "I <3 dosa > idli &amp; 1 < 2"),
        ('Ann<span style="display: none;">Ann</span><b hidden>x</b><script>y</script> Lee', "Ann Lee"),
        pytest.param(f"<style>{'a{}' * 5000}</style>Zoë", "Zoë", id="long_style"),
        pytest.param("a\ud83d", "a?", id="lone_surrogate"),
        ("", ""),
    ],
)
def test_strip_markup_html_returns_rendered_text(markup, expected):
    assert strip_markup(markup) == expected


def test_extract_recipes_microdata_title_returns_rendered_text():
    markup = build_microdata('<h1 itemprop="name">Dosa<br>&lt;quick&gt;<style>a{}</style></h1>')
    assert extract_recipes(build_response(markup))[0].title == "Dosa <quick>"


def test_extract_links_character_outside_page_encoding_encodes_character_reference():
    [link] = extract_links(build_response('<a href="/a?q=é&#1097;#&#1097;">', "windows-1252"))
    assert link.url == f"{SITE_URL}/a?q=%E9%26%231097%3B"


@pytest.mark.parametrize(("encoding", "query"), [("windows-1251", "%F9%E8"), ("utf-16", "%D1%89%D0%B8")])
def test_extract_links_legacy_encoding_encodes_query_like_browser(encoding, query):
    markup = '<a href="/щ?q=щи">Щи</a>' + build_microdata('<img itemprop="image" src="/a.jpg?id=щи">')
    [link] = extract_links(build_response(markup, encoding))
    assert (link.url, link.text) == (f"{SITE_URL}/%D1%89?q={query}", "Щи")
    assert extract_photo_paths(markup, encoding) == [f"/a.jpg?id={query}"]


@pytest.mark.parametrize(
    ("encoding", "prolog", "content_type"),
    [
        ("windows-1251", '<?xml version="1.0" encoding="windows-1251"?>', "text/xml"),
        ("koi8-r", "", "application/rss+xml; charset=koi8-r"),
        ("utf-16", '<?xml version="1.0" encoding="UTF-16"?>', None),
    ],
)
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_parse_listing_declared_encoding_decodes_entries(encoding, prolog, content_type, compress):
    feed = f"{prolog}<rss><channel><item><title>Щи</title><link>/щ</link></item></channel></rss>"
    [link] = parse_listing(compress(feed.encode(encoding)), SITE_URL, content_type).links
    assert (link.url, link.text) == (f"{SITE_URL}/%D1%89", "Щи")


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("/cr&egrave;me", "/cr%C3%A8me"),
        ("/a?b=1&copy=2", "/a?b=1&copy=2"),
        ("<![CDATA[/a?b=1&c=2]]>", "/a?b=1&c=2"),
        ("/a\x0b", "/a"),
    ],
)
def test_parse_listing_syntax_error_keeps_later_urls_intact(location, expected):
    sitemap = f"<urlset><url><loc>{location}</loc></url><url><loc>/r?id=1&amp;x=2</loc></url><url/></urlset>"
    listing = parse_listing(sitemap.encode(), SITE_URL)
    assert [link.url.removeprefix(SITE_URL) for link in listing.links] == [expected, "/r?id=1&x=2"]
    assert listing.invalid_entry_count == 1


def test_parse_listing_atom_href_keeps_ampersand():
    feed = b'<feed><entry><title>A & B</title><link href="/r?id=1&amp;x=2"/></entry></feed>'
    [link] = parse_listing(feed, SITE_URL).links
    assert (link.url, link.text) == (f"{SITE_URL}/r?id=1&x=2", "A & B")
