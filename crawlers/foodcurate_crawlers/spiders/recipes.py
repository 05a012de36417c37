"""Recipe sites: discovers pages through sitemaps, feeds and links, and submits their recipes' photos."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from urllib.parse import urljoin

from scrapy.http import HtmlResponse, Response

from foodcurate.core.errors import FoodcurateError
from foodcurate.storage.crawl_history import CrawlOutcome
from foodcurate.storage.photo_inserts import Origin
from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.frontier import (
    MAX_DEPTH_WITHOUT_RECIPE,
    MAX_ENTRIES,
    MAX_PAGES,
    FrontierEntry,
    PageKind,
)
from foodcurate_crawlers.items import PhotoCandidate, PhotoPageItem
from foodcurate_crawlers.middlewares.robots import RobotsMiddleware
from foodcurate_crawlers.parsing.links import Link, extract_links, get_refresh_url
from foodcurate_crawlers.parsing.listings import MAX_LISTING_BYTES, parse_listing
from foodcurate_crawlers.parsing.recipes import (
    MAX_PHOTOS_PER_RECIPE,
    Recipe,
    extract_open_graph_images,
    extract_recipes,
)
from foodcurate_crawlers.site_state import PageHistory, SiteState
from foodcurate_crawlers.spiders.base import PhotoSpider
from foodcurate_crawlers.urls import compute_page_key, get_site_key, normalise_url

# Tasks per site. Pages are chosen as late as possible, so a throttled site gets just enough to stay busy.
TASK_COUNT_WITH_DELAY = 2
TASK_COUNT_WITHOUT_DELAY = 12
START_TIMEOUT_SECONDS = 10
NOT_A_PAGE = "not a web page, sitemap or feed"
_LISTING_LIMITS = {"download_maxsize": MAX_LISTING_BYTES, "download_timeout": 60}


class RecipesSpider(PhotoSpider):
    """The `recipes` source, which crawls its sites concurrently."""

    name = "recipes"

    async def crawl_source(self) -> None:
        start_urls_by_site = defaultdict(list)
        for url in self.job.addresses["recipes.sites"]:
            start_urls_by_site[get_site_key(url)].append(url)
        outcomes = (CrawlOutcome.FINISHED, CrawlOutcome.INDEX, CrawlOutcome.NO_RECIPE)
        history = PageHistory(
            *(set(map(compute_page_key, self.crawl_state.history[outcome])) for outcome in outcomes)
        )
        self._sites = [
            SiteState(urls, self.focus, history)
            for urls in start_urls_by_site.values()
            if not self.check_site_dropped(self.name, urls[0])
        ]
        self._starting_sites, self._all_sites_started = set(self._sites), asyncio.Event()
        async with asyncio.TaskGroup() as task_group:
            for site in self._sites:
                task_group.create_task(self._crawl_site(site))
        unreachable_sites = self.crawl_state.result.unreachable
        if unreachable_sites and len(unreachable_sites) == len(self._sites):
            causes = "; ".join(f"{url} ({cause})" for url, cause in unreachable_sites.items())
            raise FoodcurateError(
                f"No site could be crawled: {causes}. Check the addresses and your connection, "
                "or name another site with --url."
            )
        if not any(site.is_reachable and site.is_incomplete for site in self._sites):
            self.crawl_state.exhausted_classes = set(self.focus.deficits)

    async def _crawl_site(self, site: SiteState) -> None:
        site_url, frontier, crawl_state = site.start_urls[0], site.frontier, self.crawl_state
        try:
            for url in site.start_urls:
                await self._visit_start_url(site, url)
            await self._wait_for_start_pages(site)
            site.enqueue_links(
                [Link(url, text) for url, text in crawl_state.history[CrawlOutcome.LINKED].items()]
            )
            async with asyncio.TaskGroup() as task_group:
                for _ in range(TASK_COUNT_WITH_DELAY if self.job.delay else TASK_COUNT_WITHOUT_DELAY):
                    task_group.create_task(self._consume_frontier(site))
            crawl_state.site_counters[site_url].stall_cause = site.describe_stall()
        finally:
            if site.has_yielded or frontier.describe_reached_limit():
                self._record_empty_pages(site)
            finished_count = len(site.previously_finished_keys)
            crawl_state.record_skip("page: finished in an earlier crawl", site_url, finished_count)
            if not site.is_reachable and site.first_failure_reason:
                crawl_state.record_unreachable(site_url, site.first_failure_reason)
        site.is_incomplete |= bool(frontier.pending_entries or site.dropped_link_count)
        crawl_state.record_skip(
            f"page: found after {MAX_ENTRIES:,} others", site_url, site.dropped_link_count
        )
        reached_limit = frontier.describe_reached_limit() or "the cap on sitemaps and feeds"
        crawl_state.record_skip(f"page: left after {reached_limit}", site_url, len(frontier.pending_entries))
        depth_reason = f"page: {MAX_DEPTH_WITHOUT_RECIPE} links from any recipe"
        crawl_state.record_skip(depth_reason, site_url, len(frontier.deferred_entries))

    async def _wait_for_start_pages(self, site: SiteState) -> None:
        """Wait briefly for the other sites' start pages, so that a dead site is noticed before the limit."""
        self._starting_sites.remove(site)
        if not self._starting_sites:
            self._all_sites_started.set()
        if self.job.limit:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._all_sites_started.wait(), START_TIMEOUT_SECONDS)

    def _record_empty_pages(self, site: SiteState) -> None:
        while site.empty_pages:
            entry = site.empty_pages.pop()
            self.crawl_state.record_url(
                entry.url, CrawlOutcome.INDEX if entry.is_index else CrawlOutcome.NO_RECIPE
            )

    async def _visit_start_url(self, site: SiteState, url: str) -> None:
        """Visit `url`, and queue the sitemaps that its robots.txt declares, or else /sitemap.xml."""
        if not site.check_finished(url) and (item := await self._visit_entry(site, site.mark_visited(url))):
            await self._submit_recipe_item(site, item)
        robots_middleware = self.crawler.get_downloader_middleware(RobotsMiddleware)
        assert robots_middleware
        final_url = site.start_redirects.get(url, url)
        try:
            rules = await robots_middleware.get_rules(final_url)
        except FetchError as error:
            site.first_failure_reason = site.first_failure_reason or error.reason
            return
        site.is_reachable |= site.check_finished(url)
        declared_urls = list(filter(None, (normalise_url(line, final_url) for line in rules.sitemaps)))
        sitemap_urls = declared_urls or [urljoin(final_url, "/sitemap.xml")]
        if not declared_urls:
            site.guessed_sitemap_urls.update(sitemap_urls)
        site.enqueue_links(Link(sitemap_url, kind=PageKind.LISTING) for sitemap_url in sitemap_urls)

    async def _consume_frontier(self, site: SiteState) -> None:
        while entry := await site.frontier.acquire_entry():
            try:
                item = await self._visit_entry(site, entry)
            finally:
                site.frontier.release_entry(entry)
            if item:
                await self._submit_recipe_item(site, item)

    async def _submit_recipe_item(self, site: SiteState, item: PhotoPageItem) -> None:
        await self.submit_item(item)
        site.is_incomplete |= not item.is_finished

    async def _visit_entry(self, site: SiteState, entry: FrontierEntry) -> PhotoPageItem | None:
        """Fetch and process `entry`, and return its item if it has a recipe. A failure counts as a skip."""
        is_start_page = entry.url in site.start_urls
        download_limits = _LISTING_LIMITS if is_start_page or entry.kind is PageKind.LISTING else {}
        try:
            response = await self.fetch_url(entry.url, headers=None, body=None, **download_limits)
            if is_start_page:
                site.record_start_redirect(entry.url, response.url)
            return await self._process_response(site, entry, response)
        except FetchError as error:
            site.first_failure_reason = site.first_failure_reason or error.reason
            site.is_incomplete |= not error.is_permanent
            # /sitemap.xml is only a guess, and most sites that do not declare it do not have it.
            if not (entry.url in site.guessed_sitemap_urls and error.is_permanent):
                self.crawl_state.record_skip(f"page: {error.reason}", entry.url)
            is_failure = not error.is_permanent or error.reason == NOT_A_PAGE
            if is_failure and entry.url not in site.guessed_sitemap_urls:
                self._record_page_failure(site, entry, error.reason)
        except Exception:  # One malformed page must not abort the crawl.
            self.logger.exception("Could not read %s", entry.url)
            self.crawl_state.record_skip("page: could not be read", entry.url)
            self._record_page_failure(site, entry, "could not be read")
        return None

    def _record_page_failure(self, site: SiteState, entry: FrontierEntry, reason: str) -> None:
        """Count the failure of `entry` against `site`, unless it is a page that matters little."""
        if entry.kind is PageKind.LISTING or entry.url in site.start_urls or site.is_likely_recipe(entry):
            self.crawl_state.record_failure(site.start_urls[0], f"page: {reason}")

    async def _process_response(
        self, site: SiteState, entry: FrontierEntry, response: Response
    ) -> PhotoPageItem | None:
        """Handle `response` as a listing or an HTML page, and update the progress counters."""
        content_type = (response.headers.get("Content-Type") or b"").decode("latin-1")
        listing = await asyncio.to_thread(parse_listing, response.body, response.url, content_type)
        item = None
        if listing is not None:
            site.enqueue_links(listing.links, entry)
            offsite_count = sum(
                link.kind is not PageKind.LISTING and not site.contains_url(link.url)
                for link in listing.links
            )
            self.crawl_state.record_skip("page: listed, but on another site", response.url, offsite_count)
            invalid_count = listing.invalid_entry_count
            self.crawl_state.record_skip("page: listed without a valid URL", response.url, invalid_count)
        elif not site.contains_url(response.url):
            raise FetchError("leads to another site", is_permanent=True)
        elif isinstance(response, HtmlResponse):
            item = self._process_html_page(site, entry, response)
        else:
            raise FetchError(NOT_A_PAGE, is_permanent=True)
        site.is_reachable = True
        site.frontier.page_count += 1
        self.crawl_state.record_page(site.start_urls[0])
        self.crawl_state.expected_page_count = self._estimate_page_count()
        return item

    def _estimate_page_count(self) -> int:
        frontiers = [site.frontier for site in self._sites]
        return sum(
            min(MAX_PAGES, frontier.page_count + len(frontier.pending_entries)) for frontier in frontiers
        )

    def _process_html_page(
        self, site: SiteState, entry: FrontierEntry, response: HtmlResponse
    ) -> PhotoPageItem | None:
        """Queue the links of `response`, record its outcome, and return its item if it has a recipe."""
        page_url, crawl_state = response.url, self.crawl_state
        site.mark_visited(page_url)
        links = extract_links(response, is_start_page=entry.url in site.start_urls)
        recipes = _extract_site_recipes(site, response)
        # A start page with only a delayed refresh to another host is a notice that the site has moved.
        refresh_url = get_refresh_url(response) if entry.url in site.start_urls and not recipes else None
        if refresh_url and not any(site.contains_url(link.url) for link in links):
            site.record_start_redirect(entry.url, refresh_url)
        site.enqueue_links(links, entry)
        opt_out_reason = response.meta["opt_out_reason"]
        photos = [] if opt_out_reason else self._build_photo_candidates(recipes, page_url)
        recipe_key = tuple((photo.origin.caption, photo.origin.location) for photo in photos) or None
        site.record_visit(entry, recipe_key)
        if not photos and not opt_out_reason and _may_be_truncated(response):
            site.is_incomplete = True
            crawl_state.record_skip("page: reply cut short, or no recipe photo", page_url)
            self._record_page_failure(site, entry, "reply cut short")
            return None
        if not photos:
            reason = (opt_out_reason or "recipe without a photo") if recipes else "no recipe"
            crawl_state.record_skip(f"page: {reason}", page_url)
        if recipes or not entry.is_index:
            for link in links:
                if link.kind is not PageKind.LISTING and site.contains_url(link.url):
                    crawl_state.record_url(link.url, CrawlOutcome.LINKED, link.text)
        if site.has_yielded:
            self._record_empty_pages(site)
        elif not opt_out_reason and (recipes or site.is_likely_recipe(entry)):
            site.empty_pages.append(entry)
            return None
        if not recipes:
            crawl_state.record_url(
                entry.url, CrawlOutcome.INDEX if entry.is_index else CrawlOutcome.NO_RECIPE
            )
            return None
        referrer = site.get_first_referrer(entry)
        if referrer and referrer.url in crawl_state.history[CrawlOutcome.NO_RECIPE]:
            crawl_state.record_url(referrer.url, CrawlOutcome.INDEX)
        # A home page is never marked finished, even if it shows a recipe: new recipes are linked there.
        page_urls = [url for url in (entry.url, page_url) if compute_page_key(url) != get_site_key(url)]
        return PhotoPageItem(page_urls, photos, site.start_urls[0])

    def _build_photo_candidates(self, recipes: list[Recipe], page_url: str) -> list[PhotoCandidate]:
        candidates = []
        for recipe in recipes:
            reason = f"photo: over {MAX_PHOTOS_PER_RECIPE} for one recipe"
            self.crawl_state.record_skip(reason, page_url, recipe.omitted_photo_count)
            for photo in recipe.photos:
                url, *fallback_urls = photo.urls
                origin = Origin(
                    self.name, url, page_url, recipe.author, photo.licence, recipe.title, recipe.details
                )
                candidates.append(PhotoCandidate(origin, tuple(fallback_urls)))
        return candidates


def _may_be_truncated(response: HtmlResponse) -> bool:
    """Return whether only the connection's end delimited `response`, and its <html> element is unclosed."""
    if "partial" not in response.flags:
        return False
    markup = response.text.lower()
    return "<html" in markup and "</html" not in markup


def _extract_site_recipes(site: SiteState, response: HtmlResponse) -> list[Recipe]:
    """Return the recipes in `response`, excluding Open Graph images that other pages of `site` also use."""
    image_counts, image_urls = site.open_graph_image_counts, set(extract_open_graph_images(response))
    recipes = extract_recipes(response, excluded_image_urls=image_counts)
    if recipes and not any(recipe.photos for recipe in recipes):
        # An index page reuses its newest recipe's photo, so one other use does not exclude an image.
        site_wide_urls = {url for url in image_urls if image_counts[url] > 1}
        recipes = extract_recipes(response, excluded_image_urls=site_wide_urls)
    image_counts.update(image_urls)
    return recipes
