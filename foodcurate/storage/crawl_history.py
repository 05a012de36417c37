"""The URLs that crawls have fetched, so that the next crawl fetches only new ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from foodcurate.storage.catalog import Catalog
from foodcurate.storage.photo_inserts import IMPORT_SOURCE, Blob


class CrawlOutcome(StrEnum):
    """The result of crawling a URL. The values are stored."""

    FINISHED = "finished"  # A page whose photos are all stored or permanently refused.
    INDEX = "index"  # A page of links, which may gain more, so it is fetched again.
    NO_RECIPE = "barren"  # A page with no recipe. It is not fetched again, unless it proves to be an index.
    LINKED = "linked"  # Linked from a FINISHED or NO_RECIPE page, so no later crawl would find it there.
    REFUSED = "refused"  # A photo that is not requested again.
    CHECKPOINT = "bookmark"  # The pagination state of an API query. It replaces the previous one.


@dataclass(frozen=True)
class CrawledUrl:
    """One row of a source's crawl history."""

    url: str
    outcome: CrawlOutcome
    note: str = ""  # A link's text, the reason for a refusal, or a serialised checkpoint.


def load_crawled_urls(catalog: Catalog, source: str) -> list[CrawledUrl]:
    """Return the crawl history of `source`, oldest first."""
    result = catalog.execute(
        "SELECT url, outcome, details->>'note' FROM crawled_urls WHERE source = ? ORDER BY rowid", source
    )
    return [CrawledUrl(url, CrawlOutcome(outcome), note or "") for url, outcome, note in result.fetchall()]


def insert_crawled_urls(catalog: Catalog, source: str, crawled_urls: Sequence[CrawledUrl]) -> None:
    """Append `crawled_urls` to the history of `source`, keeping the last for each URL and outcome."""
    records = {(record.url, record.outcome): record for record in crawled_urls}.values()
    rows = [
        {"url": record.url, "outcome": record.outcome, "details": {"note": record.note}} for record in records
    ]
    catalog.create_staging_table(rows, url="VARCHAR", outcome="VARCHAR", details="JSON")
    if any(record.outcome is CrawlOutcome.CHECKPOINT for record in records):
        catalog.execute(
            "DELETE FROM crawled_urls WHERE outcome = ? AND url IN (SELECT url FROM staged)",
            CrawlOutcome.CHECKPOINT.value,
        )
    catalog.execute(
        "INSERT INTO crawled_urls (source, url, outcome, details) SELECT ?, * FROM staged", source
    )


def load_link_texts(catalog: Catalog) -> list[tuple[str, str]]:
    """Return each URL that was recorded as a link, with the link's text."""
    query = "SELECT url, coalesce(details->>'note', '') FROM crawled_urls WHERE outcome = ?"
    return catalog.execute(query, CrawlOutcome.LINKED.value).fetchall()


def delete_unattributable_history(catalog: Catalog) -> None:
    """Delete the checkpoints and refused URLs. They can name a post or a photo, but are not tied to one."""
    outcomes = [CrawlOutcome.CHECKPOINT.value, CrawlOutcome.REFUSED.value]
    catalog.execute("DELETE FROM crawled_urls WHERE list_contains(?, outcome)", outcomes)


def load_blobs_by_url(catalog: Catalog) -> dict[str, Blob]:
    """Return the stored photos, keyed by each URL that they were downloaded from."""
    result = catalog.execute("""
        SELECT location, id, format, width, height, size FROM origins JOIN photos ON serial = photo
        WHERE contains(location, '://')
    """)
    return {url: Blob(*blob_fields) for url, *blob_fields in result.fetchall()}


def load_unclassified_origins(catalog: Catalog) -> list[tuple[str | None, str, str]]:
    """Return the query, caption and page URL of each crawled photo that has no label or suggestion yet."""
    return catalog.execute(
        """
        SELECT DISTINCT ON (photo) details->>'query', coalesce(caption, ''), coalesce(page, '')
        FROM origins JOIN current_photos ON serial = photo ANTI JOIN suggestions USING (photo)
        WHERE source <> ? AND state = 'active' AND label IS NULL ORDER BY photo, added_at
        """,
        IMPORT_SOURCE,
    ).fetchall()
