"""Undoing an import."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.curation.regrouping import regroup_overridden_photos
from foodcurate.storage import import_undo
from foodcurate.storage.workspace import Workspace

MAX_LISTED_IMPORTS = 10


@dataclass(frozen=True)
class UndoImportResult:
    """What undoing one import changed. The field names are keys of `--json`."""

    run: int
    path: str | None  # None if `forget` has erased it.
    set_aside: int  # Photos that only this import brought.
    retained: int  # Photos that have another origin too, and stay.
    labels: int  # Undone labels.
    labelled_since: int  # Photos among `set_aside` that keep a person's label.
    # Later imports of the same photos. A label that one only repeated was not logged, so it is undone too.
    overlapping_runs: list[int]


def undo_import(workspace: Workspace, target: int | Path | None = None) -> UndoImportResult:
    """Undo one import in one transaction. Imports that changed nothing are skipped.

    `target` is a run id, or a path whose last import is undone. If it is None, the last import is.
    """
    with workspace.acquire_lock("import"), workspace.write() as catalog:
        paths_by_run = import_undo.load_undoable_imports(catalog)
        run_id = _select_run(paths_by_run, target)
        overlapping_runs = set(import_undo.find_overlapping_imports(catalog, run_id)) & paths_by_run.keys()
        label_count = import_undo.revert_labels(catalog, run_id)
        withdrawn_indices, retained_count = import_undo.revert_photos(catalog, run_id)
        regroup_overridden_photos(catalog, withdrawn_indices)
        return UndoImportResult(
            run=run_id,
            path=paths_by_run[run_id],
            set_aside=len(withdrawn_indices),
            retained=retained_count,
            labels=label_count,
            labelled_since=import_undo.count_annotated_photos(catalog, withdrawn_indices),
            overlapping_runs=sorted(overlapping_runs),
        )


def _select_run(paths_by_run: Mapping[int, str | None], target: int | Path | None) -> int:
    if not paths_by_run:
        raise FoodcurateError("This project has no recorded import to undo.")
    run_ids = [
        run_id for run_id, path in paths_by_run.items() if target in (None, run_id) or str(target) == path
    ]
    if not run_ids:
        recent_imports = list(paths_by_run.items())[-MAX_LISTED_IMPORTS:]
        lines = "".join(f"\n  {run_id}  {path or ''}" for run_id, path in recent_imports)
        raise FoodcurateError(f"{target} is not an import that can be undone. Name one of these runs:{lines}")
    return max(run_ids)
