"""Selection of the element that shows the dish, for a recipe whose structured data names no image."""

import re
from collections.abc import Iterator
from typing import Any

from parsel import Selector
from scrapy.http import HtmlResponse

from foodcurate.core.classes import extract_match_tokens
from foodcurate_crawlers.parsing.image_elements import (
    find_image_reference,
    is_link_to_other_page,
    resolve_image_url,
)
from foodcurate_crawlers.parsing.untyped_recipes import is_ingredients_text

MIN_DISPLAYED_PIXELS = 200
MAX_ELEMENTS_BEFORE_HEADING = 15  # How far a hero image may precede the recipe's heading.
# The image classes of hRecipe, h-recipe and WordPress, and of recipe plugins and themes.
_FEATURED_CLASS = re.compile(
    r"(?<!\S)(?:photo|u-photo|wp-post-image|mv-create-image)(?!\S)"
    r"|(?:recipes?|featured|hero)[-_]{0,2}(?:card[-_]{1,2})?(?:image|img|photo)"
)
_PERIPHERAL_TAGS = ("nav", "aside", "footer")
_PERIPHERAL_NAME = re.compile(
    r"related|(?<![a-z])(?:sidebar|comments?|author|avatar|bio|profile|logo|newsletter|promo|sponsor\w*"
    r"|ads?|advert\w*|footer|menu|nav\w*|popup|modal|steps?|instructions?)(?![a-z])"
)
_IMAGE_ELEMENTS_XPATH = "//img | //body//*[contains(@style, 'url(') or @data-bg or @data-background]"


def iter_featured_urls(response: HtmlResponse, title: str, *, require_alt_text: bool) -> Iterator[str]:
    """Yield the URLs of the content images that have `title` as alt text, or are marked as featured.

    `require_alt_text` excludes the latter, as a featured image can be of another recipe.
    """
    title_tokens = tokenise_title(title)
    for element, url in _iter_content_images(response, title):
        class_names = " ".join(element.xpath("(. | parent::* | parent::*/parent::*)/@class").getall())
        is_featured = _FEATURED_CLASS.search(class_names.lower()) or element.attrib.get("itemprop") == "image"
        matches_title = tokenise_title(element.attrib.get("alt", "")) == title_tokens != ()
        if matches_title or (is_featured and not require_alt_text):
            yield url


def iter_lead_urls(response: HtmlResponse, title: str) -> Iterator[str]:
    """Yield the URLs of the large content images from the heading `title` to the ingredient list.

    Those directly before the heading follow, nearest first.
    """
    heading = _find_heading(response, title)
    if heading is None:
        return
    indices = {element: index for index, element in enumerate(response.selector.root.iter("*"))}
    start_index = indices[heading]
    end_index = next(
        (index for node, index in indices.items() if index > start_index and _starts_ingredients(node)),
        start_index,
    )
    urls_by_index = {
        indices[element.root]: url
        for element, url in _iter_content_images(response, title)
        if not _is_small(element) and not url.lower().endswith(".gif")
    }
    preceding_indices = range(start_index - 1, start_index - 1 - MAX_ELEMENTS_BEFORE_HEADING, -1)
    for index in (*range(start_index, end_index), *preceding_indices):
        if index in urls_by_index:
            yield urls_by_index[index]


def tokenise_title(title: str) -> tuple[str, ...]:
    """Return the tokens of `title` without the site name that often follows a dash or a bar."""
    return extract_match_tokens(re.split(r"\s[|\u2013\u2014-]\s", title)[0])


def _iter_content_images(response: HtmlResponse, title: str) -> Iterator[tuple[Selector, str]]:
    """Yield each image element and its URL, except in teasers, navigation, comments and recipe steps."""
    heading = _find_heading(response, title)
    # The class of a layout wrapper, such as "has-sidebar", does not describe its contents.
    wrappers = set() if heading is None else set(heading.iterancestors())
    for element in response.xpath(_IMAGE_ELEMENTS_XPATH):
        nodes = (node for node in (element.root, *element.root.iterancestors()) if node not in wrappers)
        is_content = not any(map(_is_peripheral, nodes)) and not is_link_to_other_page(element, response)
        if is_content and (url := resolve_image_url(find_image_reference(element), response)):
            yield element, url


def _find_heading(response: HtmlResponse, title: str) -> Any:
    """Return the lxml element of the longest heading whose tokens are all in `title`, or None."""
    title_tokens = set(extract_match_tokens(title))
    token_counts = {
        heading.root: len(tokens)
        for heading in response.xpath("//h1 | //h2 | //h3")
        if (tokens := set(extract_match_tokens(heading.xpath("string()").get("")))) and tokens <= title_tokens
    }
    return max(token_counts, key=token_counts.__getitem__, default=None)


def _is_peripheral(node: Any) -> bool:
    names = f"{node.get('class', '')} {node.get('id', '')}".lower()
    return node.tag in _PERIPHERAL_TAGS or (node.tag != "body" and bool(_PERIPHERAL_NAME.search(names)))


def _starts_ingredients(node: Any) -> bool:
    return node.tag not in ("a", "button") and any(
        map(is_ingredients_text, (node.text or "", node.tail or ""))
    )


def _is_small(element: Selector) -> bool:
    sizes = (re.fullmatch(r"(\d{1,5})(?:px)?", element.attrib.get(name, "")) for name in ("width", "height"))
    return any(int(size[1]) < MIN_DISPLAYED_PIXELS for size in sizes if size)
