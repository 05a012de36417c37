"""`foodcurate forget`, and the blocklist's effect on later crawls and imports."""

import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import ImageOps

from foodcurate import FoodcurateError, Project
from foodcurate.core.images import encode_jpeg
from foodcurate.ingestion.upload import add_upload
from foodcurate.storage import erasure
from foodcurate.storage.forgotten import Blocklist, normalise_author
from foodcurate.storage.vectors import list_vector_files
from foodcurate.workflows.summaries.forget import format_forget_summary
from tests.crawlers.fake_services import FakeMastodon
from tests.curation.support import import_and_curate
from tests.support import TINY_NETWORK, edit_config, generate_textured_image, index_rows_by_stem, run_cli

pytestmark = pytest.mark.slow


def find_files_containing(project, *texts):
    paths = [path for path in project.root.rglob("*") if path.is_file()]
    return [path.name for path in paths if any(text.encode() in path.read_bytes() for text in texts)]


def import_table(project, directory, *rows):
    """Import a CSV table with a generated photo for each (seed, URL, author) of `rows`."""
    directory.mkdir()
    for seed, _, _ in rows:
        generate_textured_image(seed).save(directory / f"{seed}.jpg")
    lines = [f"{seed}.jpg,pizza,{url},{author}" for seed, url, author in rows]
    (directory / "labels.csv").write_text("\n".join(["file,label,url,author", *lines]), encoding="utf-8")
    return project.import_photos(directory / "labels.csv")


def test_forget_by_author_domain_and_url_erases_photos_and_blocks_recrawl(empty_project, start_server):
    project, mastodon, cdn = empty_project, FakeMastodon(start_server()), start_server()
    edit_config(project, "private_hosts = []", f'private_hosts = ["{cdn.url}"]')

    def add_post(name, image, author="cook", image_server=mastodon.server):
        image_server.add_file(f"/img/{name}", encode_jpeg(image, quality=90))
        post = mastodon.build_post("unused", 1000 + len(mastodon.posts["pizza"])) | {
            "url": f"{mastodon.url}/{author}/{name}",
            "content": f"caption-{name}",
            "account": mastodon.build_account(author.split("@")[0]) | {"acct": author},
            "media_attachments": [{"type": "image", "url": f"{image_server.url}/img/{name}"}],
        }
        mastodon.posts["pizza"].insert(0, post)

    add_post("first", generate_textured_image(0), "zebedee@old.test")
    add_post("reposted", ImageOps.mirror(generate_textured_image(0)))
    add_post("hosted", generate_textured_image(1), image_server=cdn)
    add_post("single", generate_textured_image(2))
    add_post("retained", generate_textured_image(3))
    assert project.crawl("mastodon", urls=mastodon.url, delay=0).photos == 5
    assert find_files_containing(project, "zebedee") == ["catalog.duckdb"]
    id_by_name = {name: row["id"] for name, row in index_rows_by_stem(project).items()}
    request = {"authors": ["@Zebedee@old.test", "cok"], "domains": cdn.url}

    dry_run_result = project.forget(f"{mastodon.url}/cook/single", **request, dry_run=True)
    assert len(project.list()) == 5
    result = project.forget(f"{mastodon.url}/cook/single", **request)

    expected_ids = sorted(set(id_by_name.values()) - {id_by_name["retained"], id_by_name["reposted"]})
    assert dry_run_result.photos == result.photos == expected_ids
    assert dry_run_result.set_aside == result.set_aside == [id_by_name["reposted"]]
    assert f"Set aside 1 likely copy: {result.set_aside[0][:12]}" in format_forget_summary(result)
    assert project.forget(result.set_aside).photos == result.set_aside
    assert "matches 'cok'" in format_forget_summary(result)
    assert list(index_rows_by_stem(project)) == ["retained"]
    assert [path.name[:64] for path in project.root.glob("[pt]h*/*/*")] == [id_by_name["retained"]] * 2
    vector_files = list_vector_files(project.workspace)
    assert [int(file.read_vectors().any(axis=1).sum()) for file in vector_files] == [1, 1]
    assert not find_files_containing(project, "zebedee", "reposted", "hosted", "/single")

    cdn.requests.clear()
    mastodon.server.requests.clear()
    add_post("renamed", generate_textured_image(4), "zebedee@new.test")
    add_post("moved", generate_textured_image(2))
    add_post("hosted-too", generate_textured_image(5), image_server=cdn)
    add_post("redirected", generate_textured_image(6))
    mastodon.server.add_redirect("/img/redirected", f"{cdn.url}/img/hosted")
    add_post("fresh", generate_textured_image(7))
    edit_config(project, "pizza = {}", 'pizza = {aliases = ["pie"]}')
    mastodon.posts["pie"] = mastodon.posts["pizza"]
    second_crawl = project.crawl("mastodon", urls=mastodon.url, delay=0)

    assert (second_crawl.photos, second_crawl.skipped["photo: forgotten"], cdn.requests) == (1, 8, [])
    requested_paths = sorted(mastodon.server.get_requested_paths("/img"))
    assert requested_paths == ["/img/fresh", "/img/moved", "/img/redirected"]
    assert not find_files_containing(project, "zebedee")
    assert project.curate().rejected == {"forgotten": 4}


