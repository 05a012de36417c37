"""Labels and uploads through the app's routes as its page does, and records what was acknowledged."""

import re
import threading
from collections import Counter
from itertools import count
from random import Random

import httpx

from benchmarks.kills.command_process import TIMEOUT_SECONDS
from benchmarks.kills.scenario import DISHES, UPLOADED_SEEDS, generate_small_jpeg

WINDOW = {"window": "1"}
ANNOTATIONS_PER_SAVE = 3


class AppClient:
    """Annotates random `photo_ids` in a thread, through any number of restarts of the app."""

    def __init__(self, photo_ids, seed):
        self._photo_ids, self._random = photo_ids, Random(seed)
        self.saved_entries, self.uploaded_ids = [], set()
        self._pending_entry = None  # Sent again to the next server, as the page's outbox does.
        self._stop_event, self._error = threading.Event(), None

    def start(self, app_process):
        self._stop_event.clear()
        self._thread = threading.Thread(target=self._connect_and_annotate, args=(app_process,), daemon=True)
        self._thread.start()

    @property
    def is_running(self):
        return self._thread.is_alive()

    def stop(self):
        self._stop_event.set()
        self._thread.join()
        assert not self._error, f"The app responded: {self._error}"

    def verify_label_log(self, label_log):
        """Each acknowledged entry is in `label_log` once and whole. The pending one is whole or absent."""
        logged_counts = Counter(event["request"] for event in label_log if event["annotator"] == "harness")
        expected = dict.fromkeys(map(_get_logged_request_id, self.saved_entries), ANNOTATIONS_PER_SAVE)
        pending = (
            {_get_logged_request_id(self._pending_entry): ANNOTATIONS_PER_SAVE} if self._pending_entry else {}
        )
        assert dict(logged_counts) in (expected, expected | pending), (
            "The log differs from what was acknowledged"
        )
        logged_labels = {(event["request"], event["id"], event["label"]) for event in label_log}
        saved_labels = {
            (entry["request"], annotation["id"], annotation["label"])
            for entry in self.saved_entries
            for annotation in entry["answers"]
        }
        assert saved_labels <= logged_labels, "An acknowledged label was changed"

    def _connect_and_annotate(self, app_process):
        def find_url():
            return re.search(r"Label at (\S+) ", app_process.log_path.read_text())

        try:
            app_process.wait_until(find_url)
            if match := find_url():
                with httpx.Client(base_url=match[1], timeout=TIMEOUT_SECONDS, trust_env=False) as http:
                    self._annotate_until_stopped(http)
        except httpx.TransportError:
            pass  # The app was killed.
        except httpx.HTTPStatusError as error:
            self._error = f"{error.request.url.path} {error.response.status_code} {error.response.text}"

    def _annotate_until_stopped(self, http):
        def post(route, **options):
            return http.post(f"api/{route}", **options).raise_for_status().json()

        caller = WINDOW | {"annotator": "harness", "project": post("state", json=WINDOW)["project"]}
        for iteration in count():
            self._pending_entry = self._pending_entry or self._sample_entry()
            post("save", json=caller | self._pending_entry)
            self.saved_entries.append(self._pending_entry)
            self._pending_entry = None
            if self._stop_event.is_set():
                return
            post("page", json=WINDOW)
            if iteration % 3 == 1:
                photo = generate_small_jpeg(self._random.choice(DISHES), self._random.choice(UPLOADED_SEEDS))
                self.uploaded_ids.add(post("upload", params={"name": "new.jpg"}, content=photo)["id"])
            self._stop_event.wait(0.1)

    def _sample_entry(self):
        if self.saved_entries and self.saved_entries[-1]["answers"] and self._random.random() < 0.2:
            return {"request": self.saved_entries[-1]["request"], "method": "undo", "answers": []}
        photo_ids = self._random.sample(self._photo_ids, ANNOTATIONS_PER_SAVE)
        annotations = [{"id": photo_id, "label": self._random.choice(DISHES)} for photo_id in photo_ids]
        return {"request": self._random.randbytes(16).hex(), "method": "selection", "answers": annotations}


def _get_logged_request_id(entry):
    return f"undo {entry['request']}" if entry["method"] == "undo" else entry["request"]
