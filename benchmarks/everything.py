"""Times each feature through the CLI, the Python API and the app, with peak memory, at three sizes.

Usage: python -m benchmarks.everything [--sizes N...] [--through cli api app] [--added N] [--skip FEATURE...]

The projects are synthetic. Models process a fixed number of real photos at every size: those that are
added, of which a tenth are crawled, and 200 to retrain on.
"""

import argparse
import json
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from benchmarks.common import DATA_DIRECTORY, list_photo_files
from benchmarks.features import INCREMENTAL_CURATION, build_feature_table
from benchmarks.reporting import report_metric
from benchmarks.resource_usage import ResourceUsage, measure_command, measure_process
from benchmarks.synthetic import create_synthetic_project
from foodcurate.api.demo.site import Recipe, serve_recipes
from foodcurate.models.hub import get_cache_directory
from tests.browser import DESKTOP_VIEWPORT, Annotator, launch_chromium
from tests.support import COMMAND, edit_config
from tests.ui.support import start_app

RETRAIN_LABEL_COUNT = 200
TARGET_SECONDS = {("cli", "--help"): 0.3, ("cli", "status"): 1, ("app", "start"): 5}
MAX_INCREMENTAL_SLOWDOWN = 1.5


@contextmanager
def create_inputs(photo_count, added_count):
    """Yield a directory with the inputs of `build_feature_table`, and a project of `photo_count` in it."""
    with tempfile.TemporaryDirectory(dir=get_cache_directory("benchmarks")) as directory_name:
        directory, paths = Path(directory_name), list_photo_files(DATA_DIRECTORY / "fruit_veg")[:added_count]
        project, true_labels = create_synthetic_project(directory / "project", photo_count, link_files=True)
        edit_config(project, "unlabelled = 2000", "unlabelled = 0")
        for name, photo_ids in (
            ("few", list(true_labels)[:RETRAIN_LABEL_COUNT]),
            ("tenth", list(true_labels)[::10]),
        ):
            lines = (f"{photo_id},{true_labels[photo_id]}\n" for photo_id in photo_ids)
            (directory / f"{name}.csv").write_text("id,label\n" + "".join(lines))
        (directory / "added").mkdir()
        for index, path in enumerate(paths[added_count // 10 :]):
            path.copy(directory / "added" / f"{index}.jpg")
        duplicate_id = next(row["id"] for row in project.rows() if row["duplicate_of"])
        recipes = [
            Recipe(f"Dosa {index}", path.read_bytes())
            for index, path in enumerate(paths[: added_count // 10])
        ]
        with serve_recipes(recipes) as site_url:
            (directory / "inputs.json").write_text(json.dumps({"site": site_url, "copy": duplicate_id}))
            yield directory, project


def measure_cli(directory, project, skipped_features):
    for name, (arguments, _) in build_feature_table(directory).items():
        if name not in skipped_features:
            yield name, measure_command(*COMMAND, "-p", project.root, *arguments)[0]


def measure_api(directory, project, skipped_features):
    _, output_lines = measure_command(
        sys.executable, "-m", "benchmarks.features", directory, *skipped_features
    )
    for name, usage in map(json.loads, output_lines):
        yield name, ResourceUsage(*usage)


def measure_app(directory, project, skipped_features):
    """Time each page until it is ready. CPU time and memory are the server's, background work included."""
    with launch_chromium() as browser:
        page, start_time, start_cpu_seconds = (
            browser.new_page(viewport=DESKTOP_VIEWPORT),
            time.perf_counter(),
            0,
        )
        page.set_default_timeout(300_000)
        process, url = start_app(project)
        try:
            for name in _visit_tabs(Annotator(page, url), directory / "added" / "0.jpg"):
                cpu_seconds, peak_megabytes = measure_process(process.pid)
                yield (
                    name,
                    ResourceUsage(
                        time.perf_counter() - start_time, cpu_seconds - start_cpu_seconds, peak_megabytes
                    ),
                )
                start_time, start_cpu_seconds = time.perf_counter(), cpu_seconds
        finally:
            process.kill()


def _visit_tabs(annotator, photo_path):
    yield "start"
    for title in ("Decide", "Review", "Classes", "Progress", "Explore"):
        annotator.open_tab(title)
        yield title
    annotator.get_part("text").fill("dosa")
    annotator.page.keyboard.press("Enter")
    annotator.wait_until_idle()
    yield "search"
    annotator.open_tab("Try it")
    annotator.upload_files({photo_path.name: photo_path.read_bytes()})
    annotator.sheet.locator(".plate").wait_for()
    yield "Try it"
    annotator.open_tab("Confirm")
    annotator.press_key("Enter")
    annotator.wait_until_saved()
    yield "Confirm, and save a page"


INTERFACES = {"cli": measure_cli, "api": measure_api, "app": measure_app}


def main(sizes, interfaces, added_count, skipped_features):
    for interface in interfaces:
        seconds_by_feature = {}
        for size in sizes:
            with create_inputs(size, added_count) as (directory, project):
                for name, usage in INTERFACES[interface](directory, project, skipped_features):
                    print(f"{interface}, {size:,} photos, {name}: {usage}", flush=True)
                    seconds_by_feature.setdefault(name, []).append(usage.seconds)
        _report_targets(interface, sizes, seconds_by_feature)


def _report_targets(interface, sizes, seconds_by_feature):
    for name, seconds in seconds_by_feature.items():
        if target := TARGET_SECONDS.get((interface, name)):
            report_metric(f"{interface}, {name}, slowest", max(seconds), at_most=target)
    if INCREMENTAL_CURATION in seconds_by_feature and sizes[1:]:
        first, *_, last = seconds_by_feature[INCREMENTAL_CURATION]
        report_metric(
            f"{interface}, {INCREMENTAL_CURATION}, largest over smallest",
            last / first,
            at_most=MAX_INCREMENTAL_SLOWDOWN,
        )
    for index, (smaller, larger) in enumerate(pairwise(sizes)):
        growth, name = max(
            (seconds[index + 1] / max(seconds[index], 0.01), name)
            for name, seconds in seconds_by_feature.items()
        )
        report_metric(
            f"{interface}, {larger:,} over {smaller:,}, at worst ({name})",
            growth,
            at_most=1.2 * larger / smaller,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument(
        "--through", dest="interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES)
    )
    parser.add_argument("--added", dest="added_count", type=int, default=1_000)
    parser.add_argument("--skip", dest="skipped_features", nargs="+", default=[], metavar="FEATURE")
    main(**vars(parser.parse_args()))
