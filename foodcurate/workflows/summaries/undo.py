"""The text summary of `undo`."""

from typing import TYPE_CHECKING

from foodcurate.core.formatting import format_count

if TYPE_CHECKING:
    from foodcurate.workflows.undo import UndoResult


def format_undo_result(result: UndoResult, *, review: bool) -> str:
    """Return what `result` reverted or, with `review`, sent to Review."""
    label_count = format_count(result.labels, "label")
    if review:
        lines = [f"Sent {label_count} to Review."]
    elif result.runs:
        run_ids = ", ".join(map(str, result.runs))
        lines = [
            f"Undid run{'s' if result.runs[1:] else ''} {run_ids}: "
            f"{format_count(result.set_aside, 'photo')} withdrawn and {label_count} undone."
        ]
    else:
        lines = [f"Undid {label_count}."]
    details = [
        (result.in_review, f"A verdict is needed on {format_count(result.in_review, 'photo')}."),
        (result.reinstated, f"Reinstated {format_count(result.reinstated, 'label')}."),
        (result.set_aside, "No file was deleted. `foodcurate restore` reinstates a photo."),
        (result.retained, f"Kept {format_count(result.retained, 'photo')} with another origin."),
        (
            result.labelled_since,
            f"Kept people's labels on {format_count(result.labelled_since, 'withdrawn photo')}.",
        ),
        (result.model, f"Model {result.model} is no longer in use."),
        (
            result.release,
            f"{result.release} no longer counts as a release. Delete its directory to reuse the name.",
        ),
        (result.run, f"`foodcurate undo {result.run}` takes this back."),
    ]
    return "\n".join([*lines, *(line for value, line in details if value)])
