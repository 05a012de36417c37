"""Hashtag timelines on Mastodon and Pixelfed servers."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any
from urllib.parse import quote

from foodcurate.core.classes import split_words
from foodcurate_crawlers.apis.client import (
    OPTED_OUT_REASON,
    SENSITIVE_REASON,
    ApiClient,
    Post,
    PostImage,
    Query,
    ResultPage,
    get_nested_value,
)
from foodcurate_crawlers.apis.spider import ApiSpider
from foodcurate_crawlers.credentials import AccessError, create_mastodon_credential, register_secret
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.parsing.markup import strip_markup
from foodcurate_crawlers.spiders.base import PhotoSpider
from foodcurate_crawlers.urls import get_site_key, parse_endpoint

_AUTHENTICATION_STATUSES = (401, 403, 422)
# Removed from a configured address, so that the URL of any page on a server identifies that server.
_PAGE_PATH_PATTERN = re.compile(r"(?<!/)(/(api/|tags/|i/web|@|(about|explore|home|public)\b).*|/)$")
_OPT_OUT_HASHTAG = re.compile(r"#\s?no(bots?|ai|imageai|index|search|archive)\b", re.IGNORECASE)


class MastodonClient(ApiClient):
    """The client of one server's Mastodon API."""

    name = "mastodon"
    address_setting = "servers"
    rate_limit = (300, 15 * 60)

    def __init__(self, spider: PhotoSpider, base_url: str) -> None:
        super().__init__(spider, _PAGE_PATH_PATTERN.sub("", base_url))
        self._credential = create_mastodon_credential(base_url)
        self._is_access_verified = False

    def build_queries(self) -> Iterable[Query]:
        terms_by_hashtag = {
            "".join(split_words(search_text)): (class_name, search_text)
            for class_name, search_text in self.list_search_terms()
        }
        return [
            Query(f"#{hashtag}", partial(self._fetch_timeline_page, hashtag), class_name, search_text)
            for hashtag, (class_name, search_text) in terms_by_hashtag.items()
        ]

    async def _fetch_timeline_page(self, hashtag: str, max_id: str | None) -> ResultPage:
        # Paginates by max_id: Pixelfed sends no Link header, and Mastodon's can drop parameters.
        parameters = {"only_media": "true", "limit": 40, "max_id": max_id}
        statuses = await self._fetch_authenticated_json(f"/api/v1/timelines/tag/{quote(hashtag)}", parameters)
        if not isinstance(statuses, list):
            raise TypeError(f"A timeline must be a list, got {type(statuses).__name__}.")
        if not statuses and not self._is_access_verified:
            await self._verify_timeline_access()
        self._is_access_verified = True
        status_ids = [status_id for status in statuses if (status_id := get_nested_value(status, "id"))]
        return ResultPage(statuses, status_ids[-1] if status_ids else None)

    async def fetch_status(self, status_id: str) -> Any:
        """Return the status `status_id`. Only a server that the user named receives its access token.

        `base_url` may come from a post, and hosts such as a.b.example and a-b.example share a variable.
        """
        path = f"/api/v1/statuses/{status_id}"
        if parse_endpoint(self.base_url) in self.spider.trusted_endpoints:
            return await self._fetch_authenticated_json(path, {})
        return await self.fetch_json(self.base_url + path, {})

    async def _fetch_authenticated_json(self, path: str, parameters: dict[str, Any]) -> Any:
        """Call `path` with the server's access token, if one is set."""
        headers = {}
        missing_token_message = self._credential.describe_missing_variables()
        if not missing_token_message:
            token = register_secret(self._credential.read_values(self.base_url)[0])
            headers["Authorization"] = f"Bearer {token}"
        try:
            return await self.fetch_json(self.base_url + path, parameters, headers)
        except FetchError as error:
            if error.status not in _AUTHENTICATION_STATUSES:
                raise
            if missing_token_message:
                raise AccessError(f"{error.reason}. {missing_token_message}") from error
            raise self._credential.create_rejection_error(error.reason) from error

    async def _verify_timeline_access(self) -> None:
        """Raise AccessError if the server restricts hashtag timelines, which it then returns empty."""
        try:
            instance = await self.fetch_json(f"{self.base_url}/api/v2/instance", {})
        except FetchError:
            return
        access_rules = get_nested_value(instance, "configuration", "timelines_access", "hashtag_feeds")
        access_levels = {get_nested_value(access_rules, scope) for scope in ("local", "remote")}
        if access_levels == {"disabled"}:
            raise AccessError("It has disabled its hashtag feeds. Name another server.")
        requires_token = access_levels <= {"authenticated", "disabled"}
        if requires_token and (message := self._credential.describe_missing_variables()):
            raise AccessError(message)

    def parse_post(self, entry: Any) -> Post:
        account = entry["account"]
        handle = account["acct"]
        return Post(
            url=entry.get("url") or entry["uri"],
            images=[
                PostImage(_list_image_urls(attachment), attachment.get("description"))
                for attachment in entry.get("media_attachments") or []
                if attachment.get("type") == "image"
            ],
            text=strip_markup(entry.get("content") or ""),
            author=handle if "@" in handle else f"{handle}@{get_site_key(self.base_url)}",
            details={
                "author_id": account.get("url"),
                "tags": [get_nested_value(tag, "name") for tag in entry.get("tags") or []],
            },
            skip_reason=_find_skip_reason(entry),
        )


def _list_image_urls(attachment: dict[str, Any]) -> list[Any]:
    """Omit /media_proxy/ URLs, which make the server fetch the file and are disallowed for crawlers."""
    urls = (attachment.get(key) for key in ("url", "remote_url", "preview_url"))
    return [url for url in urls if url and "/media_proxy/" not in url]


def _find_skip_reason(status: dict[str, Any]) -> str | None:
    """Return why `status` is skipped, or None. An opt-out takes precedence, since a recheck acts on it."""
    account = status["account"]
    is_unindexed = account.get("noindex") or False in (account.get("indexable"), account.get("discoverable"))
    bio_and_content = re.sub(r"<[^<>]*>", " ", f"{account.get('note')} {status.get('content')}")
    if is_unindexed or _OPT_OUT_HASHTAG.search(bio_and_content):
        return OPTED_OUT_REASON
    if status.get("visibility") != "public":
        return "not public"
    return SENSITIVE_REASON if status.get("sensitive") or status.get("spoiler_text") else None


class MastodonSpider(ApiSpider):
    """The `mastodon` source."""

    name = "mastodon"
    client_classes = (MastodonClient,)
