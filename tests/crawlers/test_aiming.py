"""How labels and suggestions aim a crawl, and how `--class` and `--query` narrow one."""

import hashlib
import uuid

import numpy as np
import pytest

from foodcurate import FoodcurateError
from foodcurate.core.annotations import Annotation
from foodcurate.core.classes import ClassList
from foodcurate.storage import crawl_feedback, labels, photos, suggestions
from foodcurate.storage.crawl_feedback import JudgedOrigin
from foodcurate.storage.photo_inserts import Blob, NewPhoto, Origin, insert_photos
from foodcurate.workflows.summaries.crawling import format_crawl_summary
from foodcurate_crawlers.class_deficits import ClassSupply, compute_class_deficits
from foodcurate_crawlers.rejections import find_rejections
from foodcurate_crawlers.runner import run_crawl
from tests.crawlers.fake_services import FakeMastodon

CLASSES = ClassList({"dosa": [], "idli": []})


def add_photos(
    workspace,
    count,
    *,
    split="train",
    suggestion=None,
    confidence=0.5,
    label=None,
    shown=None,
    origin=None,
    is_unknown_dish=False,
):
    """Insert `count` photos with no files. `label` is a person's, who was `shown` that suggestion."""
    photo_ids = [hashlib.sha256(uuid.uuid4().bytes).hexdigest() for _ in range(count)]
    new_photos = [
        NewPhoto(Blob(photo_id, "JPEG", 200, 200, 1000), origin or Origin("import", photo_id), split, True)
        for photo_id in photo_ids
    ]
    split_settings = workspace.load_config().splits
    with workspace.write() as catalog:
        indices = photos.load_totals(catalog).photos + np.arange(count)
        insert_photos(catalog, new_photos, split_settings)
        if suggestion:
            ranking, confidences = np.zeros((count, 2), int), np.full(count, confidence)
            table = suggestions.build_suggestion_table(
                indices, [suggestion], ranking, confidences, np.full(count, is_unknown_dish)
            )
            suggestions.replace_suggestions(catalog, table)
        if label:
            annotations = [Annotation(photo_id, label, suggested=shown) for photo_id in photo_ids]
            labels.append_annotations(catalog, annotations, uuid.uuid4().hex, "ann", "single")


def judge_origins(count, *, is_rejected, query=None, caption="dosa", site="a.test"):
    return [JudgedOrigin("recipes", query, f"https://{site}/page", caption, is_rejected)] * count


@pytest.mark.parametrize(
    ("supply", "expected_deficit"),
    [
        (ClassSupply(100), 300),
        (ClassSupply(100, labelled=90, candidates=30, informative=30), 0),
        (ClassSupply(100, labelled=10, candidates=900, informative=5), 15),
        (ClassSupply(100, labelled=150), 20),
        (ClassSupply(100, labelled=150, candidates=25, informative=25), -5),
        (ClassSupply(0), 0),
    ],
)
def test_class_supply_deficit_keeps_surplus_and_informative_candidates(supply, expected_deficit):
    assert supply.compute_deficit(surplus=3, top_up=20) == expected_deficit


@pytest.mark.parametrize(
    "evidence", [{"split": "val", "suggestion": "dosa"}, {"shown": "dosa", "suggestion": "other_food"}]
)
def test_compute_class_deficits_wrong_suggestions_raises_deficit_of_confused_class(workspace, evidence):
    for class_name in ("dosa", "idli"):
        add_photos(workspace, 100, suggestion=class_name)
    add_photos(workspace, 30, split="val", suggestion="idli", label="idli")
    deficits_before = compute_class_deficits(workspace)
    add_photos(workspace, 30, label="other_food", **evidence)

    deficits = compute_class_deficits(workspace)

    assert deficits["dosa"] - deficits_before["dosa"] > 90
    assert deficits["idli"] - deficits_before["idli"] < 10


def test_compute_class_deficits_confident_candidates_crawls_class_again(workspace):
    workspace.config_path.write_text("[classes]\ndosa.target = 10\nidli.target = 10")
    add_photos(workspace, 50, suggestion="dosa", confidence=0.99)
    add_photos(workspace, 50, suggestion="idli", confidence=0.6)
    assert +compute_class_deficits(workspace) == {"dosa": 20}


def test_compute_class_deficits_unknown_dishes_supply_no_class(workspace):
    deficits_before = compute_class_deficits(workspace)
    add_photos(workspace, 20, suggestion="dosa", is_unknown_dish=True)
    assert compute_class_deficits(workspace) == deficits_before
    add_photos(workspace, 20, suggestion="dosa")
    assert compute_class_deficits(workspace)["dosa"] < deficits_before["dosa"]


