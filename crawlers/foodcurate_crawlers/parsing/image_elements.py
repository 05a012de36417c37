"""The image URL that an element displays once a browser has run the page's lazy loading."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from parsel import Selector
from scrapy.http import HtmlResponse
from w3lib.html import replace_entities

from foodcurate_crawlers.parsing.image_variants import compute_photo_key
from foodcurate_crawlers.urls import compute_page_key, normalise_url

IMAGE_FILE_REFERENCE = re.compile(r"(?i)\.(?:jpe?g|png|webp|avif|gif)\b")
_LAZY_ATTRIBUTE = re.compile(r"[\w-]+-(?:src|original|lazy|lazyload|echo|image|img|bg|background)|data-url")
_SECONDARY_ATTRIBUTE = re.compile("placeholder|lqip|blur|low|thumb|fallback|error|hover|pin-")
_PLACEHOLDER_WORDS = (
    "blank|spacer|pixel|1px|trans(?:parent)?|empty|gr[ae]y|dummy|lazy(?:load)?|loading|(?:ajax-)?loader"
    "|spinner|no[-_]?(?:image|photo|picture)(?:[-_]available)?"
)
_PLACEHOLDER_FILE = re.compile(
    rf"(?i)(?:^|/)(?:(?:{_PLACEHOLDER_WORDS})(?:[-_]image|[-_]\d+x\d+)?\.\w+|1x1(?:\.trans)?\.gif)$|\.(?:svg|ico)$"
)
_SRCSET_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|\s*+(?:(\d{1,5}(?:\.\d+)?)([wx]))?[^,]*+)")
_BACKGROUND_URL = re.compile(r"(?i)background(?:-image)?\s*:[^;]{0,200}?url\(\s*['\"]?([^'\")]+)")


def resolve_image_url(reference: str, page: HtmlResponse) -> str | None:
    """Return `reference` as an absolute URL on `page`, or None if it is invalid or names a placeholder."""
    # JSON-LD often has HTML-escaped URLs. Without a semicolon, "&copy=1" is a query parameter.
    reference = re.sub(
        r"&#?\w+;", lambda entity: replace_entities(entity[0], remove_illegal=False), reference
    )
    url = None if reference.startswith("#") else normalise_url(reference, page.base_url, page.encoding)
    return url if url and not _PLACEHOLDER_FILE.search(urlsplit(url).path) else None


def find_image_reference(element: Selector) -> str:
    """Return the URL, possibly relative, of the image of `element` or of an <img> in it, or ""."""
    for tag in element.xpath(". | .//img"):
        if reference := tag.attrib.get("content") or _find_displayed_reference(tag):
            return reference
        href = tag.attrib.get("href", "")
        if href and (IMAGE_FILE_REFERENCE.search(href) or not tag.xpath(".//img")):
            return href
    return element.attrib.get("resource", "")


def is_link_to_other_page(image: Selector, page: HtmlResponse) -> bool:
    """Return whether `image` is inside a link to anything but `page` itself, an image file or a script."""
    href = image.xpath("ancestor::a/@href").get("").strip()
    if not href or href.startswith(("#", "javascript:")) or IMAGE_FILE_REFERENCE.search(href):
        return False
    url = normalise_url(href, page.base_url, page.encoding)
    return url is None or compute_page_key(url) != compute_page_key(page.url)


def iter_sized_references(element: Selector) -> Iterator[tuple[str, int | None]]:
    """Yield each image URL in the attributes of `element`, with its width if a srcset states it."""
    for name, value in element.attrib.items():
        if "srcset" in name:
            yield from ((url, int(size)) for url, size, unit in _parse_srcset(value) if unit == "w")
        elif (name == "src" or _is_lazy_attribute(name, value)) and _is_usable_reference(value):
            yield value, None


def _find_displayed_reference(tag: Selector) -> str:
    """Return the URL that `tag` ends up with. A lazy-loading attribute or a srcset overrides `src`."""
    attributes = tag.attrib
    if lazy_references := [value for name, value in attributes.items() if _is_lazy_attribute(name, value)]:
        return lazy_references[0]
    source = attributes.get("src", "") if _is_usable_reference(attributes.get("src", "")) else ""
    srcsets = tag.xpath("(. | self::img/ancestor::picture//source)/@*[contains(name(), 'srcset')]").getall()
    if candidates := [candidate for srcset in srcsets for candidate in _parse_srcset(srcset)]:
        largest_reference = max(candidates, key=lambda candidate: candidate[1])[0]
        return source if source and _is_same_photo(source, largest_reference) else largest_reference
    if tag.root.tag == "img" and (not source or "lazy" in attributes.get("class", "").lower()):
        source = tag.xpath("following-sibling::*[1]/self::noscript//img/@src").get(source)
    background = _BACKGROUND_URL.search(attributes.get("style", ""))
    return source or (background[1] if background else "")


def _is_same_photo(first_reference: str, second_reference: str) -> bool:
    try:
        return compute_photo_key(first_reference) == compute_photo_key(second_reference)
    except ValueError:  # A malformed host.
        return False


def _is_lazy_attribute(name: str, value: str) -> bool:
    """Return whether the attribute `name` holds, in `value`, the URL that a script loads later."""
    if not _LAZY_ATTRIBUTE.fullmatch(name) or _SECONDARY_ATTRIBUTE.search(name):
        return False
    is_url = IMAGE_FILE_REFERENCE.search(value) or (name != "data-url" and re.search("[/?]", value))
    return bool(is_url) and _is_usable_reference(value)


def _is_usable_reference(reference: str) -> bool:
    """Return False if `reference` is empty, a data URL, an unexpanded template or a placeholder file."""
    return bool(reference.strip()) and not (
        reference.lstrip().startswith(("data:", "about:"))
        or "{" in reference
        or _PLACEHOLDER_FILE.search(reference.partition("?")[0])
    )


def _parse_srcset(srcset: str) -> list[tuple[str, float, str]]:
    """Return the URL, size and unit ("w" or "x") of each usable candidate in `srcset`."""
    return [
        (url.rstrip(","), float(size or 1), unit or "x")
        for url, size, unit in _SRCSET_CANDIDATE.findall(srcset.rstrip(", \t\r\n"))
        if _is_usable_reference(url.rstrip(","))
    ]
