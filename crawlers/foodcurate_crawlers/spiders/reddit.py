"""Reddit's Data API: searches in the configured subreddits, followed by their listings."""

from base64 import b64encode
from collections.abc import Iterable
from functools import partial
from typing import Any

from foodcurate.core.version import __version__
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
from foodcurate_crawlers.credentials import REDDIT_CREDENTIAL, register_secret
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.parsing.opt_outs import AGENT_NAME


class RedditClient(ApiClient):
    """The client of Reddit's Data API, which authenticates with OAuth client credentials."""

    name = "reddit"
    rate_limit = (100, 60)
    obeys_robots = False  # Reddit's policy for API clients applies instead.
    _session_headers: dict[str, str] | None = None

    def build_queries(self) -> Iterable[Query]:
        for subreddit in self.spider.config.sources.reddit.subreddits:
            path = "/r/" + subreddit.strip("/").removeprefix("r/")
            for class_name, search_text in self.list_search_terms():
                parameters = {"q": search_text, "restrict_sr": 1, "sort": "new"}
                fetch_search_page = partial(self._fetch_page, f"{path}/search", parameters)
                yield Query(f"{path} {search_text}", fetch_search_page, class_name, search_text)
            yield Query(f"{path}/new", partial(self._fetch_page, f"{path}/new", {}))
            fetch_top_page = partial(self._fetch_page, f"{path}/top", {"t": "year"})
            yield Query(f"{path}/top", fetch_top_page, newest_first=False)

    async def _fetch_page(self, path: str, parameters: dict[str, Any], cursor: str | None) -> ResultPage:
        url = self.base_url.rstrip("/") + path
        parameters = parameters | {"limit": 100, "raw_json": 1, "after": cursor}
        for _ in range(2):  # The second attempt replaces an expired token.
            self._session_headers = self._session_headers or await self._create_session()
            try:
                payload = await self.fetch_json(url, parameters, self._session_headers)
            except FetchError as error:
                if error.status == 302:
                    raise FetchError("no such subreddit", status=302) from error
                if error.status != 401:
                    raise
                self._session_headers = None
            else:
                entries = [get_nested_value(child, "data") for child in payload["data"]["children"]]
                return ResultPage(entries, payload["data"]["after"])
        raise REDDIT_CREDENTIAL.create_rejection_error("HTTP 401")

    async def _create_session(self) -> dict[str, str]:
        """Request an access token, and return the headers for API calls."""
        login_url = self.spider.job.addresses["reddit.login"][0].rstrip("/")
        REDDIT_CREDENTIAL.read_values(self.base_url)  # Validates the URL that will receive the token.
        client_id, client_secret, username = REDDIT_CREDENTIAL.read_values(login_url)
        user_agent = f"python:{AGENT_NAME}:{__version__} (by /u/{username.rpartition('/')[2]})"
        client_credentials = f"{register_secret(client_id)}:{register_secret(client_secret)}"
        headers = {
            "User-Agent": user_agent,
            "Authorization": f"Basic {register_secret(b64encode(client_credentials.encode()).decode())}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        try:
            payload = await self.fetch_json(
                f"{login_url}/api/v1/access_token", {}, headers, "grant_type=client_credentials"
            )
        except FetchError as error:
            if error.status in (400, 401, 403):
                raise REDDIT_CREDENTIAL.create_rejection_error(error.reason) from error
            raise
        if not (token := get_nested_value(payload, "access_token")):
            raise REDDIT_CREDENTIAL.create_rejection_error(str(get_nested_value(payload, "error")))
        return {"User-Agent": user_agent, "Authorization": f"Bearer {register_secret(token)}"}

    def parse_post(self, entry: Any) -> Post:
        return Post(
            url=f"https://www.reddit.com{entry['permalink']}",
            images=_extract_images(entry),
            text=entry.get("title"),
            author=entry.get("author"),
            details={"subreddit": entry.get("subreddit")},
            skip_reason=_find_skip_reason(entry),
        )


def _extract_images(entry: dict[str, Any]) -> list[PostImage]:
    if entry.get("is_gallery"):
        return [
            PostImage(
                _unescape_urls(get_nested_value(media, "s", "u"), _get_widest_preview_url(media.get("p"))),
                item.get("caption"),
            )
            for item in get_nested_value(entry, "gallery_data", "items") or []
            if (media := get_nested_value(entry, "media_metadata", item["media_id"]))
            and (media.get("status"), media.get("e")) == ("valid", "Image")
        ]
    if entry.get("post_hint") != "image":
        return []
    previews = get_nested_value(entry, "preview", "images") or []
    preview_urls = [get_nested_value(preview, "source", "url") for preview in previews]
    return [PostImage(_unescape_urls(entry.get("url"), *preview_urls[:1]))]


def _get_widest_preview_url(previews: list[dict[str, Any]] | None) -> str | None:
    return max(previews, key=lambda preview: preview["x"])["u"] if previews else None


def _unescape_urls(*urls: str | None) -> list[str]:
    """Return the non-empty `urls` with &amp; decoded, since it would invalidate their signatures."""
    return [url.replace("&amp;", "&") for url in urls if url]


def _find_skip_reason(entry: dict[str, Any]) -> str | None:
    if entry.get("over_18"):
        return SENSITIVE_REASON
    if entry.get("removed_by_category") or entry.get("author") == "[deleted]":
        return "removed"
    return OPTED_OUT_REASON if entry.get("is_robot_indexable") is False else None


class RedditSpider(ApiSpider):
    """The `reddit` source."""

    name = "reddit"
    client_classes = (RedditClient,)
