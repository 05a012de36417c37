"""Browser tests of label durability under lost responses, restarts and concurrent processes."""

import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from foodcurate.api.demo.site import Recipe, serve_recipes
from tests.browser import ENTER_DEBOUNCE_MS, Annotator
from tests.support import COMMAND, generate_jpeg, get_true_label
from tests.ui.support import PASSWORD, get_labels, start_app

pytestmark = pytest.mark.slow


def test_save_lost_response_is_reported_retried_after_reload_and_logged_once(curated_project, open_app, page):
    annotator = open_app(curated_project)
    page_label, photo_ids = annotator.read_grid()
    page.route("**/api/save", lambda route: (route.fetch(), route.abort()))
    annotator.press_key("Enter")
    expect(annotator.sheet).to_contain_text("Not saved yet")
    next_label, (marked_id, *_) = annotator.read_grid()
    annotator.click_tile(marked_id)
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    page.unroute_all(behavior="ignoreErrors")
    annotator.wait_until_saved()
    assert get_labels(curated_project) == dict.fromkeys(photo_ids, page_label)
    assert len(curated_project.label_history()) == len(photo_ids)
    expect(annotator.get_tile(marked_id)).to_contain_text(f"not {next_label}")


def test_save_killed_server_and_new_login_lose_no_labels(project_with_accounts, page):
    project = project_with_accounts
    process, url = start_app(project)
    try:
        annotator = Annotator(page, url, login=("first", PASSWORD))
        page_label, photo_ids = annotator.read_grid()
        annotator.press_key("Enter")
        annotator.wait_until_saved()
        process.kill()
        process.wait()
        assert get_labels(project) == (saved_labels := dict.fromkeys(photo_ids, page_label))

        page_label, photo_ids = annotator.read_grid()
        page.wait_for_timeout(ENTER_DEBOUNCE_MS)
        page.keyboard.press("Enter")
        expect(annotator.sheet).to_contain_text("Not saved yet")
        project.accounts().change("first", password="another password")
        process, _ = start_app(project, urlsplit(url).port)
        page.wait_for_url("**/login")
        annotator.log_in("first", "another password")
        annotator.wait_until_saved()
    finally:
        process.kill()
    assert get_labels(project) == saved_labels | dict.fromkeys(photo_ids, page_label)
    assert {event["annotator"] for event in project.label_history()} == {"first"}


def test_save_during_concurrent_crawl_and_retrain_loses_no_labels(curated_project, open_app):
    project = curated_project
    true_labels = {row["id"]: get_true_label(row) for row in project.list()}
    project.label({row["id"]: get_true_label(row) for row in project.next(12)})
    recipes = [Recipe("Burger", generate_jpeg("hamburger", seed)) for seed in range(20)]

    def start_command(*arguments):
        command = [*COMMAND, "-p", project.root, *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    with serve_recipes(recipes) as url:
        annotator = open_app(project)
        processes = [
            start_command("retrain", "--epochs", "1"),
            start_command("crawl", "--url", url, "--delay", "0.1"),
        ]
        page_label, photo_ids = annotator.read_grid()
        save_count = 0
        while any(process.poll() is None for process in processes):
            for key in ("Enter", "z"):
                annotator.press_key(key)
                annotator.wait_until_saved()
                annotator.page.wait_for_timeout(500)
                save_count += 1
        annotator.press_key("Enter")
        annotator.wait_until_saved()
    exit_codes = [process.returncode for process in processes]
    assert exit_codes == [0, 0], [process.stdout.read() for process in processes]
    assert save_count > 4
    assert len(project.label_history()) == 12 + (save_count + 1) * len(photo_ids)
    saved_labels = get_labels(project)
    assert {(saved_labels[photo_id], true_labels[photo_id]) for photo_id in photo_ids} == {
        (page_label, page_label)
    }
    assert len(project.list()) == 42 + 20
