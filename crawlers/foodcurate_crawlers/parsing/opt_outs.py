"""Robots directives, content signals, and text-and-data-mining (TDM) reservations."""

import json
import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from scrapy.http import HtmlResponse, Response

AGENT_NAME = "foodcurate"
CONTENT_SIGNAL_REASON = "opted out (Content-Signal: ai-train=no)"
NOINDEX_REASON = "opted out (noindex)"
_OPT_OUT_DIRECTIVES = ("noai", "noimageai", "noindex", "noimageindex")
_AGENT_PREFIX = re.compile(r"\s*(?!max-|unavailable_after)([a-z*][\w-]*)\s*:(.*)")


class TdmRule(NamedTuple):
    """One entry of tdmrep.json."""

    path_glob: str
    is_reserved: bool


def parse_tdm_rules(body: bytes) -> list[TdmRule]:
    """Return the valid rules in `body`, the contents of a tdmrep.json file, in order."""
    try:
        entries = json.loads(body)
    except ValueError, RecursionError:
        return []
    return [
        TdmRule(_convert_location_to_glob(entry["location"]), entry.get("tdm-reservation") in (1, "1"))
        for entry in (entries if isinstance(entries, list) else [])
        if isinstance(entry, dict) and isinstance(entry.get("location"), str)
    ]


def find_opt_out_reason(
    response: Response, tdm_rules: Sequence[TdmRule] = (), ignored_directives: Collection[str] = ()
) -> str | None:
    """Return how the owner of `response` has opted out of its use, or None if they have not.

    The first match in `tdm_rules` applies, unless a header or meta tag overrides it. Robots directives in
    `ignored_directives` do not count.
    """
    directives = parse_robots_directives(response).difference(ignored_directives)
    if directive := next((directive for directive in _OPT_OUT_DIRECTIVES if directive in directives), None):
        return f"opted out ({directive})"
    if parse_training_signal(",".join(_get_header_values(response, "Content-Signal"))) is False:
        return CONTENT_SIGNAL_REASON
    url_parts = urlsplit(response.url)
    path = unquote(url_parts.path + (f"?{url_parts.query}" if url_parts.query else ""))
    is_reserved = next((rule.is_reserved for rule in tdm_rules if fnmatchcase(path, rule.path_glob)), False)
    header_values = _get_header_values(response, "tdm-reservation")
    for value in header_values + _get_meta_values(response, "tdm-reservation"):
        is_reserved = {"0": False, "1": True}.get(value.strip(), is_reserved)
    return "opted out (TDM reservation)" if is_reserved else None


def parse_training_signal(signals: str) -> bool | None:
    """Return whether `signals`, a Content-Signal value, allows training, or None if it has no ai-train."""
    values = re.findall(r"(?<![\w-])ai-train\s*=\s*(yes|no)\b", signals.lower())
    return "no" not in values if values else None


def parse_robots_directives(response: Response) -> set[str]:
    """Return the robots directives of `response` that apply to all crawlers or to `AGENT_NAME`."""
    directives: set[str] = set()
    header_values = _get_header_values(response, "X-Robots-Tag")
    for value in header_values + _get_meta_values(response, "robots", AGENT_NAME):
        agent = "*"
        for clause in value.lower().split(","):
            if agent_match := _AGENT_PREFIX.match(clause):
                agent, clause = agent_match.groups()
            if agent in ("*", AGENT_NAME):
                # Key-value pairs are removed, so that "max-image-preview: none" is not parsed as "none".
                directives.update(re.sub(r"[\w-]+\s*:\s*\S*", " ", clause).replace(";", " ").split())
    return directives | {"noindex", "nofollow"} if "none" in directives else directives


def _convert_location_to_glob(location: str) -> str:
    """Return the fnmatch pattern for `location`, a path prefix with * and $ as in robots.txt."""
    escaped_location = re.sub(r"[?\[]", r"[\g<0>]", unquote(location))
    return escaped_location[:-1] if escaped_location.endswith("$") else escaped_location + "*"


def _get_header_values(response: Response, name: str) -> list[str]:
    return [value.decode("latin-1") for value in response.headers.getlist(name)]


def _get_meta_values(response: Response, *names: str) -> list[str]:
    if not isinstance(response, HtmlResponse):
        return []
    tags = (tag.attrib for tag in response.xpath("//meta[@name][@content]"))
    return [tag["content"] for tag in tags if tag["name"].strip().lower() in names]
