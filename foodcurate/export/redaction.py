"""Reducing origins to the fields that may be published. docs/exporting.md lists them."""

import re
from collections.abc import Mapping
from typing import Any

from foodcurate.core.escaping import replace_control_characters
from foodcurate.storage.import_history import RELATIVE_PATH_KEY

PUBLIC_ORIGIN_FIELDS = ("source", "location", "page", "author", "licence", "caption", "details", "time")
PUBLIC_DETAIL_FIELDS = (
    *("url", "description", "artist", "credit", "licence_url", "restrictions", "tags", "subreddit", "query"),
    *("cuisine", "category", "yield", "nutrition"),
)
# The query parameters that only identify a page or photo. An id that is not a number may be an access key.
_PUBLIC_PARAMETER = re.compile(
    r"(p|id|curid|(page|post|recipe|photo|image|attachment)(_?id)?)=\d{1,12}|(title|recipe|slug)=[\w.:%+-]+",
    re.IGNORECASE,
)
# The parameters with which image servers choose a size or format. The bytes depend on them.
_RENDITION_PARAMETER = re.compile(
    r"(w|h|width|height|size|resize|fit|crop|zoom|dpr|q|quality|format|fm|auto|strip|ssl|mode|v|ver|version)"
    r"=([\w.,:-]|%2C){0,24}",
    re.IGNORECASE,
)
_URL = re.compile(
    r"(?P<scheme>(?!file:)[a-z][a-z0-9+]{1,20}://)(?:[^/?#]*@)?(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?",
    re.IGNORECASE,
)
_URL_IN_TEXT = re.compile(r"""https?://[^\s<>"]*[^\s<>".,;:!?)']""", re.IGNORECASE)
_PATH_SECRET = re.compile(
    r";\w+=[^/]*"  # A path parameter, such as jsessionid.
    r"|/s--[\w-]{8,32}--(?=/)"  # Cloudinary's signature.
    r"|%(25)?3F[\w.-]+%(25)?3D.*",  # The query of a URL that an image proxy embeds in its path.
    re.IGNORECASE,
)
_ABSOLUTE_PATH = re.compile(r"[/\\~]|[a-z]:[/\\]|file:", re.IGNORECASE)
_FLICKR_PAGE = re.compile(r"https://www\.flickr\.com/photos/\d+@N\d+/(\d+)/?")


def redact_url(url: str) -> str:
    """Return `url` without credentials, signatures, its fragment and all but identifying query parameters."""
    if not (match := _URL.match(url)):
        return url
    query = "&".join(filter(_PUBLIC_PARAMETER.fullmatch, (match["query"] or "").split("&")))
    return match["scheme"] + _PATH_SECRET.sub("", match["path"]) + (f"?{query}" if query else "")


def redact_value(value: Any) -> Any:
    """Return the JSON `value` with each URL in its strings redacted, and without control characters."""
    if isinstance(value, str):
        if "://" in value:
            value = _URL_IN_TEXT.sub(lambda match: redact_url(match[0]), value)
        return replace_control_characters(value)
    if isinstance(value, dict):
        return {key: redact_value(item) for key, item in value.items()}
    return list(map(redact_value, value)) if isinstance(value, list) else value


def redact_origin(origin: Mapping[str, Any]) -> dict[str, Any]:
    """Return the public fields of `origin`, without URL secrets, absolute paths or an account id."""
    raw_details = origin["details"]
    details = {key: value for key, value in raw_details.items() if key in PUBLIC_DETAIL_FIELDS}
    fields = {key: origin[key] for key in PUBLIC_ORIGIN_FIELDS} | {"details": details}
    if account_id := raw_details.get("author_id"):
        _remove_account_id(fields, str(account_id))
    for container, key, relative_path in (
        (fields, "location", raw_details.get(RELATIVE_PATH_KEY)),
        (fields, "page", None),
        (details, "url", None),
    ):
        if isinstance(location := container.get(key), str):
            if _ABSOLUTE_PATH.match(location):
                container[key] = relative_path or location.replace("\\", "/").rpartition("/")[2]
            else:
                container[key] = redact_url(location)
    return {key: redact_value(value) for key, value in fields.items()}


def find_public_url(origin: Mapping[str, Any]) -> str | None:
    """Return the URL that gave the bytes of `origin`, or None if it has none or any part may be a secret."""
    address, _, query = origin["location"].partition("?")
    account_id = str(origin["details"].get("author_id") or "")
    parameters = [item for item in query.split("&") if item and not item.startswith("utm_")]
    if (
        not address.startswith(("http://", "https://"))
        or not address.isprintable()
        or redact_url(address) != address
        or (account_id and "://" not in account_id and account_id in origin["location"])
        or not all(
            _PUBLIC_PARAMETER.fullmatch(item) or _RENDITION_PARAMETER.fullmatch(item) for item in parameters
        )
    ):
        return None
    return f"{address}?{'&'.join(parameters)}" if parameters else str(address)


def _remove_account_id(fields: dict[str, Any], account_id: str) -> None:
    """Replace the URLs in `fields` that contain `account_id` with equivalents that do not.

    Mastodon's id is the URL of the public profile, which is the credited handle, so its URLs are kept.
    """
    if "://" in account_id:
        return
    if fields["author"] == account_id:
        fields["author"] = None
    page = fields["page"] or ""
    if flickr_match := _FLICKR_PAGE.fullmatch(page):
        fields["page"] = f"https://www.flickr.com/photo.gne?id={flickr_match[1]}"
    elif account_id in page:  # Bluesky accepts the handle in place of the id.
        fields["page"] = page.replace(account_id, fields["author"] or "unknown")
    if account_id in fields["location"]:
        fields["location"] = fields["page"] or fields["source"]
