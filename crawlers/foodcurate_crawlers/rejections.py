"""Finds the queries and sites whose photos people keep rejecting."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from foodcurate.core.classes import ClassList
from foodcurate.storage.crawl_feedback import JudgedOrigin
from foodcurate_crawlers.class_deficits import join_caption_and_path
from foodcurate_crawlers.urls import get_site_key, normalise_url

MIN_JUDGED_PHOTOS = 10


@dataclass(frozen=True)
class Rejections:
    """The reason for dropping each query and each site, by source name and query text or site key."""

    queries: dict[tuple[str, str], str]
    sites: dict[tuple[str, str], str]


def find_rejections(origins: Iterable[JudgedOrigin], classes: ClassList, max_fraction: float) -> Rejections:
    """Return the queries and sites of which over `max_fraction` of the judged `origins` were rejected.

    A site is not blamed for a dropped query. Nor is it dropped for its other dishes, as long as the photos
    whose titles name one of `classes` are kept.
    """

    def is_over_limit(group: Sequence[JudgedOrigin]) -> bool:
        return sum(origin.is_rejected for origin in group) > max_fraction * len(group)

    def is_dropped(group: Sequence[JudgedOrigin]) -> bool:
        return len(group) >= MIN_JUDGED_PHOTOS and is_over_limit(group)

    def names_class(origin: JudgedOrigin) -> bool:
        text = join_caption_and_path(origin.caption, origin.page)
        return bool(origin.query or classes.find_mentioned_classes(text))

    origins_by_query: dict[tuple[str, str], list[JudgedOrigin]] = defaultdict(list)
    for origin in origins:
        origins_by_query[origin.source, origin.query or ""].append(origin)
    rejections = Rejections({}, {})
    origins_by_site: dict[tuple[str, str], list[JudgedOrigin]] = defaultdict(list)
    for (source, query), group in origins_by_query.items():
        if query and is_dropped(group):
            rejections.queries[source, query] = _describe_rejections(group)
            continue
        for origin in group:
            if site_key := _parse_site_key("/".join(origin.page.split("/", 3)[:3])):
                origins_by_site[source, site_key].append(origin)
    for key, group in origins_by_site.items():
        if is_dropped(group) and (not (named := list(filter(names_class, group))) or is_over_limit(named)):
            rejections.sites[key] = _describe_rejections(group)
    return rejections


@cache
def _parse_site_key(root_url: str) -> str | None:
    """Return the site key of `root_url`, or None if it is invalid, as an imported origin's may be."""
    url = normalise_url(root_url)
    return url and get_site_key(url)


def _describe_rejections(origins: Sequence[JudgedOrigin]) -> str:
    return f"people rejected {sum(origin.is_rejected for origin in origins):,} of {len(origins):,} photos"
