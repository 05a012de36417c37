"""The Scrapy items that spiders submit to the pipeline."""

from dataclasses import dataclass

from foodcurate.storage.photo_inserts import Origin


@dataclass(frozen=True)
class PhotoCandidate:
    """A photo to download. `origin.location` is the URL of its preferred size."""

    origin: Origin
    fallback_urls: tuple[str, ...] = ()  # Other sizes, tried in order if the preferred one is unusable.
    # Only a URL list that the user supplied sets the remaining fields.
    label: str | None = None
    split: str | None = None
    is_machine_label: bool = False
    expected_id: str | None = None  # The SHA-256 that the photo must have.


@dataclass
class PhotoPageItem:
    """A recipe or post. Its `page_urls` are finished once each photo is stored or has failed permanently."""

    page_urls: list[str]
    photos: list[PhotoCandidate]
    site: str | None = None  # Its key in the crawl's report. By default, each photo's host.
    # The pipeline sets the remaining fields.
    new_photo_count: int = 0
    is_finished: bool = False
    failure_reason: str | None = None  # Of the first photo that failed.
