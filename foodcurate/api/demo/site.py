"""A small recipe site on loopback, for the demo, tests and benchmarks to crawl."""

import json
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from html import escape
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from PIL import Image

_MAX_SLUG_LENGTH = 60
_STYLE = "body{font-family:sans-serif;max-width:40em;margin:2em auto}img{max-width:100%}"


@dataclass(frozen=True)
class Recipe:
    """One page of the site. `photo` is any image file's bytes, and is served unchanged."""

    title: str
    photo: bytes = field(repr=False)


@contextmanager
def serve_recipes(
    recipes: Sequence[Recipe], *, author: str | None = None, licence: str | None = None, notice: str = ""
) -> Iterator[str]:
    """Serve `recipes` on a free loopback port, and yield the home page's URL.

    Each page shows `notice`, and each recipe is attributed to `author` under `licence`.
    The sitemap omits every fourth recipe, so a crawler must also follow links to find them all.
    """
    with _RecipeServer(("127.0.0.1", 0), _RequestHandler) as server:
        origin = f"http://127.0.0.1:{server.server_port}"
        server.resources = _build_site(recipes, origin, author, licence, notice)
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True)
        thread.start()
        try:
            yield f"{origin}/"
        finally:
            server.shutdown()
            thread.join()


class _Resource(NamedTuple):
    content_type: str
    body: bytes


def _build_site(
    recipes: Sequence[Recipe], origin: str, author: str | None, licence: str | None, notice: str
) -> dict[str, _Resource]:
    """Return every resource of the site, keyed by its unquoted path."""
    attribution: dict[str, object] = {}
    if author:
        attribution["author"] = {"@type": "Person", "name": author}
    if licence:
        attribution["license"] = licence

    resources, links, sitemap_urls = {}, [], []
    for index, recipe in enumerate(recipes):
        page_path = f"/recipes/{_slugify(recipe.title)}-{index}/"
        extension, content_type = _detect_image_type(recipe.photo)
        photo_path = f"/photos/{index}.{extension}"
        resources[photo_path] = _Resource(content_type, recipe.photo)
        resources[page_path] = _render_recipe_page(recipe.title, origin + photo_path, attribution, notice)
        links.append(f'<li><a href="{quote(page_path)}">{escape(recipe.title)}</a></li>')
        if index % 4 != 3:
            sitemap_urls.append(origin + quote(page_path))

    robots_txt = f"User-agent: *\nDisallow: /private/\n\nSitemap: {origin}/sitemap.xml\n"
    resources["/robots.txt"] = _Resource("text/plain; charset=utf-8", robots_txt.encode())
    resources["/sitemap.xml"] = _render_sitemap(sitemap_urls)
    resources["/"] = _render_page("Recipes", f"<ul>{''.join(links)}</ul>", notice)
    return resources


def _slugify(title: str) -> str:
    # Splitting on \W would break Indic words at their vowel signs, so only ASCII separates words.
    printable_title = "".join(character if character.isprintable() else " " for character in title.lower())
    words = re.findall(r"[a-z0-9\x80-\U0010ffff]+", printable_title)
    return "-".join(words)[:_MAX_SLUG_LENGTH].strip("-") or "recipe"


def _detect_image_type(photo: bytes) -> tuple[str, str]:
    """Return the extension and content type of `photo`. Unreadable data counts as JPEG, as on real sites."""
    try:
        with Image.open(BytesIO(photo)) as image:
            format_name = image.format or "JPEG"
    except OSError, ValueError, Image.DecompressionBombError:
        format_name = "JPEG"
    if format_name in ("JPEG", "MPO"):
        return "jpg", "image/jpeg"
    return format_name.lower(), f"image/{format_name.lower()}"


def _render_recipe_page(title: str, photo_url: str, attribution: dict[str, object], notice: str) -> _Resource:
    recipe = {"@context": "https://schema.org", "@type": "Recipe", "name": title, "image": photo_url}
    # With no literal "<", no title can close the script element.
    json_ld = json.dumps(recipe | attribution).replace("<", "\\u003c")
    return _render_page(
        title,
        f'<img src="{photo_url}" alt="{escape(title)}"><nav><a href="/">All recipes</a></nav>',
        notice,
        head=f'<script type="application/ld+json">{json_ld}</script>',
    )


def _render_page(title: str, body: str, notice: str, head: str = "") -> _Resource:
    html = (
        f'<!doctype html><html><head><meta charset="utf-8"><title>{escape(title)}</title>'
        f"<style>{_STYLE}</style>{head}</head>"
        f"<body><h1>{escape(title)}</h1><p>{escape(notice)}</p>{body}</body></html>"
    )
    # Titles made from file names can hold lone surrogates.
    return _Resource("text/html; charset=utf-8", html.encode(errors="replace"))


def _render_sitemap(urls: Sequence[str]) -> _Resource:
    entries = "".join(f"<url><loc>{escape(url)}</loc></url>" for url in urls)
    xml = (
        '<?xml version="1.0" encoding="UTF-8"?>'
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    )
    return _Resource("application/xml", xml.encode())


class _RecipeServer(ThreadingHTTPServer):
    resources: dict[str, _Resource]
    request_queue_size = 128  # The default of 5 stalls a crawler that opens many connections at once.

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A crawler that reaches its limit disconnects during a response.
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


class _RequestHandler(BaseHTTPRequestHandler):
    server: _RecipeServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # Otherwise each body waits about 40 ms for the ACK of its headers.

    def do_GET(self) -> None:
        self.wfile.write(self._send_headers().body)

    def do_HEAD(self) -> None:
        self._send_headers()

    def _send_headers(self) -> _Resource:
        match = self.server.resources.get(unquote(self.path.partition("?")[0]))
        resource = match or _Resource("text/plain", b"Not found\n")
        self.send_response(HTTPStatus.OK if match else HTTPStatus.NOT_FOUND)
        self.send_header("Content-Type", resource.content_type)
        self.send_header("Content-Length", str(len(resource.body)))
        self.end_headers()
        return resource

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since the crawl reports its own progress."""
