"""Validates a crawl's arguments and merges them with the project's settings into a `CrawlJob`."""

import math
from collections.abc import Sequence
from pathlib import Path

from foodcurate.core.classes import RESERVED_LABELS, ClassList, split_words
from foodcurate.core.config.sources import Sources
from foodcurate.core.errors import FoodcurateError
from foodcurate.storage.workspace import Workspace
from foodcurate_crawlers.messages import CrawlJob
from foodcurate_crawlers.sources import SOURCES, describe_missing_setup, list_ready_sources
from foodcurate_crawlers.urls import is_http_url, parse_start_url

CONTACT_HINT = "Give your URL or email with --contact, or as `contact` under [crawl] in foodcurate.toml."


def build_crawl_job(
    workspace: Workspace,
    source: str,
    urls: Sequence[str],
    limit: int | None,
    delay: float | None,
    contact: str | None,
    classes: Sequence[str] = (),
    queries: Sequence[str] = (),
) -> CrawlJob:
    """Return the job that crawls `source`, for only `classes` and `queries` if either is given.

    `urls`, `delay` and `contact` override the project's settings.
    """
    if source not in SOURCES:
        raise FoodcurateError(f"There is no source named {source!r}. Choose from: {', '.join(SOURCES)}.")
    if limit is not None and limit < 1:
        raise FoodcurateError(f"limit must be 1 or more, got {limit}. Omit it to crawl without a limit.")
    validate_delay(delay)
    if not all(map(split_words, queries)):
        raise FoodcurateError(f"Each query needs a word to search for, got {list(queries)}.")
    config = workspace.load_config()
    settings = _override_addresses(config.sources, source, urls) if urls else config.sources
    if message := describe_missing_setup(source, settings):
        raise FoodcurateError(message)

    def resolve_address(address: str) -> str:
        if source == "urls" and not is_http_url(address):
            base_directory = Path.cwd() if urls else workspace.project_directory
            return str(base_directory / Path(address).expanduser())
        return parse_start_url(address)

    addresses = {}
    for source_name in list_ready_sources(source, settings):
        for key in SOURCES[source_name].address_settings:
            raw_value = getattr(getattr(settings, source_name), key)
            raw_addresses = [raw_value] if isinstance(raw_value, str) else raw_value
            addresses[f"{source_name}.{key}"] = list(dict.fromkeys(map(resolve_address, raw_addresses)))
    start_urls = [url for values in addresses.values() for url in values if is_http_url(url)]
    return CrawlJob(
        project_directory=str(workspace.project_directory),
        source=source,
        addresses=addresses,
        trusted_urls=start_urls + [parse_start_url(host) for host in config.crawl.private_hosts],
        limit=limit,
        delay=config.crawl.delay if delay is None else delay,
        contact=" ".join((config.crawl.contact if contact is None else contact).split()),
        classes=_resolve_classes(config.class_list, classes),
        queries=list(dict.fromkeys(" ".join(query.split()) for query in queries)),
        has_explicit_urls=bool(urls),
    )


def validate_delay(delay: float | None) -> None:
    """Raise unless `delay` is None or a valid number of seconds."""
    if delay is not None and not 0 <= delay < math.inf:
        raise FoodcurateError(f"delay must be a finite number of seconds, 0 or more, got {delay}.")


def _resolve_classes(classes: ClassList, raw_names: Sequence[str]) -> list[str]:
    """Return the classes that `raw_names` name, with each group replaced by its classes."""
    class_names = []
    for raw_name in raw_names:
        name = classes.find_label_or_group(raw_name)
        if name is None or name in RESERVED_LABELS:
            raise FoodcurateError(
                f"--class needs a class or group, got {classes.describe_unknown_names([raw_name])}. "
                "Add it with `foodcurate classes add`, or search for it with --query."
            )
        class_names += classes.groups.get(name, [name])
    return list(dict.fromkeys(class_names))


def _override_addresses(settings: Sources, source: str, urls: Sequence[str]) -> Sources:
    """Return a copy of `settings` in which `urls` are the addresses of `source`, or of its first member."""
    source_name = (*SOURCES[source].member_sources, source)[0]
    section, keys = getattr(settings, source_name), SOURCES[source_name].address_settings
    accepts_list = isinstance(getattr(section, keys[0]), list)
    if len(urls) > 1 and not accepts_list:
        raise FoodcurateError(f"{source_name} has one API address, and got {len(urls)}. Give --url once.")
    section = section.model_copy(update=dict.fromkeys(keys, list(urls) if accepts_list else urls[0]))
    return settings.model_copy(update={source_name: section})
