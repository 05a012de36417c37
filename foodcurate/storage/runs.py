"""The `runs` table, which records each execution of a command that adds or publishes data."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Literal

from foodcurate.core.errors import FoodcurateError
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.forgotten import Blocklist
from foodcurate.storage.workspace import Workspace

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

# A "partial" run finished, but one of its sources failed. A killed run stays "running" in the table.
type RunStatus = Literal["running", "finished", "partial", "failed", "undone"]

_open_run_id: ContextVar[int | None] = ContextVar("open_run_id", default=None)


@dataclass
class Run:
    """An open run. Its summary is the integer fields of `result`, and the entries of `summary`."""

    id: int
    result: DataclassInstance | None = None
    summary: dict[str, float] = field(default_factory=dict)
    details: Mapping[str, object] | None = None  # Unlike the summary, it may hold text. `forget` erases it.
    status: RunStatus = "finished"  # The status with which to close it, unless the block raises.
    error: str | None = None  # If the caller sets it, "finished" becomes "partial".


@contextmanager
def record_run(workspace: Workspace, command: str, arguments: Mapping[str, object]) -> Iterator[Run]:
    """Open a run of `command` for the block, and close it as finished, partial or failed.

    If the last run of `command` has the same `arguments` and was killed or interrupted, it is resumed under
    its id. So is a failed import, so that one undo reverts all of it. A run opened in the block is a child.
    """
    arguments_json = _replace_surrogates(
        json.dumps(arguments, default=str, sort_keys=True, ensure_ascii=False)
    )
    with ExitStack() as stack:
        with workspace.write() as catalog:
            run = Run(_open_run(workspace, catalog, command, arguments_json))
            stack.callback(workspace.delete_lock, _get_lock_name(run.id))
            stack.enter_context(workspace.acquire_lock(_get_lock_name(run.id)))
        stack.callback(_open_run_id.reset, _open_run_id.set(run.id))
        try:
            yield run
        except BaseException as error:
            run.error = (str(error) or repr(error)) if isinstance(error, Exception) else None
            # An error here, such as a full disk, must not replace the original one.
            with suppress(FoodcurateError), workspace.write() as catalog:
                _close_run(catalog, run, "failed")
            raise
        with workspace.write() as catalog:
            _close_run(catalog, run, "partial" if run.error and run.status == "finished" else run.status)


def is_run_alive(workspace: Workspace, run_id: int) -> bool:
    """Return whether a process is executing `run_id`. Call it inside a transaction."""
    with workspace.try_acquire_locks(_get_lock_name(run_id)) as is_acquired:
        return not is_acquired


def load_run_tree(catalog: Catalog, run_id: int) -> list[int]:
    """Return `run_id` and the ids of its descendants, in ascending order, or [] if there is no such run."""
    return catalog.fetch_column(
        """
        WITH RECURSIVE tree(id) AS (
            SELECT id FROM runs WHERE id = ? UNION SELECT runs.id FROM runs JOIN tree ON parent = tree.id
        )
        SELECT id FROM tree ORDER BY id
        """,
        run_id,
    )


def erase_run_details(catalog: Catalog, blocklist: Blocklist) -> None:
    """Erase every run's free text, and each author in `blocklist` from the origins that runs replaced.

    A path or URL can identify a photo without matching its origin, so no run keeps its arguments.
    """
    catalog.execute("UPDATE runs SET arguments = NULL, error = NULL, details = NULL")
    authors = catalog.fetch_column("SELECT DISTINCT origin->>'author' FROM replaced_origins")
    catalog.execute(
        """
        UPDATE replaced_origins SET origin = json_merge_patch(origin, '{"author": null}')
        WHERE list_contains(?::VARCHAR[], origin->>'author')
        """,
        [author for author in authors if blocklist.has_author(author, {})],
    )


def _open_run(workspace: Workspace, catalog: Catalog, command: str, arguments_json: str) -> int:
    parent_id = _open_run_id.get()
    run_id = catalog.fetch_value(
        """
        SELECT id FROM runs
        WHERE command = $1 AND arguments::VARCHAR = $2 AND parent IS NOT DISTINCT FROM $3
            AND status IN ('running', 'failed') AND (error IS NULL OR command = 'import')
            AND (parent IS NOT NULL OR id = (SELECT max(id) FROM runs WHERE command = $1))
        """,
        command,
        arguments_json,
        parent_id,
    )
    if run_id and not is_run_alive(workspace, run_id):
        catalog.execute(
            "UPDATE runs SET status = 'running', finished_at = NULL, error = NULL WHERE id = ?", run_id
        )
        return int(run_id)
    run_id = catalog.fetch_value(
        """
        INSERT INTO runs (id, command, arguments, parent, status)
        SELECT coalesce(max(id), 0) + 1, ?, ?, ?, 'running' FROM runs RETURNING id
        """,
        command,
        arguments_json,
        parent_id,
    )
    return int(run_id)


def _close_run(catalog: Catalog, run: Run, status: RunStatus) -> None:
    fields = asdict(run.result) if run.result else {}
    catalog.execute(
        """
        UPDATE runs SET status = ?, summary = ?, details = ?, error = ?,
            finished_at = make_timestamp(epoch_us(now()))
        WHERE id = ?
        """,
        status,
        json.dumps({name: value for name, value in fields.items() if isinstance(value, int)} | run.summary),
        run.details and _replace_surrogates(json.dumps(run.details, ensure_ascii=False)),
        run.error and _replace_surrogates(run.error),
        run.id,
    )


def _get_lock_name(run_id: int) -> str:
    return f"run-{run_id}"


def _replace_surrogates(text: str) -> str:
    return text.encode(errors="replace").decode()
