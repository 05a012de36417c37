"""Crawling through a proxy: routing, credentials, failures and the address check."""

import asyncio
import select
import socket
import ssl
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from scrapy import Request
from scrapy.exceptions import DownloadConnectionRefusedError

from foodcurate.core.errors import FoodcurateError
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.middlewares.private_addresses import PrivateAddressMiddleware
from foodcurate_crawlers.middlewares.proxies import ProxyMiddleware
from foodcurate_crawlers.runner import run_crawl

TOKEN = b64encode(b"asha:S3CRET/#@").decode()


class ProxyHandler(BaseHTTPRequestHandler):
    """Relays authenticated requests to ports on the loopback interface."""

    def do_GET(self):
        if self.authenticate_request():
            parts = urlsplit(self.path)
            request_text = f"GET {parts.path} HTTP/1.1\r\nHost: {parts.netloc}\r\nConnection: close\r\n\r\n"
            with socket.create_connection(("127.0.0.1", parts.port)) as upstream:
                upstream.sendall(request_text.encode())
                response = upstream.makefile("rb").read()
            self.wfile.write(response.replace(b"\r\n", b"\r\nConnection: close\r\n", 1))

    def do_CONNECT(self):
        if self.authenticate_request():
            with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as upstream:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                peers = {upstream: self.connection, self.connection: upstream}
                while data := (source := select.select(list(peers), [], [])[0][0]).recv(65_536):
                    peers[source].sendall(data)

    def authenticate_request(self):
        self.server.targets.append(self.path)
        is_authenticated = self.headers["Proxy-Authorization"] == f"Basic {TOKEN}"
        if not is_authenticated:
            self.send_error(407, f"Rejected {self.headers['Proxy-Authorization']}")
        return is_authenticated

    def log_message(self, *args):
        pass


@pytest.fixture
def proxy():
    with ThreadingHTTPServer(("127.0.0.1", 0), ProxyHandler) as server:
        server.targets = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def https_site(start_server, certificate, monkeypatch):
    ssl_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ssl_context.load_cert_chain(certificate)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    return start_server(ssl_context)


@pytest.mark.slow
def test_run_crawl_proxy_variables_routes_requests_and_checks_addresses(
    site, https_site, start_server, proxy, workspace, load_captions, monkeypatch
):
    direct_site, private_server = start_server(), start_server()
    monkeypatch.setenv("HTTP_PROXY", f"http://asha:S3CRET%2F%23%40@127.0.0.1:{proxy.server_port}")
    monkeypatch.setenv("HTTPS_PROXY", f"asha:S3CRET/#@@127.0.0.1:{proxy.server_port}")
    monkeypatch.setenv("NO_PROXY", f"127.0.0.1:{direct_site.server_port}")
    private_url = private_server.url + private_server.add_photo("/a.jpg")
    site.add_redirect("/private.jpg", private_url)
    site.add_redirect("/direct.jpg", direct_site.url + direct_site.add_photo("/a.jpg"))
    recipe_paths = [
        site.add_recipe("/http"),
        site.add_recipe("/direct", image="/direct.jpg"),
        site.add_recipe("/private-redirect", image="/private.jpg"),
        site.add_recipe("/private-name", image=private_url.replace("127.0.0.1", "localhost")),
    ]
    site.add_page("/", recipe_paths)
    https_site.add_page("/", [https_site.add_recipe("/https")])

    result = run_crawl(workspace, "recipes", urls=[site.url, https_site.url, direct_site.url])

    assert load_captions() == ["/direct", "/http", "/https"]
    assert result.skipped["photo: private address that you did not name"] == 2
    proxied_ports = {urlsplit(target if "//" in target else f"//{target}").port for target in proxy.targets}
    assert proxied_ports == {site.server_port, https_site.server_port}
    assert private_server.requests == []
    assert not any(
        "Proxy-Authorization" in request.headers for request in https_site.requests + direct_site.requests
    )


@pytest.mark.slow
def test_run_crawl_proxy_rejects_credentials_names_cause_and_leaks_nothing(
    site, https_site, proxy, workspace, monkeypatch
):
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://asha:S3CRET@127.0.0.1:{proxy.server_port}")

    with pytest.raises(FoodcurateError) as error_info:
        run_crawl(workspace, "recipes", urls=[site.url, https_site.url])

    assert str(error_info.value).count("proxy: HTTP 407") == 2
    output = str(error_info.value) + (workspace.project_directory / "logs" / "crawl-recipes.log").read_text()
    assert "Rejected Basic [hidden]" in output
    assert "S3CRET" not in output
    assert site.requests + https_site.requests == []


@pytest.mark.parametrize(
    ("url", "expected_proxy_url"),
    [
        ("https://cook.test/", "http://proxy.test:3128/"),
        ("http://cook.test/", None),
        ("https://cdn.office.test/", None),
        ("https://127.0.0.1:8443/", None),
    ],
)
def test_proxy_middleware_https_proxy_selects_by_scheme_and_host(url, expected_proxy_url, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", "other.test, .office.test")
    ProxyMiddleware().process_request(request := Request(url))
    assert request.meta["proxy"] == expected_proxy_url


@pytest.mark.parametrize("value", ["socks5://asha:S3CRET@proxy.test:1080", "http://asha:S3CRET"])
def test_proxy_middleware_unsupported_value_names_only_variable(value, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", value)
    with pytest.raises(FetchError, match="HTTPS_PROXY must be") as error_info:
        ProxyMiddleware().process_request(Request("https://cook.test/"))
    assert "S3CRET" not in str(error_info.value)


def test_proxy_middleware_connection_refused_attributes_it_to_proxy():
    request = Request("https://cook.test/", meta={"proxy": "http://proxy.test/"})
    with pytest.raises(FetchError, match="proxy: connection refused"):
        ProxyMiddleware().process_exception(request, DownloadConnectionRefusedError())


@pytest.mark.parametrize(
    ("host", "addresses", "is_allowed"),
    [
        ("cook.test", ["1.2.3.4"], True),
        ("cook.test", ["1.2.3.4", "10.1.2.3"], False),
        ("cook.test", ["::1"], False),
        ("cook.test", [], True),
        ("wiki", [], False),
        ("wiki.internal.", [], False),
        ("127.1", [], False),
    ],
)
def test_private_address_middleware_proxied_host_requires_public_addresses_or_name(
    host, addresses, is_allowed, monkeypatch
):
    def resolve_host(*args):
        if not addresses:
            raise socket.gaierror
        return [(None, None, None, "", (address, 0)) for address in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", resolve_host)
    request = Request(f"http://{host}/", meta={"proxy": "http://proxy.test/"})
    check = PrivateAddressMiddleware(()).process_request(request)
    if is_allowed:
        assert asyncio.run(check) is None
    else:
        with pytest.raises(FetchError, match="private"):
            asyncio.run(check)
