"""Parsing of a page's JSON-LD scripts, with recovery from the syntax errors that templates produce."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any

from parsel import Selector

_DECODER = json.JSONDecoder(strict=False)
_OPENING_BRACKET = re.compile(r"\{|(?<!<!)(?<!CDATA)\[")
_REPAIRABLE_TOKEN = re.compile(
    # A quote ends a string only before a token that can follow one. Any other is an unescaped quote.
    r"""
    "(?P<string>(?:\\.?|[^\\])*?)
    (?:"(?=\s*+(?:[:}\]]|/[/*]|,\s*+(?:["{\[}\],]|/[/*])))|(?P<missing_comma>"(?=[ \t\r]*+\n\s*+"))|\Z)
    | (?P<missing_value>:(?=\s*+[,}]))
    | (?P<value_end>[}\]\d](?=\s*+["{]))
    | ,(?=\s*+[}\],]) | //[^\n]* | /\*.*?(?:\*/|\Z)
    """,
    re.VERBOSE | re.DOTALL,
)


def parse_json_ld(page: Selector) -> Iterator[Any]:
    """Yield each top-level JSON-LD value of `page`. A script can hold several."""
    for script in page.xpath("//script[contains(translate(@type, 'LDJSON', 'ldjson'), 'ld+json')]/text()"):
        text = script.get()
        if '"' not in text:  # The template HTML-escaped the whole script.
            text = html.unescape(text)
        values, error_offset = _decode_values(text)
        yield from values
        if error_offset is not None:
            yield from _decode_values(_REPAIRABLE_TOKEN.sub(_repair_token, text[error_offset:]))[0]


def _decode_values(text: str) -> tuple[list[Any], int | None]:
    """Return the leading valid objects and arrays of `text`, and the offset of the first invalid one."""
    values: list[Any] = []
    offset = 0
    while opening_bracket := _OPENING_BRACKET.search(text, offset):
        try:
            value, offset = _DECODER.raw_decode(text, opening_bracket.start())
        except ValueError, RecursionError:
            return values, opening_bracket.start()
        values.append(value)
    return values, None


def _repair_token(token: re.Match[str]) -> str:
    """Return valid JSON for `token`, a match of `_REPAIRABLE_TOKEN`. Comments and extra commas give ""."""
    if token["string"] is not None:
        content = re.sub(
            r'(\\["\\/bfnrt]|\\u[\da-fA-F]{4})|\\|(")',
            lambda match: '\\"' if match[2] else match[1] or "",
            token["string"],
        )
        return f'"{content}"' + ("," if token["missing_comma"] else "")
    if token["missing_value"]:
        return ":null"
    return f"{token[0]}," if token["value_end"] else ""
