"""Bluesky: post searches, which require a login, and account feeds, which do not."""

import json
from collections.abc import Iterable
from functools import partial
from typing import Any

from foodcurate_crawlers.apis.client import (
    OPTED_OUT_REASON,
    SENSITIVE_REASON,
    ApiClient,
    Post,
    PostImage,
    Query,
    ResultPage,
    get_nested_value,
    parse_error_name,
)
from foodcurate_crawlers.apis.spider import ApiSpider
from foodcurate_crawlers.credentials import BLUESKY_CREDENTIAL, register_secret
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.spiders.base import PhotoSpider

_SENSITIVE_LABELS = {"porn", "sexual", "nudity", "graphic-media", "gore", "!hide", "!warn"}
_OPT_OUT_LABEL = "!no-unauthenticated"
_IMAGE_URL_KEYS = ("fullsize", "thumb", "thumbnail")


class BlueskyClient(ApiClient):
    """The client of Bluesky's XRPC API."""

    name = "bluesky"
    rate_limit = (3_000, 5 * 60)

    def __init__(self, spider: PhotoSpider, base_url: str) -> None:
        super().__init__(spider, _strip_xrpc_path(base_url))
        self._public_url = _strip_xrpc_path(spider.job.addresses["bluesky.public_api"][0])
        self._access_token = self._refresh_token = ""

    def build_queries(self) -> Iterable[Query]:
        if message := BLUESKY_CREDENTIAL.describe_missing_variables():
            self.spider.crawl_state.result.notes.append(f"Only accounts were read. To search, {message}")
        else:
            for class_name, search_text in self.list_search_terms():
                fetch_page = partial(self._fetch_search_page, search_text)
                yield Query(search_text, fetch_page, class_name, search_text)
        for account in dict.fromkeys(self.spider.config.sources.bluesky.accounts):
            yield Query(f"account {account}", partial(self._fetch_account_page, account.strip().lstrip("@")))

    async def _fetch_search_page(self, search_text: str, cursor: str | None) -> ResultPage:
        url = f"{self.base_url}/xrpc/app.bsky.feed.searchPosts"
        parameters = {"q": search_text, "sort": "latest", "limit": 100, "cursor": cursor}
        if not self._access_token:
            await self._create_session()
        try:
            payload = await self._fetch_authenticated_json(url, parameters)
        except FetchError as error:
            if error.status in (401, 403):
                cause = f"{error.reason}; only the account's own server or bsky.social answers searches"
                raise BLUESKY_CREDENTIAL.create_rejection_error(cause) from error
            raise
        return ResultPage(payload["posts"], payload.get("cursor") or None)

    async def _fetch_authenticated_json(self, url: str, parameters: dict[str, Any]) -> Any:
        """Call `url` with the access token. If that has expired, refresh it and retry once."""
        try:
            return await self.fetch_json(url, parameters, _build_bearer_header(self._access_token))
        except FetchError as error:
            if parse_error_name(error) != "ExpiredToken":
                raise
            await self._refresh_session()
            return await self.fetch_json(url, parameters, _build_bearer_header(self._access_token))

    async def _fetch_account_page(self, actor: str, cursor: str | None) -> ResultPage:
        parameters = {"actor": actor, "filter": "posts_with_media", "limit": 100, "cursor": cursor}
        payload = await self.fetch_json(f"{self._public_url}/xrpc/app.bsky.feed.getAuthorFeed", parameters)
        # An item with a "reason" is a repost or a pinned post.
        entries = [
            get_nested_value(item, "post") for item in payload["feed"] if not get_nested_value(item, "reason")
        ]
        return ResultPage(entries, payload.get("cursor") or None)

    async def _create_session(self) -> None:
        handle, password = BLUESKY_CREDENTIAL.read_values(self.base_url)
        body = json.dumps({"identifier": handle.lstrip("@"), "password": register_secret(password)})
        try:
            await self._request_tokens("createSession", {"Content-Type": "application/json"}, body)
        except FetchError as error:
            if error.status in (400, 401, 403):
                raise BLUESKY_CREDENTIAL.create_rejection_error(error.reason) from error
            raise

    async def _refresh_session(self) -> None:
        try:
            await self._request_tokens("refreshSession", _build_bearer_header(self._refresh_token), "")
        except FetchError:
            await self._create_session()

    async def _request_tokens(self, method: str, headers: dict[str, str], body: str) -> None:
        url = f"{self.base_url}/xrpc/com.atproto.server.{method}"
        session = await self.fetch_json(url, {}, headers, body)
        self._access_token, self._refresh_token = (
            register_secret(session["accessJwt"]),
            register_secret(session["refreshJwt"]),
        )

    def parse_post(self, entry: Any) -> Post:
        author = entry["author"]
        return Post(
            url=f"https://bsky.app/profile/{author['did']}/post/{entry['uri'].rpartition('/')[2]}",
            images=_extract_images(entry.get("embed")),
            text=get_nested_value(entry, "record", "text"),
            author=author.get("handle"),
            details={"author_id": author["did"]},
            skip_reason=_find_skip_reason(entry),
        )


def _extract_images(embed: Any) -> list[PostImage]:
    match get_nested_value(embed, "$type"):
        case "app.bsky.embed.images#view":
            images = embed["images"]
        case "app.bsky.embed.gallery#view":
            images = [item for item in embed["items"] if item["$type"] == "app.bsky.embed.gallery#viewImage"]
        case "app.bsky.embed.recordWithMedia#view":
            return _extract_images(embed["media"])
        case _:
            return []
    return [PostImage([image.get(key) for key in _IMAGE_URL_KEYS], image.get("alt")) for image in images]


def _find_skip_reason(entry: dict[str, Any]) -> str | None:
    labels = _resolve_moderation_labels(entry) | _resolve_moderation_labels(entry["author"])
    if _OPT_OUT_LABEL in labels:  # It takes precedence, since a recheck acts on it.
        return OPTED_OUT_REASON
    return SENSITIVE_REASON if labels & _SENSITIVE_LABELS else None


def _resolve_moderation_labels(subject: dict[str, Any]) -> set[str]:
    """Return the labels in force on `subject`. A negation cancels only the same labeller's label."""
    labels = sorted(
        subject.get("labels") or [], key=lambda label: (label.get("cts", ""), bool(label.get("neg")))
    )
    active_flags = {(label.get("src"), label["val"]): not label.get("neg") for label in labels}
    return {value for (_, value), is_active in active_flags.items() if is_active}


def _strip_xrpc_path(url: str) -> str:
    return url.partition("/xrpc")[0].rstrip("/")


def _build_bearer_header(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


class BlueskySpider(ApiSpider):
    """The `bluesky` source."""

    name = "bluesky"
    client_classes = (BlueskyClient,)
