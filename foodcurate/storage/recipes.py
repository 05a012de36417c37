"""The crawled recipes that include nutrition data."""

import json
from dataclasses import dataclass
from typing import Any

from foodcurate.storage.catalog import Catalog


@dataclass(frozen=True)
class CrawledRecipe:
    """A recipe page, with the distinct labels and suggestions of its photos."""

    page: str
    title: str
    nutrition: dict[str, Any]  # The page's raw values.
    labels: list[str]  # A label that was given to a merged class is empty: it is another dish.
    suggestions: list[str]


def load_recipes_with_nutrition(catalog: Catalog) -> list[CrawledRecipe]:
    """Return each recipe that has nutrition data once, however many photos it has, ordered by URL."""
    result = catalog.execute("""
        WITH recipe_origins AS (
            SELECT photo, coalesce(page, location) AS page, coalesce(caption, '') AS title,
                json_extract(details, '$.nutrition') AS nutrition, rowid AS position
            FROM origins WHERE json_type(details, '$.nutrition') = 'OBJECT'
        ), merged_events AS (
            SELECT seq FROM label_events JOIN classes ON id = class_id WHERE merged_into IS NOT NULL
        )
        SELECT page, title, arg_max(nutrition, position),
            list(DISTINCT if(merged_events.seq IS NULL, label, '')) FILTER (label IS NOT NULL),
            list(DISTINCT suggestion) FILTER (suggestion IS NOT NULL)
        FROM recipe_origins JOIN current_photos ON serial = recipe_origins.photo
        LEFT JOIN suggestions ON suggestions.photo = serial LEFT JOIN merged_events ON seq = labelled_at
        GROUP BY page, title ORDER BY page, title
    """)
    return [
        CrawledRecipe(page, title, json.loads(nutrition), labels or [], suggestions or [])
        for page, title, nutrition, labels, suggestions in result.fetchall()
    ]
