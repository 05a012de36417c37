"""Expiring leases of photos to browser windows, stored in a file so that they persist across restarts."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from filelock import FileLock

from foodcurate.core.files import write_atomic
from foodcurate.storage.workspace import Workspace

LEASE_SECONDS = 600  # An open window renews its lease at a much shorter interval.
LABEL_FILE_PREFIX = "label file "  # Starts the window id of `next --annotator`, which nothing renews.
LABEL_FILE_LEASE_SECONDS = 7 * 24 * 3_600


@dataclass(frozen=True)
class LeaseRequest:
    """A browser window, and the photos that it is displaying, has prefetched or has not saved yet."""

    annotator: str
    window_id: str
    photo_ids: Sequence[str] = ()


@dataclass(frozen=True)
class LeaseState:
    """All current leases, relative to the requesting window."""

    unavailable_ids: set[str]  # Leased to this window or to another annotator.
    same_annotator_ids: set[str]  # Photos leased to the same annotator's other windows.
    label_file_ids: set[str]  # Photos that `next --annotator` has listed for another annotator.
    label_counts: Counter[str]  # Leased photos by suggested label.
    window_lease: dict[str, str | None]  # This window's photo ids, each with its suggested label.

    def lease_photos(self, photo_ids: Sequence[str], suggested_label: str | None) -> None:
        """Add `photo_ids` to this window's lease."""
        self.window_lease.update(dict.fromkeys(photo_ids, suggested_label))


class LeaseStore:
    """The lease file of a project, shared between processes under a file lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.project_directory / ".locks" / "leases.json"

    @contextmanager
    def renew_lease(self, request: LeaseRequest) -> Iterator[LeaseState]:
        """Yield the lease state, then replace the window's lease by `request.photo_ids` and any additions."""
        with FileLock(self._path.with_suffix("")).acquire(poll_interval=0.001):
            now, window_key = time.time(), f"{request.annotator}/{request.window_id}"
            leases = {key: lease for key, lease in self._read_leases().items() if lease["until"] > now}
            previous_lease = leases.pop(window_key, {"photos": {}})["photos"]
            window_lease = {photo_id: previous_lease.get(photo_id) for photo_id in request.photo_ids}
            label_counts = Counter(filter(None, window_lease.values()))
            state = LeaseState(set(window_lease), set(), set(), label_counts, window_lease)
            for key, lease in leases.items():
                if lease["annotator"] == request.annotator:
                    state.same_annotator_ids.update(lease["photos"])
                elif key.rpartition("/")[2].startswith(LABEL_FILE_PREFIX):
                    state.label_file_ids.update(lease["photos"])
                else:
                    state.unavailable_ids.update(lease["photos"])
                state.label_counts.update(filter(None, lease["photos"].values()))
            yield state
            if window_lease:
                is_label_file = request.window_id.startswith(LABEL_FILE_PREFIX)
                leases[window_key] = {
                    "annotator": request.annotator,
                    "until": now + (LABEL_FILE_LEASE_SECONDS if is_label_file else LEASE_SECONDS),
                    "photos": window_lease,
                }
            write_atomic(self._path, json.dumps(leases).encode(), durable=False)

    def lease_rows(
        self, annotator: str, queue_name: str, count: int, list_rows: Callable[[int], list[dict[str, Any]]]
    ) -> list[dict[str, Any]]:
        """Return the first `count` photo rows that no other annotator holds, and lease them to `annotator`.

        `list_rows` returns a given number of rows, best first. The lease replaces the last one that
        `annotator` took from `queue_name`.
        """
        request = LeaseRequest(annotator, LABEL_FILE_PREFIX + queue_name)
        # Ranking is slow, so it runs under its own lock, and does not delay the app's pages.
        with self._workspace.acquire_lock("next", quiet=True):
            other_leases = (
                lease for lease in self._read_leases().values() if lease["annotator"] != annotator
            )
            rows = list_rows(count + sum(len(lease["photos"]) for lease in other_leases))
            with self.renew_lease(request) as state:
                leased_ids = state.unavailable_ids | state.label_file_ids
                rows = [row for row in rows if row["id"] not in leased_ids][:count]
                state.lease_photos([row["id"] for row in rows], None)
        return rows

    def _read_leases(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._path.read_bytes()))
        except FileNotFoundError, ValueError:  # A power failure may leave the file empty.
            return {}
