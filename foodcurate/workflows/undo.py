"""Undoes a run or an annotator's labels, or sends those labels to Review."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from foodcurate.core.errors import FoodcurateError
from foodcurate.curation.regrouping import regroup_overridden_photos
from foodcurate.storage import import_undo, label_undo, labels, models, releases, runs
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.workspace import Workspace

# By command: why a run of it has nothing to undo.
_IRREVERSIBLE_COMMANDS = {
    "export": "An export changes no photo or label. Delete its directory if it is not needed.",
    "backup": "A backup changes no photo or label. Delete its directory if it is not needed.",
    "recheck": "An opt-out lasts until `crawl --recheck` finds that its source has lifted it.",
}


@dataclass
class UndoResult:
    """What was undone or sent to Review. The field names are keys of `--json`."""

    run: int | None = None  # The run that records this change, if it can itself be undone.
    runs: list[int] = field(default_factory=list)  # The runs that were undone.
    labels: int = 0  # Undone, or sent to Review.
    in_review: int = 0  # Photos that have no label until a verdict.
    reinstated: int = 0  # Labels that the undone run had replaced, undone or sent to Review.
    set_aside: int = 0  # Photos that only the undone run brought.
    retained: int = 0  # Photos that have another origin too, and stay.
    labelled_since: int = 0  # Photos among `set_aside` that keep a person's label.
    model: int | None = None  # The model that was rolled back.
    release: str | None = None  # The release that was withdrawn.


def undo_run(workspace: Workspace, run_id: int) -> UndoResult:
    """Undo `run_id` and the runs that it started. No file is deleted."""
    with workspace.read() as catalog:
        run_rows = _load_run_tree(workspace, catalog, run_id)
    if reason := _IRREVERSIBLE_COMMANDS.get(run_rows[-1]["command"]):
        raise FoodcurateError(f"Run {run_id} has nothing to undo. {reason}")
    run_rows = [
        row for row in run_rows if row["status"] != "undone" and row["command"] not in _IRREVERSIBLE_COMMANDS
    ]
    # First, so that a kill leaves the run still to be undone.
    model_number = _roll_back_models(
        workspace, {row["model"] for row in run_rows if row["command"] == "retrain"}
    )
    result = UndoResult(runs=sorted(row["id"] for row in run_rows), model=model_number)
    with workspace.acquire_lock("import"), workspace.write() as catalog:
        for row in run_rows:
            _revert_run(catalog, row["id"], result)
    return result


def review_run(workspace: Workspace, run_id: int) -> UndoResult:
    """Send to Review the labels that `run_id` logged, and those of the photos that it crawled."""
    with workspace.read() as catalog:
        run_ids = [row["id"] for row in _load_run_tree(workspace, catalog, run_id)]
    return _apply_to_labels(
        workspace,
        lambda catalog: label_undo.select_run_events(catalog, run_ids),
        {"run": run_id},
        f"Run {run_id} has no label to review.",
        review=True,
    )


def undo_annotator_labels(
    workspace: Workspace, annotator: str, since: str | date | None, *, review: bool
) -> UndoResult:
    """Undo the labels that `annotator` gave from `since` on or, with `review`, send them to Review."""
    start_time = None if since is None else _parse_time(since)
    with workspace.read() as catalog:
        annotators = label_undo.list_annotators(catalog)
    if annotator not in annotators:
        raise FoodcurateError(
            f"Nobody named {annotator!r} has labelled. The annotators are: {', '.join(annotators) or 'none'}."
        )
    return _apply_to_labels(
        workspace,
        lambda catalog: label_undo.select_annotator_events(catalog, annotator, start_time),
        {"annotator": annotator, "since": since},
        f"{annotator} has no label{f' since {since}' if since else ''} that is not undone.",
        review=review,
    )


def _parse_time(since: str | date) -> datetime:
    try:
        start_time = datetime.fromisoformat(str(since))
    except ValueError as error:
        raise FoodcurateError(f"since must be like 2027-02-01 or 2027-02-01T14:30, got {since!r}.") from error
    return start_time if start_time.tzinfo else start_time.replace(tzinfo=UTC)


def _apply_to_labels(
    workspace: Workspace,
    select_events: Callable[[Catalog], int],
    arguments: dict[str, object],
    empty_message: str,
    *,
    review: bool,
) -> UndoResult:
    """Undo or review the events of `select_events`, in a run of its own so that this can be undone too."""
    with workspace.read() as catalog:
        if not select_events(catalog):
            raise FoodcurateError(empty_message)
    apply_change = label_undo.request_review if review else label_undo.undo_selected_events
    with runs.record_run(workspace, "review" if review else "undo", arguments) as run:
        with workspace.write() as catalog:
            select_events(catalog)
            label_count = apply_change(catalog, run.id)
            dispute_count = label_undo.count_selected_disputes(catalog)
        run.summary |= {"labels": label_count, "in_review": dispute_count}
    return UndoResult(run=run.id, labels=label_count, in_review=dispute_count)


def _load_run_tree(workspace: Workspace, catalog: Catalog, run_id: int) -> list[dict[str, Any]]:
    """Return the rows of the descendants of `run_id`, newest first, and then its own."""
    run_rows = label_undo.load_runs(catalog, runs.load_run_tree(catalog, run_id))
    if not run_rows:
        raise FoodcurateError(f"There is no run {run_id}. `foodcurate history` lists the runs.")
    if run_rows[-1]["status"] == "undone":
        raise FoodcurateError(f"Run {run_id} is already undone.")
    if runs.is_run_alive(workspace, run_id):
        raise FoodcurateError(f"Run {run_id} is still running. Stop it, or wait until it ends.")
    return run_rows


def _revert_run(catalog: Catalog, run_id: int, result: UndoResult) -> None:
    """Revert whatever `run_id` stored, mark it as undone, and add the counts to `result`."""
    log_length = labels.get_log_length(catalog)
    undone_count = import_undo.revert_labels(catalog, run_id)
    result.labels += undone_count
    result.reinstated += labels.get_log_length(catalog) - log_length - undone_count
    result.reinstated += label_undo.delete_review_requests(catalog, run_id)
    withdrawn_indices, retained_count = import_undo.revert_photos(catalog, run_id)
    regroup_overridden_photos(catalog, withdrawn_indices)
    result.set_aside += len(withdrawn_indices)
    result.retained += retained_count
    result.labelled_since += import_undo.count_annotated_photos(catalog, withdrawn_indices)
    for release in releases.load_releases(catalog).values():
        if release.run == run_id:
            result.release = release.name
    releases.delete_release(catalog, run_id)


def _roll_back_models(workspace: Workspace, model_numbers: set[int | None]) -> int | None:
    """Roll back and return the model in use if it is one of `model_numbers`, or else return None."""
    promoted_models = models.load_usable_models(workspace)
    if not promoted_models or promoted_models[-1].number not in model_numbers:
        return None
    if len(promoted_models) > 1:
        from foodcurate.workflows.retraining.promotion import roll_back_model

        roll_back_model(workspace, None)
    else:  # Only the suggester was in use before it.
        with workspace.acquire_lock("retrain"), workspace.write() as catalog:
            models.save_promotions(catalog, [])
    return promoted_models[-1].number
