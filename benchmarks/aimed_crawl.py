"""Measures how early a focused crawl finds the 5% of a 5,000-page site that belong to the project's classes.

Usage: python -m benchmarks.aimed_crawl
"""

import random
import tempfile
import threading
from itertools import batched
from pathlib import Path

from benchmarks.common import report_metric
from foodcurate import Project
from tests.crawlers.mock_server import MockServer

RECIPE_COUNT, RELEVANT_COUNT = 5_000, 250
REQUEST_BUDGET = RECIPE_COUNT // 10
SITEMAP_SIZE = 1_000
CLASS_NAMES = ("dosa", "idli", "pav bhaji", "samosa", "jalebi")
IRRELEVANT_TITLES = ("stew", "soup", "roast", "salad", "tart")


def paginate_links(link_texts, page_size):
    """Split the dict `link_texts` into dicts of at most `page_size` entries."""
    return [dict(batch) for batch in batched(link_texts.items(), page_size, strict=False)]


def build_sitemap_site(site, titles):
    """Serve sitemaps whose URLs contain the recipes' `titles`, and return the titles by path."""
    titles_by_path = {
        f"/recipes/{title.replace(' ', '-')}-{index}": title for index, title in enumerate(titles)
    }
    robots_txt = ""
    for index, paths in enumerate(paginate_links(titles_by_path, SITEMAP_SIZE)):
        site.add_sitemap(f"/map-{index}.xml", paths)
        robots_txt += f"Sitemap: {site.url}/map-{index}.xml\n"
    site.add_file("/robots.txt", robots_txt)
    site.add_page("/")
    return titles_by_path


def add_numbered_sitemap(site, titles):
    """Serve a sitemap whose URLs reveal nothing about the `titles`, and return the titles by path."""
    titles_by_path = {f"/recipes/{index}": title for index, title in enumerate(titles)}
    site.add_sitemap("/sitemap.xml", titles_by_path)
    return titles_by_path


def build_paged_index_site(site, titles):
    """Serve a paginated index whose link texts are the `titles`, and return the titles by path."""
    titles_by_path = add_numbered_sitemap(site, titles)
    for index, links in enumerate(paginate_links(titles_by_path, 25)):
        site.add_page(f"/list/{index}" if index else "/", links | {f"/list/{index + 1}": "Next"})
    return titles_by_path


def build_menu_tree_site(site, titles):
    """Serve two levels of menus, of which only the lower shows `titles`, and return the titles by path."""
    titles_by_path = level_links = add_numbered_sitemap(site, titles)
    for directory, page_size in (("course", 25), ("kitchen", 10)):
        pages = paginate_links(level_links, page_size)
        links_by_path = {f"/{directory}/{index}": links for index, links in enumerate(pages)}
        for path, links in links_by_path.items():
            site.add_page(path, links)
        level_links = dict.fromkeys(links_by_path, "Good things to eat")
    site.add_page("/", level_links)
    return titles_by_path


def measure_early_recall(build_site, project_directory):
    """Return the fraction of relevant recipes among the first `REQUEST_BUDGET` requests, photos excluded."""
    titles = [
        CLASS_NAMES[index % 5] if index < RELEVANT_COUNT else IRRELEVANT_TITLES[index % 5]
        for index in range(RECIPE_COUNT)
    ]
    random.Random(0).shuffle(titles)
    with MockServer() as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        titles_by_path = build_site(site, titles)
        site.fallback_handler = lambda path: (
            path in titles_by_path and site.routes[site.add_recipe(path, name=titles_by_path[path])]
        )
        project = Project.init(project_directory, ",".join(CLASS_NAMES))
        project.crawl("recipes", urls=site.url, limit=REQUEST_BUDGET, delay=0)
        site.shutdown()
    page_paths = [path for path in site.get_requested_paths() if not path.startswith("/img/")]
    early_paths = set(page_paths[:REQUEST_BUDGET])
    return sum(titles_by_path.get(path) in CLASS_NAMES for path in early_paths) / RELEVANT_COUNT


def main():
    site_builders = {
        "named in sitemaps": build_sitemap_site,
        "named in a paged index": build_paged_index_site,
        "named in a tree of menus": build_menu_tree_site,
    }
    for description, build_site in site_builders.items():
        with tempfile.TemporaryDirectory() as temporary_directory:
            recall = measure_early_recall(build_site, Path(temporary_directory, "project"))
        report_metric(f"Found in the first 10% of fetches, {description}", recall, at_least=0.9)


if __name__ == "__main__":
    main()
