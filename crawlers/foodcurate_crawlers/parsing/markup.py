"""Conversion of HTML to the text that a browser renders."""

import re
from collections.abc import Iterator
from typing import Any

from parsel import Selector

MAX_TEXT_LENGTH = 500
_UNRENDERED_TAGS = re.compile("script|style|template|noscript|title|svg|iframe|rp")
_BLOCK_TAGS = re.compile(
    "address|article|aside|blockquote|br|caption|center|d[dlt]|details|div|fieldset|figcaption|figure|footer"
    "|form|h[1-6r]|header|legend|li|main|nav|[ou]l|option|p|pre|section|summary|table|t[dhr]"
)
_HIDDEN_STYLE = re.compile(r"(?i)(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)")


def strip_markup(markup: str) -> str:
    """Return the rendered text of the HTML `markup` on one line, truncated to `MAX_TEXT_LENGTH`."""
    # A JSON string can hold a lone surrogate, which the parser rejects.
    document = Selector(body=f"<body>{markup}".encode(errors="replace"), type="html")
    return extract_rendered_text(document)


def extract_rendered_text(element: Selector) -> str:
    """Return the text of `element` without hidden descendants, with a space at each block boundary."""
    return " ".join("".join(_iter_text_fragments(element.root)).split())[:MAX_TEXT_LENGTH]


def _iter_text_fragments(root: Any) -> Iterator[str]:
    """Yield the text under the lxml element `root` in document order, without recursion."""
    stack = [root]
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            yield node
        elif node is root or _is_rendered(node):
            separator = " " if _BLOCK_TAGS.fullmatch(node.tag) else ""
            yield separator + (node.text or "")
            stack.append(separator)
            for child in reversed(node):
                stack += [child.tail or "", child]


def _is_rendered(node: Any) -> bool:
    return (
        isinstance(node.tag, str)  # The tag of a comment is a function.
        and not _UNRENDERED_TAGS.fullmatch(node.tag)
        and "hidden" not in node.attrib
        and not _HIDDEN_STYLE.search(node.get("style", ""))
    )
