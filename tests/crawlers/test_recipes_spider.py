"""The `recipes` source: page discovery, resuming, class priorities and crawler traps."""

import gzip
from collections import Counter

import pytest

from benchmarks import aimed_crawl
from foodcurate_crawlers.frontier import MAX_DEPTH_WITHOUT_RECIPE
from foodcurate_crawlers.runner import run_crawl

pytestmark = pytest.mark.slow


def test_recipes_spider_sitemaps_feeds_and_links_stores_photos_with_origins(
    site, workspace, load_origins, capfd
):
    site.add_file("/robots.txt", f"Sitemap: {site.url}/maps.xml")
    site.add_file("/maps.xml", f"<sitemapindex><sitemap><loc>{site.url}/a.gz</loc></sitemap></sitemapindex>")
    site.add_sitemap("/a.gz", [site.add_recipe("/in-sitemap")])
    site.add_file("/a.gz", gzip.compress(site.routes["/a.gz"].body))
    feed_item = f"<item><link>{site.url}{site.add_recipe('/in-feed')}</link></item>"
    site.add_file("/feed", f"<rss><channel>{feed_item}</channel></rss>")
    open_graph_tag = f'<meta property="og:image" content="{site.add_photo("/site-wide.jpg")}">'
    feed_tag = '<link rel="alternate" type="application/rss+xml" href="/feed">'
    links = ["/about", "/moved", "/linked#comments", "/linked?utm_source=x", "/duplicate"]
    site.add_page("/", links, feed_tag + open_graph_tag)
    site.add_page("/about", head=f'<meta property="og:image" content="{site.add_photo("/team.jpg")}">')
    site.add_redirect("/moved", site.add_recipe("/redirected"))
    site.add_recipe("/duplicate", image="/img/in-feed.jpg")
    site.add_recipe(
        "/linked",
        head=open_graph_tag,
        image=[site.add_photo("/dish-225x225.jpg"), site.add_photo("/dish-800x600.jpg"), "/dish.jpg"],
        author={"name": "Test kitchen"},
        license="CC0",
        recipeCuisine="Indian",
        nutrition={"calories": "90 kcal"},
    )

    result = run_crawl(workspace, "recipes", urls=[site.url])

    assert (result.photos, result.known, result.reached_limit, result.unreachable) == (4, 1, False, {})
    assert result.skipped == {"page: no recipe": 2}
    origins_by_caption = {origin["caption"]: origin for origin in load_origins()}
    assert set(origins_by_caption) == {"/in-sitemap", "/in-feed", "/redirected", "/linked", "/duplicate"}
    assert origins_by_caption["/linked"] | {"time": None} == {
        "source": "recipes",
        "location": f"{site.url}/dish-800x600.jpg",  # The original is a 404, so this is the largest size.
        "page": f"{site.url}/linked",
        "author": "Test kitchen",
        "licence": "CC0",
        "caption": "/linked",
        "details": {"cuisine": "Indian", "nutrition": {"calories": "90 kcal"}},
        "time": None,
    }
    assert origins_by_caption["/in-feed"]["licence"] == "unknown"
    assert not {"/site-wide.jpg", "/team.jpg", "/dish-225x225.jpg"} & set(site.get_requested_paths())
    assert max(Counter(site.get_requested_paths()).values()) == 1
    assert capfd.readouterr().out == ""
    log_text = (workspace.project_directory / "logs" / "crawl-recipes.log").read_text()
    assert "Spider closed" in log_text
    assert not any(word in log_text for word in ("Telnet", "RemoteControl", "Traceback", "Warning"))


def test_recipes_spider_second_crawl_fetches_only_new_and_failed_urls(site, workspace, load_captions):
    site.add_page("/", ["/old", "/flaky", "/no-photo", "/moved"])
    site.add_recipe("/old", ["/child"])
    site.add_redirect("/moved", site.add_recipe("/redirected"))
    site.add_recipe("/no-photo", image="/missing.jpg")
    site.add_recipe("/flaky", image=[site.add_photo("/first.jpg"), "/second.jpg"])
    site.add_file("/second.jpg", status=500)
    first_result = run_crawl(workspace, "recipes", urls=[site.url])
    assert (first_result.photos, first_result.exhausted) == (3, {})
    assert first_result.skipped["photo: HTTP 500"] == first_result.skipped["photo: HTTP 404"] == 1

    site.requests.clear()
    site.add_photo("/second.jpg")
    site.add_recipe("/child")
    site.add_sitemap("/sitemap.xml", ["/old", site.add_recipe("/new")])
    second_result = run_crawl(workspace, "recipes", urls=[site.url])

    assert second_result.photos == 3
    assert second_result.skipped["page: finished in an earlier crawl"] == 3
    repeated_paths = {"/", "/robots.txt", "/.well-known/tdmrep.json", "/sitemap.xml", "/flaky", "/second.jpg"}
    new_paths = {"/child", "/img/child.jpg", "/new", "/img/new.jpg"}
    assert set(site.get_requested_paths()) == repeated_paths | new_paths
    assert load_captions() == ["/child", "/flaky", "/flaky", "/new", "/old", "/redirected"]


