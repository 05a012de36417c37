"""URL validation, normalisation, and comparison keys for pages and sites."""

import re
from ipaddress import ip_address
from urllib.parse import quote, urljoin, urlsplit

from w3lib.url import safe_url_string

from foodcurate.core.errors import FoodcurateError

type Endpoint = tuple[str, int]  # Host name and port.

MAX_URL_LENGTH = 2_000
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST_PATTERN = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?|[0-9a-f.]*:[0-9a-f:.]+")
_TRACKING_PARAMETER = re.compile(
    r"(utm_\w+|fbclid|gclid|replytocom|share|phpsessid|jsessionid)=", re.IGNORECASE
)


def normalise_url(reference: str, base_url: str = "", encoding: str = "utf-8") -> str | None:
    """Return `reference`, resolved against `base_url`, as an absolute HTTP(S) URL without a fragment.

    `encoding` is that of the page with `reference`, in which a browser percent-encodes the query.
    Return None if it is not a valid HTTP(S) URL, or if it contains a user name or password.
    """
    if not reference.strip() or len(reference) > MAX_URL_LENGTH:
        return None
    try:
        parts = urlsplit(urljoin(base_url, reference.strip()))
        parts = urlsplit(safe_url_string(parts._replace(query=_encode_query(parts.query, encoding)).geturl()))
        is_valid = (
            parts.scheme in _DEFAULT_PORTS
            and parts.port != 0
            and _HOST_PATTERN.fullmatch(parts.hostname or "")
        )
    except ValueError:
        return None
    if not is_valid or "@" in parts.netloc:
        return None
    return parts._replace(netloc=parts.netloc.lower(), path=parts.path or "/", fragment="").geturl()


def _encode_query(query: str, encoding: str) -> str:
    """Return `query` with its non-ASCII characters percent-encoded in `encoding`, as a browser does."""
    output_encoding = "utf-8" if encoding.startswith(("utf-16", "utf-32")) else encoding
    return re.sub(
        r"[^\x00-\x7f]+", lambda match: quote(match[0], "", output_encoding, "xmlcharrefreplace"), query
    )


def is_http_url(text: str) -> bool:
    """Return whether `text` starts with the http or https scheme."""
    return text.lstrip().lower().startswith(("http://", "https://"))


def parse_start_url(text: str) -> str:
    """Return the user-supplied `text` as a normalised URL. The scheme defaults to https."""
    text = text.strip()
    url = normalise_url(text if re.match(r"[a-zA-Z]+:(?!\d)", text) else f"https://{text}")
    if url is None:
        redacted_text = re.sub(r"[^/]*@", "...@", text)
        raise FoodcurateError(
            f"{redacted_text!r} is not a web address. "
            "Write it like https://example.com/, with no name or password."
        )
    return url


def parse_endpoint(url: str) -> Endpoint:
    """Return the host name and port of `url`. The port defaults to that of the scheme."""
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or _DEFAULT_PORTS[parts.scheme]


def is_loopback_url(url: str) -> bool:
    """Return whether the host of `url` is localhost or a loopback address."""
    host, _ = parse_endpoint(url)
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def get_site_key(url: str) -> str:
    """Return the host of `url` without "www.", and its port unless that is 80 or 443."""
    host, port = parse_endpoint(url)
    return host.removeprefix("www.") + ("" if port in _DEFAULT_PORTS.values() else f":{port}")


def compute_page_key(url: str) -> str:
    """Return a deduplication key for `url`.

    It ignores the scheme, "www.", a trailing slash, tracking parameters and the order of parameters.
    """
    parts = urlsplit(url)
    parameters = sorted(
        pair for pair in parts.query.split("&") if pair and not _TRACKING_PARAMETER.match(pair)
    )
    return get_site_key(url) + parts.path.rstrip("/") + ("?" + "&".join(parameters) if parameters else "")
