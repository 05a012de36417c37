"""The process that runs Scrapy. It reads a job from stdin, writes messages to stdout and logs to stderr."""

import gc
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.utils.misc import load_object

from foodcurate.core.child_process import register_parent_exit_callback
from foodcurate.storage.photo_inserts import URL_LIST_SOURCE
from foodcurate.storage.splits import count_split_changes
from foodcurate.storage.workspace import Workspace
from foodcurate_crawlers.class_deficits import record_exhausted_classes
from foodcurate_crawlers.crawl_state import CrawlState
from foodcurate_crawlers.credentials import RedactingStream
from foodcurate_crawlers.messages import RECHECK_SOURCE, CrawlJob, Message, decode_message, encode_message
from foodcurate_crawlers.runner import SHUTDOWN_TIMEOUT_SECONDS
from foodcurate_crawlers.settings import build_scrapy_settings
from foodcurate_crawlers.sources import SOURCES

FLUSH_INTERVAL_SECONDS = 1


def main() -> None:
    """Run the job on stdin, and send its result or failure as the final message."""
    gc.freeze()  # Excludes everything imported so far from garbage collection, including the one at exit.
    # The parent process also receives Ctrl-C, and then closes this process's stdin.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stderr = RedactingStream(sys.stderr)
    job = decode_message(sys.stdin.buffer.readline())
    assert isinstance(job, CrawlJob)
    crawl_state = CrawlState(job)
    register_parent_exit_callback(lambda: _shut_down_worker(crawl_state))
    try:
        workspace = Workspace(Path(job.project_directory))
        # A second lock: a killed parent releases its own while this process is still flushing.
        with workspace.acquire_lock("crawler", quiet=True):
            _run_spider(workspace, job, crawl_state)
    except Exception as error:
        crawl_state.abort_crawl(error)
    _send_message(crawl_state.build_final_message())


def _run_spider(workspace: Workspace, job: CrawlJob, crawl_state: CrawlState) -> None:
    config = workspace.load_config()
    process = AsyncCrawlerProcess(build_scrapy_settings(job.contact))
    is_recheck = job.source == RECHECK_SOURCE
    spider_path = "recheck.RecheckSpider" if is_recheck else SOURCES[job.source].spider_path
    spider_class = load_object(f"foodcurate_crawlers.spiders.{spider_path}")
    crawl_state.load_history(workspace, spider_class.history_key or job.source)
    crawl_task = process.crawl(spider_class, job, workspace, config, crawl_state)
    crawl_ended = threading.Event()

    def flush_until_crawl_ends() -> None:
        has_ended = False
        while not has_ended:
            has_ended = crawl_ended.wait(FLUSH_INTERVAL_SECONDS)
            crawl_state.flush_records(workspace, config)
            _send_message(crawl_state.build_progress_message())

    flush_thread = threading.Thread(target=flush_until_crawl_ends)
    flush_thread.start()
    try:
        process.start(install_signal_handlers=False)
        crawl_task.result()
    finally:
        crawl_ended.set()
        flush_thread.join()
        crawl_state.report_sites()
    # A site that failed may have more photos, and a narrowed crawl does not read everything.
    if not crawl_state.result.failed_sites and not (job.classes or job.queries or is_recheck):
        record_exhausted_classes(workspace, job, crawl_state.exhausted_classes, crawl_state.result)
    if job.source == URL_LIST_SOURCE:  # The only source that gives splits.
        with workspace.read() as catalog:
            crawl_state.result.split_changes = count_split_changes(catalog)


def _shut_down_worker(crawl_state: CrawlState) -> None:
    """Request a graceful stop, and force the process to exit if that times out."""
    crawl_state.stop_requested.set()
    time.sleep(SHUTDOWN_TIMEOUT_SECONDS)
    os._exit(1)


def _send_message(message: Message) -> None:
    with suppress(OSError):  # The parent has exited, but the fetched photos must still be flushed.
        sys.stdout.buffer.write(encode_message(message))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
