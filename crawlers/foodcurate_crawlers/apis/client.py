"""The base class of API clients, which define a service's queries, pagination and post parsing."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode, urlsplit

from foodcurate.storage.photo_inserts import UNKNOWN_LICENCE, Origin
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.items import PhotoCandidate
from foodcurate_crawlers.rate_limits import RateLimiter
from foodcurate_crawlers.spiders.base import PhotoSpider
from foodcurate_crawlers.urls import normalise_url

MAX_TEXT_LENGTH = 1_000
RETRY_DELAYS_SECONDS = (2, 10)  # After a ServiceBusyError: before the second and third attempts.
SENSITIVE_REASON = "marked sensitive"
OPTED_OUT_REASON = "its author opted out"


class ServiceBusyError(FetchError):
    """A response with status 200 reports a transient error, so the call is retried."""


class RequestRejectedError(FetchError):
    """A response with status 200 reports invalid parameters, as status 400 would."""


@dataclass(frozen=True)
class ResultPage:
    """One page of a query's results."""

    entries: list[Any]  # Unparsed, as the API returns them.
    next_cursor: Any = None  # A JSON-serialisable value, or None on the last page.


@dataclass(frozen=True)
class Query:
    """A paginated search, timeline or listing."""

    name: str  # Unique within its client. The stored checkpoint's key derives from it.
    fetch_page: Callable[[Any], Awaitable[ResultPage]]  # Takes a cursor, or None for the first page.
    class_name: str | None = None  # The class, or other topic of the `CrawlFocus`, that it searches for.
    search_text: str | None = None
    newest_first: bool = True


@dataclass(frozen=True)
class PostImage:
    """One image of a post."""

    urls: list[Any]  # One per size, the preferred size first. Values that are not URLs are ignored.
    alt_text: Any = None


@dataclass(frozen=True)
class Post:
    """A parsed API entry, in plain text. If it has a `skip_reason`, its images are not downloaded."""

    url: str
    images: list[PostImage]
    text: Any = None
    author: Any = None
    licence: Any = None
    details: dict[str, Any] = field(default_factory=dict)
    skip_reason: str | None = None


class ApiClient(ABC):
    """One API at `base_url`. A subclass implements `build_queries` and `parse_post`."""

    name: str
    address_setting = "api"  # The key, under [sources.NAME], that holds the base URL.
    rate_limit: tuple[int, float]  # The maximum number of calls, and the window in seconds.
    obeys_robots = True
    ignored_directives: tuple[str, ...] = ()  # Robots directives on every API response, so not opt-outs.

    def __init__(self, spider: PhotoSpider, base_url: str) -> None:
        self.spider = spider
        self.base_url = base_url
        self._rate_limiter = RateLimiter(*self.rate_limit)

    @abstractmethod
    def build_queries(self) -> Iterable[Query]:
        """Return the queries to run against this API."""

    @abstractmethod
    def parse_post(self, entry: Any) -> Post:
        """Return the post in `entry`. It may raise for a malformed entry, which is then skipped."""

    def list_search_terms(self) -> list[tuple[str, str]]:
        """Return a (class name, search text) pair for everything that this crawl searches for."""
        return self.spider.focus.list_search_terms()

    def validate_payload(self, payload: Any) -> None:
        """Raise if `payload`, the JSON of a response with status 200, reports an error. Override to check."""
        return

    async def fetch_json(
        self,
        url: str,
        parameters: Mapping[str, object],
        headers: Mapping[str, str] | None = None,
        body: str | None = None,
    ) -> Any:
        """GET `url`, or POST `body` to it, and return the JSON. `parameters` that are None are omitted."""
        query_string = urlencode({key: value for key, value in parameters.items() if value is not None})
        url = f"{url}?{query_string}" if query_string else url
        for retry_delay in RETRY_DELAYS_SECONDS:
            try:
                return await self._fetch_json_once(url, headers or {}, body)
            except ServiceBusyError:
                await asyncio.sleep(retry_delay)
        return await self._fetch_json_once(url, headers or {}, body)

    async def _fetch_json_once(self, url: str, headers: Mapping[str, str], body: str | None) -> Any:
        await self._rate_limiter.wait_for_capacity()
        try:
            # No redirects: one could carry a credential, or the robots.txt exemption, to another host.
            response = await self.spider.fetch_url(
                url,
                {"Accept": "application/json", **headers},
                body=body,
                dont_redirect=True,
                dont_obey_robotstxt=not self.obeys_robots,
                ignored_directives=self.ignored_directives,
            )
        finally:
            self._rate_limiter.record_call()
        if reason := response.meta["opt_out_reason"]:
            raise FetchError(reason)
        try:
            payload = json.loads(response.body)
        except (ValueError, RecursionError) as error:
            raise FetchError("the reply is not JSON", status=response.status) from error
        self.validate_payload(payload)
        return payload

    def build_photo_candidates(self, post: Post, query: Query) -> list[PhotoCandidate]:
        """Return a candidate for each image of `post`, a result of `query`, that has a valid URL."""
        query_details = {"query": query.search_text} if query.search_text else {"feed": query.name}
        details = {key: value for key, value in (post.details | query_details).items() if value}
        candidates = []
        for image in post.images:
            raw_urls = [raw_url for raw_url in image.urls if isinstance(raw_url, str)]
            if urls := [url for raw_url in raw_urls if (url := normalise_url(raw_url))]:
                texts = filter(None, [_normalise_text(image.alt_text), _normalise_text(post.text)])
                caption = " ".join(dict.fromkeys(texts)) or None
                author = _normalise_text(post.author)
                licence = _normalise_text(post.licence) or UNKNOWN_LICENCE
                origin = Origin(self.name, urls[0], post.url, author, licence, caption, details)
                candidates.append(PhotoCandidate(origin, tuple(urls[1:])))
        return candidates


def _normalise_text(value: Any) -> str | None:
    return " ".join(str(value or "").split())[:MAX_TEXT_LENGTH] or None


def get_nested_value(data: Any, *keys: str) -> Any:
    """Return the value in `data` under the nested `keys`, or None if one of them is missing or null."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def parse_error_name(error: FetchError) -> Any:
    """Return the "error" field of the JSON body of `error`, or None."""
    try:
        return get_nested_value(json.loads(error.body), "error")
    except ValueError, RecursionError:
        return None


def resolve_endpoint_url(base_url: str, default_path: str) -> str:
    """Return `base_url` without its query string, with `default_path` if it names only a host."""
    parts = urlsplit(base_url)
    return parts._replace(path=default_path if parts.path == "/" else parts.path, query="").geturl()
