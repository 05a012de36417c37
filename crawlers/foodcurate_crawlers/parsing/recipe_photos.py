"""Selection of the distinct photos of a recipe's finished dish, each with its URLs by size."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from scrapy.http import HtmlResponse

from foodcurate.core.classes import extract_match_tokens
from foodcurate.storage.photo_inserts import UNKNOWN_LICENCE
from foodcurate_crawlers.parsing.featured_images import iter_featured_urls, iter_lead_urls, tokenise_title
from foodcurate_crawlers.parsing.image_elements import (
    IMAGE_FILE_REFERENCE,
    is_link_to_other_page,
    iter_sized_references,
    resolve_image_url,
)
from foodcurate_crawlers.parsing.image_variants import (
    ImageVariant,
    compute_photo_key,
    compute_strict_photo_key,
    estimate_width,
    get_source_path,
    rank_variant_urls,
)
from foodcurate_crawlers.parsing.schema import SchemaGraph, SchemaNode, has_type

MAX_URLS_PER_PHOTO = 3
# Words in a URL that exclude an image which the recipe declares, and those that exclude any other image.
_NON_DISH_WORDS = set(
    extract_match_tokens("logo favicon avatar gravatar placeholder noimage sprite advert advertisement")
)
_SITE_ARTWORK_WORDS = _NON_DISH_WORDS | set(extract_match_tokens("icon banner default fallback ad ads"))


@dataclass(frozen=True)
class RecipePhoto:
    """The URLs of one photo, the largest size first, and its licence."""

    urls: list[str]
    licence: str


class RecipePhotoExtractor:
    """Finds the photos of each recipe on the page `response`, whose schema.org data is `graph`."""

    def __init__(self, response: HtmlResponse, graph: SchemaGraph) -> None:
        self._response = response
        self._graph = graph
        self._displayed_variants = _collect_displayed_variants(response)
        logo_keys = self._collect_photo_keys(graph.nodes, "logo")
        person_nodes = [node for node in graph.nodes if has_type(node, "person")]
        self._excluded_keys = logo_keys | self._collect_photo_keys(person_nodes, "image")

    def extract_photos(
        self, recipe: SchemaNode, title: str, open_graph_urls: Iterable[str], *, is_only_recipe: bool
    ) -> list[RecipePhoto]:
        """Return the images that `recipe` declares, then any `open_graph_urls` that may show the dish.

        If it declares none, add the image with `title` as alt text. The page's featured or lead image is the
        last resort, and only if `is_only_recipe`.
        """
        variants_by_key: dict[str, list[ImageVariant]] = defaultdict(list)
        licences_by_key: dict[str, str] = {}
        images = self._list_images(recipe, "image", "photo") or self._list_images(recipe, "thumbnailUrl")
        for variant, image_node in images:
            if not self._is_logo_or_portrait(variant.url, title) and not _has_excluded_word(
                variant.url, _NON_DISH_WORDS, title
            ):
                key = compute_photo_key(variant.url)
                variants_by_key[key].append(variant)
                if licences := self._graph.get_texts(image_node, "license"):
                    licences_by_key[key] = licences[0]
        declared_keys = set(variants_by_key)
        for url in open_graph_urls:
            if (key := compute_photo_key(url)) in declared_keys or self._may_show_dish(url, title):
                variants_by_key[key].append(ImageVariant(url))
        if not declared_keys:
            needs_fallback = is_only_recipe and not variants_by_key
            urls = iter_featured_urls(self._response, title, require_alt_text=not needs_fallback)
            if needs_fallback:
                urls = chain(urls, iter_lead_urls(self._response, title))
            if displayed_url := next((url for url in urls if self._may_show_dish(url, title)), None):
                variants_by_key[compute_photo_key(displayed_url)].append(ImageVariant(displayed_url))
        recipe_licence = next(iter(self._graph.get_texts(recipe, "license")), UNKNOWN_LICENCE)
        photos = []
        for key, variants in variants_by_key.items():
            default_licence = recipe_licence if key in declared_keys or not declared_keys else UNKNOWN_LICENCE
            photos.append(RecipePhoto(self._select_urls(variants), licences_by_key.get(key, default_licence)))
        return photos

    def _may_show_dish(self, url: str, title: str) -> bool:
        """Return whether `url`, which the recipe named `title` does not declare, is not site artwork."""
        excluded_words = _NON_DISH_WORDS if _is_named_after(url, title) else _SITE_ARTWORK_WORDS
        return not self._is_logo_or_portrait(url, title) and not _has_excluded_word(
            url, excluded_words, title
        )

    def _is_logo_or_portrait(self, url: str, title: str) -> bool:
        # Some templates give the post's photo as the publisher's logo or the author's image.
        return compute_photo_key(url) in self._excluded_keys and not _is_named_after(url, title)

    def _select_urls(self, declared_variants: list[ImageVariant]) -> list[str]:
        """Rank the URLs of `declared_variants`, with the largest displayed variant if it is larger."""
        max_declared_width = max(map(estimate_width, declared_variants))
        original_urls = {re.sub(r"-\d+x\d+(?=\.\w+$)", "", variant.url) for variant in declared_variants}
        # A variant that only an <img> references needs a known width, unless it is a declared one's original.
        larger_variants = [
            variant
            for key in dict.fromkeys(compute_strict_photo_key(variant.url) for variant in declared_variants)
            for variant in self._displayed_variants.get(key, [])
            if (width := estimate_width(variant)) > max_declared_width
            and (width < math.inf or variant.url in original_urls)
        ]
        variants = declared_variants + sorted(larger_variants, key=estimate_width)[-1:]
        return rank_variant_urls(variants)[:MAX_URLS_PER_PHOTO]

    def _list_images(self, node: SchemaNode, *property_names: str) -> list[tuple[ImageVariant, SchemaNode]]:
        images = []
        for value in self._graph.get_values(node, *property_names):
            image_node = value if isinstance(value, dict) else {"url": value}
            width_match = re.match(r"\d{1,5}", "".join(self._graph.get_texts(image_node, "width")[:1]))
            references = self._graph.get_values(image_node, "contentUrl", "url")
            # An @id is a node's name, but some sites use the image's URL as the name and give no other.
            node_id = str(image_node.get("@id", ""))
            if "#" not in node_id and IMAGE_FILE_REFERENCE.search(node_id):
                references.append(node_id)
            for reference in references[:1]:
                if isinstance(reference, str) and (url := resolve_image_url(reference, self._response)):
                    images.append(
                        (ImageVariant(url, int(width_match[0]) if width_match else None), image_node)
                    )
        return images

    def _collect_photo_keys(self, nodes: Iterable[SchemaNode], property_name: str) -> set[str]:
        return {
            compute_photo_key(variant.url)
            for node in nodes
            for variant, _ in self._list_images(node, property_name)
        }


def _has_excluded_word(url: str, excluded_words: set[str], title: str) -> bool:
    """Return whether the last two path segments of `url` have one of `excluded_words` that `title` lacks."""
    segments = " ".join(get_source_path(url).split("/")[-2:])
    path_tokens = extract_match_tokens(re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{3})", " ", segments))  # camelCase
    return bool(excluded_words.intersection(path_tokens).difference(extract_match_tokens(title)))


def _is_named_after(url: str, title: str) -> bool:
    """Return whether the file name of `url` has two of the long words of `title`, or its only one."""
    title_tokens = {token for token in tokenise_title(title) if len(token) > 3}
    file_tokens = extract_match_tokens(get_source_path(url).rpartition("/")[2])
    return len(title_tokens.intersection(file_tokens)) >= min(2, len(title_tokens)) > 0


def _collect_displayed_variants(response: HtmlResponse) -> dict[str, list[ImageVariant]]:
    """Return the variants in the <img> and <source> elements of `response`, by strict photo key."""
    variants_by_key = defaultdict(list)
    for element in response.xpath("//img | //source"):
        if not is_link_to_other_page(element, response):
            for reference, declared_width in iter_sized_references(element):
                if url := resolve_image_url(reference, response):
                    variants_by_key[compute_strict_photo_key(url)].append(ImageVariant(url, declared_width))
    return variants_by_key
