"""`run` and `history`. Every source here is on loopback."""

import json
import shlex
import subprocess
import threading
import time

import pytest
import tomlkit
from typer.testing import CliRunner

from foodcurate import FoodcurateError, Project
from foodcurate.cli.main import app
from foodcurate.core.config.sources import CommonsSource, RecipesSource, Sources
from foodcurate.storage.runs import record_run
from foodcurate.storage.source_checks import SourceChange
from foodcurate.workflows.history import compute_growth
from foodcurate.workflows.pipeline import schedule, steps
from foodcurate.workflows.pipeline.results import PipelineError
from foodcurate.workflows.recheck import RecheckResult
from foodcurate_crawlers.sources import list_configured_sources
from tests.storage.support import import_files
from tests.support import COMMAND, TINY_NETWORK, generate_jpeg

HOOKS = {"on_finish": "cat >> finished.jsonl", "on_failure": "cat >> failed.jsonl"}


def configure_project(project, sites=(), train=None, **run_settings):
    """Replace the starter sites with `sites`, and apply `train` and `run_settings`."""
    document = tomlkit.parse(project.workspace.config_path.read_text())
    document["sources"]["recipes"]["sites"] = [server.url for server in sites]
    document["crawl"]["delay"] = 0.0
    document["train"].update(train or {})
    document["run"].update(HOOKS | run_settings)
    project.workspace.config_path.write_text(tomlkit.dumps(document))


def read_hook_statuses(project):
    """Return the status of each pass that `on_finish` received, and of each that `on_failure` did."""
    paths = (project.root / "finished.jsonl", project.root / "failed.jsonl")
    return tuple(
        [json.loads(line)["status"] for line in path.read_text().splitlines()] if path.exists() else []
        for path in paths
    )


def add_recipes(server, seeds):
    for seed in seeds:
        server.add_file(f"/{seed}.jpg", generate_jpeg("pizza", seed))
    paths = [server.add_recipe(f"/pizza-{seed}", image=f"/{seed}.jpg") for seed in seeds]
    server.add_page("/", paths)


def test_list_configured_sources_untouched_commons_is_left_out():
    assert list_configured_sources(Sources(recipes=RecipesSource(sites=["a.test"]))) == ["recipes"]
    assert list_configured_sources(Sources(commons=CommonsSource(categories=["Dosa"]))) == ["commons"]


def test_list_runs_repeated_files_and_interruption_gives_yield_and_status(empty_project):
    workspace = empty_project.workspace
    import_files(workspace, "/first", {"a": "pizza", "b": "junk"})
    import_files(workspace, "/second", {"a": "pizza", "c": "sushi"})
    with pytest.raises(KeyboardInterrupt), record_run(workspace, "export", {}):
        raise KeyboardInterrupt
    for _ in range(2):
        with pytest.raises(FoodcurateError), record_run(workspace, "retrain", {}):
            assert empty_project.list_runs()[-1]["status"] == "running"
            raise FoodcurateError("No memory.")

    runs = empty_project.list_runs()

    assert [run["status"] for run in runs] == ["finished", "finished", "interrupted", "failed", "failed"]
    assert [run["yield"]["import"] for run in runs[:2]] == [
        {"fetched": 2, "copies": 0, "junk": 1, "labelled": 1, "kept": 1},
        {"fetched": 2, "copies": 1, "junk": 0, "labelled": 1, "kept": 1},
    ]
    assert [point["kept"] for point in compute_growth(workspace)] == [1, 2]
    table = CliRunner().invoke(app, ["-p", str(empty_project.root), "history"]).stdout
    assert "No memory." in table and "  second" in table


@pytest.mark.slow
def test_run_one_dead_site_completes_every_step_and_exits_with_3(labelled_project, start_server, tmp_path):
    live_site, dead_site = start_server(), start_server()
    add_recipes(live_site, range(100, 103))
    dead_site.add_file("/robots.txt", status=503)
    configure_project(labelled_project, [live_site, dead_site], budget=2, backup="../backup")

    outcome = CliRunner().invoke(app, ["-p", str(labelled_project.root), "run", "--json"])

    assert outcome.exit_code == 3, outcome.output
    result = json.loads(outcome.stdout)
    site_reports = result["sources"]["recipes"]["sites"]
    assert {url: (report["status"], report["photos"]) for url, report in site_reports.items()} == {
        f"{live_site.url}/": ("ok", 2),
        f"{dead_site.url}/": ("failed", 0),
    }
    assert (result["curation"]["embedded"], list(result["skipped"])) == (2, ["retrain"])
    assert labelled_project.workspace.get_export_directory(1).exists()
    assert len(Project(tmp_path / "backup").list()) == 44
    assert read_hook_statuses(labelled_project) == (["partial"], ["partial"])
    _, pass_row, crawl_row, export_row = labelled_project.list_runs()
    assert crawl_row["parent"] == export_row["parent"] == pass_row["id"] == result["id"]
    assert pass_row["yield"]["recipes"]["fetched"] == 2


