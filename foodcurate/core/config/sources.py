"""Settings for the crawl and its sources."""

from typing import Annotated, Any

import tomlkit
from pydantic import Field

from foodcurate.core.config.section import Section


class RecipesSource(Section):
    """`[sources.recipes]`: the recipe sites to crawl."""

    sites: list[str] = []


class MastodonSource(Section):
    """`[sources.mastodon]`: the Mastodon and Pixelfed servers to query."""

    servers: list[str] = Field(
        default=[], description='Mastodon or Pixelfed servers whose terms allow it: ["https://HOST"]'
    )


class BlueskySource(Section):
    """`[sources.bluesky]`: the API endpoints and the accounts to read."""

    api: str = Field(default="https://bsky.social", description="For logging in and searching")
    public_api: str = Field(default="https://public.api.bsky.app", description="For reading accounts")
    accounts: list[str] = Field(default=[], description="Handles whose photos to read, with no login")


class RedditSource(Section):
    """`[sources.reddit]`: the API endpoints and the subreddits to read."""

    api: str = "https://oauth.reddit.com"
    login: str = "https://www.reddit.com"
    subreddits: list[Annotated[str, Field(pattern=r"^(/?r/)?[A-Za-z0-9_]+/?$")]] = ["food"]


class FlickrSource(Section):
    """`[sources.flickr]`: the API endpoint and the accepted licences."""

    api: str = "https://api.flickr.com/services/rest/"
    licences: list[Annotated[int, Field(ge=0, le=16)]] = Field(
        default=[4, 5, 9, 10, 11, 12],
        min_length=1,
        description="Flickr's licence ids. The default is CC BY, CC BY-SA, CC0 and public domain",
    )


class CommonsSource(Section):
    """`[sources.commons]`: the Wikimedia Commons endpoint and categories."""

    api: str = "https://commons.wikimedia.org/w/api.php"
    categories: list[str] = Field(default=[], description="Categories to read besides the searches")


class UrlsSource(Section):
    """`[sources.urls]`: the lists of image URLs to download."""

    lists: list[str] = Field(default=[], description="Lists of image URLs: files in the project, or URLs")


class Sources(Section):
    """`[sources]`: one table per source."""

    recipes: RecipesSource = RecipesSource()
    commons: CommonsSource = CommonsSource()
    mastodon: MastodonSource = MastodonSource()
    bluesky: BlueskySource = BlueskySource()
    reddit: RedditSource = RedditSource()
    flickr: FlickrSource = FlickrSource()
    urls: UrlsSource = UrlsSource()

    def to_toml(self) -> Any:
        """Return the sources as tomlkit tables, with each field's description as a comment."""
        tables = tomlkit.table(is_super_table=True)
        for source_name, section in self:
            table = tables[source_name] = tomlkit.table()
            for key, value in section:
                table[key] = tomlkit.item(value).multiline(True) if key == "sites" else value
                if description := type(section).model_fields[key].description:
                    table.item(key).comment(description)
        return tables


class CrawlSettings(Section):
    """`[crawl]`: settings that apply to every source."""

    delay: float = Field(default=1.0, ge=0, description="Least seconds between requests to one host")
    contact: str = Field(default="", description="Your URL or email, sent to sites in the User-Agent")
    surplus: float = Field(default=3, ge=1, description="Candidates to fetch for each label still needed")
    top_up: int = Field(
        default=20, ge=0, description="Informative candidates to keep for each class, also past its target"
    )
    max_rejected: float = Field(
        default=0.75, ge=0, le=1, description="Drop a query or site once people reject more than this share"
    )
    private_hosts: list[str] = Field(
        default=[], description="Servers in your own network that photos may come from"
    )