def test_crawl_feedback_test_photos_changes_nothing(workspace):
    add_photos(workspace, 20, suggestion="dosa")
    expected_deficits = compute_class_deficits(workspace)
    origin = Origin("mastodon", "https://a.test/1.jpg", "https://a.test/1", details={"query": "dosa"})
    for label in (None, "idli", "junk"):
        add_photos(workspace, 20, split="test", suggestion="dosa", label=label, shown="dosa", origin=origin)

    assert compute_class_deficits(workspace) == expected_deficits
    with workspace.read() as catalog:
        assert crawl_feedback.load_judged_origins(catalog) == []


def test_find_rejections_drops_only_queries_and_sites_with_enough_evidence():
    origins = [
        *judge_origins(12, is_rejected=True, query="dosa"),
        *judge_origins(9, is_rejected=True, query="thosai", site="few.test"),
        *judge_origins(3, is_rejected=False, query="idli"),
        *judge_origins(8, is_rejected=True, site="bad.test"),
        *judge_origins(2, is_rejected=False, site="www.bad.test"),
        *judge_origins(40, is_rejected=True, caption="stew", site="general.test"),
        *judge_origins(3, is_rejected=False, site="general.test"),
    ]
    rejections = find_rejections(origins, CLASSES, 0.75)
    assert rejections.queries == {("recipes", "dosa"): "people rejected 12 of 12 photos"}
    assert rejections.sites == {("recipes", "bad.test"): "people rejected 8 of 10 photos"}
    assert vars(find_rejections(origins, CLASSES, 1)) == {"queries": {}, "sites": {}}


@pytest.mark.parametrize(
    ("options", "message"), [({"classes": ["dosai"]}, "dosai"), ({"queries": [" # "]}, "needs a word")]
)
def test_run_crawl_unknown_class_or_empty_query_raises(site, workspace, options, message):
    with pytest.raises(FoodcurateError, match=message):
        run_crawl(workspace, "recipes", urls=site.url, **options)
    assert not site.requests


@pytest.mark.slow
def test_api_spider_rejected_query_is_dropped_until_requested(site, workspace, load_captions):
    api = FakeMastodon(site)
    workspace.config_path.write_text("[classes]\ndosa = { aliases = ['thosai'] }\nidli.target = 0")
    for hashtag in ("dosa", "thosai", "idli"):
        api.add_post(hashtag, hashtag)
    origin = Origin(
        "mastodon", f"{site.url}/old.jpg", f"{site.url}/old", caption="", details={"query": "thosai"}
    )
    add_photos(workspace, 10, label="junk", origin=origin)

    result = run_crawl(workspace, "mastodon", urls=api.url, delay=0)
    assert list(filter(None, load_captions())) == ["dosa"]
    assert "Dropped the query mastodon: thosai: people rejected 10 of 10" in format_crawl_summary(result)

    api.add_post("dosa", "newer-dosa")
    run_crawl(workspace, "mastodon", urls=api.url, delay=0, classes=["idli"], queries=["thosai"])
    assert list(filter(None, load_captions())) == ["dosa", "idli", "thosai"]


@pytest.mark.slow
def test_recipes_spider_narrowed_crawl_leaves_other_recipes_and_dropped_site(
    start_server, workspace, load_captions
):
    site, rejected_site = start_server(), start_server()
    with workspace.config_path.open("a") as file:
        file.write(f"[sources.recipes]\nsites = {[site.url, rejected_site.url]}")
    names_by_path = {"/dosa": "dosa", "/idli": "idli", "/1": "Soft idli", "/2": "Paper thosai"}
    site.add_sitemap(
        "/sitemap.xml", [site.add_recipe(path, name=name) for path, name in names_by_path.items()]
    )
    origin = Origin("recipes", f"{rejected_site.url}/old.jpg", f"{rejected_site.url}/old", caption="")
    add_photos(workspace, 10, label="other_food", origin=origin)

    result = run_crawl(workspace, "recipes", classes=["thosai"])
    assert list(filter(None, load_captions())) == ["Paper thosai", "dosa"]
    assert "/idli" not in site.get_requested_paths()
    assert (result.status, result.sites[f"{rejected_site.url}/"]["status"]) == ("finished", "dropped")
    assert not rejected_site.requests
    assert run_crawl(workspace, "recipes").photos == 2
