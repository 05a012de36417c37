"""Latency from the confirm key to the next page's paint in Chromium, with one annotator and with ten.

Usage: python -m benchmarks.latency [--photos 100000] [--pages 60]

The app runs in its own process. Each annotator has a login and a browser context, and confirms a page every
two to four seconds, which is faster than a person can inspect 30 photos. Finally the server is killed, to
check that every label shown as saved is on disk.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import report_metric
from benchmarks.resource_usage import MAX_MEGABYTES, measure_process
from benchmarks.synthetic import create_synthetic_project
from foodcurate.models.hub import get_cache_directory
from tests.browser import DESKTOP_VIEWPORT, Annotator, launch_chromium
from tests.ui.support import PASSWORD, get_labels, start_app

MAX_P95_LATENCY_MS = {1: 100, 10: 250}  # By the number of concurrent annotators.
# The script runs in the page, so that the timings exclude Playwright's overhead.
CONFIRM_PAGES_SCRIPT = """pageCount => {
    const sheet = document.querySelector("#confirm .sheet");
    const getPhotoIds = () => [...sheet.querySelectorAll(".board figure")].map(tile => tile.dataset.id);
    const pressKey = key => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const waitForPaint = () => new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
    window.run = { paintLatencies: [], saveLatencies: [], savedIds: [] };
    run.completion = (async () => {
        while (run.paintLatencies.length < pageCount) {
            await fc.pause(2000 + 2000 * Math.random());
            if (sheet.dataset.method === "sort") pressKey("1");
            const [photoIds, startTime] = [getPhotoIds(), performance.now()];
            pressKey("Enter");
            fc.outbox.sent.then(() => {
                run.savedIds.push(...photoIds);
                run.saveLatencies.push(performance.now() - startTime);
            });
            while (getPhotoIds()[0] === photoIds[0] || sheet.ariaBusy !== "false") await fc.pause(1);
            await waitForPaint();
            run.paintLatencies.push(performance.now() - startTime);
        }
    })();
}"""


def open_windows(browser, url, account_names):
    """Return a browser window on the Confirm tab of `url` for each of `account_names`."""
    windows = []
    for name in account_names:
        annotator = Annotator(browser.new_page(viewport=DESKTOP_VIEWPORT), url, login=(name, PASSWORD))
        annotator.open_tab("Confirm")
        windows.append(annotator.page)
    return windows


def start_confirming(windows, page_count):
    """Make each of `windows` confirm `page_count` pages in the background."""
    for window in windows:
        window.evaluate(CONFIRM_PAGES_SCRIPT, page_count)


def collect_values(windows, expression):
    """Return the concatenated arrays that the JavaScript `expression` gives in each of `windows`."""
    return [value for window in windows for value in window.evaluate(expression)]


def report_latencies(windows, page_count):
    """Confirm `page_count` pages in each of `windows`, and print the paint and save latencies."""
    start_confirming(windows, page_count)
    latencies = collect_values(windows, "run.completion.then(() => run.paintLatencies)")
    print(f"{len(windows)} at once, {len(latencies)} pages: median {np.median(latencies):.0f} ms")
    report_metric("  p95 in ms", np.percentile(latencies, 95), at_most=MAX_P95_LATENCY_MS[len(windows)])
    save_latencies = collect_values(windows, "fc.outbox.sent.then(() => run.saveLatencies)")
    print("  until saved: median {:.0f} ms, p95 {:.0f} ms".format(*np.percentile(save_latencies, [50, 95])))


def run_benchmark(project_directory, photo_count, page_count):
    """Measure latency, memory and durability on a synthetic project of `photo_count` photos."""
    project, _ = create_synthetic_project(project_directory, photo_count)
    account_names = [f"script {index}" for index in range(max(MAX_P95_LATENCY_MS))]
    for name in account_names:
        project.accounts().add(name, PASSWORD)
    process, url = start_app(project)
    try:
        with launch_chromium() as browser:
            windows = []
            for annotator_count in MAX_P95_LATENCY_MS:
                for window in windows:
                    window.close()
                windows = open_windows(browser, url, account_names[:annotator_count])
                report_latencies(windows, max(page_count // annotator_count, page_count // 4))
            report_metric("the server's peak in MB", measure_process(process.pid)[1], at_most=MAX_MEGABYTES)
            saved_ids = set(collect_values(windows, "run.savedIds"))
            start_confirming(windows, page_count)
            windows[0].wait_for_timeout(10_000)
            process.kill()
            saved_ids.update(collect_values(windows, "run.savedIds"))
    finally:
        process.kill()
    lost_ids = saved_ids - get_labels(project).keys()
    report_metric(f"lost of {len(saved_ids)} labels shown as saved", len(lost_ids), at_most=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--photos", type=int, default=100_000)
    parser.add_argument("--pages", type=int, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=get_cache_directory("benchmarks")) as directory:
        run_benchmark(Path(directory) / "project", arguments.photos, arguments.pages)
