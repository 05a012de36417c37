"""Extraction of the crawlable links of an HTML page."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from scrapy.http import HtmlResponse
from scrapy.linkextractors import IGNORED_EXTENSIONS

from foodcurate_crawlers.frontier import PageKind
from foodcurate_crawlers.parsing.opt_outs import parse_robots_directives
from foodcurate_crawlers.urls import normalise_url

MAX_LINK_TEXT_LENGTH = 200
_IGNORED_SUFFIXES = tuple(f".{extension}" for extension in {*IGNORED_EXTENSIONS, "avif", "json"} - {"rss"})
_IGNORED_PATH = re.compile(r"/(\w+_print|print|wp-admin|wp-login\.php|wp-json|cdn-cgi|log-?(in|out))(/|$)")
_HUB_URL = re.compile(r"[/?&_-](paged?|categor(y|ies)|tags?|index|archives?|collections?|browse)(\d|\b)")
_HUB_TEXT = re.compile(r"\W*(\d{1,4}|(next|older|more|page)\b.{0,12})\W*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Link:
    """A URL with its anchor text and the kind of page that it is expected to be."""

    url: str
    text: str = ""
    kind: PageKind = PageKind.PLAIN


def extract_links(response: HtmlResponse, *, is_start_page: bool = False) -> list[Link]:
    """Return the feeds of `response`, then each linked URL once, with its anchor texts joined.

    The target of a meta refresh is a link. With `is_start_page`, every linked page is treated as a hub.
    """
    if "nofollow" in parse_robots_directives(response):
        return []
    texts_by_url: dict[str, str] = {}
    hub_urls = set()
    for anchor in response.xpath("//a[@href] | //link[@href][@rel='next']"):
        url = normalise_url(anchor.attrib["href"], response.base_url, response.encoding)
        relations = anchor.attrib.get("rel", "").split()
        if url is None or "nofollow" in relations or _is_ignored_url(url):
            continue
        text = " ".join(" ".join(anchor.xpath(".//text() | .//img/@alt | @title").getall()).split())
        texts_by_url[url] = f"{texts_by_url.get(url, '')} {text}".strip()[:MAX_LINK_TEXT_LENGTH]
        if is_start_page or "next" in relations or _HUB_TEXT.fullmatch(text) or is_index_url(url):
            hub_urls.add(url)
    if refresh_url := get_refresh_url(response):
        texts_by_url.setdefault(refresh_url, "")
    links = [
        Link(url, text, PageKind.HUB if url in hub_urls else PageKind.PLAIN)
        for url, text in texts_by_url.items()
    ]
    # The first feed is the site's. Later ones are for the page's comments or tag.
    return _extract_feed_links(response)[: None if is_start_page else 1] + links


def is_index_url(url: str) -> bool:
    """Return whether `url` looks like that of a category, a tag, an archive or a numbered page."""
    return bool(_HUB_URL.search(url))


def get_refresh_url(response: HtmlResponse) -> str | None:
    """Return the URL that a meta refresh of `response` loads after its delay, or None."""
    return normalise_url(response.meta_refresh.url) if response.meta_refresh else None


def _is_ignored_url(url: str) -> bool:
    path = urlsplit(url).path.lower()
    return bool(path.endswith(_IGNORED_SUFFIXES) or _IGNORED_PATH.search(path))


def _extract_feed_links(response: HtmlResponse) -> list[Link]:
    hrefs = response.xpath("//link[@type='application/rss+xml' or @type='application/atom+xml']/@href")
    return [
        Link(url, kind=PageKind.LISTING)
        for href in hrefs.getall()
        if (url := normalise_url(href, response.base_url, response.encoding))
    ]
