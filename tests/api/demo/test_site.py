"""The demo's recipe site."""

import json
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from io import BytesIO
from urllib.parse import urlsplit
from urllib.robotparser import RobotFileParser
from xml.etree import ElementTree

import pytest
from PIL import Image
from scrapy import Selector

from foodcurate.api.demo.site import Recipe, serve_recipes


def encode_image(file_format="JPEG"):
    buffer = BytesIO()
    Image.new("RGB", (8, 8), "tomato").save(buffer, file_format)
    return buffer.getvalue()


def make_recipes(count):
    return [Recipe("Masala Dosa", encode_image())] * count


class SiteClient:
    def __init__(self, home_url):
        self.home_url = home_url
        self.connection = HTTPConnection(urlsplit(home_url).netloc, timeout=10)

    def send_request(self, url, method="GET"):
        self.connection.request(method, "/" + url.removeprefix(self.home_url).lstrip("/"))
        response = self.connection.getresponse()
        return response, response.read()

    def fetch_page(self, url):
        response, body = self.send_request(url)
        assert response.status == 200
        return Selector(text=body.decode())

    def fetch_links(self):
        return self.fetch_page("/").css("a::attr(href)").getall()

    def fetch_sitemap_urls(self):
        urlset = ElementTree.fromstring(self.send_request("/sitemap.xml")[1])
        return [loc.text for loc in urlset.iter("{http://www.sitemaps.org/schemas/sitemap/0.9}loc")]

    def fetch_recipe(self, url):
        return json.loads(self.fetch_page(url).css('script[type="application/ld+json"]::text').get())


@contextmanager
def serve_and_connect(recipes, **options):
    with serve_recipes(recipes, **options) as home_url:
        client = SiteClient(home_url)
        with closing(client.connection):
            yield client


def test_serve_recipes_robots_txt_lists_sitemap_and_disallowed_path():
    with serve_and_connect(make_recipes(1)) as client:
        robots = RobotFileParser()
        robots.parse(client.send_request("/robots.txt")[1].decode().splitlines())
        assert robots.site_maps() == [f"{client.home_url}sitemap.xml"]
        assert robots.can_fetch("foodcurate", client.fetch_links()[0])
        assert not robots.can_fetch("foodcurate", "/private/notes")


def test_serve_recipes_many_recipes_omits_a_quarter_from_sitemap():
    with serve_and_connect(make_recipes(3000)) as client:
        linked_paths, sitemap_paths = (
            client.fetch_links(),
            {urlsplit(url).path for url in client.fetch_sitemap_urls()},
        )
        assert linked_paths == [f"/recipes/masala-dosa-{index}/" for index in range(3000)]
        assert len(sitemap_paths) == 2250
        assert sitemap_paths < set(linked_paths)
        assert client.fetch_recipe(linked_paths[-1])["name"] == "Masala Dosa"


def test_serve_recipes_with_attribution_includes_it_and_notice():
    with serve_and_connect(
        make_recipes(1), author="foodcurate", licence="CC0-1.0", notice="Drawn by <code>"
    ) as client:
        recipe = client.fetch_recipe(client.fetch_links()[0])
        assert recipe["@type"] == "Recipe"
        assert (recipe["author"]["name"], recipe["license"]) == ("foodcurate", "CC0-1.0")
        assert client.fetch_page(client.fetch_links()[0]).css("p::text").get() == "Drawn by <code>"


def test_serve_recipes_without_attribution_omits_author_and_licence():
    with serve_and_connect(make_recipes(1)) as client:
        assert not {"author", "license"} & client.fetch_recipe(client.fetch_links()[0]).keys()


@pytest.mark.parametrize(
    ("content", "content_type"),
    [(encode_image(), "image/jpeg"), (encode_image("PNG"), "image/png"), (b"truncated", "image/jpeg")],
    ids=["jpeg", "png", "unreadable"],
)
def test_serve_recipes_any_photo_is_unchanged_at_url_without_title(content, content_type):
    with serve_and_connect([Recipe("Dosa", content)]) as client:
        url = client.fetch_recipe(client.fetch_links()[0])["image"]
        response, body = client.send_request(url)
    assert "dosa" not in url.lower()
    assert (body, response.getheader("Content-Type")) == (content, content_type)


@pytest.mark.parametrize(
    "title", ["</script><b>Pie</b><!--", 'Mac & "cheese" ]]>', "पनीर टिक्का", "寿司", "../50%25?#", "???"]
)
def test_serve_recipes_special_characters_in_title_are_escaped(title):
    with serve_and_connect([Recipe(title, encode_image())]) as client:
        (url,) = client.fetch_sitemap_urls()
        selector = client.fetch_page(url)
        assert (
            client.fetch_recipe(url)["name"]
            == selector.css("h1::text").get()
            == selector.css("img").attrib["alt"]
            == title
        )
        assert client.fetch_page("/").css("a::text").getall() == [title]
        assert client.fetch_links() == [urlsplit(url).path]
        assert not selector.css("b")


def test_serve_recipes_persistent_connection_has_low_latency_and_no_log(capfd):
    with serve_and_connect(make_recipes(1)) as client:
        assert client.send_request("/missing")[0].status == 404
        assert client.send_request("/", method="HEAD")[0].status == 200
        socket, durations = client.connection.sock, []
        for _ in range(20):
            start_time = time.perf_counter()
            client.send_request("/")
            durations.append(time.perf_counter() - start_time)
        assert socket is not None
        assert client.connection.sock is socket
    assert min(durations[5:]) < 0.03, "Nagle's algorithm adds 40 ms to every reply"
    assert capfd.readouterr() == ("", "")


def test_serve_recipes_after_exit_refuses_connections():
    with serve_and_connect([]) as client:
        assert client.fetch_links() == []
    with pytest.raises(ConnectionRefusedError):
        client.send_request("/")
