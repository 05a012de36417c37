"""Guards against untrusted sites: private addresses, size limits, redirect loops and TLS verification."""

import gzip
import os
import ssl
from ipaddress import ip_address

import pytest
from scrapy import Request
from scrapy.http import Response

from foodcurate.core.errors import FoodcurateError
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.middlewares.private_addresses import PrivateAddressMiddleware
from foodcurate_crawlers.runner import run_crawl

pytestmark = pytest.mark.slow


def test_run_crawl_links_to_untrusted_private_server_or_file_are_not_fetched(
    site, start_server, workspace, load_captions, tmp_path
):
    private_server = start_server()
    photo_url = private_server.url + private_server.add_photo("/secret.jpg")
    page_url = private_server.url + private_server.add_recipe("/private")
    local_path = tmp_path / "local.jpg"
    local_path.write_bytes(private_server.routes["/secret.jpg"].body)
    site.add_file("/robots.txt", f"Sitemap: {private_server.url}/sitemap.xml")
    site.add_redirect("/redirect", page_url)
    site.add_redirect("/redirect.jpg", photo_url)
    site.add_redirect("/file.jpg", local_path.as_uri())
    site.add_page("/refresh", head=f'<meta http-equiv="refresh" content="0;url={page_url}">')
    image_urls = [
        photo_url,
        photo_url.replace("127.0.0.1", "localhost"),
        "/redirect.jpg",
        "/file.jpg",
        local_path.as_uri(),
    ]
    recipe_paths = [site.add_recipe(f"/r{index}", image=url) for index, url in enumerate(image_urls)]
    site.add_page("/", [*recipe_paths, "/redirect", "/refresh", page_url, site.add_recipe("/allowed")])

    result = run_crawl(workspace, "recipes", urls=[site.url])

    assert private_server.requests == []
    assert load_captions() == ["/allowed"]
    assert result.skipped["photo: private address that you did not name"] == 3

    with workspace.config_path.open("a") as config_file:
        config_file.write(f'private_hosts = ["{private_server.url}"]')
    run_crawl(workspace, "recipes", urls=[site.url])
    assert "/r0" in load_captions()


def test_run_crawl_other_public_hosts_follows_site_redirect_and_fetches_photos(
    start_server, workspace, load_captions, tmp_path, monkeypatch
):
    # Makes the worker process treat loopback addresses as public.
    (tmp_path / "sitecustomize.py").write_text("import ipaddress\nipaddress.IPv4Address.is_global = True")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    old_site, new_site, cdn = start_server(), start_server(), start_server()
    old_site.add_redirect("/", f"{new_site.url}/")
    cdn.add_redirect("/a.jpg", cdn.add_photo("/b.jpg"))
    offsite_url = cdn.url + cdn.add_recipe("/offsite")
    new_site.add_page("/", [new_site.add_recipe("/a", image=f"{cdn.url}/a.jpg"), offsite_url])
    new_site.add_sitemap("/sitemap.xml", [new_site.add_recipe("/in-sitemap")])

    run_crawl(workspace, "recipes", urls=[old_site.url])

    assert load_captions() == ["/a", "/in-sitemap"]
    assert cdn.get_requested_paths()[0] == "/robots.txt"
    assert not cdn.get_requested_paths("/offsite")


def test_private_address_middleware_loopback_connection_allows_only_trusted_endpoint():
    middleware = PrivateAddressMiddleware({("trusted.test", 80)})
    response = Response("http://trusted.test/", ip_address=ip_address("127.0.0.1"))
    assert middleware.process_response(Request("http://trusted.test/a"), response) is response
    for url in ("http://other.test/", "http://trusted.test:8080/"):
        with pytest.raises(FetchError, match="private"):
            middleware.process_response(Request(url), response)


def test_private_address_middleware_listed_endpoint_allows_intranet_but_not_link_local():
    middleware = PrivateAddressMiddleware((), {("listed.test", 80)})
    request = Request("http://listed.test/a.jpg")
    intranet_response = Response(request.url, ip_address=ip_address("10.1.2.3"))
    assert middleware.process_response(request, intranet_response) is intranet_response
    with pytest.raises(FetchError, match="private"):
        middleware.process_response(request, Response(request.url, ip_address=ip_address("fe80::1")))


def test_run_crawl_oversized_malformed_and_looping_responses_skips_them(site, workspace, load_captions):
    gzip_bomb = gzip.compress(b" " * 60 * 2**20, compresslevel=1)
    site.add_file("/sitemap.xml", gzip_bomb)
    site.add_file("/bomb", gzip_bomb, headers={"Content-Encoding": "gzip", "Content-Type": "text/html"})
    site.add_file("/huge.jpg", b"x", headers={"Content-Length": 10**9})
    site.add_file("/text.jpg", "<html>Not here</html>")
    site.add_redirect("/loop", "/loop")
    site.add_file("/binary", bytes(range(256)))
    site.add_page("/nested", head=f'<script type="application/ld+json">{"[" * 900}{"]" * 900}</script>')
    recipe_paths = [
        site.add_recipe("/a", image="/huge.jpg"),
        site.add_recipe("/b", image="/text.jpg"),
        site.add_recipe("/c"),
    ]
    site.add_page("/", ["/bomb", "/loop", "/binary", "/nested", "http://[bad", *recipe_paths])

    skip_counts = run_crawl(workspace, "recipes", urls=[site.url]).skipped

    assert load_captions() == ["/c"]
    assert skip_counts["page: over the size limit"] == 2
    assert skip_counts["photo: over the size limit"] == skip_counts["photo: not a usable photo"] == 1
    assert skip_counts["page: too many redirects"] == 1
    assert skip_counts["page: not a web page, sitemap or feed"] == 1


def test_run_crawl_redirect_to_https_requires_trusted_certificate(
    start_server, workspace, certificate, monkeypatch
):
    ssl_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ssl_context.load_cert_chain(certificate)
    http_site, https_site = start_server(), start_server(ssl_context)
    http_site.add_redirect("/", f"{https_site.url}/home")
    https_site.add_page("/home", [https_site.add_recipe("/a")])
    urls = [http_site.url, f"{https_site.url}/missing".removeprefix("https://")]

    with pytest.raises(FoodcurateError, match="certificate not trusted"):
        run_crawl(workspace, "recipes", urls=urls)

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert run_crawl(workspace, "recipes", urls=urls).photos == 1