@pytest.mark.slow
@pytest.mark.parametrize(("checked_count", "expected_exit_code"), [(3, 3), (4, 0)])
def test_run_exits_with_3_only_if_most_rechecked_sources_are_unreachable(
    empty_project, monkeypatch, checked_count, expected_exit_code
):
    configure_project(empty_project, sources=[], on_finish="", on_failure="")
    change = SourceChange("0" * 64, "recipes", "https://a.example/0.jpg", None, "unknown", "timed out")
    recheck_result = RecheckResult(checked_count, unreachable=[change] * 2)
    monkeypatch.setattr(steps, "recheck_sources", lambda *arguments, **options: recheck_result)

    outcome = CliRunner().invoke(app, ["-p", str(empty_project.root), "run"])

    assert outcome.exit_code == expected_exit_code, outcome.output
    assert ("most rechecked sources failed" in outcome.output) == bool(expected_exit_code)


@pytest.mark.slow
def test_run_killed_during_crawl_refuses_overlap_and_resumes_within_budget(labelled_project, site):
    add_recipes(site, range(100, 106))
    is_released = threading.Event()
    for seed in range(102, 106):
        response = site.routes[f"/{seed}.jpg"]
        site.routes[f"/{seed}.jpg"] = lambda response=response: is_released.wait(60) and response
    configure_project(labelled_project, [site], budget=3, export=False)
    with subprocess.Popen([*COMMAND, "-p", labelled_project.root, "run"]) as process:
        try:
            while process.poll() is None and len(labelled_project.list()) < 44:
                time.sleep(0.5)
            with pytest.raises(FoodcurateError, match="in progress"):
                labelled_project.run_pipeline()
        finally:
            process.kill()
    with labelled_project.workspace.acquire_lock("crawler"):
        is_released.set()
    assert [run["status"] for run in labelled_project.list_runs()[1:]] == ["interrupted", "interrupted"]

    result = labelled_project.run_pipeline()

    assert (result.id, result.sources["recipes"].photos, len(labelled_project.list())) == (2, 3, 45)
    assert [run["status"] for run in labelled_project.list_runs()] == ["finished"] * 3
    assert read_hook_statuses(labelled_project) == (["finished"], [])


@pytest.mark.slow
def test_run_retrain_command_fails_then_trains_elsewhere(labelled_project, tmp_path):
    train_settings = {"every_labels": 10, "backbone": TINY_NETWORK, "epochs": 1}
    configure_project(labelled_project, train=train_settings, retrain_command="exit 255", backup="../backup")
    with pytest.raises(PipelineError, match=r"retrain: .* status 255") as error_info:
        labelled_project.run_pipeline()
    assert error_info.value.result.backup.photos == 42
    assert read_hook_statuses(labelled_project) == ([], ["failed"])

    command = (
        'cp -R "$FOODCURATE_JOB" ../server && '
        f'{shlex.join(COMMAND)} train ../server && cp -R ../server/model "$FOODCURATE_JOB"'
    )
    configure_project(labelled_project, retrain_command=command)
    result = labelled_project.run_pipeline()

    assert (result.status, result.retrain.model) == ("finished", 1)
    assert json.loads((labelled_project.root / "finished.jsonl").read_text())["retrain"]["model"] == 1
    assert not labelled_project.workspace.remote_job_directory.exists()
    assert "0 new labels" in labelled_project.run_pipeline().skipped["retrain"]


@pytest.mark.slow
def test_watch_pipeline_failed_pass_waits_for_period_also_after_restart(empty_project, monkeypatch):
    configure_project(empty_project, on_finish="exit 1")
    passes = empty_project.watch_pipeline()
    assert next(passes).errors.keys() == {"on_finish"}
    status = schedule.get_schedule_status(empty_project.workspace)
    assert (status.is_watching, status.last_status, bool(status.next_at)) == (True, "failed", True)
    passes.close()
    delays = []

    def shorten_period(delay):
        delays.append(delay)
        configure_project(empty_project, every_hours=1e-9)

    monkeypatch.setattr(schedule, "sleep", shorten_period)
    result = next(empty_project.watch_pipeline())

    assert (result.id, result.status, delays) == (2, "finished", [schedule.POLL_INTERVAL_SECONDS])
    assert not schedule.get_schedule_status(empty_project.workspace).is_watching