def test_recipes_spider_pages_without_recipe_revisits_only_those_that_led_to_one(
    site, workspace, load_captions
):
    site.add_page("/", ["/kitchen"])
    site.add_page("/kitchen", ["/story", "/soups"])
    site.add_page("/story", ["/later"])
    site.add_page("/soups", [site.add_recipe("/old")])
    site.add_sitemap("/sitemap.xml", ["/story"])
    run_crawl(workspace, "recipes", urls=[site.url])

    site.requests.clear()
    site.add_page("/soups", ["/old", site.add_recipe("/new")])
    site.add_recipe("/later")
    run_crawl(workspace, "recipes", urls=[site.url])

    assert load_captions() == ["/later", "/new", "/old"]
    assert not {"/story", "/old"} & set(site.get_requested_paths())


def test_recipes_spider_sitemap_or_recipe_start_url_stores_photos(start_server, workspace, load_captions):
    sitemap_site, recipe_site = start_server(), start_server()
    sitemap_site.add_sitemap("/custom-name", [sitemap_site.add_recipe("/a")])
    urls = [f"{sitemap_site.url}/custom-name", recipe_site.url + recipe_site.add_recipe("/b")]
    assert run_crawl(workspace, "recipes", urls=urls).photos == 2
    assert load_captions() == ["/a", "/b"]
    second_result = run_crawl(workspace, "recipes", urls=urls)
    assert (second_result.photos, second_result.unreachable) == (0, {})
    assert second_result.exhausted == {"dosa": 500, "idli": 500, "pav_bhaji": 500}
    assert second_result.other_sources == ["commons"]


def test_recipes_spider_with_limit_stores_exact_count_for_largest_deficits(site, workspace, load_captions):
    slugs = ("plain", "dosa", "idli", "pav-bhaji")
    site.add_page("/")
    recipe_paths = [site.add_recipe(f"/{slug}_{index}") for slug in slugs for index in range(40)]
    site.add_sitemap("/sitemap.xml", recipe_paths)

    result = run_crawl(workspace, "recipes", urls=[site.url], limit=9, delay=0.005)

    assert (result.photos, result.reached_limit) == (9, True)
    photo_counts = Counter(caption.split("_")[0] for caption in load_captions())
    assert photo_counts == {"/dosa": 3, "/idli": 3, "/pav-bhaji": 3}
    assert not result.exhausted

    config_text = workspace.config_path.read_text()
    workspace.config_path.write_text(config_text.replace("idli = {}", "idli = { target = 900 }"))
    assert run_crawl(workspace, "recipes", urls=[site.url], limit=20).photos == 20
    assert sum("idli" in caption for caption in load_captions()) == 23
    assert len(list(workspace.project_directory.glob("photos/*/*"))) == len(load_captions()) == 29


@pytest.mark.parametrize("build_site", [aimed_crawl.build_paged_index_site, aimed_crawl.build_menu_tree_site])
def test_recipes_spider_large_site_visits_class_pages_first(build_site, tmp_path):
    assert aimed_crawl.measure_early_recall(build_site, tmp_path / "project") >= 0.9


def test_recipes_spider_crawler_traps_terminates_but_completes_long_index(site, workspace):
    def generate_trap_page(path):
        directory, _, page_number = path.rpartition("/")
        if directory == "/calendar":
            site.add_page(path, [f"{directory}/{int(page_number) + 1}"])
        elif directory == "/loop":
            next_path = f"{directory}/{int(page_number) + 1}"
            site.add_recipe(path, [next_path], name="Same", image=site.add_photo("/same.jpg"))
        return site.routes.get(path)

    site.fallback_handler = generate_trap_page
    site.add_page("/", ["/calendar/1", "/loop/1", "/page/0"])
    for page_index in range(60):
        recipe_paths = [site.add_recipe(f"/r{page_index}-{index}") for index in range(3)]
        site.add_page(f"/page/{page_index}", [f"/page/{page_index + 1}", *recipe_paths])

    result = run_crawl(workspace, "recipes", urls=[site.url])

    assert result.photos == 181
    for trap_prefix in ("/calendar", "/loop"):
        assert len(site.get_requested_paths(trap_prefix)) <= MAX_DEPTH_WITHOUT_RECIPE + 1
    assert result.skipped[f"page: {MAX_DEPTH_WITHOUT_RECIPE} links from any recipe"] == 2


def test_recipes_spider_delayed_refresh_and_skips_stores_photos_and_counts_reasons(
    site, workspace, load_captions
):
    refresh_tag = '<meta http-equiv="refresh" content="{}; url={}">'.format
    site.add_file("/robots.txt", "Sitemap: /missing.xml\nSitemap: /map.xml")
    site.add_file("/map.xml", "<urlset><url><loc>ftp://127.0.0.1/a</loc></url></urlset>")
    site.add_recipe("/refreshing", head=refresh_tag(90, "/"))
    site.add_page("/moved", head=refresh_tag(5, site.add_recipe("/target")))
    site.add_recipe("/gallery", image=[site.add_photo(f"/{index}.jpg") for index in range(7)])
    headers = {"Content-Type": "text/html", "Content-Length": None, "Connection": "close"}
    site.add_file("/truncated", "<html><head><title>Do", headers=headers)
    site.add_page("/", ["/refreshing", "/moved", "/gallery", "/truncated"])

    result = run_crawl(workspace, "recipes", urls=[site.url])

    assert set(load_captions()) == {"/refreshing", "/target", "/gallery"}
    assert result.skipped == {
        "page: no recipe": 2,
        "page: HTTP 404": 1,
        "page: listed without a valid URL": 1,
        "page: reply cut short, or no recipe photo": 1,
        "photo: over 6 for one recipe": 1,
    }
    site.add_recipe("/truncated")
    assert run_crawl(workspace, "recipes", urls=[site.url]).photos == 1
