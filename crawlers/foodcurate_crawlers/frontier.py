"""The crawl frontier of one site: the priority order of its unvisited pages, and the stop conditions."""

import asyncio
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from enum import Enum, auto

from foodcurate_crawlers.path_patterns import PathPatternQueue

MAX_PAGES = 10_000
MAX_SECONDS = 2 * 3600
MAX_PAGES_WITHOUT_RECIPE = 1_000  # Consecutive new pages.
MAX_DEPTH_WITHOUT_RECIPE = 20  # Consecutive links.
MAX_LISTINGS = 500
MAX_ENTRIES = 200_000
PRIORITY_LISTING_COUNT = 20  # Listings visited before any page that names a class.
INITIAL_HUB_BUDGET = 10


class PageKind(Enum):
    """The expected role of a page, judged before it is fetched."""

    LISTING = auto()  # A sitemap or a feed.
    HUB = auto()  # Probably an index page, which consists of links.
    PLAIN = auto()


@dataclass(eq=False, slots=True)
class FrontierEntry:
    """A discovered page. `parent` is the page on which it was discovered."""

    url: str
    kind: PageKind
    parent: FrontierEntry | None = None
    class_name: str | None = None  # A class that its URL or link text names.
    is_visited: bool = False
    leads_to_recipe: bool = False  # It has a recipe, or was the first page to link to one.

    @property
    def is_index(self) -> bool:
        """Whether, if it has no recipe, it is a page of links that later crawls read again."""
        return self.kind is not PageKind.PLAIN or self.leads_to_recipe

    def exceeds_max_depth(self) -> bool:
        """Return whether the nearest `MAX_DEPTH_WITHOUT_RECIPE` ancestors exist and none led to a recipe."""
        ancestor = self.parent
        for _ in range(MAX_DEPTH_WITHOUT_RECIPE):
            if ancestor is None or ancestor.leads_to_recipe:
                return False
            ancestor = ancestor.parent
        return True


class Frontier:
    """Yields listings first, then pages that name a class, largest of `deficits` first, then other pages.

    Hubs alternate with plain pages, and their budget grows by one for each page found that names a class,
    so they keep priority while their link texts are informative. `path_patterns` does the same for plain
    pages that turn out to be hubs.
    """

    def __init__(self, deficits: Counter[str]) -> None:
        self._deficits = deficits  # Shared between sites.
        self._queues_by_class: dict[str, deque[FrontierEntry]] = defaultdict(deque)
        self._queues_by_kind: dict[PageKind, deque[FrontierEntry]] = {kind: deque() for kind in PageKind}
        self._acquired_counts: Counter[PageKind] = Counter()
        self._in_flight_counts: Counter[PageKind] = Counter()
        self._hub_budget = INITIAL_HUB_BUDGET
        self._entry_released = asyncio.Event()
        self._deadline = time.monotonic() + MAX_SECONDS
        self.path_patterns: PathPatternQueue[FrontierEntry] = PathPatternQueue()
        self.pending_entries: set[FrontierEntry] = set()
        self.deferred_entries: list[FrontierEntry] = []  # Those that exceed the maximum depth.
        self.page_count = self.pages_since_recipe = 0

    def add_entry(self, entry: FrontierEntry) -> None:
        """Queue `entry`. Add it again to raise its priority once a link has given it a class."""
        self.pending_entries.add(entry)
        if entry.class_name:
            self._queues_by_class[entry.class_name].append(entry)
            self._hub_budget += 1
        else:
            self._queues_by_kind[entry.kind].append(entry)

    def mark_visited(self, entry: FrontierEntry) -> None:
        """Mark `entry` so that `acquire_entry` does not return it."""
        entry.is_visited = True
        self.pending_entries.discard(entry)

    def describe_reached_limit(self) -> str | None:
        """Return a description of the per-site limit that has been reached, or None."""
        if self.page_count >= MAX_PAGES:
            return f"{MAX_PAGES:,} pages a site"
        if self.pages_since_recipe >= MAX_PAGES_WITHOUT_RECIPE:
            return f"{MAX_PAGES_WITHOUT_RECIPE:,} pages without a recipe"
        return f"{MAX_SECONDS // 3600} hours a site" if time.monotonic() > self._deadline else None

    async def acquire_entry(self) -> FrontierEntry | None:
        """Return the next entry, or None at the end. Pass it to `release_entry` once its links are added."""
        while not self.describe_reached_limit():
            entry = self._pop_entry()
            if entry is None and self._in_flight_counts.total():
                self._entry_released.clear()
                await self._entry_released.wait()
            elif entry is None:
                if not self._requeue_deferred_entries():
                    break
            elif not entry.is_visited:
                self.mark_visited(entry)
                if not entry.exceeds_max_depth():
                    self._record_acquisition(entry)
                    return entry
                self.deferred_entries.append(entry)
        return None

    def release_entry(self, entry: FrontierEntry) -> None:
        """Mark `entry` as no longer in flight, and wake the tasks that wait in `acquire_entry`."""
        self._in_flight_counts[entry.kind] -= 1
        self._entry_released.set()

    def _pop_entry(self) -> FrontierEntry | None:
        """Return the best entry. Return None if there is none, or an in-flight page may add better ones."""
        listings, hubs, plain_pages = (self._queues_by_kind[kind] for kind in PageKind)
        listing_count = self._acquired_counts[PageKind.LISTING]
        if listing_count >= MAX_LISTINGS:
            listings.clear()
        if listing_count < PRIORITY_LISTING_COUNT or not self._queues_by_class:
            if listings:
                return listings.popleft()
            if self._in_flight_counts[PageKind.LISTING]:
                return None
        if self._queues_by_class:
            class_name = max(self._queues_by_class, key=self._deficits.__getitem__)
            entry = self._queues_by_class[class_name].popleft()
            if not self._queues_by_class[class_name]:
                del self._queues_by_class[class_name]
            return entry
        if hubs and (self._hub_budget > 0 or not plain_pages):
            return hubs.popleft()
        if self._in_flight_counts[PageKind.HUB] and self._hub_budget > 0:
            return None
        return self.path_patterns.pop_page() or (plain_pages.popleft() if plain_pages else None)

    def _record_acquisition(self, entry: FrontierEntry) -> None:
        self._acquired_counts[entry.kind] += 1
        self._in_flight_counts[entry.kind] += 1
        if entry.class_name:
            self._deficits[entry.class_name] -= 1
        elif entry.kind is not PageKind.LISTING:
            self._hub_budget += -1 if entry.kind is PageKind.HUB else 1

    def _requeue_deferred_entries(self) -> bool:
        """Requeue entries whose ancestors have since led to a recipe, and return whether there were any."""
        candidates, self.deferred_entries = self.deferred_entries, []
        for entry in candidates:
            if entry.exceeds_max_depth():
                self.deferred_entries.append(entry)
            else:
                entry.is_visited = False
                self.add_entry(entry)
        return len(self.deferred_entries) < len(candidates)
