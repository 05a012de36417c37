"""Resolves a `forget` request to the photos to erase and the blocklist entries to add."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from w3lib.url import safe_url_string

from foodcurate.core.errors import FoodcurateError
from foodcurate.storage.erasure import OriginRecord
from foodcurate.storage.forgotten import (
    Blocklist,
    BlocklistKind,
    compute_author_keys,
    list_origin_urls,
    normalise_author,
    normalise_url,
)


@dataclass(frozen=True)
class ErasureSelection:
    """The photos that a request selects, and the blocklist that prevents their return."""

    photo_id_by_index: dict[int, str]
    duplicate_id_by_index: dict[int, str]  # Other photos that curation takes for duplicates of those.
    unmatched_rules: list[str]
    blocklist: Blocklist


def parse_rules(urls: Sequence[str], authors: Sequence[str], domains: Sequence[str]) -> dict[str, Blocklist]:
    """Return a blocklist for each of `urls`, `authors` and `domains`, by its raw value."""
    entries: list[tuple[BlocklistKind, str, str]] = [
        *(("url", url, key) for url in urls for key in (_parse_url_key(url), normalise_url(url.strip()))),
        *(("author", author, normalise_author(author)) for author in authors),
        *(("domain", domain, _parse_domain_key(domain)) for domain in domains),
    ]
    rules: dict[str, Blocklist] = {}
    for kind, raw_value, key in entries:
        if not key:
            raise FoodcurateError(f"{raw_value!r} names no {kind}. Write it as the photo's origin has it.")
        rules.setdefault(raw_value, Blocklist()).add_keys(kind, [key])
    return rules


def select_photos_to_erase(
    records: Sequence[OriginRecord], photo_ids: Collection[str], rules: Mapping[str, Blocklist]
) -> ErasureSelection:
    """Return the photos of `records` that match `photo_ids` or `rules`, and their suspected duplicates."""
    blocklist = Blocklist()
    for rule in rules.values():
        for kind, digests in rule.digests.items():
            blocklist.digests[kind] |= digests
    # Block the authors' account ids too, which match photos posted under an earlier account name.
    account_keys = [
        key
        for record in records
        if blocklist.has_author(record.origin.author, record.origin.details)
        for key in compute_author_keys(None, record.origin.details)
    ]
    blocklist.add_keys("author", account_keys)
    matches = [
        record for record in records if record.photo_id in photo_ids or blocklist.has_origin(record.origin)
    ]
    photo_id_by_index = {record.photo_index: record.photo_id for record in matches}
    canonical_photos = {record.canonical_photo for record in matches}
    erased_records = [record for record in records if record.photo_index in photo_id_by_index]
    retained_records = [record for record in records if record.photo_index not in photo_id_by_index]
    # A URL that retained photos also have, such as a recipe's or a dataset's, is not blocked.
    blocklist.add_keys("url", _collect_url_keys(erased_records) - _collect_url_keys(retained_records))
    locations = [record.origin.location for record in erased_records]
    blocklist.add_keys("url", [normalise_url(location) for location in locations if "://" in location])
    return ErasureSelection(
        photo_id_by_index,
        duplicate_id_by_index={
            record.photo_index: record.photo_id
            for record in retained_records
            if record.canonical_photo in canonical_photos
        },
        unmatched_rules=[
            _describe_unmatched_rule(raw_value, rule, records)
            for raw_value, rule in rules.items()
            if not any(rule.has_origin(record.origin) for record in matches)
        ],
        blocklist=blocklist,
    )


def _collect_url_keys(records: Iterable[OriginRecord]) -> set[str]:
    return {normalise_url(url) for record in records for url in list_origin_urls(record.origin)}


def _describe_unmatched_rule(raw_value: str, rule: Blocklist, records: Sequence[OriginRecord]) -> str:
    """Return `raw_value` in quotes, followed for an author rule by the most similar authors of `records`."""
    authors = filter(None, {record.origin.author for record in records})
    author_by_key = {normalise_author(author): author for author in authors}
    requested_key = normalise_author(raw_value)
    similar_keys = [key for key in author_by_key if key.startswith(f"{requested_key}@")]
    similar_keys += difflib.get_close_matches(requested_key, author_by_key)
    if not (similar_keys and rule.digests["author"]):
        return repr(raw_value)
    similar_authors = dict.fromkeys(author_by_key[key] for key in similar_keys[:3])
    return f"{raw_value!r} (nearest: {', '.join(similar_authors)})"


def _parse_url_key(url: str) -> str:
    """Return the key of `url` in the crawler's form: with an ASCII host and no fragment."""
    try:
        return normalise_url(safe_url_string(url.strip()).partition("#")[0])
    except ValueError as error:
        raise FoodcurateError(f"{url!r} is not a valid URL. Copy it from `foodcurate list`.") from error


def _parse_domain_key(raw_domain: str) -> str:
    key = _parse_url_key(raw_domain if "://" in raw_domain else f"https://{raw_domain.strip().lstrip('*.')}")
    if not re.fullmatch(r"([\w-]+(\.[\w-]+)+|localhost)(:\d+)?", key):
        raise FoodcurateError(
            f"{raw_domain!r} is not a domain. Write it like example.com, or name one page without --domain."
        )
    return key
