"""An HTTP server on the loopback interface that serves registered routes and records its requests."""

import io
import json
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from PIL import Image


@dataclass
class MockResponse:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class RecordedRequest:
    path: str
    time: float
    headers: Message
    body: bytes

    @property
    def user_agent(self):
        return self.headers["User-Agent"]

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.path).query))


class MockRequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = RecordedRequest(self.path, time.monotonic(), self.headers, body)
        self.server.requests.append(request)
        route = (
            self.server.routes.get(self.path)
            or self.server.fallback_handler(self.path)
            or self.server.api_handler(request)
            or MockResponse(status=404)
        )
        response = route() if callable(route) else route
        self.send_response(response.status)
        for name, value in ({"Content-Length": len(response.body)} | response.headers).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(response.body)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *args):
        pass


class MockServer(ThreadingHTTPServer):
    """`routes` maps a path to a MockResponse, or to a function that returns one.

    Other requests go to `fallback_handler(path)`, then to `api_handler(request)`, and otherwise get a 404.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockRequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes, self.requests = {}, []
        self.fallback_handler = lambda path: None
        self.api_handler = lambda request: None

    def handle_error(self, request, client_address):
        """Ignore errors, since the crawler may disconnect during a response."""

    def get_requested_paths(self, prefix="/"):
        """Return the requested paths that start with `prefix`, in order."""
        return [request.path for request in self.requests if request.path.startswith(prefix)]

    def add_file(self, path, body="", status=200, headers=None):
        """Serve `body`, text or bytes, at `path`."""
        self.routes[path] = MockResponse(
            body.encode() if isinstance(body, str) else body, status, headers or {}
        )

    def add_redirect(self, path, target_url):
        """Redirect `path` to `target_url`."""
        self.add_file(path, status=302, headers={"Location": target_url})

    def add_page(self, path, links=(), head="", headers=None):
        """Serve an HTML page at `path`. `links` is a sequence of URLs, or a dict of link texts by URL."""
        link_texts = links.items() if isinstance(links, dict) else ((href, "") for href in links)
        body = "".join(f'<a href="{href}">{text}</a>' for href, text in link_texts)
        html = f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"
        self.add_file(path, html, headers={"Content-Type": "text/html; charset=utf-8"} | (headers or {}))

    def add_photo(self, path, headers=None):
        """Serve a JPEG whose bytes are unique to this server and `path`, and return `path`."""
        buffer = io.BytesIO()
        Image.new("RGB", (96, 64), "orange").save(buffer, "JPEG", comment=self.url + path)
        self.add_file(path, buffer.getvalue(), headers={"Content-Type": "image/jpeg"} | (headers or {}))
        return path

    def add_recipe(self, path, links=(), head="", headers=None, **properties):
        """Serve a recipe page with the JSON-LD `properties`, and return `path`.

        By default its name is `path`, and its image is served at /img/PATH.jpg.
        """
        if "image" not in properties:
            properties["image"] = self.add_photo(f"/img{path}.jpg")
        json_ld = json.dumps({"@type": "Recipe", "name": path} | properties)
        self.add_page(path, links, f'{head}<script type="application/ld+json">{json_ld}</script>', headers)
        return path

    def add_sitemap(self, path, page_paths):
        """Serve a sitemap of `page_paths` at `path`."""
        entries = "".join(f"<url><loc>{self.url}{page_path}</loc></url>" for page_path in page_paths)
        self.add_file(path, f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>')
