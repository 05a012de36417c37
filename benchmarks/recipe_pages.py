"""Measures the fraction of saved recipe pages that yield the expected photo, or another size of it.

Usage: python -m benchmarks.recipe_pages ../shared/data/recipe_pages.tar.xz
"""

import argparse
import json
import tarfile
from collections import Counter
from pathlib import Path

from scrapy.http import HtmlResponse

from foodcurate_crawlers.parsing.image_variants import compute_photo_key
from foodcurate_crawlers.parsing.opt_outs import find_opt_out_reason
from foodcurate_crawlers.parsing.recipes import extract_recipes
from foodcurate_crawlers.urls import normalise_url

EXACT, OTHER_SIZE, OPTED_OUT = "the expected URL", "another size of it", "opted out"


def evaluate_page(page: HtmlResponse, expected_image: str) -> str:
    """Return how the photos extracted from `page` compare with the URL `expected_image`."""
    if find_opt_out_reason(page):
        return OPTED_OUT
    recipes = extract_recipes(page)
    extracted_urls = [photo.urls[0] for recipe in recipes for photo in recipe.photos]
    expected_url = normalise_url(expected_image, page.url) or ""
    if expected_url in extracted_urls:
        return EXACT
    if compute_photo_key(expected_url) in map(compute_photo_key, extracted_urls):
        return OTHER_SIZE
    return "a different URL" if extracted_urls else "no photo" if recipes else "no recipe"


def evaluate_pages(archive_path: Path) -> dict[str, str]:
    """Return the outcome of `evaluate_page` for each page in `archive_path`, by file name."""
    with tarfile.open(archive_path) as archive:
        contents = {
            Path(member.name).name: file.read() for member in archive if (file := archive.extractfile(member))
        }
    return {
        row["file"]: evaluate_page(
            HtmlResponse(row["url"], body=contents[row["file"]], encoding="utf-8"), row["image"]
        )
        for row in map(json.loads, contents["expected.jsonl"].splitlines())
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    outcomes = evaluate_pages(parser.parse_args().archive)
    for file_name, outcome in outcomes.items():
        if outcome not in (EXACT, OTHER_SIZE, OPTED_OUT):
            print(f"missed {file_name}: {outcome}")
    outcome_counts = Counter(outcomes.values())
    for outcome, count in outcome_counts.most_common():
        print(f"{count:4} {outcome}")
    correct_count = outcome_counts[EXACT] + outcome_counts[OTHER_SIZE]
    eligible_count = len(outcomes) - outcome_counts[OPTED_OUT]
    print(
        f"{correct_count} of {eligible_count} pages that do not opt out: {correct_count / eligible_count:.1%}"
    )


if __name__ == "__main__":
    main()
