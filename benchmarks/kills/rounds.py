"""A round starts commands in a fresh project, kills them, verifies the project, and runs them again."""

import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

from benchmarks.kills.client import AppClient
from benchmarks.kills.command_process import CommandProcess
from benchmarks.kills.scenario import COMMANDS, EXPORT_NAME, snapshot_project
from foodcurate import Project
from foodcurate.core.files import PARTIAL_DIRECTORY_GLOB, PARTIAL_FILE_GLOB
from foodcurate.storage import blobs
from foodcurate.storage.export_manifest import compute_directory_fingerprint, read_manifest
from foodcurate.storage.workspace import ORIGINALS_GLOB

SAVES_PER_RUN = 6  # Before the app is stopped.
PARTIAL_WORK_GLOBS = {
    "catalog journal": "catalog.duckdb.wal",
    "partial file": f"**/{PARTIAL_FILE_GLOB}",
    "partial export": f"**/{PARTIAL_DIRECTORY_GLOB}",
    "training checkpoint": "models/*/resume.pt",
}


class Round:
    """Runs `commands` on a copy of a project of `scenario`, in `directory`."""

    def __init__(self, scenario, commands, directory, seed):
        self._scenario, self.commands = scenario, commands
        self.project = scenario.copy_project(commands, directory / "project")
        self._client, self._kills_process_group = (
            AppClient(scenario.unlabelled_ids, seed),
            Random(seed).random() < 0.5,
        )
        self.killed_commands, self.partial_work, self._observed_states = (
            [],
            [],
            [_read_saved_state(self.project)],
        )

    @property
    def acknowledged_count(self):
        return len(self._client.saved_entries) + len(self._client.uploaded_ids)

    def kill_and_verify(self, kill_times, expected):
        """Kill commands at `kill_times`, rerun them, and compare the project with the snapshot `expected`."""
        project_directory = self.project.root
        self.run_commands(self.commands, kill_times)
        self.partial_work = [
            kind for kind, pattern in PARTIAL_WORK_GLOBS.items() if any(project_directory.glob(pattern))
        ]
        if len(self._verify_project()) < len(list(project_directory.glob(ORIGINALS_GLOB))):
            self.partial_work.append("file with no origin")
        self.run_commands(self.killed_commands)
        self._verify_project()
        actual = snapshot_project(self.project)
        if "ui" in self.commands:
            actual, expected = _drop_app_changes(actual), _drop_app_changes(expected)
        differing_keys = [key for key in expected if actual[key] != expected[key]]
        assert not differing_keys, (
            f"The rerun differs from an uninterrupted run in: {', '.join(differing_keys)}"
        )
        (check_process := CommandProcess(project_directory, "check")).wait_for_success()
        check_output = check_process.log_path.read_text()
        assert "Put back" not in check_output and "Rebuilt" not in check_output

    def run_commands(self, commands, kill_times=None):
        """Run `commands` concurrently, and return the seconds that each took."""
        with ThreadPoolExecutor(len(COMMANDS)) as executor:
            futures = {
                name: executor.submit(self._run_command, name, (kill_times or {}).get(name))
                for name in commands
            }
        return {name: future.result() for name, future in futures.items()}

    def _run_command(self, name, kill_time):
        process = self._scenario.start_command(name, self.project.root)
        try:
            if name == "crawl":  # Scrapy's own process has its imports still to do.
                log_path = self.project.root / "logs" / "crawl-recipes.log"
                process.wait_until(lambda: log_path.exists() and "Spider opened" in log_path.read_text())
            if name == "ui":  # It starts by curating, which is killed in other rounds.
                self._client.start(process)
                process.wait_until(lambda: "Label at" in process.log_path.read_text())
            start_time = time.monotonic()
            if kill_time is not None:
                process.wait_until(lambda: time.monotonic() > start_time + kill_time - 0.02)
                time.sleep(max(0, start_time + kill_time - time.monotonic()))
                if process.kill(with_children=self._kills_process_group):
                    self.killed_commands.append(name)
                    self._observed_states.append(_read_saved_state(self.project))
            elif name == "ui":
                save_count = len(self._client.saved_entries) + (
                    2 if name in self.killed_commands else SAVES_PER_RUN
                )
                process.wait_until(
                    lambda: len(self._client.saved_entries) >= save_count or not self._client.is_running
                )
                self._client.stop()
                seconds = time.monotonic() - start_time
                process.send_interrupt()
                process.wait_for_success()
                return seconds
            else:
                process.wait_for_success()
            return time.monotonic() - start_time
        finally:
            process.close()
            if name == "ui":
                self._client.stop()

    def _verify_project(self):
        """Assert that nothing saved is lost or half written, and return the photo ids."""
        project = Project(self.project.root)
        photo_ids, label_log = _read_saved_state(project)
        for earlier_ids, earlier_log in self._observed_states:
            assert earlier_ids <= photo_ids, "A photo is missing"
            assert label_log[: len(earlier_log)] == earlier_log, "The label log lost or changed an event"
        assert self._client.uploaded_ids <= photo_ids, "An acknowledged upload is missing"
        for photo_id in photo_ids:
            assert blobs.is_original_intact(project.workspace, photo_id), f"The file of {photo_id} is corrupt"
        self._client.verify_label_log(label_log)
        for export_directory in (*project.root.glob(EXPORT_NAME), *project.root.glob("exports/0*")):
            fingerprint = compute_directory_fingerprint(export_directory)
            assert read_manifest(export_directory).get("files") == fingerprint, (
                f"{export_directory} is half written"
            )
        return photo_ids


def _drop_app_changes(snapshot):
    """Return the part of `snapshot` that does not depend on the app's labels and uploads, which vary."""
    photo_ids = {
        photo_id for photo_id, (origins, *_) in snapshot["photos"].items() if "upload:" not in origins[0]
    }
    return {"photos": photo_ids, "models": bool(snapshot["weights"])}


def _read_saved_state(project):
    """Return the photo ids and the label log. Whatever `list` has once shown counts as saved."""
    return {row["id"] for row in project.list()}, project.label_history()