def test_forget_with_dependent_artifacts_lists_them_and_keeps_project_usable(labelled_project, tmp_path):
    project, rows = labelled_project, labelled_project.list()
    last_labelled_id = project.label_history()[-1]["id"]
    photo_id = next(row for row in rows if row["state"] == "active" and row["split"] == "train")["id"]
    export_path = project.export(tmp_path / "first").path
    for model_number, trained_id in ((1, photo_id), (2, "0" * 64)):
        (model_directory := project.workspace.get_model_directory(model_number)).mkdir(parents=True)
        (model_directory / "photos.txt").write_text(f"{trained_id}\n")
    dependent_model_directory = project.workspace.get_model_directory(1)
    run_directory = shutil.copytree(dependent_model_directory, project.root / "comparison" / "runs" / "a")

    process = run_cli("-p", project.root, "forget", photo_id[:12], last_labelled_id, "--json")

    result = json.loads(process.stdout)
    assert (result["exports"], result["models"]) == ([export_path], [str(dependent_model_directory)])
    assert not run_directory.exists()
    label_log = project.label_history()
    assert label_log[-1]["seq"] == len(rows)
    assert not [event for event in label_log if event["id"] in result["photos"] and event["label"]]
    project.label({photo_id: "pizza"})
    assert project.restore([photo_id]) == 0
    assert project.status().rejected["forgotten"] == len(result["photos"])
    assert len(project.list()) == len(rows) - len(result["photos"])
    project.export(tmp_path / "second")
    assert photo_id not in (tmp_path / "second" / "metadata.jsonl").read_text()


def test_forget_after_interrupted_run_completes_it(labelled_project, monkeypatch):
    photo_id = labelled_project.list()[0]["id"]
    with monkeypatch.context() as patch:
        patch.setattr(erasure, "rewrite_catalog", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            labelled_project.forget(photo_id)
    assert photo_id in labelled_project.forget(authors="nobody").photos
    assert labelled_project.forget(authors="nobody").photos == []


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({}, "Name what to forget"),
        ({"photos": "abc"}, "no photo of this project has the id"),
        ({"authors": "@"}, "names no author"),
        ({"domains": "com"}, "not a domain"),
        ({"domains": "https://example.com/asha"}, "not a domain"),
    ],
)
def test_forget_with_invalid_arguments_raises_specific_error(workspace, arguments, expected_message):
    with pytest.raises(FoodcurateError, match=expected_message):
        Project(workspace.project_directory).forget(**arguments)


def test_blocklist_with_domain_and_author_matches_subdomains_and_coauthors():
    blocklist = Blocklist()
    blocklist.add_keys("domain", ["food.test"])
    blocklist.add_keys("author", [normalise_author("u/Asha")])
    assert all(map(blocklist.has_url, ["http://food.test/", "https://img.FOOD.test.:8443/a.jpg"]))
    assert not any(
        map(blocklist.has_url, ["https://seafood.test/", "https://a.test/food.test", "/food.test"])
    )
    assert blocklist.has_author("Ravi, ASHA", {})
    assert not blocklist.has_author("Ashani", {})


@pytest.mark.parametrize(
    ("url", "other_url"),
    [
        ("https://X.test/crème brûlée.jpg#top", "https://x.test/2.jpg"),
        ("https://bücher.test/a%20b.jpg", "https://x.test/2.jpg"),
        ("https://x.test/caf%E9.jpg", "https://x.test/caf%E8.jpg"),
        ("https://x.test/#/recipe/12", "https://x.test/#/recipe/13"),
    ],
)
def test_forget_by_raw_url_from_table_matches_one_photo(empty_project, tmp_path, url, other_url):
    import_table(empty_project, tmp_path / "a", (1, url, ""), (2, other_url, ""))
    assert len(empty_project.forget(url).photos) == 1


def test_forget_with_url_shared_by_retained_photo_does_not_block_url(empty_project, tmp_path):
    shared_url = "https://x.test/dataset"
    import_table(empty_project, tmp_path / "a", (1, shared_url, ""), (2, shared_url, ""))
    empty_project.forget(index_rows_by_stem(empty_project)["1"]["id"])
    assert import_table(empty_project, tmp_path / "b", (3, shared_url, "")).photos == 1


