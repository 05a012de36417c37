"""Parsing of microdata and RDFa, which annotate a page's elements, into the dictionaries of JSON-LD."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from parsel import Selector
from scrapy.http import HtmlResponse

from foodcurate_crawlers.parsing.image_elements import find_image_reference, is_link_to_other_page
from foodcurate_crawlers.parsing.markup import extract_rendered_text

_IMAGE_PROPERTIES = ("image", "photo")
_URL_PROPERTIES = (*_IMAGE_PROPERTIES, "url", "contentUrl", "thumbnailUrl", "license", "logo")


class PlainText(str):
    """A property value that is rendered text already, and must not be parsed as HTML again."""


@dataclass(frozen=True)
class _Syntax:
    """The attribute names of one syntax. `scope_predicate` is the XPath test for an item's element."""

    type_attribute: str
    property_attribute: str
    scope_predicate: str


_SYNTAXES = (
    _Syntax("itemtype", "itemprop", "@itemtype or @itemscope"),
    _Syntax("typeof", "property", "@typeof"),
)


def parse_annotated_items(page: HtmlResponse) -> Iterator[dict[str, Any]]:
    """Yield the top-level microdata items of `page`, then its top-level RDFa items."""
    for syntax in _SYNTAXES:
        is_top_level = f"not(@{syntax.property_attribute}) or not(ancestor::*[{syntax.scope_predicate}])"
        for scope in page.xpath(f"//*[@{syntax.type_attribute}][{is_top_level}]"):
            yield _parse_item(scope, syntax, page)


def _parse_item(scope: Selector, syntax: _Syntax, page: HtmlResponse) -> dict[str, Any]:
    node: dict[str, Any] = {"@type": scope.attrib.get(syntax.type_attribute, "").split()}
    depth = scope.xpath(f"count(ancestor-or-self::*[{syntax.scope_predicate}])").get("0")
    properties_xpath = (
        f".//*[@{syntax.property_attribute}][count(ancestor::*[{syntax.scope_predicate}]) = $depth]"
    )
    for element in scope.xpath(properties_xpath, depth=float(depth)):
        for qualified_name in element.attrib[syntax.property_attribute].split():
            if not qualified_name.startswith(("og:", "twitter:")):  # These describe the page, not the item.
                name = re.split("[/:#]", qualified_name)[-1]
                node.setdefault(name, []).append(_parse_value(element, name, syntax, page))
    return node


def _parse_value(element: Selector, property_name: str, syntax: _Syntax, page: HtmlResponse) -> Any:
    is_image = property_name in _IMAGE_PROPERTIES
    if element.xpath(f"self::*[{syntax.scope_predicate}]"):
        item = _parse_item(element, syntax, page)
        if not is_image or item.keys() & {"url", "contentUrl"}:
            return item
        return item | {"url": "" if is_link_to_other_page(element, page) else find_image_reference(element)}
    if is_image and is_link_to_other_page(element, page):
        return ""
    if property_name == "license" and "href" in element.attrib:  # The link often wraps a badge image.
        return element.attrib["href"]
    if property_name in _URL_PROPERTIES:
        return find_image_reference(element)
    return element.attrib.get("content") or PlainText(extract_rendered_text(element))
