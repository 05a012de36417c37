"""The blocklist and tombstones of what `forget` has erased, so that it is not fetched again."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

from foodcurate.storage.catalog import Catalog
from foodcurate.storage.photo_inserts import Origin

FORGOTTEN_REASON = "forgotten"  # The junk reason of the tombstone that keeps an erased photo's index.
MAX_BYLINE_NAMES, MAX_SEGMENTS_PER_NAME = 200, 3
_BYLINE_SEPARATOR = re.compile(r"([,;&|+\u3001]| / | (?:and|with) |^(?:(?:photos?|recipe) )?by:? )")
type BlocklistKind = Literal["url", "author", "domain"]


class Blocklist:
    """Blocked URLs, authors and domains. Only their SHA-256 digests are kept."""

    def __init__(self) -> None:
        self.digests: dict[BlocklistKind, set[str]] = defaultdict(set)

    def add_keys(self, kind: BlocklistKind, keys: Iterable[str]) -> None:
        """Block the normalised `keys` of one `kind`."""
        self.digests[kind].update(map(_compute_digest, keys))

    def has_url(self, url: str | None) -> bool:
        """Return whether `url`, or a domain that contains it, is blocked."""
        if not url or not any(self.digests.values()):
            return False
        return self._has_any("url", [normalise_url(url)]) or self._has_any("domain", _list_domains(url))

    def has_author(self, author: str | None, details: Mapping[str, Any]) -> bool:
        """Return whether a name in `author`, or the account id or Commons artist in `details`, is blocked."""
        if not self.digests["author"]:
            return False
        return self._has_any(
            "author", compute_author_keys(author, details) | compute_author_keys(details.get("artist"), {})
        )

    def has_origin(self, origin: Origin) -> bool:
        """Return whether a URL or the author of `origin` is blocked."""
        is_url_blocked = any(map(self.has_url, list_origin_urls(origin)))
        return is_url_blocked or self.has_author(origin.author, origin.details)

    def _has_any(self, kind: BlocklistKind, keys: Iterable[str]) -> bool:
        return bool(self.digests[kind]) and not self.digests[kind].isdisjoint(map(_compute_digest, keys))


def list_origin_urls(origin: Origin) -> list[str]:
    """Return the image URL of `origin`, the URL that an imported table gave for it, and its page.

    A file path is omitted, since another photo may later have the same one.
    """
    locations = origin.location, origin.details.get("url")
    urls = [url for url in locations if isinstance(url, str) and "://" in url]
    return [*urls, origin.page] if origin.page else urls


def normalise_url(url: str) -> str:
    """Return `url` without its scheme, "www.", host capitals, percent escapes and trailing slash."""
    host, slash, path = re.sub(r"(?i)^https?://(www\.)?", "", url).partition("/")
    return (host.lower() + slash + unquote(path, errors="backslashreplace")).rstrip("/")


def normalise_author(name: str) -> str:
    """Return `name` case-folded, with single spaces, and without an "@" or "u/" prefix."""
    folded_name = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return re.sub(r"^(@|/?u/)", "", folded_name)


def compute_author_keys(author: str | None, details: Mapping[str, Any]) -> set[str]:
    """Return keys for `author`, each name in it, and the account id in `details`, which survives renaming."""
    # Separators are at the odd indices. A name may contain one, as "Salt and Pepper" does.
    tokens = _BYLINE_SEPARATOR.split(normalise_author(author or ""), maxsplit=MAX_BYLINE_NAMES)
    names = [
        "".join(tokens[start : end + 1])
        for start in range(0, len(tokens), 2)
        for end in range(start, min(len(tokens), start + 2 * MAX_SEGMENTS_PER_NAME), 2)
    ]
    names += [author or "", str(details.get("author_id") or "")]
    return set(map(normalise_author, names)) - {""}


def load_blocklist(catalog: Catalog) -> Blocklist:
    """Return the stored blocklist."""
    blocklist = Blocklist()
    for kind, digest in catalog.execute("SELECT kind, digest FROM forgotten").fetchall():
        blocklist.digests[kind].add(digest)
    return blocklist


def save_blocklist(catalog: Catalog, blocklist: Blocklist) -> None:
    """Insert the digests of `blocklist` that are not stored yet."""
    rows = [
        {"kind": kind, "digest": digest} for kind, digests in blocklist.digests.items() for digest in digests
    ]
    catalog.create_staging_table(rows, kind="VARCHAR", digest="VARCHAR")
    catalog.execute(
        "INSERT INTO forgotten BY NAME SELECT * FROM staged ANTI JOIN forgotten USING (kind, digest)"
    )


def load_tombstones(catalog: Catalog) -> dict[int, str]:
    """Return the ids of the erased photos, by photo index."""
    query = "SELECT serial, id FROM photos WHERE junk_reason = ?"
    return dict(catalog.execute(query, FORGOTTEN_REASON).fetchall())


def load_forgotten_ids(catalog: Catalog) -> set[str]:
    """Return the ids of the erased photos."""
    return set(load_tombstones(catalog).values())


def unblock_forgotten_ids(catalog: Catalog, photo_ids: Sequence[str]) -> int:
    """Give the tombstones among `photo_ids` other ids, so that those files can be added as new photos.

    Return their count. Blocked URLs, authors and domains stay blocked.
    """
    catalog.stage_photo_ids(photo_ids)
    query = "UPDATE photos SET id = sha256(id || serial) WHERE junk_reason = ? AND id IN (FROM staged)"
    return int(catalog.fetch_value(query, FORGOTTEN_REASON))


def _list_domains(url: str) -> list[str]:
    """Return the host of `url`, its parent domains except the top level, and the host with its port."""
    try:
        parsed_url = urlsplit(url)
        host_labels, port = (parsed_url.hostname or "").rstrip(".").split("."), parsed_url.port
    except ValueError:  # A file path can resemble a malformed URL.
        return []
    domains = [".".join(host_labels[start:]) for start in range(max(1, len(host_labels) - 1))]
    return [*domains, f"{domains[0]}:{port}"]


def _compute_digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
