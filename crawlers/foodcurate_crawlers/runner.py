"""Runs each crawl in a worker process, because Twisted's reactor can start only once per process."""

import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import certifi

from foodcurate.core.errors import FoodcurateError, translate_disk_errors
from foodcurate.core.progress import create_progress_bar, log_message
from foodcurate.storage.runs import record_run
from foodcurate.storage.workspace import Workspace
from foodcurate_crawlers.job_builder import CONTACT_HINT, build_crawl_job
from foodcurate_crawlers.messages import (
    CrawlJob,
    CrawlProgress,
    CrawlResult,
    Message,
    decode_message,
    encode_message,
)
from foodcurate_crawlers.urls import is_loopback_url

SHUTDOWN_TIMEOUT_SECONDS = 10  # The time that a stopped worker has to flush its state.
_WORKER_ENVIRONMENT = {
    # Photos are already decoded in parallel, so these thread pools would only busy-wait.
    "OPENCV_FOR_THREADS_NUM": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Makes glibc reuse one photo's memory for the next, instead of having the kernel zero new pages.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}


class CrawlError(FoodcurateError):
    """A crawl failed as a whole. `result` has what it stored until then, and each site's report."""

    def __init__(self, result: CrawlResult) -> None:
        super().__init__(result.error)
        self.result = result


def run_crawl(
    workspace: Workspace,
    source: str,
    *,
    urls: str | Path | Sequence[str | Path] = (),
    limit: int | None = None,
    delay: float | None = None,
    contact: str | None = None,
    classes: Sequence[str] = (),
    queries: Sequence[str] = (),
) -> CrawlResult:
    """Store up to `limit` new photos from `source`, for only `classes` and `queries` if either is given.

    `urls`, `delay` and `contact` override the settings.
    """
    addresses = [str(urls)] if isinstance(urls, str | Path) else [str(url) for url in urls]
    job = build_crawl_job(workspace, source, addresses, limit, delay, contact, classes, queries)
    arguments = {"source": source, "urls": addresses, "classes": job.classes, "queries": job.queries}
    with workspace.acquire_lock("crawl"), record_run(workspace, "crawl", arguments) as run:
        result = execute_job(workspace, replace(job, run_id=run.id))
        run.result, run.details, run.error = result, asdict(result), result.error
        if result.status == "failed":
            raise CrawlError(result)
    return result


def execute_job(workspace: Workspace, job: CrawlJob) -> CrawlResult:
    """Run `job` in a worker process, and return its result, even a failed one. Hold the "crawl" lock."""
    is_loopback_only = job.trusted_urls and all(map(is_loopback_url, job.trusted_urls))
    if not (job.contact or is_loopback_only):
        log_message(f"Sites cannot tell who is crawling. {CONTACT_HINT}")
    log_path = workspace.project_directory / "logs" / f"crawl-{job.source}.log"
    with translate_disk_errors(log_path):
        result = _run_worker(job, log_path)
    if not isinstance(result, CrawlResult):
        raise FoodcurateError(
            f"The crawler ended unexpectedly; see {log_path}. Run the crawl again to resume."
        )
    return result


def _run_worker(job: CrawlJob, log_path: Path) -> Message | None:
    """Return the worker's final message. It stops when its stdin closes, as when this process dies."""
    log_path.parent.mkdir(exist_ok=True)
    # -P keeps the working directory off sys.path. OpenSSL finds no CA certificates on Windows and macOS.
    command = [sys.executable, "-P", "-m", "foodcurate_crawlers.worker"]
    environment = {"SSL_CERT_FILE": certifi.where(), **_WORKER_ENVIRONMENT, **os.environ}
    with log_path.open("ab") as log_file:
        worker = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log_file, env=environment
        )
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(encode_message(job))
        worker.stdin.flush()
        return _wait_for_final_message(map(decode_message, worker.stdout), job.limit)
    finally:
        try:
            worker.communicate(timeout=SHUTDOWN_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            worker.kill()
            worker.communicate()


def _wait_for_final_message(messages: Iterable[Message], limit: int | None) -> Message | None:
    """Show the progress reports among `messages` in a progress bar, and return the first other message."""
    with create_progress_bar("Crawling", limit, unit="photo" if limit else "page") as bar:
        for message in messages:
            if not isinstance(message, CrawlProgress):
                return message
            if limit:
                bar.set_postfix_str(f"{message.completed_count:,} {message.unit}s read", refresh=False)
            else:
                bar.unit = message.unit
                bar.total = message.expected_count and max(message.completed_count, message.expected_count)
                bar.set_postfix_str(f"{message.new_photo_count:,} new photos", refresh=False)
            bar.update((message.new_photo_count if limit else message.completed_count) - bar.n)
    return None
