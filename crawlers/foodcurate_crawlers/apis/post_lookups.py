"""Fetching one known post again through its service's API, for `crawl --recheck`.

The web pages of these services are script shells, or are disallowed by robots.txt.
"""

import re
from collections.abc import Awaitable, Callable
from typing import cast
from urllib.parse import unquote, urljoin

from foodcurate_crawlers.apis.client import ApiClient, Post, resolve_endpoint_url
from foodcurate_crawlers.credentials import FLICKR_CREDENTIAL, register_secret
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.spiders.base import PhotoSpider
from foodcurate_crawlers.spiders.bluesky import BlueskyClient
from foodcurate_crawlers.spiders.commons import CommonsClient
from foodcurate_crawlers.spiders.flickr import LICENCE_NAMES, FlickrClient
from foodcurate_crawlers.spiders.mastodon import MastodonClient

_FLICKR_NOT_FOUND_REASON = "Flickr's error 1"


class PostLookups:
    """Holds one client for each API, so that its rate limit covers every lookup."""

    def __init__(self, spider: PhotoSpider) -> None:
        self._spider = spider
        self._clients: dict[tuple[type[ApiClient], str], ApiClient] = {}
        # By source: the pattern of a post's URL, and the method that fetches it.
        self._lookups: dict[str, tuple[str, Callable[[re.Match[str]], Awaitable[Post]]]] = {
            "commons": (r".*/wiki/(File:.+)", self._fetch_commons_file),
            "flickr": (r"https://www\.flickr\.com/photos/[^/]+/(\d+)", self._fetch_flickr_photo),
            "mastodon": (r"(https?://[^/]+)/@[^/]+/(\d+)", self._fetch_mastodon_status),
            "bluesky": (r"https://bsky\.app/profile/(did:[^/]+)/post/([^/]+)", self._fetch_bluesky_post),
        }

    async def fetch_post(self, source: str, page_url: str) -> Post | None:
        """Return the post at `page_url`, or None if `source` has no lookup for such a URL.

        Raise a FetchError with status 404 if the post has been deleted.
        """
        if source not in self._lookups:
            return None
        url_pattern, fetch_post = self._lookups[source]
        url_match = re.fullmatch(url_pattern, page_url)
        return await fetch_post(url_match) if url_match else None

    def _get_client[Client: ApiClient](self, client_class: type[Client], base_url: str) -> Client:
        if (client_class, base_url) not in self._clients:
            self._clients[client_class, base_url] = client_class(self._spider, base_url)
        return cast("Client", self._clients[client_class, base_url])

    async def _fetch_commons_file(self, url_match: re.Match[str]) -> Post:
        client = self._get_client(CommonsClient, urljoin(url_match[0], "/"))
        parameters = {
            "action": "query",
            "format": "json",
            "formatversion": 2,
            "titles": unquote(url_match[1]),
            "redirects": 1,  # A renamed file leaves a redirect.
            "prop": "imageinfo",
            "iiprop": "url|size|mime|extmetadata",
            "maxlag": 5,
        }
        (file,) = (await client.fetch_json(client.base_url, parameters))["query"]["pages"]
        if "imageinfo" not in file:  # The page is missing, or remains without its file.
            raise _create_deleted_error()
        return client.parse_post(file)

    async def _fetch_flickr_photo(self, url_match: re.Match[str]) -> Post:
        client = self._get_client(FlickrClient, self._spider.job.addresses["flickr.api"][0])
        parameters = {
            "method": "flickr.photos.getInfo",
            "api_key": register_secret(FLICKR_CREDENTIAL.read_values(client.base_url)[0]),
            "photo_id": url_match[1],
            "format": "json",
            "nojsoncallback": 1,
        }
        try:
            payload = await client.fetch_json(
                resolve_endpoint_url(client.base_url, "/services/rest/"), parameters
            )
        except FetchError as error:
            if error.reason == _FLICKR_NOT_FOUND_REASON:
                raise _create_deleted_error() from error
            raise
        return Post(url_match[0], [], licence=LICENCE_NAMES[int(payload["photo"]["license"])])

    async def _fetch_mastodon_status(self, url_match: re.Match[str]) -> Post:
        client = self._get_client(MastodonClient, url_match[1])  # The id is that of the author's own server.
        return client.parse_post(await client.fetch_status(url_match[2]))

    async def _fetch_bluesky_post(self, url_match: re.Match[str]) -> Post:
        client = self._get_client(BlueskyClient, self._spider.job.addresses["bluesky.public_api"][0])
        parameters = {"uris": f"at://{url_match[1]}/app.bsky.feed.post/{url_match[2]}"}
        payload = await client.fetch_json(f"{client.base_url}/xrpc/app.bsky.feed.getPosts", parameters)
        if not payload["posts"]:
            raise _create_deleted_error()
        return client.parse_post(payload["posts"][0])


def _create_deleted_error() -> FetchError:
    return FetchError("deleted or made private", is_permanent=True, status=404)
