"""The unread ranges of an API query's results, persisted between crawls."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

STOP_ID_COUNT = 5  # More than one, since posts may be deleted between crawls.


@dataclass
class CursorRange:
    """A contiguous range of results. Its field names are stored in the catalog."""

    cursor: Any  # The cursor of its first page, or None for the first page of the query.
    until: list[str] = field(default_factory=list)  # It ends at any of these post digests, or the last page.


class PaginationCheckpoint:
    """The pagination state of one query, restored from `state_json` if that is not None.

    A `newest_first` query is read from its first page to the previous crawl's newest posts, and then from
    where that crawl stopped. A ranked search may have new results anywhere, so once complete it restarts.
    """

    def __init__(self, state_json: str | None, *, newest_first: bool) -> None:
        state = json.loads(state_json) if state_json else {"newest": [], "unread": []}
        self._newest_digests: list[str] = state["newest"]
        self.unread_ranges = [CursorRange(**fields) for fields in state["unread"]]
        self.retry_ranges: list[CursorRange] = []  # Read again in the next crawl.
        self._head_range: CursorRange | None = None  # Starts at the first page; None once that gave posts.
        if newest_first or not self.unread_ranges:
            self._head_range = CursorRange(None, self._newest_digests if newest_first else [])
            self.unread_ranges.insert(0, self._head_range)

    @property
    def has_seen_posts(self) -> bool:
        """Whether the first page of the query has ever had a post."""
        return bool(self._newest_digests)

    def complete_page(
        self, post_urls: Sequence[str], unfinished_urls: Sequence[str], next_cursor: Any
    ) -> None:
        """Advance the first unread range to `next_cursor`, past the page that held `post_urls`.

        If there are `unfinished_urls`, the next crawl reads the page again. Both lists are in page order.
        """
        current_range, digests = self.unread_ranges[0], [compute_digest(url) for url in post_urls]
        if current_range is self._head_range and digests:
            self._newest_digests, self._head_range = digests[:STOP_ID_COUNT], None
        if unfinished_urls:
            self.retry_ranges.append(CursorRange(current_range.cursor, [compute_digest(unfinished_urls[-1])]))
        if next_cursor is None or not set(digests).isdisjoint(current_range.until):
            self.unread_ranges.pop(0)
        else:
            current_range.cursor = next_cursor

    def reset_ranges(self) -> None:
        """Discard all progress, so that the query restarts from its first page."""
        self._newest_digests, self._head_range = [], CursorRange(None)
        self.unread_ranges, self.retry_ranges = [self._head_range], []

    def serialise_state(self) -> str:
        """Return the JSON from which the next crawl restores this checkpoint."""
        ranges = [
            asdict(cursor_range)
            for cursor_range in (*self.retry_ranges, *self.unread_ranges)
            if cursor_range is not self._head_range
        ]
        return json.dumps({"newest": self._newest_digests, "unread": ranges})


def compute_digest(text: str) -> str:
    """Return a short SHA-256 of `text`. URLs and queries are stored hashed, as they can identify people."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
