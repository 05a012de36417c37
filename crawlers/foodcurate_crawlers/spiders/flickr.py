"""Flickr's photo search, restricted to the licences that the project accepts."""

import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from foodcurate_crawlers.apis.client import (
    ApiClient,
    Post,
    PostImage,
    Query,
    ResultPage,
    ServiceBusyError,
    get_nested_value,
    resolve_endpoint_url,
)
from foodcurate_crawlers.apis.spider import ApiSpider
from foodcurate_crawlers.credentials import FLICKR_CREDENTIAL, register_secret
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.parsing.markup import strip_markup

PAGE_SIZE = 250
MAX_RESULTS = 4_000  # Beyond this many, a search repeats its pages.
EARLIEST_UPLOAD_TIMESTAMP = 1_072_915_200  # The start of 2004.
LICENCE_NAMES = (  # Indexed by Flickr's licence id.
    "All rights reserved",
    *(f"CC {terms} 2.0" for terms in ("BY-NC-SA", "BY-NC", "BY-NC-ND", "BY", "BY-SA", "BY-ND")),
    "No known copyright restrictions",
    "United States government work",
    "CC0 1.0",
    "Public Domain Mark 1.0",
    *(f"CC {terms} 4.0" for terms in ("BY", "BY-SA", "BY-ND", "BY-NC", "BY-NC-SA", "BY-NC-ND")),
)
_IMAGE_URL_KEYS = ("url_l", "url_c", "url_z", "url_m")
_INVALID_KEY_CODE = "100"
_TRANSIENT_ERROR_CODES = ("105", "201")


class FlickrClient(ApiClient):
    """The client of Flickr's REST API."""

    name = "flickr"
    rate_limit = (3_600, 3_600)
    obeys_robots = False  # The terms of the API key apply instead.
    ignored_directives = ("noindex",)

    def build_queries(self) -> Iterable[Query]:
        self._licence_ids = self.spider.config.sources.flickr.licences
        for class_name, search_text in self.list_search_terms():
            query_name = f"{search_text} {self._licence_ids}"
            fetch_page = partial(self._fetch_search_page, search_text)
            yield Query(query_name, fetch_page, class_name, search_text, newest_first=False)

    async def _fetch_search_page(self, search_text: str, cursor: Any) -> ResultPage:
        """Fetch the page at `cursor`, which is a page number and the remaining intervals of upload time.

        The first interval is None, for the `MAX_RESULTS` most relevant photos of any time. After that, an
        interval with more than `MAX_RESULTS` photos is bisected.
        """
        page_number, (interval, *remaining_intervals) = cursor or (1, [None])
        parameters = {
            "method": "flickr.photos.search",
            "api_key": register_secret(FLICKR_CREDENTIAL.read_values(self.base_url)[0]),
            "text": search_text,
            "format": "json",
            "nojsoncallback": 1,
            "media": "photos",
            "content_types": 0,
            "safe_search": 1,
            "sort": "relevance",
            "license": ",".join(map(str, self._licence_ids)),
            "extras": ",".join(("license", "owner_name", "tags", "description", *_IMAGE_URL_KEYS)),
            "per_page": PAGE_SIZE,
            "page": page_number,
        } | dict(zip(("min_upload_date", "max_upload_date"), interval or (), strict=False))
        payload = await self.fetch_json(resolve_endpoint_url(self.base_url, "/services/rest/"), parameters)
        results = payload["photos"]
        start, end = interval or (EARLIEST_UPLOAD_TIMESTAMP, int(time.time()))
        page_count = min(int(results["pages"]), MAX_RESULTS // int(results.get("perpage") or PAGE_SIZE))
        is_last_page = page_number >= page_count
        if int(results["total"]) > MAX_RESULTS and start < end and (interval or is_last_page):
            midpoint = (start + end) // 2
            next_cursor = [1, [[midpoint + 1, end], [start, midpoint], *remaining_intervals]]
            return ResultPage(results["photo"], next_cursor)
        if is_last_page:
            return ResultPage(results["photo"], [1, remaining_intervals] if remaining_intervals else None)
        return ResultPage(results["photo"], [page_number + 1, [interval, *remaining_intervals]])

    def validate_payload(self, payload: Any) -> None:
        if get_nested_value(payload, "stat") == "fail":
            code = str(payload.get("code"))
            if code == _INVALID_KEY_CODE:
                raise FLICKR_CREDENTIAL.create_rejection_error("invalid key")
            error_type = ServiceBusyError if code in _TRANSIENT_ERROR_CODES else FetchError
            raise error_type(f"Flickr's error {code}")

    def parse_post(self, entry: Any) -> Post:
        url = f"https://www.flickr.com/photos/{entry['owner']}/{entry['id']}"
        images = [PostImage([entry.get(key) for key in _IMAGE_URL_KEYS])]
        licence_id = int(entry["license"])
        if licence_id not in self._licence_ids:
            return Post(url, images, skip_reason="licence not accepted")
        return Post(
            url,
            images,
            text=entry.get("title"),
            author=entry.get("ownername") or entry["owner"],
            licence=LICENCE_NAMES[licence_id],
            details={
                "author_id": entry["owner"],
                "tags": (entry.get("tags") or "").split(),
                "description": strip_markup(get_nested_value(entry, "description", "_content") or ""),
            },
        )


class FlickrSpider(ApiSpider):
    """The `flickr` source."""

    name = "flickr"
    client_classes = (FlickrClient,)
