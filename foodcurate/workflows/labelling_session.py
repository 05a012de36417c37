"""The long-lived services behind the labelling app, and the background threads that update them."""

import secrets
import shutil
import threading
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from foodcurate.core.images import decode_image, encode_jpeg
from foodcurate.core.progress import log_message
from foodcurate.curation.exploration.browser import PhotoBrowser
from foodcurate.inference.pool_scoring import PoolScorer
from foodcurate.inference.suggestions import refresh_suggestions
from foodcurate.labelling.accounts import Accounts
from foodcurate.labelling.scheduler import TaskScheduler
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.background_job import BackgroundJob
from foodcurate.workflows.curation import curate_first_batch, curate_in_batches
from foodcurate.workflows.export import export_dataset
from foodcurate.workflows.prediction import predict_photos
from foodcurate.workflows.summaries.datasets import format_export_summary

POLL_INTERVAL_SECONDS = 5  # The delay before changes by other processes are detected.
REFIT_COOLDOWN_FACTOR = 2  # Times the last refit's duration, so that refits do not starve saves.
PREVIEW_SIZE = 256
ARCHIVE_NAME = "dataset.zip"


def has_accounts(project_directory: Path) -> bool:
    """Return whether the project in `project_directory` has any account."""
    return bool(Accounts(Workspace(project_directory)).all())


class LabellingSession:
    """An open project, which is curated and refitted in background threads until `close` is called."""

    def __init__(self, project_directory: Path) -> None:
        self.workspace = Workspace(project_directory)
        curate_first_batch(self.workspace)
        self.accounts = Accounts(self.workspace)
        self.scheduler = TaskScheduler(self.workspace)
        self.photo_browser = PhotoBrowser(self.workspace)
        self.jobs = {
            name: BackgroundJob(self.workspace.project_directory, name)
            for name in ("crawl", "retrain", "watch", "run")
        }
        # It is outside the project, so that the project keeps no copy of a photo that `forget` erases.
        self._temporary_directory = TemporaryDirectory(prefix="foodcurate-", ignore_cleanup_errors=True)
        self._labels_changed, self._photos_changed, self._closed = (threading.Event() for _ in range(3))
        self._photos_changed.set()
        self._pool_scorer = PoolScorer(self.workspace)
        # Separate threads, so that a refit never waits for a long embedding run.
        for task, trigger in (
            (self._refit_suggester, self._labels_changed),
            (self._curate_new_photos, self._photos_changed),
            (self._score_pool, threading.Event()),
        ):
            threading.Thread(target=self._run_on_change, args=(task, trigger), daemon=True).start()

    @property
    def has_active_photos(self) -> bool:
        return self.scheduler.task_cache.active_count > 0

    def notify_labels_changed(self) -> None:
        """Schedule a refit of the suggester."""
        self._labels_changed.set()

    def notify_photos_changed(self) -> None:
        """Schedule curation."""
        self._photos_changed.set()

    def predict_upload(self, image_bytes: bytes) -> tuple[dict[str, Any], bytes | None]:
        """Return the prediction for `image_bytes`, and a JPEG preview if they decode. Nothing is stored."""
        (prediction,) = predict_photos(self.workspace, [image_bytes])
        return prediction, None if prediction["error"] else _encode_preview(image_bytes)

    def export_archive(self, format_name: str) -> tuple[str, str]:
        """Export the dataset as a temporary ZIP file in `format_name`. Return its id and the summary."""
        archive_id = secrets.token_hex(16)
        archive_path = self.get_archive_path(archive_id)
        export_directory = archive_path.with_suffix("").resolve()
        try:
            result = export_dataset(self.workspace, export_directory, format_name)
            with zipfile.ZipFile(archive_path, "w", strict_timestamps=False) as archive:
                for path in sorted(export_directory.rglob("*")):
                    archive.write(path, "dataset" / path.relative_to(export_directory))
                    if path.is_file():
                        path.unlink()  # Otherwise the dataset would be on disk twice.
        finally:
            shutil.rmtree(export_directory, ignore_errors=True)
        return archive_id, format_export_summary(result).replace(str(export_directory), ARCHIVE_NAME)

    def get_archive_path(self, archive_id: str) -> Path:
        """Return the path at which `export_archive` writes the archive `archive_id`."""
        return Path(self._temporary_directory.name) / f"{archive_id}.zip"

    def close(self) -> None:
        """Stop the jobs and threads, delete the temporary files, and refresh the stored suggestions."""
        self._pool_scorer.stop()
        for job in self.jobs.values():
            job.stop()
        for event in (self._closed, self._labels_changed, self._photos_changed):
            event.set()
        self._temporary_directory.cleanup()
        refresh_suggestions(self.workspace)

    def _refit_suggester(self) -> None:
        start_time = time.monotonic()
        self.scheduler.refresh_task_cache()
        self._closed.wait(REFIT_COOLDOWN_FACTOR * (time.monotonic() - start_time))

    def _curate_new_photos(self) -> None:
        for _ in curate_in_batches(self.workspace):
            self.scheduler.reload_task_cache()
            if self._closed.is_set():
                return

    def _score_pool(self) -> None:
        while self._pool_scorer.score_next_batch():
            self.scheduler.reload_task_cache()

    def _read_modification_times(self) -> list[int]:
        paths = (self.workspace.catalog_path, self.workspace.config_path, self.accounts.path)
        return [path.stat().st_mtime_ns for path in paths if path.exists()]

    def _run_on_change(self, task: Callable[[], None], trigger: threading.Event) -> None:
        """Run `task` whenever `trigger` is set or a project file changes, until the session is closed."""
        last_error_message, last_modification_times = None, None
        while True:
            is_triggered = trigger.wait(POLL_INTERVAL_SECONDS)
            trigger.clear()
            if self._closed.is_set():
                return
            try:
                modification_times = self._read_modification_times()
                if is_triggered or modification_times != last_modification_times:
                    last_modification_times = modification_times
                    task()
                    last_error_message = None
            except Exception as error:  # No background failure may interrupt labelling.
                if str(error) != last_error_message and not self._closed.is_set():
                    log_message(f"Suggestions are not being updated: {error}")
                last_error_message, last_modification_times = str(error), None


def _encode_preview(image_bytes: bytes) -> bytes:
    """Return a JPEG thumbnail of `image_bytes`, since browsers cannot display every phone's format."""
    image = decode_image(image_bytes, min_size=PREVIEW_SIZE).image
    image.thumbnail((2 * PREVIEW_SIZE,) * 2)
    return encode_jpeg(image, quality=85)
