"""Parsing of sitemaps and feeds. The format is detected from the content, as Content-Type is unreliable."""

import re
import zlib
from dataclasses import dataclass
from html.entities import html5

from parsel import Selector
from w3lib.encoding import html_to_unicode

from foodcurate_crawlers.fetch_errors import TOO_LARGE, FetchError
from foodcurate_crawlers.frontier import PageKind
from foodcurate_crawlers.parsing.links import MAX_LINK_TEXT_LENGTH, Link
from foodcurate_crawlers.urls import is_http_url, normalise_url

MAX_LISTING_BYTES = 50 * 2**20  # The limit of the sitemap protocol.
_ROOT_TAG = re.compile(r"(?s)(?:[^<]++|<!--.*?-->|<[?!])*+<(?:\w+:)?([A-Za-z]+)")
_CDATA_OR_AMPERSAND = re.compile(r"(?s)(<!\[CDATA\[.*?(?:\]\]>|\Z)|&#\w+;)|&(\w+;)?")
# The XPaths of the entries, of an entry's URL and of its title, and the kind of page at that URL.
_FORMATS_BY_ROOT_TAG = {
    "sitemapindex": ("sitemap", "loc", "title", PageKind.LISTING),
    "urlset": ("url", "loc", "*/title", PageKind.PLAIN),
    "rss": ("channel/item", "link[text()]", "title", PageKind.PLAIN),
    "RDF": ("item", "link", "title", PageKind.PLAIN),
    "feed": ("entry", "link[not(@rel) or @rel='alternate']/@href", "title", PageKind.PLAIN),
}


@dataclass(frozen=True)
class Listing:
    """The links of a sitemap or feed, and the number of its entries without a valid HTTP(S) URL."""

    links: list[Link]
    invalid_entry_count: int


def parse_listing(body: bytes, url: str, content_type: str | None = None) -> Listing | None:
    """Return the entries of `body`, resolved against `url`, or None unless it is a sitemap or a feed.

    `content_type` is the response's Content-Type header, which can declare the encoding.
    """
    encoding, text = html_to_unicode(content_type, _decompress_if_gzipped(body), url=url)
    if is_http_url(text):
        entries = [(normalise_url(line, encoding=encoding), "") for line in text.split()]
        page_kind = PageKind.PLAIN
    elif (root_tag := _ROOT_TAG.match(text)) and root_tag[1] in _FORMATS_BY_ROOT_TAG:
        entry_xpath, url_xpath, title_xpath, page_kind = _FORMATS_BY_ROOT_TAG[root_tag[1]]
        xml = _CDATA_OR_AMPERSAND.sub(_convert_to_character_references, text[text.index("<") :])
        document = Selector(text=xml, type="xml")
        document.remove_namespaces()
        entries = [
            (
                normalise_url(entry.xpath(f"string({url_xpath})").get(""), url, encoding),
                entry.xpath(f"string({title_xpath})").get("")[:MAX_LINK_TEXT_LENGTH],
            )
            for entry in document.xpath(entry_xpath)
        ]
    else:
        return None
    links = [Link(link_url, title, page_kind) for link_url, title in entries if link_url]
    return Listing(links, len(entries) - len(links))


def _convert_to_character_references(match: re.Match[str]) -> str:
    """Return `match`, of `_CDATA_OR_AMPERSAND`, with an HTML entity or a bare ampersand in numeric form.

    After any syntax error libxml2 drops every named entity, &amp; included, but keeps numeric references.
    """
    return match[1] or "".join(f"&#{ord(character)};" for character in html5.get(match[2], match[0]))


def _decompress_if_gzipped(body: bytes) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        return body
    try:
        decompressed_body = zlib.decompressobj(wbits=31).decompress(body, MAX_LISTING_BYTES + 1)
    except zlib.error as error:
        raise FetchError("damaged gzip file") from error
    if len(decompressed_body) > MAX_LISTING_BYTES:
        raise FetchError(TOO_LARGE)
    return decompressed_body
