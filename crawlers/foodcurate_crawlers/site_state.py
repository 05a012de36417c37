"""The state of one recipe site during a crawl: its discovered pages, and which of them lead to recipes."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote, urlsplit

from foodcurate.core.formatting import format_count
from foodcurate_crawlers.class_deficits import get_largest_deficit_class
from foodcurate_crawlers.crawl_focus import CrawlFocus
from foodcurate_crawlers.frontier import MAX_ENTRIES, Frontier, FrontierEntry, PageKind
from foodcurate_crawlers.parsing.links import Link, is_index_url
from foodcurate_crawlers.path_patterns import compute_path_pattern
from foodcurate_crawlers.site_reports import MIN_FAILURE_COUNT
from foodcurate_crawlers.urls import compute_page_key, get_site_key


@dataclass(frozen=True)
class PageHistory:
    """The keys, from `compute_page_key`, of the pages that earlier crawls visited, by outcome."""

    finished_keys: set[str]
    index_keys: set[str]
    no_recipe_keys: set[str]


class SiteState:
    """Deduplicates and prioritises the links of the site at `start_urls`, and feeds them to its frontier."""

    def __init__(self, start_urls: list[str], focus: CrawlFocus, history: PageHistory) -> None:
        self.start_urls = start_urls
        self.site_keys = {get_site_key(start_urls[0])}  # Grows if a start URL redirects to another host.
        self.start_redirects: dict[str, str] = {}  # The final URL of each start URL.
        self.frontier = Frontier(focus.deficits)
        self.is_reachable = False
        self.is_incomplete = False  # A limit or a transient failure left pages for the next crawl.
        self.first_failure_reason: str | None = None
        self.previously_finished_keys: set[str] = set()  # Pages skipped because of `history`.
        self.guessed_sitemap_urls: set[str] = set()  # Those that robots.txt does not declare.
        self.dropped_link_count = 0  # Links to new pages, found after `MAX_ENTRIES` was reached.
        self.open_graph_image_counts: Counter[str] = Counter()  # The number of pages with each image URL.
        # Pages that should have had a recipe photo and had none. Each is recorded in the crawl history only
        # once the site yields, so that a site that is broken is reported, and read again, until it works.
        self.empty_pages: list[FrontierEntry] = []
        self._lists_finished_pages = False
        self._focus = focus
        self._history = history
        self._entries: dict[str, FrontierEntry] = {}
        self._first_referrers: dict[str, FrontierEntry] = {}
        self._recipe_keys: set[Hashable] = set()

    @property
    def has_yielded(self) -> bool:
        """Whether a page had a recipe photo in this crawl."""
        return bool(self._recipe_keys)

    def describe_stall(self) -> str | None:
        """Return why this site, whose crawl has ended, gives no recipe photos, or None if that is normal."""
        if self.has_yielded:
            return None
        if len(self.empty_pages) >= MIN_FAILURE_COUNT:
            return f"no photo could be read from {format_count(len(self.empty_pages), 'likely recipe')}"
        if (
            self._lists_finished_pages
            or self._focus.is_narrowed
            or any(map(self.check_finished, self.start_urls))
        ):
            return None
        return "its pages lead to no usable recipe photo" if self.frontier.page_count else None

    def is_likely_recipe(self, entry: FrontierEntry) -> bool:
        """Return whether `entry` is no index, and names a class or has a URL like that of earlier recipes."""
        is_index = entry.leads_to_recipe or compute_page_key(entry.url) in self._history.index_keys
        if is_index or entry.kind is PageKind.LISTING or is_index_url(entry.url):
            return False
        return bool(entry.class_name) or compute_path_pattern(entry.url) in self._recipe_patterns

    @cached_property
    def _recipe_patterns(self) -> set[str]:
        """The path patterns of this site's finished pages, except the root's, which any page may have."""
        prefixes = tuple(f"{site_key}/" for site_key in self.site_keys)
        page_keys = (key for key in self._history.finished_keys if key.startswith(prefixes))
        return {compute_path_pattern(f"//{key}") for key in page_keys} - {compute_path_pattern("/")}

    def contains_url(self, url: str) -> bool:
        """Return whether `url` is on one of this site's hosts."""
        return get_site_key(url) in self.site_keys

    def record_start_redirect(self, start_url: str, final_url: str) -> None:
        """Record that `start_url` leads to `final_url`, whose host is then one of this site's."""
        self.site_keys.add(get_site_key(final_url))
        self.start_redirects[start_url] = final_url

    def mark_visited(self, url: str) -> FrontierEntry:
        """Return the entry for `url`, a page fetched outside the frontier's order, marked as visited."""
        entry = self._entries.setdefault(compute_page_key(url), FrontierEntry(url, PageKind.HUB))
        self.frontier.mark_visited(entry)
        return entry

    def enqueue_links(self, links: Iterable[Link], parent: FrontierEntry | None = None) -> None:
        """Queue the listings and same-site pages among `links`, which were found on `parent`."""
        for link in links:
            if link.kind is PageKind.LISTING or self.contains_url(link.url):
                self._enqueue_link(link, parent)

    def check_finished(self, url: str) -> bool:
        """Return whether an earlier crawl finished `url`, and if so add it to `previously_finished_keys`."""
        page_key = compute_page_key(url)
        if is_finished := page_key in self._history.finished_keys:
            self.previously_finished_keys.add(page_key)
        return is_finished

    def get_first_referrer(self, entry: FrontierEntry) -> FrontierEntry | None:
        """Return the first page, other than a listing, that linked to `entry`."""
        return self._first_referrers.get(compute_page_key(entry.url))

    def record_visit(self, entry: FrontierEntry, recipe_key: Hashable | None) -> None:
        """Record whether `entry` had a new recipe. `recipe_key` identifies its recipe, or is None."""
        page_key = compute_page_key(entry.url)
        if recipe_key is None or recipe_key in self._recipe_keys:
            self.frontier.pages_since_recipe += page_key not in self._history.index_keys
            return
        self._recipe_keys.add(recipe_key)
        self.frontier.pages_since_recipe = 0
        entry.leads_to_recipe = self._first_referrers.get(page_key, entry).leads_to_recipe = True

    def _enqueue_link(self, link: Link, parent: FrontierEntry | None) -> None:
        page_key = compute_page_key(link.url)
        entry, is_finished = self._entries.get(page_key), self.check_finished(link.url)
        self._lists_finished_pages |= is_finished and parent is not None
        referrer = parent if parent and parent.kind is not PageKind.LISTING else None
        is_first_link = referrer is not None and page_key not in self._first_referrers
        if referrer and is_first_link:
            self._first_referrers[page_key] = referrer
            referrer.leads_to_recipe |= is_finished or bool(entry and entry.leads_to_recipe)
        if (
            is_finished
            or self._check_no_recipe(page_key)
            or (entry and (entry.is_visited or entry.class_name))
        ):
            return
        # The host is excluded, or every page of a site named after a dish would match.
        parts = urlsplit(link.url)
        text = f"{unquote(parts.path)} {unquote(parts.query)} {link.text}"
        topics = set() if link.kind is PageKind.LISTING else self._focus.find_topics(text)
        class_name = get_largest_deficit_class(self._focus.deficits, topics)
        is_known_index = page_key in self._history.index_keys
        kind = PageKind.HUB if is_known_index and link.kind is PageKind.PLAIN else link.kind
        if kind is PageKind.PLAIN and self._focus.excludes_link(text):
            return
        if entry is None and len(self._entries) < MAX_ENTRIES * (2 if class_name else 1):
            entry = self._entries[page_key] = FrontierEntry(link.url, kind, parent, class_name)
            self.frontier.add_entry(entry)
        elif entry is None:
            self.dropped_link_count += 1
        elif class_name or (entry.kind, kind) == (PageKind.PLAIN, PageKind.HUB):
            entry.class_name, entry.kind = class_name, kind
            self.frontier.add_entry(entry)
        if referrer and class_name:
            self.frontier.path_patterns.increase_budget(referrer.url)
        elif entry and is_first_link and entry.kind is PageKind.PLAIN:
            self.frontier.path_patterns.add_page(entry.url, entry)

    def _check_no_recipe(self, page_key: str) -> bool:
        """Like `check_finished`, for a page that had no recipe and was not an index."""
        has_no_recipe = page_key in self._history.no_recipe_keys and page_key not in self._history.index_keys
        if has_no_recipe:
            self.previously_finished_keys.add(page_key)
        return has_no_recipe
