"""The registry of sources. A new source needs a module in spiders/, a settings table, and an entry here."""

from dataclasses import dataclass

from foodcurate.core.config.sources import Sources
from foodcurate_crawlers.credentials import (
    BLUESKY_CREDENTIAL,
    FLICKR_CREDENTIAL,
    REDDIT_CREDENTIAL,
    Credential,
)


@dataclass(frozen=True)
class SourceSpec:
    """The spider, settings and credential of one value of `crawl --source`."""

    spider_path: str  # A dotted path under spiders/, so that only the worker process imports Scrapy.
    description: str
    address_settings: tuple[str, ...] = ()  # The settings that --url overrides.
    credential: Credential | None = None
    member_sources: tuple[str, ...] = ()  # The sources that a composite source runs. --url sets the first.


SOURCES = {
    "recipes": SourceSpec("recipes.RecipesSpider", "Recipe sites", ("sites",)),
    "commons": SourceSpec("commons.CommonsSpider", "Wikimedia Commons: open licences, no key", ("api",)),
    "mastodon": SourceSpec(
        "mastodon.MastodonSpider", "Hashtags on Mastodon and Pixelfed servers", ("servers",)
    ),
    "bluesky": SourceSpec(
        "bluesky.BlueskySpider", "Bluesky searches and accounts", ("api", "public_api"), BLUESKY_CREDENTIAL
    ),
    "reddit": SourceSpec("reddit.RedditSpider", "Subreddits", ("api", "login"), REDDIT_CREDENTIAL),
    "flickr": SourceSpec("flickr.FlickrSpider", "Flickr searches, by licence", ("api",), FLICKR_CREDENTIAL),
    "social": SourceSpec(
        "social.SocialSpider",
        "Every social network that is set up",
        member_sources=("mastodon", "bluesky", "reddit", "flickr"),
    ),
    "urls": SourceSpec("urls.UrlsSpider", "A list of image URLs", ("lists",)),
}


def describe_missing_setup(source_name: str, settings: Sources) -> str | None:
    """Return a message naming the `settings` or credentials that `source_name` lacks, or None if ready."""
    source = SOURCES[source_name]
    if source.member_sources:
        messages = [describe_missing_setup(member, settings) for member in source.member_sources]
        return " ".join(["No social network is set up.", *filter(None, messages)]) if all(messages) else None
    for key in source.address_settings:
        if not getattr(getattr(settings, source_name), key):
            return (
                f"{source_name} has no {key} to crawl. Name one with --url, "
                f"or set `{key}` under [sources.{source_name}] in foodcurate.toml."
            )
    if source_name == "bluesky" and settings.bluesky.accounts:  # Account feeds need no credential.
        return None
    return source.credential.describe_missing_variables() if source.credential else None


def list_configured_sources(settings: Sources) -> list[str]:
    """Return the sources that `settings` or credentials set up. Commons needs neither, so must be edited."""
    return [
        name
        for name, source in SOURCES.items()
        if source.address_settings
        and not describe_missing_setup(name, settings)
        and (name != "commons" or settings.commons.model_dump(exclude_defaults=True))
    ]


def list_ready_sources(source_name: str, settings: Sources) -> list[str]:
    """Return the members of `source_name`, or the source itself, that can run with `settings`."""
    candidates = SOURCES[source_name].member_sources or [source_name]
    return [name for name in candidates if not describe_missing_setup(name, settings)]