def test_forget_waiting_for_import_lock_sets_aside_duplicate_added_meanwhile(empty_project, tmp_path):
    image = generate_textured_image(1)
    photo_id = import_and_curate(empty_project, tmp_path / "a", original=image)["original"]["id"]
    with ThreadPoolExecutor() as executor, empty_project.workspace.acquire_lock("import"):
        future = executor.submit(Project(empty_project.root).forget, photo_id)
        time.sleep(1)
        duplicate_jpeg = encode_jpeg(image.resize((240, 180)), 90)
        add_upload(empty_project.workspace, duplicate_jpeg, "a", author="", licence="")
    assert future.result().copies == 1


def test_forget_by_domain_and_author_applies_to_imported_tables(empty_project, tmp_path):
    first_rows = (1, "https://gone.test/1.jpg", ""), (2, "https://me:secret@stays.test/2.jpg", "")
    import_table(empty_project, tmp_path / "a", *first_rows)
    assert len(empty_project.forget(domains="gone.test", authors="Zebedee").photos) == 1
    second_rows = (3, "https://gone.test/3.jpg", ""), (4, "", "zebedee"), (5, "", "cook")
    import_result = import_table(empty_project, tmp_path / "b", *second_rows)
    assert (import_result.photos, len(import_result.failed)) == (1, 2)
    empty_project.export(tmp_path / "export")
    metadata_text = (tmp_path / "export" / "metadata.jsonl").read_text()
    assert "https://stays.test/2.jpg" in metadata_text
    assert "secret" not in metadata_text


def test_forget_with_no_match_keeps_derived_artifacts(labelled_project):
    derived_paths = sorted(labelled_project.root.glob("embeddings/*/derived/*"))
    assert not labelled_project.forget(domains="elsewhere.test").photos
    assert sorted(labelled_project.root.glob("embeddings/*/derived/*")) == derived_paths != []
    assert labelled_project.status().next != "foodcurate curate"


@pytest.mark.parametrize(
    "byline",
    [
        "Asha Test and Ben",
        "Ben & Asha Test",
        "Ben; Asha Test",
        "Ben, Ravi, and Asha Test",
        "Ben / Asha Test",
        "Photo by Asha Test",
        "Salt and Pepper, Ben",
    ],
)
def test_blocklist_with_author_matches_each_name_of_byline(byline):
    blocklist = Blocklist()
    blocklist.add_keys("author", ["asha test", "salt and pepper"])
    assert blocklist.has_author(byline, {})
    assert not blocklist.has_author(byline.replace("Test", "Tester").replace("Salt", "Sea Salt"), {})


def test_forget_with_suspected_duplicate_sets_it_aside_until_restored(empty_project, tmp_path):
    image = generate_textured_image(1)
    rows = import_and_curate(empty_project, tmp_path / "a", original=image, mine=image.resize((240, 180)))
    result = empty_project.forget(rows["original"]["id"])
    assert (result.photos, result.set_aside) == ([rows["original"]["id"]], [rows["mine"]["id"]])
    empty_project.curate()
    assert [(row["id"], row["state"]) for row in empty_project.list()] == [(rows["mine"]["id"], "rejected")]
    assert empty_project.restore(result.set_aside) == 1
    assert [row["state"] for row in empty_project.list()] == ["active"]


def test_forget_after_retrain_leaves_no_copy_in_own_exports_or_reports(labelled_project):
    project = labelled_project
    row = next(row for row in project.list() if (row["split"], row["label"]) == ("test", "pizza"))
    project.label({row["id"]: "sushi"}, verdict=True)  # The report then shows it as a mistake.
    project.retrain(backbone=TINY_NETWORK, epochs=1)
    assert {"report.html", "metadata.jsonl"} <= set(find_files_containing(project, row["id"][:12]))
    assert project.forget(row["id"]).exports == []
    assert find_files_containing(project, row["id"][:12]) in ([], ["catalog.duckdb"])  # Its tombstone.
    assert not list(project.root.rglob(f"{row['id'][:12]}*"))
    assert len(list(project.root.glob("exports/0001/*/*/*.jpg"))) == 41


@pytest.mark.parametrize(("reply", "remaining_count"), [(b"n\n", 42), (b"y\n", 41)])
def test_forget_on_terminal_lists_photos_and_asks(labelled_project, reply, remaining_count):
    short_id = labelled_project.list()[0]["id"][:12]
    controller, terminal = os.openpty()
    os.write(controller, reply)
    process = run_cli(
        "-p", labelled_project.root, "forget", short_id, stdin=terminal, expect_success=reply == b"y\n"
    )
    os.close(controller), os.close(terminal)
    assert f"Would erase 1 photo: {short_id}" in process.stderr
    assert len(labelled_project.list()) == remaining_count
