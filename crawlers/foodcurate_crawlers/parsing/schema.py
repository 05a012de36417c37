"""Parsing of schema.org data, from JSON-LD, microdata or RDFa, into dictionaries."""

import html
import re
from collections.abc import Iterator
from typing import Any

from scrapy.http import HtmlResponse

from foodcurate_crawlers.parsing.json_ld import parse_json_ld
from foodcurate_crawlers.parsing.markup import strip_markup
from foodcurate_crawlers.parsing.microdata import PlainText, parse_annotated_items

type SchemaNode = dict[str, Any]


class SchemaGraph:
    """The schema.org nodes of `page`. `nodes` lists them in pre-order, each before those nested in it."""

    def __init__(self, page: HtmlResponse) -> None:
        self.nodes = list(_walk_nodes([*parse_json_ld(page.selector), *parse_annotated_items(page)]))
        self._nodes_by_id: dict[str, SchemaNode] = {}
        for node in self.nodes:
            if isinstance(node.get("@id"), str):
                self._nodes_by_id[node["@id"]] = node | self._nodes_by_id.get(node["@id"], {})

    def get_values(self, node: SchemaNode, *property_names: str) -> list[Any]:
        """Return the values of `property_names` in `node` as a flat list, with @id references resolved."""
        return [
            self._resolve_reference(value)
            for name in property_names
            for value in _flatten_values(node.get(name))
        ]

    def get_texts(self, node: SchemaNode, *property_names: str) -> list[str]:
        """Return the distinct results of `get_values` as plain text. A nested node gives its name or URL."""
        texts = []
        for value in self.get_values(node, *property_names):
            if isinstance(value, dict):
                value = next(_flatten_values([value.get(name) for name in ("@value", "name", "url")]), "")
            if not isinstance(value, dict) and (text := _convert_to_text(value)):
                texts.append(text)
        return list(dict.fromkeys(texts))

    def _resolve_reference(self, value: Any) -> Any:
        if isinstance(value, dict):
            return self._nodes_by_id.get(str(value.get("@id")), {}) | value
        return self._nodes_by_id.get(value, value) if isinstance(value, str) and "#" in value else value


def has_type(node: SchemaNode, type_name: str) -> bool:
    """Return whether `node` has the lower-case `type_name` as an @type, with any namespace."""
    raw_types = _flatten_values(node.get("@type"))
    return any(
        re.split("[/:#]", str(raw_type).strip("/ "))[-1].lower() == type_name for raw_type in raw_types
    )


def _convert_to_text(value: Any) -> str:
    """Return the scalar `value` as plain text. Templates often HTML-escape a value that is HTML already."""
    return str(value) if isinstance(value, PlainText) else strip_markup(html.unescape(str(value)))


def _flatten_values(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _flatten_values(item)
    elif value not in (None, ""):
        yield value


def _walk_nodes(value: Any) -> Iterator[SchemaNode]:
    for item in _flatten_values(value):
        if isinstance(item, dict):
            yield item
            yield from _walk_nodes(list(item.values()))
