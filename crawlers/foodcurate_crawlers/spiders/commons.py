"""Wikimedia Commons: searches and categories of openly licensed photos, with no API key."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from foodcurate_crawlers.apis.client import (
    ApiClient,
    Post,
    PostImage,
    Query,
    RequestRejectedError,
    ResultPage,
    ServiceBusyError,
    get_nested_value,
    resolve_endpoint_url,
)
from foodcurate_crawlers.apis.spider import ApiSpider
from foodcurate_crawlers.credentials import AccessError
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.job_builder import CONTACT_HINT
from foodcurate_crawlers.parsing.markup import strip_markup
from foodcurate_crawlers.spiders.base import PhotoSpider

THUMBNAIL_WIDTH = 960  # One of the few widths that the thumbnail servers render.
_PHOTO_MIME_TYPES = ("image/jpeg", "image/png", "image/webp", "image/tiff")
_TRANSIENT_ERROR_PREFIXES = (
    "ratelimited",
    "maxlag",
    "readonly",
    "internal_api_error",
    "cirrussearch-backend-error",
    "cirrussearch-too-busy-error",
)


class CommonsClient(ApiClient):
    """The client of the MediaWiki Action API."""

    name = "commons"
    obeys_robots = False  # Wikimedia's policy for API clients applies instead.

    def __init__(self, spider: PhotoSpider, base_url: str) -> None:
        self.rate_limit = (200 if spider.job.contact else 10, 60)
        super().__init__(spider, resolve_endpoint_url(base_url, "/w/api.php"))
        if not spider.job.contact:
            spider.crawl_state.result.notes.append(
                f"Commons allows an unnamed client 10 calls a minute. {CONTACT_HINT}"
            )

    def build_queries(self) -> Iterable[Query]:
        for class_name, search_text in self.list_search_terms():
            generator = {
                "generator": "search",
                "gsrsearch": f"{search_text} filetype:bitmap",
                "gsrnamespace": 6,
                "gsrlimit": 50,
            }
            fetch_page = partial(self._fetch_page, generator)
            yield Query(search_text, fetch_page, class_name, search_text, newest_first=False)
        for category in self.spider.config.sources.commons.categories:
            title = "Category:" + category.strip().removeprefix("Category:")
            generator = {"generator": "categorymembers", "gcmtitle": title, "gcmtype": "file", "gcmlimit": 50}
            yield Query(title, partial(self._fetch_page, generator), newest_first=False)

    async def _fetch_page(self, generator: dict[str, Any], continuation: dict[str, Any] | None) -> ResultPage:
        parameters = {
            "action": "query",
            "format": "json",
            "formatversion": 2,
            "prop": "imageinfo",
            "iiprop": "url|size|mime|extmetadata",
            "iiurlwidth": THUMBNAIL_WIDTH,
            "maxlag": 5,
        }
        try:
            payload = await self.fetch_json(self.base_url, parameters | generator | (continuation or {}))
        except FetchError as error:
            if error.status == 403:
                raise AccessError(f"HTTP 403. Commons requires contact details. {CONTACT_HINT}") from error
            raise
        # A file without "imageinfo" is repeated, with it, in a later response.
        files = [file for file in get_nested_value(payload, "query", "pages") or [] if file.get("imageinfo")]
        return ResultPage(sorted(files, key=lambda file: file.get("index", 0)), payload.get("continue"))

    def validate_payload(self, payload: Any) -> None:
        if code := get_nested_value(payload, "error", "code"):
            is_transient = code.startswith(_TRANSIENT_ERROR_PREFIXES)
            error_type = ServiceBusyError if is_transient else RequestRejectedError
            raise error_type(f"Commons' error {code}")

    def parse_post(self, entry: Any) -> Post:
        image_info = entry["imageinfo"][0]

        def get_metadata(key: str) -> str:
            value = get_nested_value(image_info, "extmetadata", key, "value")
            return strip_markup(str(value)) if isinstance(value, str | int | float) else ""

        # The licensor's required credit line, which replaces the artist and the credit.
        attribution = get_metadata("Attribution")
        is_photo = image_info.get("mime") in _PHOTO_MIME_TYPES
        return Post(
            url=image_info["descriptionurl"],
            images=[PostImage(_list_image_urls(image_info))] if is_photo else [],
            text=get_metadata("ObjectName") or entry["title"].removeprefix("File:").rpartition(".")[0],
            author=attribution or get_metadata("Artist"),
            licence=get_metadata("LicenseShortName") or get_metadata("License"),
            details={
                "artist": attribution and get_metadata("Artist"),
                "description": get_metadata("ImageDescription"),
                "credit": get_metadata("Credit"),
                "licence_url": get_metadata("LicenseUrl"),
                "restrictions": get_metadata("Restrictions"),
            },
        )


def _list_image_urls(image_info: dict[str, Any]) -> list[Any]:
    """Return the thumbnail's URL and the original's, or only the latter if the thumbnail is no smaller."""
    if 0 < int(image_info.get("width") or 0) <= THUMBNAIL_WIDTH:
        return [image_info.get("url")]
    return [image_info.get("thumburl"), image_info.get("url")]


class CommonsSpider(ApiSpider):
    """The `commons` source."""

    name = "commons"
    client_classes = (CommonsClient,)
    max_connections_per_host = 2  # Wikimedia's limit for its media servers.
