"""Extraction of a page's recipes: title, author, photos and metadata."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from scrapy.http import HtmlResponse

from foodcurate_crawlers.parsing.featured_images import tokenise_title
from foodcurate_crawlers.parsing.image_elements import resolve_image_url
from foodcurate_crawlers.parsing.markup import extract_rendered_text, strip_markup
from foodcurate_crawlers.parsing.recipe_photos import RecipePhoto, RecipePhotoExtractor
from foodcurate_crawlers.parsing.schema import SchemaGraph, SchemaNode, has_type
from foodcurate_crawlers.parsing.untyped_recipes import has_untyped_recipe

MAX_PHOTOS_PER_RECIPE = 6
MAX_RECIPES_PER_PAGE = 20
_DETAIL_PROPERTIES = {"cuisine": "recipeCuisine", "category": "recipeCategory", "yield": "recipeYield"}
# The meta tags that name a page's preview image. Only the first that the page has is used.
_PREVIEW_IMAGE_TAGS = (
    "og:image",
    "og:image:secure_url",
    "og:image:url",
    "twitter:image",
    "twitter:image:src",
)


@dataclass(frozen=True)
class Recipe:
    """One recipe of a page."""

    title: str | None
    author: str | None
    details: dict[str, Any]  # The cuisine, category, yield and nutrition, where the page states them.
    photos: list[RecipePhoto]
    omitted_photo_count: int  # Those over `MAX_PHOTOS_PER_RECIPE`.


def extract_recipes(response: HtmlResponse, excluded_image_urls: Container[str] = ()) -> list[Recipe]:
    """Return the recipes of `response`, the main one first. An index page of previews has none.

    Open Graph images, except `excluded_image_urls`, are candidate photos of the main recipe.
    """
    graph = SchemaGraph(response)
    page_title = _extract_page_title(response)
    recipe_nodes = _find_recipe_nodes(graph, page_title)
    if not recipe_nodes:
        if not has_untyped_recipe(response, " ".join(_get_meta_values(response, "og:type")).lower()):
            return []
        recipe_nodes = [{}]
    photo_extractor = RecipePhotoExtractor(response, graph)
    open_graph_urls = [url for url in extract_open_graph_images(response) if url not in excluded_image_urls]
    recipes = []
    for index, node in enumerate(recipe_nodes[:MAX_RECIPES_PER_PAGE]):
        title = next(iter(graph.get_texts(node, "name", "headline")), page_title)
        author = ", ".join(graph.get_texts(node, "author")) or None
        photos = photo_extractor.extract_photos(
            node, title, open_graph_urls if index == 0 else [], is_only_recipe=len(recipe_nodes) == 1
        )
        details, omitted_count = _extract_details(graph, node), len(photos[MAX_PHOTOS_PER_RECIPE:])
        recipes.append(Recipe(title or None, author, details, photos[:MAX_PHOTOS_PER_RECIPE], omitted_count))
    return recipes


def extract_open_graph_images(response: HtmlResponse) -> list[str]:
    """Return the absolute URLs in the og:image meta tags of `response`, or else in an equivalent tag."""
    reference_lists = [_get_meta_values(response, name) for name in _PREVIEW_IMAGE_TAGS]
    for references in (*reference_lists, response.xpath("//link[@rel = 'image_src']/@href").getall()):
        if urls := [url for reference in references if (url := resolve_image_url(reference, response))]:
            return urls
    return []


def _extract_page_title(response: HtmlResponse) -> str:
    titles = [
        *map(strip_markup, _get_meta_values(response, "og:title")),
        *map(extract_rendered_text, response.xpath("//title[not(ancestor::svg)]")),
    ]
    return next(filter(None, titles), "")


def _find_recipe_nodes(graph: SchemaGraph, page_title: str) -> list[SchemaNode]:
    """Return the distinct Recipe nodes of `graph`, without previews of recipes on other pages.

    Among several nodes with no ingredients or instructions, only one named `page_title` is not a preview.
    """
    list_items = [
        value
        for node in graph.nodes
        for value in graph.get_values(node, "itemListElement", "item")
        if isinstance(value, dict)
    ]
    nodes_by_title: dict[str, SchemaNode] = {}
    for node in graph.nodes:
        if has_type(node, "recipe") and (
            _has_recipe_body(node) or not any(node.items() <= item.items() for item in list_items)
        ):
            # A plugin and a theme often both describe the same recipe, so equal titles are merged.
            title = "".join(graph.get_texts(node, "name")[:1]).casefold()
            earlier_values = {key: value for key, value in nodes_by_title.get(title, {}).items() if value}
            nodes_by_title[title] = node | earlier_values
    distinct_nodes = list(nodes_by_title.values())
    if len(distinct_nodes) == 1:
        return distinct_nodes
    return list(filter(_has_recipe_body, distinct_nodes)) or [
        node
        for title, node in nodes_by_title.items()
        if tokenise_title(title) == tokenise_title(page_title) != ()
    ]


def _has_recipe_body(recipe: SchemaNode) -> bool:
    return any(recipe.get(name) for name in ("recipeIngredient", "ingredients", "recipeInstructions"))


def _extract_details(graph: SchemaGraph, recipe: SchemaNode) -> dict[str, Any]:
    details: dict[str, Any] = {
        key: ", ".join(graph.get_texts(recipe, property_name))
        for key, property_name in _DETAIL_PROPERTIES.items()
    }
    details["nutrition"] = {
        property_name: texts[0]
        for nutrition_node in graph.get_values(recipe, "nutrition")
        if isinstance(nutrition_node, dict)
        for property_name in nutrition_node
        if not property_name.startswith("@") and (texts := graph.get_texts(nutrition_node, property_name))
    }
    return {key: value for key, value in details.items() if value}


def _get_meta_values(response: HtmlResponse, name: str) -> list[str]:
    return response.xpath("//meta[@property = $name or @name = $name]/@content", name=name).getall()
